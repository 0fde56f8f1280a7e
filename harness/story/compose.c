/* The order of a story: the verdict, the races, the chain, the timeline. */
#include "story/parts.h"

enum {
    REPORT_LINES = 12,
};

void add_row(story *s, row_kind kind, const char *text) {
    row added = {kind, NO_MOMENT, "", text};
    g_array_append_val(s->rows, added);
}

void cite(story *s, int index) {
    row added = {ROW_CITED, index, phrase_place(s, index), phrase_in_full(s, index)};
    g_array_append_val(s->rows, added);
}

/* Others' text, without what differs from one process to the next. */
static const char *steady(const char *text) {
    text = replace_all(text, "==\\d+==| \\(pid=\\d+\\)|tid=\\d+, | (at |\\()pc 0x.*", "");
    text = replace_all(text, "0x\\w+ in | \\(BuildId: \\w+\\)| \\(\\S+\\+0x\\w+\\)", "");
    return replace_all(text, "0x0*(?!5510\\w{8}\\b)[1-7]\\w{11}\\b", "ADDRESS");
}

/* A sanitizer's report ends, for a reader, at its summary. A short story keeps the top of each of
 * the implementation's stacks. */
static const char *abridge(const story *s, const char *report) {
    report = replace_all(steady(report), "(?s)^(SUMMARY: |Register values:).*", "");
    report = replace_all(report, "^=+\n", "");
    if (s->is_short) {
        report = replace_all(report, "^\n|^ *Thread T.*\n|^ *#.*harness/.*\n", "");
        report = replace_all(report, "((?: *#.*\n){3})(?: *#.*\n)+", "\\1");
        report = replace_all(report, "(?<= )[^ \n]*/(?=\\S+:\\d)", "");
        report = replace_all(report, keep("\\A((?:.*\n){%d})(?s).*", REPORT_LINES), "\\1");
    }
    return replace_all(report, "\\s+\\z", "");
}

/* The finding that `replay` stops at, and what that leads to. */
static const char *phrase_findings(const story *s) {
    const char *text = NULL;
    for (int i = 0; i <= s->finding; i++) {
        if (entry_at(s, i)->kind == EVENT_FINDING) {
            const char *signature = journal_finding(entry_at(s, i)).signature;
            text = text == NULL ? keep("signature: %s%s", signature,
                                       i != s->finding ? "  (replay stops here)" : "")
                                : keep("%s\nleads to:  %s", text, signature);
        }
    }
    bool harms = story_gravity(s) == ORACLE_LEVELS;
    return harms ? text : keep("%s\nleads to:  no harm in the rest of this run", text);
}

static void tell_verdict(story *s, const story_request *asked) {
    const char *facts = keep("input:     %s\nrun on:    %s", asked->file, asked->setting);
    if (s->finding == NO_MOMENT) {
        add_row(s, ROW_VERDICT, "PASSED: no oracle and no sanitizer objects.");
        add_row(s, ROW_TEXT, facts);
        return;
    }
    run_finding found = journal_finding(entry_at(s, s->finding));
    add_row(s, ROW_VERDICT, keep("FAILED: %s", found.rule));
    if (*found.expected != '\0' && !g_str_has_prefix(found.signature, "sanitizer:")) {
        const char *both = keep("expected:  %s\nobserved:  %s", found.expected, found.observed);
        /* Dead code is of the life that left it, though its slot may have another by now. */
        const object *o = object_at(s, entry_at(s, s->finding)->address, s->finding);
        bool is_code = o != NULL && o->birth->kind == EVENT_CLAIM;
        add_row(s, ROW_TEXT, name_lives(s, steady(both), is_code ? o->born : s->finding));
    }
    add_row(s, ROW_TEXT, keep("%s\n%s", phrase_findings(s), facts));
}

void story_compose(story *s, const story_request *asked) {
    s->is_short = asked->detail == STORY_SHORT && s->finding != NO_MOMENT;
    tell_verdict(s, asked);
    if (s->finding != NO_MOMENT) {
        s->command = asked->command;
        add_row(s, ROW_HEADING, "The cause");
        tell_chain(s, tell_races(s, asked) ? "What it leads to" : NULL);
    }
    if (*asked->report != '\0') {
        add_row(s, ROW_HEADING, "What the run printed");
        add_row(s, ROW_TEXT, abridge(s, asked->report));
    }
    add_row(s, ROW_HEADING,
            asked->detail == STORY_SHORT ? "Timeline, in part: --verbose has every step"
                                         : "Timeline");
    int lines = STORY_LINES - 1; /* for the command */
    for (unsigned i = 0; i < s->rows->len; i++) {
        lines -= row_lines(s, row_at(s, i));
    }
    tell_timeline(s, asked->detail, s->is_short ? lines : INT_MAX);
    if (s->run.journal->cut_short && !s->is_short) {
        add_row(s, ROW_TIMELINE, "the journal filled up, and kept only findings from then on");
    }
}
