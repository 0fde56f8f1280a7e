/* A story as one page, with no script and nothing to fetch. All text goes through print_element. */
#include "cli/explain/story.h"

#include "cli/explain/phrases.h"
#include "frontend/report.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    "body { font: 14px/1.4 sans-serif; color: #1c2128; background: #fff; margin: 1.5em }\n"
    "h1 { font-size: 1.3em; max-width: 60em } h2 { font-size: 1.1em; margin-top: 1.6em }\n"
    "h1.failed { color: #a40e26 } h1.passed { color: #116329 }\n"
    "p { margin: .2em 0 } td p { margin: 0 } table { border-collapse: collapse }\n"
    "td, th { padding: 2px 8px; text-align: left; vertical-align: top }\n"
    "td, p { overflow-wrap: anywhere } .who, .number, .term { white-space: nowrap }\n"
    ".term { font-weight: bold } .number { text-align: right } .who, .note, .number { color: "
    "#57606a }\n"
    "pre { font: 11px/1.35 monospace; margin: 0; white-space: pre-wrap }\n"
    ".lanes pre { padding-left: 7ch; text-indent: -7ch }\n"
    ".lanes { width: 100%; table-layout: fixed } .lanes th:first-child { width: 2.5em }\n"
    ".lanes th { position: sticky; top: 0; background: #1c2128; color: #fff }\n"
    ".lanes td { border-left: 1px solid #d0d7de }\n"
    ".record td { background: #eaeef2; font-family: monospace; border-top: 1px solid #afb8c1 }\n"
    ".running { background: #eef6ff } .change > p:first-child { font-weight: bold }\n"
    ".halted { background: repeating-linear-gradient(135deg, #fff 0 5px, #e1e4e8 5px 7px) }\n"
    ".halt { background: #e1e4e8; font-style: italic } .fault { background: #fff3bf }\n"
    ".finding { background: #ffd8d3 } .findings td { border: 1px solid #d0d7de }\n"
    "tr:target { outline: 2px solid #0969da } tr { scroll-margin-top: 40vh }\n"
    "</style>\n";

/* `start` is the start tag's name and attributes, which are never the user's text. */
static void print_element(FILE *out, const char *start, const char *text, const char *end) {
    fprintf(out, "<%s>", start);
    for (const char *c = text; *c != '\0'; c++) {
        if (*c == '<' || *c == '>' || *c == '&' || *c == '"' || *c == '\'') {
            fprintf(out, "&#%d;", *c);
        } else {
            fputc(*c, out);
        }
    }
    fprintf(out, "</%s>\n", end);
}

static void print_cell(FILE *out, const char *class, const char *text) {
    print_element(out, phrase("td class=\"%s\"", class), text, "td");
}

static void print_link(FILE *out, const story *s, const moment *m) {
    fprintf(out, "<tr><td class=\"number\"><a href=\"#at%zu\">%zu</a></td>", story_number(s, m),
            story_number(s, m));
}

static void print_text_and_notes(FILE *out, const moment *m) {
    print_element(out, "p", m->text, "p");
    for (size_t i = 0; i < m->notes.count; i++) {
        print_element(out, "p class=\"note\"", m->notes.items[i], "p");
    }
}

static void print_cited(FILE *out, const story *s, const moment *m) {
    print_link(out, s, m);
    print_cell(out, "who", story_actor(m));
    fputs(m->kind == MOMENT_FINDING ? "<td class=\"finding\">" : "<td>", out);
    print_text_and_notes(out, m);
    fputs("</td></tr>\n", out);
}

static void print_summary(FILE *out, const story *s) {
    print_element(out, s->gravest != NULL ? "h1 class=\"failed\"" : "h1 class=\"passed\"",
                  story_outcome(s), "h1");
    print_element(out, "p", phrase("Input: %s", s->file), "p");
    print_element(out, "p", phrase("Run on: %s", s->setting), "p");
    if (s->gravest == NULL) {
        return;
    }
    fputs("<h2>In short</h2>\n<ul>\n", out);
    for (size_t i = 0; i < s->brief.count; i++) {
        print_element(out, "li", s->brief.items[i], "li");
    }
    fputs("</ul>\n<h2>The steps that matter</h2>\n<table>\n", out);
    for (const moment *m = s->moments; m < s->moments + s->count; m++) {
        if (m->is_cause) {
            print_cited(out, s, m);
        }
    }
    fputs("</table>\n", out);
}

