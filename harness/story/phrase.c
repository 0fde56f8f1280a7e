/* A moment in words. The thread is left out. */
#include "story/parts.h"

#include "engine/code_space.h"
#include "frontend/input/text.h"
#include "frontend/report.h"

enum {
    MOST_LOADED = 3
};

const char *phrase_record(story *s, uint32_t number) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    text_print_record(out, s->run.in, &s->run.in->records[number - 1], s->run.impl);
    fclose(out);
    return keep_taken(s, text);
}

static const char *point_of(story *s, const journal_entry *e) {
    const char *name = vocabulary_point(e->point, s->run.impl);
    return name != NULL ? name : keep(s, "point %u", e->point);
}

static const char *phrase_access(story *s, const moment *m) {
    const journal_entry *e = m->entry;
    const char *patch = e->kind == EVENT_STORE ? instruction_patch(s, m, false) : NULL;
    if (patch != NULL) {
        return patch;
    }
    const char *cell = name_cell(s, e, m->when);
    if (e->announced || e->size > sizeof e->value) {
        return keep(s, "%s %u bytes at %s", is_write(e) ? "writes" : "reads", e->size, cell);
    }
    const char *value = name_value(s, e->value, e->size, m->when);
    if (e->kind == EVENT_LOAD || !is_write(e)) {
        return keep(s, "loads %s from %s", value, cell);
    }
    if (e->before == e->value) {
        return keep(s, "sets %s to %s, as it was", cell, value);
    }
    return keep(s, "%s %s from %s to %s", e->kind == EVENT_STORE ? "sets" : "atomically sets", cell,
                name_value(s, e->before, e->size, m->when), value);
}

static const char *phrase_block(story *s, const moment *m) {
    const journal_entry *e = m->entry;
    if (is_lock(e)) {
        return keep(s, "waits for %s, which %s holds", journal_text(e, 0),
                    say_thread((uint32_t)e->value));
    }
    if (e->address == 0) {
        return keep(s, "spins at %s", point_of(s, e));
    }
    return keep(s, "waits at %s for %s to change %s", point_of(s, e),
                e->value != IC_NONE ? say_thread((uint32_t)e->value) : "someone",
                name_cell(s, e, m->when));
}

static const char *phrase_close(story *s, const journal_entry *e) {
    if (*journal_text(e, 0) != '\0') {
        return keep(s, "is done: %s ran %s", journal_text(e, 0),
                    e->size != 0 ? "compiled" : "in the interpreter");
    }
    return e->value == IC_DONE ? "is done" : "is done, with no effect";
}

static const char *phrase_finding(story *s, const moment *m) {
    run_finding found = journal_finding(m->entry);
    const char *at = m->entry->address != 0 && found.level == ORACLE_SAFETY
                         ? name_cell(s, m->entry, m->when)
                         : name_lives(s, found.at, m->when);
    return keep(s, "FINDING %s%s%s", found.signature, *at != '\0' ? ", at " : "", at);
}

const char *phrase(story *s, int index) {
    const moment *m = &s->moments[index];
    const journal_entry *e = m->entry;
    switch (e->kind) {
    case EVENT_ISSUE:
        return e->value == RECORD_END
                   ? "the input ends: every thread finishes"
                   : keep(s, "record %lu: %s", e->value, phrase_record(s, (uint32_t)e->value));
    case EVENT_OPEN:
        return e->record == RECORD_END ? "winds down"
                                       : keep(s, "starts %s", phrase_record(s, e->record));
    case EVENT_CLOSE:
        return phrase_close(s, e);
    case EVENT_RUN:
        return "goes on";
    case EVENT_PARK:
        return e->has_code && e->point != POINT_OP_BEGIN
                   ? keep(s, "is parked at %s, before `%s`", point_of(s, e), instruction_text(s, m))
                   : keep(s, "is parked at %s", point_of(s, e));
    case EVENT_BLOCK:
        return phrase_block(s, m);
    case EVENT_FETCH:
        return keep(s, "runs `%s`", instruction_text(s, m));
    case EVENT_LOCK_TRIED:
        return keep(s, "tries %s in vain", journal_text(e, 0));
    case EVENT_LOCK_TAKEN:
    case EVENT_LOCK_RELEASED:
        return keep(s, "%s %s", e->kind == EVENT_LOCK_TAKEN ? "takes" : "releases",
                    journal_text(e, 0));
    case EVENT_ALLOCATE:
    case EVENT_FREE:
        return keep(s, "%s %s", e->kind == EVENT_FREE ? "frees" : "allocates",
                    name_address(s, e->address, m->when));
    case EVENT_CLAIM:
    case EVENT_RETIRE:
        return keep(s, "%s the %u bytes of code at %s",
                    e->kind == EVENT_CLAIM ? "claims" : "retires", e->size,
                    name_address(s, e->address, m->when));
    case EVENT_CODE_SYNC:
        return "makes every core drop the code that it has fetched";
    case EVENT_FINDING:
        return phrase_finding(s, m);
    case EVENT_NOTE:
        return name_lives(s, journal_text(e, 0), m->when);
    default:
        return phrase_access(s, m);
    }
}

