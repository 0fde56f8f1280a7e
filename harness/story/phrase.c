/* A moment in words. The thread is left out. */
#include "story/parts.h"

#include "frontend/input/text.h"

enum {
    MOST_LOADED = 3
};

const char *phrase_record(const story *s, uint64_t number) {
    g_autofree char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    text_print_record(out, s->run.in, &s->run.in->records[number - 1], s->run.impl);
    fclose(out);
    return g_intern_string(text);
}

static const char *point_of(const story *s, const journal_entry *e) {
    const char *name = vocabulary_point(e->point, s->run.impl);
    return name != NULL ? name : keep("point %u", e->point);
}

/* A word just below 2^32 is far likelier to be a small negative number. */
static uint64_t widened(const journal_entry *e, uint64_t value) {
    bool is_negative = e->size == sizeof(int32_t) && (int32_t)value == (int16_t)value;
    return is_negative ? (uint64_t)(int16_t)value : value;
}

static const char *phrase_access(const story *s, int index) {
    const journal_entry *e = entry_at(s, index);
    int when = s->moments[index].when;
    const char *patch = instruction_patch(s, index, false);
    if (patch != NULL) {
        return patch;
    }
    const char *cell = name_cell(s, e, when);
    if (e->announced || e->size > sizeof e->value) {
        return keep("%s %u bytes at %s", is_write(e) ? "writes" : "reads", e->size, cell);
    }
    const char *value = name_value(s, widened(e, e->value), when);
    if (!is_write(e)) {
        return keep("loads %s from %s", value, cell);
    }
    if (e->before == e->value) {
        return keep("sets %s to %s, as it was", cell, value);
    }
    return keep("%s %s from %s to %s", e->kind == EVENT_STORE ? "sets" : "atomically sets", cell,
                name_value(s, widened(e, e->before), when), value);
}

static const char *phrase_block(const story *s, const journal_entry *e, int when) {
    const char *other = e->value != IC_NONE ? say_thread((uint32_t)e->value) : "someone";
    if (is_lock(e)) {
        return keep("waits for %s, which %s holds", journal_text(e, 0), other);
    }
    return e->address == 0 ? keep("spins at %s", point_of(s, e))
                           : keep("waits at %s for %s to change %s", point_of(s, e), other,
                                  name_cell(s, e, when));
}

static const char *phrase_close(const story *s, const journal_entry *e) {
    if (*journal_text(e, 0) != '\0') {
        return keep("is done: %s ran %s", journal_text(e, 0),
                    e->size != 0 ? "compiled" : "in the interpreter");
    }
    return has_no_effect(s, e) ? "is done, with no effect" : "is done";
}

static const char *phrase_finding(const story *s, const journal_entry *e, int when) {
    run_finding found = journal_finding(e);
    const char *at = name_lives(s, found.at, when);
    if (e->address != 0 && *at == '\0') {
        bool is_access = found.level == ORACLE_SAFETY && is_read(e);
        at = is_access ? name_cell(s, e, when) : name_value(s, e->address, when);
    }
    return keep("FINDING %s%s%s", found.signature, *at != '\0' ? ", at " : "", at);
}

