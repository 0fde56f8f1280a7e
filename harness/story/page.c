/* A story as one page, with no script and nothing to fetch. All text goes through add_element.
 *
 * The timeline is a grid, with two columns for each thread and a gap after each row. An arrow fills
 * the cells from the middle of one lane to the middle of another, so it needs no measurements. */
#include "story/parts.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    "body { font: 14px/1.4 sans-serif; color: #1c2128; background: #fff; margin: 1.5em }\n"
    "h1 { font-size: 1.3em } h2 { font-size: 1.1em; margin: 1.2em 0 .3em }\n"
    "h1 { color: #116329 } .failed { color: #a40e26 }\n"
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

static void add_cited(GString *page, const story *s, const row *r) {
    bool has_target = s->moments[r->moment].line != 0;
    g_string_append(page, "<div class=\"cited\">");
    add_element(page, has_target ? keep("a href=\"#at%d\"", r->moment + 1) : "a",
                phrase_number(s, r->moment));
    add_element(page, "b", say_thread(entry_at(s, r->moment)->thread));
    add_element(page, "span class=\"place\"", r->place);
    add_element(page, "span", r->text);
    g_string_append(page, "</div>");
}

typedef struct grid {
    GString *cells;
    unsigned lines;
    unsigned lanes;
    unsigned middles[MAX_THREADS]; /* of each thread's lane, or 0 until it has one */
} grid;

static unsigned middle_of(grid *g, uint32_t thread) {
    if (thread != IC_NONE && g->middles[thread] == 0) {
        g->middles[thread] = 2 * ++g->lanes;
        add_element(
            g->cells,
            keep("div class=\"lane\" style=\"grid-area:1/%u/auto/span 2\"", 2 * g->lanes - 1),
            say_thread(thread));
    }
    return thread != IC_NONE ? g->middles[thread] : 2;
}

static void add_moment(grid *g, const story *s, const row *r) {
    const journal_entry *e = r->moment != NO_MOMENT ? entry_at(s, r->moment) : NULL;
    unsigned line = 2 * ++g->lines;
    if (e == NULL || e->kind == EVENT_ISSUE) {
        add_element(g->cells, keep("div class=\"record\" style=\"grid-area:%u/1/auto/-1\"", line),
                    r->text);
        return;
    }
    const char *class = s->moments[r->moment].in_race ? "race" : "";
    class = e->kind == EVENT_PARK || e->kind == EVENT_BLOCK ? "halt" : class;
    const char *columns =
        e->thread != IC_NONE ? keep("%u/auto/span 2", middle_of(g, e->thread) - 1) : "1/auto/-1";
    g_string_append_printf(g->cells, "<div id=\"at%d\" class=\"%s\" style=\"grid-area:%u/%s\">",
                           r->moment + 1, e->kind == EVENT_FINDING ? "finding" : class, line,
                           columns);
    add_element(g->cells, "span class=\"number\"", phrase_number(s, r->moment));
    add_element(g->cells, "span", r->text);
    add_element(g->cells, "span class=\"place\"", r->place);
    g_string_append(g->cells, "</div>\n");
}

static void add_arrow(grid *g, const story *s, unsigned number) {
    const moment *first = &s->moments[s->conflicts[number].first];
    const moment *second = &s->moments[s->conflicts[number].second];
    unsigned from = middle_of(g, first->entry->thread);
    unsigned to = middle_of(g, second->entry->thread);
    unsigned top = 2 * first->line + 1;
    unsigned x = from < to ? 0 : 100;
    g_string_append_printf(
        g->cells,
        "<div class=\"gap\" style=\"grid-area:%u/1\"></div><svg style=\"grid-area:%u/%u/%u/%u\">"
        "<line x1=\"%u%%\" y1=\"0\" x2=\"%u%%\" y2=\"100%%\" marker-end=\"url(#tip)\"/>"
        "<text x=\"%u%%\" y=\"19\" text-anchor=\"%s\">conflict %u</text></svg>\n",
        top, top, MIN(from, to), 2 * second->line, MAX(from, to), x, 100 - x, x,
        from < to ? "end" : "start", number + 1);
}

void story_write_page(GString *page, const story *s) {
    g_autoptr(GString) cells = g_string_new("");
    grid g = {.cells = cells};
    const char *paragraph = "p class=\"facts\"";
    g_string_append(page, head);
    for (unsigned i = 0; i < s->rows->len; i++) {
        const row *r = row_at(s, i);
        if (r->kind == ROW_VERDICT) {
            add_element(page, "title", r->text);
            add_element(page, s->finding != NO_MOMENT ? "h1 class=\"failed\"" : "h1", r->text);
        } else if (r->kind == ROW_CITED) {
            add_cited(page, s, r);
        } else if (r->kind == ROW_TIMELINE) {
            add_moment(&g, s, r);
        } else {
            add_element(page, r->kind == ROW_HEADING ? "h2" : paragraph, r->text);
            paragraph = r->kind == ROW_HEADING ? "p" : paragraph;
        }
    }
    for (unsigned number = 0; number < s->conflict_count; number++) {
        add_arrow(&g, s, number);
    }
    g_string_append_printf(
        page, "\n<div class=\"lanes\" style=\"grid-template-columns:repeat(%u,1fr)\">\n%s</div>",
        2 * MAX(g.lanes, 1), cells->str);
    add_element(page, "h2", "Names");
    add_element(page, "p", glossary(s));
    add_element(page, "p class=\"facts\"",
                s->command != NULL ? keep("replay: %s", s->command) : "");
    g_string_append(page, "\n</html>\n");
}