/* The host calls no hook, so there the pc is left over from the implementation's last. */
static bool has_place(const journal_entry *e) {
    bool is_hosts = (e->kind == EVENT_ALLOCATE || e->kind == EVENT_FREE) && e->value != 0;
    return !is_hosts && e->kind != EVENT_ISSUE && e->kind != EVENT_OPEN && e->kind != EVENT_CLOSE &&
           e->kind != EVENT_RUN && (e->point != POINT_OP_BEGIN || e->kind != EVENT_PARK) &&
           (e->kind != EVENT_FINDING || e->address != 0);
}

const char *phrase_place(story *s, int index) {
    const moment *m = &s->moments[index];
    const char *function = NULL;
    if (!has_place(m->entry)) {
        return "";
    }
    if (is_code_address(m->entry->pc)) {
        return name_address(s, m->entry->pc, m->when);
    }
    char *line = source_line(s->source, m->entry->pc, 0, &function);
    return line != NULL ? keep_taken(s, line) : "";
}

/* The last constants and loads of the generated code that the thread is in. */
static const char *loaded_before(story *s, int index) {
    const char *loaded = "";
    for (unsigned count = 0; count < MOST_LOADED && (index = moment_before(s, index)) >= 0 &&
                             is_code_address(entry_at(s, index)->pc);) {
        const journal_entry *e = entry_at(s, index);
        const char *text = NULL;
        if (e->kind == EVENT_LOAD) {
            text = keep(s, "%s from %s", name_value(s, e->value, e->size, index),
                        name_cell(s, e, index));
        } else if (e->kind == EVENT_FETCH && e->point == POINT_CODE_MOV &&
                   instruction_operand(s, e, false) != 0) {
            text = keep(s, "`%s`", instruction_text(s, &s->moments[index]));
        }
        if (text != NULL) {
            loaded = keep(s, "%s%s%s", text, count++ != 0 ? "; " : "", loaded);
        }
    }
    return *loaded != '\0' ? keep(s, "\nit has loaded: %s", loaded) : "";
}

const char *phrase_in_full(story *s, int index) {
    const journal_entry *e = entry_at(s, index);
    const char *text = phrase(s, index);
    if (index >= s->count) {
        text = keep(s, "(next, had it gone on) %s", text);
    }
    if (is_code_address(e->pc) && has_place(e)) {
        return e->kind == EVENT_PARK ? keep(s, "%s%s", text, loaded_before(s, index)) : text;
    }
    const char *function = NULL;
    const char *unused = NULL;
    g_autofree char *line = has_place(e) ? source_line(s->source, e->pc, 0, &function) : NULL;
    if (function == NULL) {
        return text;
    }
    g_autofree char *inlined = source_line(s->source, e->pc, 1, &unused);
    g_autofree char *called = source_line(s->source, e->caller, 0, &unused);
    const char *from = inlined != NULL ? inlined : called;
    return keep(s, "%s  [%s%s%s]", text, function, from != NULL ? ", from " : "",
                from != NULL ? from : "");
}

const char *phrase_loop(story *s, int index) {
    const moment *m = &s->moments[index];
    return keep(s, "a loop: %d to %d happen %u more times", index + 2 - (int)m->period, index + 1,
                m->rounds);
}
