/* A story as one page, with no script and nothing to fetch. All text goes through add_element.
 *
 * The timeline is a grid, with two columns for each thread and a gap after each row. An arrow fills
 * the cells from the middle of one lane to the middle of another, so it needs no measurements. */
#include "story/parts.h"

#include "frontend/report.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    "body { font: 14px/1.4 sans-serif; color: #1c2128; background: #fff; margin: 1.5em }\n"
    "h1 { font-size: 1.3em } h2 { font-size: 1.1em; margin: 1.2em 0 .3em }\n"
    ".failed { color: #a40e26 } .passed { color: #116329 }\n"
    "p, span { white-space: pre-wrap; overflow-wrap: anywhere } p { margin: .3em 0 }\n"
    ".facts, .place, .record { font: 12px/1.5 monospace } .place, .number { color: #57606a }\n"
    ".cited { display: grid; grid-template-columns: 4em 5em 13em 1fr; gap: .8em;"
    " align-items: baseline }\n.cited a { text-align: right }\n"
    ".lanes { display: grid; position: relative; grid-auto-rows: minmax(2px, auto) }\n"
    ".lanes > div { padding: 2px 8px; margin: 0 3px; background: #eef6ff; scroll-margin: 40vh }\n"
    ".lanes > .lane { position: sticky; top: 0; z-index: 1; background: #1c2128; color: #fff }\n"
    ".lanes > .record { background: #eaeef2 } .lanes > .halt { background: #ddd }\n"
    ".lanes > .race { background: #fff3bf } .lanes > .finding { background: #ffd8d3 }\n"
    ".lanes > .gap { background: none; height: 26px } :target { outline: 2px solid #0969da }\n"
    ".lanes span { margin-right: .6em }\n"
    "svg { position: absolute; width: 100%; height: 100%; overflow: visible; fill: #cf222e;"
    " pointer-events: none }\nline { stroke: #cf222e; stroke-width: 2; opacity: .7 }\n"
    "text { font-weight: bold; stroke: #fff; stroke-width: 5; paint-order: stroke }\n"
    "</style>\n<svg aria-hidden=\"true\" style=\"height:0\"><marker id=\"tip\" refX=\"6\" "
    "refY=\"3\" "
    "markerWidth=\"6\" markerHeight=\"6\" orient=\"auto\"><path d=\"M0 0L6 3L0 "
    "6z\"/></marker></svg>\n";

/* `start` is the start tag's name and attributes, which are never the user's text. */
static void add_element(GString *page, const char *start, const char *text) {
    g_string_append_printf(page, "<%s>", start);
    for (const char *c = text; *c != '\0'; c++) {
        g_string_append_printf(page, strchr("<>&\"'", *c) != NULL ? "&#%d;" : "%c", *c);
    }
    g_string_append_printf(page, "</%.*s>", (int)strcspn(start, " "), start);
}

/* Rows of the grid count from 1, and the first has the threads' names. 0 if it has none. */
static unsigned grid_row(const story *s, int index) {
    unsigned line = 0;
    for (unsigned i = 0; i < s->rows->len; i++) {
        const row *r = &g_array_index(s->rows, row, i);
        line += r->kind == ROW_TIMELINE ? 2 : 0;
        if (r->kind == ROW_TIMELINE && r->moment == index) {
            return line;
        }
    }
    return 0;
}

static const char *number_of(story *s, int index) {
    return index < s->count ? keep(s, "%d", index + 1) : "-";
}

static void add_cited(GString *page, story *s, const row *r) {
    g_string_append(page, "<div class=\"cited\">");
    add_element(page,
                grid_row(s, r->moment) != 0 ? keep(s, "a href=\"#at%d\"", r->moment + 1) : "a",
                number_of(s, r->moment));
    add_element(page, "b", say_thread(entry_at(s, r->moment)->thread));
    add_element(page, "span class=\"place\"", r->place);
    add_element(page, "span", r->text);
    g_string_append(page, "</div>");
}