static const char *phrase_event(const story *s, int index) {
    const journal_entry *e = entry_at(s, index);
    int when = s->moments[index].when;
    switch (e->kind) {
    case EVENT_ISSUE:
        return e->value == RECORD_END
                   ? "the input ends: every thread finishes"
                   : keep("record %lu: %s", e->value, phrase_record(s, e->value));
    case EVENT_OPEN:
        return e->record == RECORD_END ? "winds down"
                                       : keep("starts %s", phrase_record(s, e->record));
    case EVENT_CLOSE:
        return phrase_close(s, e);
    case EVENT_RUN:
        return "goes on";
    case EVENT_PARK:
        return keep("is parked at %s%s", point_of(s, e),
                    e->has_code ? keep(", before `%s`", instruction_text(s, index)) : "");
    case EVENT_BLOCK:
        return phrase_block(s, e, when);
    case EVENT_FETCH:
        return keep("runs `%s`", instruction_text(s, index));
    case EVENT_LOCK_TRIED:
        return keep("tries %s in vain", journal_text(e, 0));
    case EVENT_LOCK_TAKEN:
        return keep("takes %s", journal_text(e, 0));
    case EVENT_LOCK_RELEASED:
        return keep("releases %s", journal_text(e, 0));
    case EVENT_ALLOCATE:
        return keep("allocates %s", name_value(s, e->address, when));
    case EVENT_FREE:
        return keep("frees %s", name_value(s, e->address, when));
    case EVENT_CLAIM:
        return keep("claims %u bytes of code for %s", e->size, name_value(s, e->address, when));
    case EVENT_RETIRE:
        return keep("retires the %u bytes of code at %s", e->size, name_value(s, e->address, when));
    case EVENT_CODE_SYNC:
        return "makes every core drop the code that it has fetched";
    case EVENT_FINDING:
        return phrase_finding(s, e, when);
    case EVENT_NOTE:
        return name_lives(s, journal_text(e, 0), when);
    default:
        return phrase_access(s, index);
    }
}

const char *phrase_number(const story *s, int index) {
    return index < s->count ? keep("%d", index + 1) : "-";
}

const char *phrase(const story *s, int index) {
    return keep("%s%s", index >= s->count ? "(next, had it gone on) " : "", phrase_event(s, index));
}

/* Where no hook is called, the pc is left over from the last that was. */
static bool has_place(const journal_entry *e) {
    switch (e->kind) {
    case EVENT_ALLOCATE:
    case EVENT_FREE:
        return e->value == 0;
    case EVENT_FINDING:
        return is_read(e);
    case EVENT_PARK:
        return e->point != POINT_OP_BEGIN;
    default:
        return (e->kind >= EVENT_BLOCK && e->kind <= EVENT_CODE_SYNC) || e->kind == EVENT_NOTE;
    }
}

const char *phrase_place(const story *s, int index) {
    const journal_entry *e = entry_at(s, index);
    if (!has_place(e) || is_code_address(e->pc)) {
        return has_place(e) ? name_value(s, e->pc, s->moments[index].when) : "";
    }
    const char *function = NULL;
    const char *line = source_line(s, e->pc, 0, &function);
    /* Steps are announced by helpers in headers, which say nothing of the step. */
    for (unsigned depth = 1; e->kind == EVENT_NOTE && line != NULL && strstr(line, ".h:");
         depth++) {
        line = source_line(s, e->pc, depth, &function);
    }
    return line != NULL ? line : "";
}

/* The last constants and loads of the generated code that the thread is in. */
static const char *loaded_before(const story *s, int index) {
    const char *loaded = "";
    for (unsigned count = 0; count < MOST_LOADED && (index = read_before(s, index)) != NO_MOMENT &&
                             is_code_address(entry_at(s, index)->pc);) {
        const journal_entry *e = entry_at(s, index);
        if (e->kind == EVENT_LOAD ||
            (e->point == POINT_CODE_MOV && instruction_operand(s, index, false) != 0)) {
            loaded = keep("\nbefore that it %s%s", phrase(s, index), loaded);
            count++;
        }
    }
    return loaded;
}

const char *phrase_in_full(const story *s, int index) {
    const journal_entry *e = entry_at(s, index);
    const char *function = NULL;
    const char *outer = NULL;
    if (e->kind == EVENT_NOTE || !has_place(e) || source_line(s, e->pc, 0, &function) == NULL ||
        function == NULL) {
        bool is_in_code = e->kind == EVENT_PARK && e->has_code;
        return keep("%s%s", phrase(s, index), is_in_code ? loaded_before(s, index) : "");
    }
    const char *from = source_line(s, e->pc, 1, &outer);
    from = from != NULL ? from : source_line(s, e->caller, 0, &outer);
    return keep("%s  [%s%s]", phrase(s, index), function,
                from != NULL ? keep(", from %s", from) : "");
}
