/* Chooses the moments of the timeline: as many as there is room for, the weightiest first. */
#include "story/parts.h"

#include "engine/code_space.h"

typedef enum weight {
    WEIGHT_CAUSE,
    WEIGHT_RECORD,
    WEIGHT_AT_FAULT,
    WEIGHT_CHANGE,
    WEIGHT_STEP, /* the least that a short story has */
    WEIGHT_ROUTINE,
    WEIGHT_ACCESS,
    WEIGHT_NONE,
} weight;

/* The nmethod slots that findings are about, or whose code they are in, as in a note's `before`. */
static uint64_t slots_at_fault(const story *s) {
    uint64_t slots = 0;
    for (int i = 0; i < s->count; i++) {
        const journal_entry *e = entry_at(s, i);
        if (e->kind != EVENT_FINDING && !s->moments[i].in_race) {
            continue;
        }
        const object *o = object_at(s, e->address, i);
        o = o != NULL && o->blob != NULL ? o->blob : o;
        if (o != NULL && o->birth->kind == EVENT_CLAIM &&
            strcmp(journal_text(o->birth, 0), "nmethod") == 0) {
            slots |= UINT64_C(2) << o->birth->value % NMETHOD_SLOTS;
        }
        slots |= e->kind == EVENT_FINDING ? UINT64_C(1) << (e->before >> 32) % 64 : 0;
    }
    return slots & ~UINT64_C(1);
}

static weight weigh_note(const story *s, int index, uint64_t slots) {
    const journal_entry *e = entry_at(s, index);
    bool at_fault = (slots >> (e->before >> 32) % 64 & 1) != 0;
    int next = index + 1;
    while (next < s->count && is_change(entry_at(s, next))) {
        next++;
    }
    if (next < s->count && entry_at(s, next)->kind == EVENT_FINDING) {
        return WEIGHT_AT_FAULT; /* it is what was judged */
    }
    if (e->size == NOTE_ROUTINE_STEP) {
        return WEIGHT_ROUTINE;
    }
    if (e->size == NOTE_SITE || e->size == NOTE_NMETHOD) {
        return at_fault ? WEIGHT_AT_FAULT : WEIGHT_CHANGE;
    }
    return at_fault ? WEIGHT_CHANGE : WEIGHT_STEP;
}

static weight weigh(const story *s, int index, uint64_t slots) {
    const moment *m = &s->moments[index];
    const journal_entry *e = m->entry;
    if (m->in_race || e->kind == EVENT_FINDING || index >= s->count) {
        if (index >= s->count && !m->in_race) {
            return WEIGHT_NONE;
        }
        return WEIGHT_CAUSE;
    }
    if (m->repeated || (e->thread == IC_NONE && e->kind != EVENT_ISSUE)) {
        return WEIGHT_NONE;
    }
    switch (e->kind) {
    case EVENT_ISSUE:
        return WEIGHT_RECORD;
    case EVENT_PARK:
    case EVENT_BLOCK:
    case EVENT_RUN:
        return WEIGHT_AT_FAULT;
    case EVENT_NOTE:
        return weigh_note(s, index, slots);
    case EVENT_CLOSE:
        return *journal_text(e, 0) != '\0' || e->value != IC_DONE ? WEIGHT_STEP : WEIGHT_ROUTINE;
    case EVENT_OPEN:
        return entry_at(s, index - 1)->kind == EVENT_ISSUE ? WEIGHT_ROUTINE : WEIGHT_STEP;
    default:
        if (e->kind == EVENT_STORE && is_code_address(e->address) &&
            instruction_operand(s, e, false) != 0) {
            return WEIGHT_STEP;
        }
        /* An implementation that announces no steps has only its accesses to tell. */
        if (!s->has_steps) {
            return is_write(e) && !is_lock(e) ? WEIGHT_STEP : WEIGHT_ROUTINE;
        }
        return WEIGHT_ACCESS;
    }
}

static row row_of(story *s, int index, bool is_short) {
    const moment *m = &s->moments[index];
    const char *patch =
        m->entry->kind == EVENT_STORE && !is_short ? instruction_patch(s, m, true) : NULL;
    const char *text = patch != NULL ? patch : phrase(s, index);
    if (index >= s->count) {
        text = keep(s, "(next, had it gone on) %s", text);
    } else if (m->entry->kind == EVENT_FINDING && index != s->finding) {
        run_finding found = journal_finding(m->entry);
        text = keep(s, "%s\nexpected: %s\nobserved: %s", text, found.expected, found.observed);
    }
    return (row){ROW_TIMELINE, index, phrase_place(s, index), text};
}

/* A loop within one that is folded is not told again. */
static bool ends_loop(const story *s, int index) {
    return s->moments[index].rounds != 0 && !s->moments[index].repeated;
}

void tell_timeline(story *s, story_detail detail, int lines) {
    int count = s->count + s->unmade;
    bool is_short = lines != INT_MAX;
    weight least = (weight)(WEIGHT_STEP + (unsigned)detail);
    uint64_t slots = slots_at_fault(s);
    g_autofree row *rows = g_new0(row, count);
    g_autofree bool *loops = g_new0(bool, count);
    for (weight w = WEIGHT_CAUSE; w <= least && lines >= 0; w++) {
        for (int i = count; i-- > 0 && lines >= 0;) {
            if (w == WEIGHT_RECORD && ends_loop(s, i) &&
                (!is_short ||
                 s->finding - i <= (int)((s->moments[i].rounds + 2) * s->moments[i].period))) {
                loops[i] = --lines >= 0;
            }
            if (weigh(s, i, slots) == w) {
                rows[i] = row_of(s, i, is_short);
                lines -= row_lines(s, &rows[i]);
                rows[i].text = lines >= 0 || w == WEIGHT_CAUSE ? rows[i].text : NULL;
            }
        }
    }
    for (int i = 0; i < count; i++) {
        if (rows[i].text != NULL) {
            g_array_append_val(s->rows, rows[i]);
        }
        if (loops[i]) {
            add_row(s, ROW_TIMELINE, phrase_loop(s, i));
        }
    }
}
