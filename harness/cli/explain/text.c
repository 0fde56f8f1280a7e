/* A story as plain text. Each thread's lines start in its own column, and run on to the right. */
#include "cli/explain/story.h"

#include "cli/explain/phrases.h"
#include "frontend/report.h"

#include <ctype.h>
#include <string.h>

enum {
    PAGE_WIDTH = 100,
    LANE_WIDTH = 9,
    LEAST_TEXT_WIDTH = 40,
    TERM_WIDTH = 16,
};

/* A file's name may hold an escape sequence. */
static void print_plain(FILE *out, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        fputc(iscntrl((unsigned char)text[i]) ? '?' : text[i], out);
    }
}

static void print_wrapped(FILE *out, const char *first_margin, const char *margin,
                          const char *text) {
    const char *left = first_margin;
    do {
        size_t room = PAGE_WIDTH - LEAST_TEXT_WIDTH > strlen(left) ? PAGE_WIDTH - strlen(left)
                                                                   : LEAST_TEXT_WIDTH;
        size_t length = strlen(text);
        if (length > room) {
            const char *space = memrchr(text, ' ', room + 1);
            length = space != NULL ? (size_t)(space - text) : strcspn(text, " ");
        }
        fputs(left, out);
        print_plain(out, text, length);
        fputc('\n', out);
        text += length + strspn(text + length, " ");
        left = margin;
    } while (*text != '\0');
}

static void print_heading(FILE *out, const char *heading) {
    fprintf(out, "\n%s\n", heading);
    for (size_t i = 0; i < strlen(heading); i++) {
        fputc('=', out);
    }
    fputc('\n', out);
}

static void print_lines(FILE *out, const char *margin, const words *lines) {
    for (size_t i = 0; i < lines->count; i++) {
        print_wrapped(out, margin, phrase("%s  ", margin), lines->items[i]);
    }
}

static const char *label_of(const story *s, const moment *m) {
    return phrase("%6s ", phrase("[%zu]", story_number(s, m)));
}

static void print_cited(FILE *out, const story *s, const moment *m) {
    print_wrapped(out, label_of(s, m), "         ", phrase("%s: %s", story_actor(m), m->text));
    print_lines(out, "         ", &m->notes);
}

static void print_summary(FILE *out, const story *s) {
    print_wrapped(out, "", "        ", story_outcome(s));
    print_wrapped(out, "input:  ", "        ", s->file);
    print_wrapped(out, "run on: ", "        ", s->setting);
    if (s->gravest == NULL) {
        return;
    }
    print_heading(out, "In short");
    for (size_t i = 0; i < s->brief.count; i++) {
        print_wrapped(out, "- ", "  ", s->brief.items[i]);
    }
    print_heading(out, "The steps that matter");
    for (const moment *m = s->moments; m < s->moments + s->count; m++) {
        if (m->is_cause) {
            print_cited(out, s, m);
        }
    }
}

static void print_glossary(FILE *out, const story *s) {
    print_heading(out, "Names");
    for (size_t i = 0; i < s->terms.count; i++) {
        print_wrapped(out, phrase("  %-*s ", TERM_WIDTH, s->terms.items[i]),
                      phrase("  %*s ", TERM_WIDTH, ""), s->meanings.items[i]);
    }
}

/* The columns to the left of the moment's own. */
static const char *lanes_before(const story *s, const moment *m) {
    const char *lanes = "";
    for (size_t i = 0; m->lane != LANE_NONE && s->lanes[i] != m->lane; i++) {
        lanes =
            phrase("%s%-*s", lanes, LANE_WIDTH, m->lanes[s->lanes[i]] == LANE_HALTED ? ":" : "");
    }
    return lanes;
}

static void print_moment(FILE *out, const story *s, const moment *m) {
    const char *lanes = lanes_before(s, m);
    char mark = m->at_fault ? '*' : '|';
    const char *margin = phrase("%7s%s|   ", "", lanes);
    print_wrapped(out,
                  phrase("%s%s%c ", label_of(s, m), lanes, m->kind == MOMENT_FINDING ? '!' : mark),
                  margin, m->text);
    print_lines(out, margin, &m->notes);
    for (size_t i = 0; i < m->code.count; i++) {
        fputs(margin, out);
        print_plain(out, m->code.items[i], strlen(m->code.items[i]));
        fputc('\n', out);
    }
}

static void print_timeline(FILE *out, const story *s) {
    print_heading(out, "Timeline");
    fputs(
        "A column for each thread:  | runs   : is parked or blocked   * concerns what is at fault\n"
        "A missing number is a routine step, which --verbose shows.\n",
        out);
    unsigned named = LANE_NONE;
    for (const moment *m = s->moments; m < s->moments + s->count; m++) {
        if (m->kind == MOMENT_RECORD) {
            fprintf(out, "\n%s--- %s\n", label_of(s, m), m->text);
            named = LANE_NONE;
        } else if (!m->folded) {
            if (m->lane != named && m->lane != LANE_NONE) {
                fprintf(out, "%7s%s%s\n", "", lanes_before(s, m), say_thread(m->lane));
            }
            named = m->lane;
            print_moment(out, s, m);
        }
    }
}

static void print_life(FILE *out, const story *s, const char *subject) {
    bool begun = false;
    for (const moment *m = s->moments; m < s->moments + s->count; m++) {
        if (story_is_in_life(m, subject)) {
            if (!begun) {
                print_heading(out, phrase("The life of %s", name_in_full(subject)));
            }
            begun = true;
            print_cited(out, s, m);
        }
    }
}

static void print_findings(FILE *out, const story *s) {
    print_heading(out, "Findings");
    const char *remark = "  (replay stops here)";
    for (const moment *m = s->moments; m <= s->gravest; m++) {
        if (m->kind == MOMENT_FINDING) {
            print_cited(out, s, m);
            fprintf(out, "         signature: %s%s\n", m->found.signature,
                    m != s->gravest ? remark : "");
            remark = "";
        }
    }
    fprintf(out, "%s%s\nreplay: %s", s->report[0] != '\0' ? "\n" : "", s->report, s->command);
}

void story_print_text(FILE *out, const story *s) {
    print_summary(out, s);
    print_glossary(out, s);
    print_timeline(out, s);
    for (size_t i = 0; i < s->subjects.count; i++) {
        print_life(out, s, s->subjects.items[i]);
    }
    if (s->gravest != NULL) {
        print_findings(out, s);
    }
}
