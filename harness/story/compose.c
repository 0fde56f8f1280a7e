/* The order of a story: the verdict, the races, the chain, the timeline. */
#include "story/parts.h"

enum {
    REPORT_LINES = 12,
};

/* Others' text, without what differs from one process to the next. */
static const char *steady(const char *text) {
    text = replace_all(text, "==\\d+==| \\(pid=\\d+\\)|tid=\\d+, | (at |\\()pc 0x.*", "");
    text = replace_all(text, "0x\\w+ in | \\(BuildId: \\w+\\)| \\(\\S+\\+0x\\w+\\)", "");
    return replace_all(text, "0x0*(?!5510\\w{8}\\b)[1-7]\\w{11}\\b", "ADDRESS");
}

/* The harness's own report is retold, and a sanitizer's ends, for a reader, at its summary. A short
 * story keeps the top of each of the implementation's stacks. */
static const char *abridge(const story *s, const char *report) {
    report = replace_all(report, "(?s)(\nicfuzz: |The run ended without a report).*", "");
    report = replace_all(steady(report), "(?s)^(SUMMARY: |Register values:).*|^=+\n", "");
    if (s->is_short) {
        report = replace_all(report, "^\n|^ *Thread T.*\n|^ *#.*harness/.*\n", "");
        report = replace_all(report, "((?: *#.*\n){3})(?: *#.*\n)+", "\\1");
        report = replace_all(report, "(?<= )[^ \n]*/(?=\\S+:\\d)", "");
        report = replace_all(report, keep("\\A((?:.*\n){%d})(?s).*", REPORT_LINES), "\\1");
    }
    return replace_all(report, "\\s+\\z", "");
}

static void tell_finding(story *s) {
    run_finding found = journal_finding(s->finding->entry);
    add_text(s, ROW_VERDICT, keep("FAILED: %s", found.rule));
    if (*found.expected != '\0' && !g_str_has_prefix(found.signature, "sanitizer:")) {
        const char *both = keep("expected:  %s\nobserved:  %s", found.expected, found.observed);
        /* Dead code is of the life that left it, though its slot may have another by now. */
        const moment *o = object_at(s, s->finding->entry->address, s->finding);
        bool is_code = o != NULL && o->entry->kind == EVENT_CLAIM;
        add_text(s, ROW_TEXT, name_lives(s, steady(both), is_code ? o : s->finding));
    }
    unsigned told = 0;
    for (const moment *m = s->moments; m <= s->finding; m++) {
        if (m->entry->kind == EVENT_FINDING) {
            bool is_first = told++ == 0;
            add_text(s, ROW_TEXT,
                     keep("%s %s%s", is_first ? "signature:" : "leads to: ",
                          journal_finding(m->entry).signature,
                          is_first && m != s->finding ? "  (replay stops here)" : ""));
        }
    }
    if (story_gravity(s) != ORACLE_LEVELS) {
        add_text(s, ROW_TEXT, "leads to:  no harm in the rest of this run");
    }
    add_text(s, ROW_TEXT, s->asked->setting);
    add_text(s, ROW_HEADING, "The cause");
    tell_chain(s, tell_races(s));
}

const char *story_tell(story *s, const story_request *asked) {
    s->asked = asked;
    s->is_short = asked->detail == STORY_SHORT && s->finding != NULL;
    if (s->finding != NULL) {
        tell_finding(s);
    } else {
        add_text(s, ROW_VERDICT, "PASSED: no oracle and no sanitizer objects.");
        add_text(s, ROW_TEXT, asked->setting);
    }
    const char *report = abridge(s, asked->report);
    if (*report != '\0') {
        add_text(s, ROW_HEADING, "What the run printed");
        add_text(s, ROW_TEXT, report);
    }
    add_text(s, ROW_HEADING,
             asked->detail == STORY_SHORT ? "Timeline, in part: --verbose has every step"
                                          : "Timeline");
    tell_timeline(s);
    if (s->journal->cut_short && !s->is_short) {
        add_text(s, ROW_ACROSS, "the journal filled up, and kept only findings from then on");
    }
    if (!s->is_short) {
        g_string_append_printf(s->text, "\n== Names ==\n%s",
                               row_text(s, (row){.kind = ROW_TEXT, .text = legend}));
    }
    return g_string_append(s->text, s->finding != NULL ? keep("replay: %s\n", asked->command) : "")
        ->str;
}
