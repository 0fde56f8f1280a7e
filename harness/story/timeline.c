/* Chooses the moments of the timeline: as many as there is room for, the weightiest first. */
#include "story/parts.h"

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

static weight weigh_note(const journal_entry *e, uint64_t slots) {
    bool at_fault = (slots >> (e->before >> 32) % 64 & 1) != 0;
    if (e->size == NOTE_SITE || e->size == NOTE_NMETHOD) {
        return at_fault ? WEIGHT_AT_FAULT : WEIGHT_CHANGE;
    }
    return e->size == NOTE_ROUTINE_STEP ? WEIGHT_ROUTINE : at_fault ? WEIGHT_CHANGE : WEIGHT_STEP;
}

static weight weigh(const story *s, int index, uint64_t slots) {
    const moment *m = &s->moments[index];
    const journal_entry *e = m->entry;
    if (m->in_race || e->kind == EVENT_FINDING) {
        return WEIGHT_CAUSE;
    }
    if (m->folded != 0) {
        return WEIGHT_RECORD;
    }
    if (m->repeated || patch_continues(s, index) ||
        (e->thread == IC_NONE && e->kind != EVENT_ISSUE) ||
        (s->is_short && index > s->finding && !is_change(e))) {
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
        return weigh_note(e, slots);
    case EVENT_CLOSE:
        return *journal_text(e, 0) != '\0' || has_no_effect(s, e) ? WEIGHT_STEP : WEIGHT_ROUTINE;
    case EVENT_OPEN:
        return entry_at(s, index - 1)->kind == EVENT_ISSUE ? WEIGHT_ROUTINE : WEIGHT_STEP;
    default:
        if (is_patch(e) && instruction_operand(s, index, false) != 0) {
            bool changes =
                instruction_operand(s, index, false) != instruction_operand(s, index, true);
            return changes ? WEIGHT_STEP : WEIGHT_ROUTINE;
        }
        /* An implementation that announces no steps has only its accesses to tell. */
        if (!s->has_steps) {
            return is_write(e) && !is_lock(e) ? WEIGHT_STEP : WEIGHT_ROUTINE;
        }
        return WEIGHT_ACCESS;
    }
}

static row row_of(const story *s, int index) {
    const moment *m = &s->moments[index];
    if (m->folded != 0 && !m->in_race) {
        return (row){
            ROW_TIMELINE, NO_MOMENT, "",
            keep("%s goes round a loop; %u moments that repeat its earlier ones are left out",
                 say_thread(m->entry->thread), m->folded)};
    }
    const char *text = s->is_short || index >= s->count ? NULL : instruction_patch(s, index, true);
    text = text != NULL ? text : phrase(s, index);
    if (m->entry->kind == EVENT_FINDING && index != s->finding) {
        run_finding found = journal_finding(m->entry);
        const char *both = keep("expected: %s\nobserved: %s", found.expected, found.observed);
        text = keep("%s\n%s", text, name_lives(s, both, index));
    }
    return (row){ROW_TIMELINE, index, phrase_place(s, index), text};
}

void tell_timeline(story *s, story_detail detail, int lines) {
    int count = s->count + s->unmade;
    uint64_t slots = slots_at_fault(s);
    g_autofree row *rows = g_new0(row, count);
    for (unsigned w = WEIGHT_CAUSE; w <= WEIGHT_STEP + (unsigned)detail; w++) {
        for (int i = count; i-- > 0 && (lines > 0 || w == WEIGHT_CAUSE);) {
            if (weigh(s, i, slots) == w) {
                rows[i] = row_of(s, i);
                lines -= row_lines(s, &rows[i]);
                rows[i].text = lines >= 0 || w == WEIGHT_CAUSE ? rows[i].text : NULL;
            }
        }
    }
    unsigned line = 0;
    for (int i = 0; i < count; i++) {
        if (rows[i].text != NULL) {
            g_array_append_val(s->rows, rows[i]);
            s->moments[i].line = ++line;
        }
    }
}
