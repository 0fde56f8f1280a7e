/* A story as text, and a trace. */
#include "story/parts.h"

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
    if (r->kind == ROW_HEADING) {
        g_string_append_printf(out, "\n== %s ==\n", r->text);
    } else if (e == NULL || e->kind == EVENT_ISSUE) {
        add_wrapped(out, r->kind != ROW_TIMELINE ? "" : e != NULL ? "-- " : "   ... ", r->text);
    } else {
        bool marked = r->kind == ROW_TIMELINE && s->moments[r->moment].in_race;
        add_wrapped(out,
                    keep("%c%5s %-8s %-18s ", marked ? '*' : ' ', phrase_number(s, r->moment),
                         say_thread(e->thread), r->place),
                    r->text);
    }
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

void story_print_text(FILE *out, const story *s) {
    g_autoptr(GString) text = g_string_new("");
    for (unsigned i = 0; i < s->rows->len; i++) {
        add_row_text(text, s, row_at(s, i));
    }
    if (!s->is_short && *glossary(s) != '\0') {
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
    if (is_patch(e)) {
        return e->thread != IC_NONE ? "code" : NULL;
    }
    return e->kind == EVENT_NOTE ? notes[e->size] : events[e->kind];
}

void story_print_trace(FILE *out, const story *s) {
    for (int i = 0; i < s->count; i++) {
        const journal_entry *e = entry_at(s, i);
        const char *kind = s->moments[i].repeated || patch_continues(s, i) ? NULL : trace_kind(e);
        if (e->kind == EVENT_ISSUE && e->value == RECORD_END) {
            fputs(" end  every thread finishes\n", out);
        } else if (e->kind == EVENT_ISSUE) {
            fprintf(out, "%4lu  %s\n", e->value, phrase_record(s, e->value));
        } else if (s->moments[i].folded != 0) {
            fprintf(out, "        %-9s loop     its later rounds are left out\n",
                    say_thread(e->thread));
        } else if (kind != NULL) {
            bool is_step = e->kind == EVENT_NOTE && !is_change(e);
            fprintf(out, "        %-9s %-8s %s%s%s\n", say_thread(e->thread), kind,
                    is_step ? name_of_step((ic_step_kind)e->value) : "", is_step ? ": " : "",
                    phrase(s, i));
        }
    }
}
