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
static const char *steady(story *s, const char *text) {
    static const char *const changes[][2] = {
        {"==\\d+==| \\(pid=\\d+\\)|tid=\\d+, | \\(BuildId: \\w+\\)|0x\\w+ in | \\(\\S+\\+0x\\w+\\)",
         ""},
        {" (at |\\()pc 0x.*", ""},
        {"0x(?!5510[0-9a-f]{8}\\b)[1-7][0-9a-f]{11}\\b", "(address)"},
    };
    text = keep_taken(s, g_utf8_make_valid(text, -1));
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        g_autoptr(GRegex) pattern = g_regex_new(changes[i][0], 0, 0, NULL);
        text = keep_taken(s, g_regex_replace_literal(pattern, text, -1, 0, changes[i][1], 0, NULL));
    }
    return text;
}

/* A sanitizer's report ends, for a reader, at its summary. A short story keeps the top of each
 * stack, with the line above it, and only the names of the files. */
static const char *abridge(story *s, const char *report, bool is_short) {
    const char *summary = strstr(report, "SUMMARY: ");
    report = steady(s, summary != NULL ? keep(s, "%.*s", (int)(summary - report), report) : report);
    g_autoptr(GRegex) noise = g_regex_new(
        is_short ? "^ *#([2-9]|\\d\\d+) .*\n|^=*\n|(?<= )[^ \n]*/(?=\\S+:\\d)" : "^=+\n",
        G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *text = g_regex_replace_literal(noise, report, -1, 0, "", 0, NULL);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", is_short ? REPORT_LINES + 1 : 0);
    if (is_short && g_strv_length(lines) > REPORT_LINES) {
        g_clear_pointer(&lines[REPORT_LINES], g_free);
    }
    return keep_taken(s, g_strjoinv("\n", lines));
}

/* The finding that `replay` stops at, and what that leads to. */
static const char *phrase_findings(story *s) {
    const char *text = NULL;
    for (int i = 0; i <= s->finding; i++) {
        if (entry_at(s, i)->kind == EVENT_FINDING) {
            const char *signature = journal_finding(entry_at(s, i)).signature;
            text = text == NULL ? keep(s, "signature: %s%s", signature,
                                       i != s->finding ? "  (replay stops here)" : "")
                                : keep(s, "%s\nleads to:  %s", text, signature);
        }
    }
    bool harms = story_gravity(s) == ORACLE_LEVELS;
    return harms ? text : keep(s, "%s\nleads to:  no harm in the rest of this run", text);
}

static void tell_verdict(story *s, const story_request *asked) {
    const char *facts = keep(s, "input:     %s\nrun on:    %s", asked->file, asked->setting);
    if (s->finding == NO_MOMENT) {
        add_row(s, ROW_VERDICT, "PASSED: no oracle and no sanitizer objects.");
        add_row(s, ROW_TEXT, facts);
        return;
    }
    run_finding found = journal_finding(entry_at(s, s->finding));
    add_row(s, ROW_VERDICT, keep(s, "FAILED: %s", found.rule));
    if (*found.expected != '\0' && *asked->report == '\0') {
        const char *both = keep(s, "expected:  %s\nobserved:  %s", found.expected, found.observed);
        add_row(s, ROW_TEXT, name_lives(s, steady(s, both), s->finding));
    }
    add_row(s, ROW_TEXT, keep(s, "%s\n%s", phrase_findings(s), facts));
}

void story_compose(story *s, const story_request *asked) {
    bool is_short = asked->detail == STORY_SHORT && s->finding != NO_MOMENT;
    tell_verdict(s, asked);
    if (s->finding != NO_MOMENT) {
        add_row(s, ROW_HEADING, "The cause");
        tell_chain(s, tell_races(s, asked) ? "What it leads to" : NULL);
    }
    if (*asked->report != '\0') {
        add_row(s, ROW_HEADING, "What the run printed");
        add_row(s, ROW_TEXT, abridge(s, asked->report, is_short));
    }
    add_row(s, ROW_HEADING,
            asked->detail == STORY_SHORT ? "Timeline, in part: --verbose has every step"
                                         : "Timeline");
    int lines = STORY_LINES - 1; /* for the command */
    for (unsigned i = 0; i < s->rows->len; i++) {
        lines -= row_lines(s, &g_array_index(s->rows, row, i));
    }
    tell_timeline(s, asked->detail, is_short ? MAX(lines, 0) : INT_MAX);
    if (s->run.journal->cut_short && !is_short) {
        add_row(s, ROW_TIMELINE, "the journal filled up, and kept only findings from then on");
    }
    if (s->finding != NO_MOMENT) {
        s->command = asked->command;
    }
    s->has_glossary = !is_short;
}