/* `columns` has, for each thread, the grid line in the middle of its lane. */
static void add_moment(GString *page, story *s, const row *r, unsigned line,
                       const unsigned *columns) {
    const journal_entry *e = r->moment != NO_MOMENT ? entry_at(s, r->moment) : NULL;
    if (e == NULL || e->kind == EVENT_ISSUE) {
        add_element(page, keep(s, "div class=\"record\" style=\"grid-area:%u/1/auto/-1\"", line),
                    r->text);
        return;
    }
    const char *class = s->moments[r->moment].in_race ? "race" : "";
    class = e->kind == EVENT_PARK || e->kind == EVENT_BLOCK ? "halt" : class;
    g_string_append_printf(
        page, "<div id=\"at%d\" class=\"%s\" style=\"grid-area:%u/%s\">", r->moment + 1,
        e->kind == EVENT_FINDING ? "finding" : class, line,
        e->thread == IC_NONE ? "1/auto/-1" : keep(s, "%u/auto/span 2", columns[e->thread] - 1));
    add_element(page, "span class=\"number\"", number_of(s, r->moment));
    add_element(page, "span", r->text);
    add_element(page, "span class=\"place\"", r->place);
    g_string_append(page, "</div>\n");
}

static void add_arrow(GString *page, story *s, unsigned number, const unsigned *columns) {
    const conflict *c = &s->conflicts[number];
    unsigned from = columns[MIN(entry_at(s, c->first)->thread, MAX_THREADS)];
    unsigned to = columns[MIN(entry_at(s, c->second)->thread, MAX_THREADS)];
    unsigned top = grid_row(s, c->first) + 1;
    g_string_append_printf(
        page,
        "<div class=\"gap\" style=\"grid-area:%u/1\"></div><svg style=\"grid-area:%u/%u/%u/%u\">"
        "<line x1=\"%u%%\" y1=\"0\" x2=\"%u%%\" y2=\"100%%\" marker-end=\"url(#tip)\"/>"
        "<text x=\"%u%%\" y=\"19\" text-anchor=\"%s\">conflict %u</text></svg>\n",
        top, top, MIN(from, to), grid_row(s, c->second), MAX(from, to), from < to ? 0 : 100,
        from < to ? 100 : 0, from < to ? 0 : 100, from < to ? "end" : "start", number + 1);
}

/* Returns the index of the row after it. */
static unsigned add_timeline(GString *page, story *s, unsigned first) {
    unsigned columns[MAX_THREADS + 1] = {[MAX_THREADS] = 1};
    unsigned lanes = 0;
    g_autoptr(GString) cells = g_string_new("");
    unsigned i = first;
    for (; i < s->rows->len && g_array_index(s->rows, row, i).kind == ROW_TIMELINE; i++) {
        const row *r = &g_array_index(s->rows, row, i);
        const journal_entry *e = r->moment != NO_MOMENT ? entry_at(s, r->moment) : NULL;
        if (e != NULL && e->kind != EVENT_ISSUE && e->thread != IC_NONE &&
            columns[e->thread] == 0) {
            columns[e->thread] = 2 * ++lanes;
            add_element(
                cells,
                keep(s, "div class=\"lane\" style=\"grid-area:1/%u/auto/span 2\"", 2 * lanes - 1),
                say_thread(e->thread));
        }
        add_moment(cells, s, r, 2 * (i - first + 1), columns);
    }
    for (unsigned number = 0; number < s->conflict_count; number++) {
        add_arrow(cells, s, number, columns);
    }
    g_string_append_printf(
        page, "<div class=\"lanes\" style=\"grid-template-columns:repeat(%u,1fr)\">\n%s</div>",
        2 * MAX(lanes, 1), cells->str);
    return i;
}

void story_write_page(GString *page, story *s) {
    g_string_append(page, head);
    bool has_heading = false;
    for (unsigned i = 0; i < s->rows->len; i++) {
        const row *r = &g_array_index(s->rows, row, i);
        has_heading |= r->kind == ROW_HEADING;
        if (r->kind == ROW_VERDICT) {
            add_element(page, "title", r->text);
            add_element(page,
                        s->finding != NO_MOMENT ? "h1 class=\"failed\"" : "h1 class=\"passed\"",
                        r->text);
        } else if (r->kind == ROW_CITED) {
            add_cited(page, s, r);
        } else if (r->kind == ROW_TIMELINE) {
            i = add_timeline(page, s, i) - 1;
        } else {
            add_element(page,
                        r->kind == ROW_HEADING ? "h2"
                        : has_heading          ? "p"
                                               : "p class=\"facts\"",
                        r->text);
        }
        g_string_append_c(page, '\n');
    }
    add_element(page, "h2", "Names");
    add_element(page, "p", glossary(s));
    add_element(page, "p class=\"facts\"",
                s->command != NULL ? keep(s, "replay: %s", s->command) : "");
    g_string_append(page, "\n</html>\n");
}
