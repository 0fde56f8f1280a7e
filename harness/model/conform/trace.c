/* A trace's vocabulary, ids and memory. */
#include "model/conform/trace.h"

#include "model/conform/conform.h"

#include <stdlib.h>
#include <string.h>

const char *const trace_kind_names[] = {
    "thread",       "klass",        "klass_unload", "nm_new",       "site",         "nm_state",
    "nm_unloading", "nm_patch",     "nm_on_stack",  "nm_flush",     "ic",           "stub_skip",
    "holder_new",   "holder_queue", "holder_free",  "icbuf_refill", "icbuf_update", "sp_begin",
    "sp_end",       "sweep",        NULL,
};
const char *const trace_target_names[] = {"clean",  "mono",  "interp",  "vtable",
                                          "itable", "monov", "unknown", NULL};
const char *const trace_operation_names[] = {"mono", "mega", "clean", "finalize", NULL};
const char *const trace_how_names[] = {"inplace", "stub", "fail", NULL};
const char *const trace_caller_names[] = {"resolve",   "miss",     "reresolve", "cleanup",
                                          "callsites", "clearall", NULL};
const char *const trace_reason_names[] = {"pending", "nostub", "unclaimed", NULL};
const char *const trace_state_names[] = {"not_installed", "in_use", "not_used", "not_entrant",
                                         "unloaded",      "zombie", NULL};

static void *or_exit(void *memory) {
    if (!memory) {
        fputs("icfuzz conform: out of memory\n", stderr);
        exit(CONFORM_BAD_INPUT);
    }
    return memory;
}

void *trace_allocate(size_t count, size_t size) {
    return or_exit(calloc(count ? count : 1, size));
}

void *trace_resize(void *memory, size_t count, size_t size) {
    return or_exit(reallocarray(memory, count, size));
}

bool trace_word_is(trace_word word, const char *text) {
    return strlen(text) == word.length && memcmp(word.start, text, word.length) == 0;
}

/* A table entry is an id plus one, or 0 if it is free. */
static uint32_t *find_entry(const trace_ids *ids, uint32_t number) {
    uint32_t scattered = number * UINT32_C(2654435761);
    uint32_t at = (uint32_t)((uint64_t)scattered * ids->table_size >> 32);
    while (ids->table[at] && ids->numbers[ids->table[at] - 1] != number) {
        at = at + 1 < ids->table_size ? at + 1 : 0;
    }
    return &ids->table[at];
}

static void grow(trace_ids *ids) {
    ids->table_size = 2 * ids->table_size + 256;
    ids->numbers = trace_resize(ids->numbers, ids->table_size / 2, sizeof(uint32_t));
    free(ids->table);
    ids->table = trace_allocate(ids->table_size, sizeof(uint32_t));
    for (uint32_t id = 0; id < ids->count; id++) {
        *find_entry(ids, ids->numbers[id]) = id + 1;
    }
}

uint32_t trace_intern(trace_ids *ids, uint32_t number) {
    if (ids->count == ids->table_size / 2) {
        grow(ids);
    }
    uint32_t *entry = find_entry(ids, number);
    if (!*entry) {
        ids->numbers[ids->count++] = number;
        *entry = ids->count;
    }
    return *entry - 1;
}

void trace_free(jvm_trace *trace) {
    for (int family = 0; family < TRACE_FAMILIES; family++) {
        free(trace->ids[family].numbers);
        free(trace->ids[family].table);
    }
    free(trace->events);
}