static void print_glossary(FILE *out, const story *s) {
    fputs("<h2>Names</h2>\n<table>\n", out);
    for (size_t i = 0; i < s->terms.count; i++) {
        fputs("<tr>", out);
        print_cell(out, "term", s->terms.items[i]);
        print_element(out, "td", s->meanings.items[i], "td");
        fputs("</tr>\n", out);
    }
    fputs("</table>\n", out);
}

static void print_moment(FILE *out, const moment *m, size_t columns) {
    static const char *const classes[] = {"", "running", "running change", "halt", "finding"};
    bool highlight = m->at_fault && m->kind != MOMENT_FINDING && m->kind != MOMENT_HALT;
    fprintf(out, "<td colspan=\"%zu\" class=\"%s%s\">", columns, classes[m->kind],
            highlight ? " fault" : "");
    print_text_and_notes(out, m);
    for (size_t i = 0; i < m->code.count; i++) {
        print_element(out, "pre", m->code.items[i], "pre");
    }
    fputs("</td>", out);
}

static void print_row(FILE *out, const story *s, const moment *m) {
    static const char *const classes[] = {"idle", "running", "halted"};
    fprintf(out, "<tr id=\"at%zu\"%s><td class=\"number\">%zu</td>", story_number(s, m),
            m->kind == MOMENT_RECORD ? " class=\"record\"" : "", story_number(s, m));
    if (m->kind == MOMENT_RECORD || m->lane == LANE_NONE) {
        print_moment(out, m, s->lane_count);
    } else {
        for (size_t i = 0; i < s->lane_count; i++) {
            if (s->lanes[i] == m->lane) {
                print_moment(out, m, 1);
            } else {
                fprintf(out, "<td class=\"%s\"></td>", classes[m->lanes[s->lanes[i]]]);
            }
        }
    }
    fputs("</tr>\n", out);
}

static void print_timeline(FILE *out, const story *s) {
    fputs("<h2 id=\"timeline\">Timeline</h2>\n<p>A thread <span class=\"running\">runs</span> or "
          "<span class=\"halted\">is parked or blocked</span>; some steps <span class=\"fault\">"
          "concern what is at fault</span>. A missing number is a routine step, which --verbose "
          "shows.</p>\n<table class=\"lanes\">\n<tr><th></th>",
          out);
    for (size_t i = 0; i < s->lane_count; i++) {
        print_element(out, "th", say_thread(s->lanes[i]), "th");
    }
    fputs("</tr>\n", out);
    for (const moment *m = s->moments; m < s->moments + s->count; m++) {
        if (!m->folded) {
            print_row(out, s, m);
        }
    }
    fputs("</table>\n", out);
}

static void print_life(FILE *out, const story *s, const char *subject) {
    bool begun = false;
    for (const moment *m = s->moments; m < s->moments + s->count; m++) {
        if (story_is_in_life(m, subject)) {
            if (!begun) {
                print_element(out, "h2", phrase("The life of %s", name_in_full(subject)), "h2");
                fputs("<table>\n", out);
            }
            begun = true;
            print_cited(out, s, m);
        }
    }
    fputs(begun ? "</table>\n" : "", out);
}

static void print_findings(FILE *out, const story *s) {
    fputs("<h2>Findings</h2>\n<table class=\"findings\">\n<tr><th></th><th>Rule</th>"
          "<th>Expected</th><th>Observed</th><th>Signature</th></tr>\n",
          out);
    for (const moment *m = s->moments; m <= s->gravest; m++) {
        if (m->kind == MOMENT_FINDING) {
            print_link(out, s, m);
            print_cell(out, "finding", m->found.rule);
            print_element(out, "td", m->found.expected, "td");
            print_element(out, "td", m->found.observed, "td");
            print_element(out, "td", m->found.signature, "td");
            fputs("</tr>\n", out);
        }
    }
    fputs("</table>\n<p>Replay stops at the first of these.</p>\n", out);
    print_element(out, "pre", phrase("%s%s", s->report, s->command), "pre");
}

void story_print_html(FILE *out, const story *s) {
    fputs(head, out);
    print_element(out, "title", phrase("icfuzz explain %s", s->file), "title");
    print_summary(out, s);
    print_glossary(out, s);
    print_timeline(out, s);
    for (size_t i = 0; i < s->subjects.count; i++) {
        print_life(out, s, s->subjects.items[i]);
    }
    if (s->gravest != NULL) {
        print_findings(out, s);
    }
    fputs("</html>\n", out);
}
