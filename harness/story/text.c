/* A story as text, and a trace. */
#include "story/parts.h"

#include "engine/code_space.h"
#include "frontend/report.h"
#include "model/names.h"

enum {
    WIDTH = 120,
    LEAST_ROOM = 30,
};

/* Each line of the text starts at the column where `lead` ends, and is wrapped at a space. */
static void add_wrapped(GString *out, const char *lead, const char *text) {
    size_t indent = strlen(lead);
    size_t room = MAX(WIDTH - MIN(indent, WIDTH), LEAST_ROOM);
    g_string_append(out, lead);
    for (bool wrapped = false;; g_string_append_printf(out, "%*s", (int)indent + 2 * wrapped, "")) {
        size_t whole = strcspn(text, "\n");
        const char *space = whole > room - 2 ? memrchr(text, ' ', room - 2) : NULL;
        wrapped = space != NULL && space != text;
        size_t length = wrapped ? (size_t)(space - text) : whole;
        g_string_append_len(out, text, (gssize)(length - (wrapped && space[-1] == ' ')));
        g_string_append_c(out, '\n');
        if (text[length] == '\0') {
            return;
        }
        text += length + 1;
        text += wrapped ? strspn(text, " ") : 0;
    }
}

static void add_row_text(GString *out, const story *s, const row *r) {
    const journal_entry *e = r->moment != NO_MOMENT ? entry_at(s, r->moment) : NULL;
    g_autofree char *lead = NULL;
    if (r->kind == ROW_HEADING) {
        g_string_append_printf(out, "\n== %s ==\n", r->text);
        return;
    }
    if (e == NULL || e->kind == EVENT_ISSUE) {
        lead = g_strdup(r->kind != ROW_TIMELINE ? "" : e != NULL ? "-- " : "   ... ");
    } else {
        g_autofree char *number =
            r->moment < s->count ? g_strdup_printf("%d", r->moment + 1) : g_strdup("-");
        bool marked = r->kind == ROW_TIMELINE && s->moments[r->moment].in_race;
        lead = g_strdup_printf("%c%5s %-8s %-20s ", marked ? '*' : ' ', number,
                               say_thread(e->thread), r->place);
    }
    add_wrapped(out, lead, r->text);
}

int row_lines(const story *s, const row *r) {
    g_autoptr(GString) text = g_string_new("");
    add_row_text(text, s, r);
    int lines = 0;
    for (size_t i = 0; i < text->len; i++) {
        lines += text->str[i] == '\n';
    }
    return lines;
}

void story_print_text(FILE *out, story *s) {
    g_autoptr(GString) text = g_string_new("");
    for (unsigned i = 0; i < s->rows->len; i++) {
        add_row_text(text, s, &g_array_index(s->rows, row, i));
    }
    if (s->has_glossary && *glossary(s) != '\0') {
        add_wrapped(g_string_append(text, "\n== Names ==\n"), "", glossary(s));
    }
    fputs(text->str, out);
    if (s->command != NULL) {
        fprintf(out, "replay: %s\n", s->command);
    }
}

/* Null for what a trace leaves out. */
static const char *trace_kind(const journal_entry *e) {
    static const char *const notes[] = {"step", "step", "site", "nmethod", "holder", "stub"};
    static const char *const events[EVENT_KINDS] = {
        [EVENT_OPEN] = "begin",  [EVENT_CLOSE] = "end",  [EVENT_PARK] = "park",
        [EVENT_BLOCK] = "block", [EVENT_RUN] = "resume", [EVENT_FINDING] = "finding"};
    if (e->kind == EVENT_STORE && is_code_address(e->address) && e->size <= sizeof e->value) {
        return e->thread != IC_NONE ? "code" : NULL;
    }
    return e->kind == EVENT_NOTE ? notes[e->size] : events[e->kind];
}

void story_print_trace(FILE *out, story *s) {
    for (int i = 0; i < s->count; i++) {
        const journal_entry *e = entry_at(s, i);
        const char *kind = s->moments[i].repeated ? NULL : trace_kind(e);
        if (e->kind == EVENT_ISSUE && e->value == RECORD_END) {
            fputs(" end  every thread finishes\n", out);
        } else if (e->kind == EVENT_ISSUE) {
            fprintf(out, "%4lu  %s\n", e->value, phrase_record(s, (uint32_t)e->value));
        } else if (kind != NULL) {
            bool is_step = e->kind == EVENT_NOTE && !is_change(e);
            fprintf(out, "        %-9s %-8s %s%s%s\n", say_thread(e->thread), kind,
                    is_step ? name_of_step((ic_step_kind)e->value) : "", is_step ? ": " : "",
                    phrase(s, i));
        }
        if (s->moments[i].rounds != 0 && !s->moments[i].repeated) {
            fprintf(out, "        ... and %u more rounds of a loop\n", s->moments[i].rounds);
        }
    }
}
