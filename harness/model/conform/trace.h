/* A parsed trace. recorder/tracefile.py describes the text. */
#ifndef HARNESS_MODEL_CONFORM_TRACE_H
#define HARNESS_MODEL_CONFORM_TRACE_H

#include <icfuzz/jdk17.h>

typedef enum trace_kind {
    TRACE_THREAD,
    TRACE_KLASS,
    TRACE_KLASS_UNLOAD,
    TRACE_NM_NEW,
    TRACE_SITE,
    TRACE_NM_STATE,
    TRACE_NM_UNLOADING,
    TRACE_NM_PATCH,
    TRACE_NM_ON_STACK,
    TRACE_NM_FLUSH,
    TRACE_IC,
    TRACE_STUB_SKIP,
    TRACE_HOLDER_NEW,
    TRACE_HOLDER_QUEUE,
    TRACE_HOLDER_FREE,
    TRACE_ICBUF_REFILL,
    TRACE_ICBUF_UPDATE,
    TRACE_SP_BEGIN,
    TRACE_SP_END,
    TRACE_SWEEP,
    TRACE_KINDS
} trace_kind;

/* The ids of each family are renumbered from 0, in the order of their first mention. */
typedef enum trace_family {
    TRACE_THREADS,
    TRACE_NMETHODS,
    TRACE_SITES,
    TRACE_STUBS,
    TRACE_HOLDERS,
    TRACE_KLASSES,
    TRACE_FAMILIES
} trace_family;

#define TRACE_FAMILY_LETTERS "tnsbhk"

typedef enum trace_target {
    TRACE_TO_CLEAN,
    TRACE_TO_MONO,
    TRACE_TO_INTERP,
    TRACE_TO_VTABLE,
    TRACE_TO_ITABLE,
    TRACE_TO_MONOV,
    TRACE_TO_UNKNOWN,
} trace_target;

typedef enum trace_value {
    TRACE_SENTINEL,
    TRACE_ZERO,
    TRACE_A_KLASS,
    TRACE_A_HOLDER,
} trace_value;

typedef enum trace_operation {
    TRACE_OP_MONO,
    TRACE_OP_MEGA,
    TRACE_OP_CLEAN,
    TRACE_OP_FINALIZE,
} trace_operation;

typedef enum trace_how {
    TRACE_IN_PLACE,
    TRACE_BY_STUB,
    TRACE_FAILED,
} trace_how;

typedef enum trace_caller {
    TRACE_BY_RESOLVE,
    TRACE_BY_MISS,
    TRACE_BY_RERESOLVE,
    TRACE_BY_CLEANUP,
    TRACE_BY_CALLSITES,
    TRACE_BY_CLEARALL,
} trace_caller;

typedef enum trace_reason {
    TRACE_FREED_PENDING,
    TRACE_FREED_NOSTUB,
    TRACE_FREED_UNCLAIMED,
} trace_reason;

/* The words for the values of those enums. Each list ends with null. */
extern const char *const trace_kind_names[];
extern const char *const trace_target_names[];
extern const char *const trace_operation_names[];
extern const char *const trace_how_names[];
extern const char *const trace_caller_names[];
extern const char *const trace_reason_names[];
extern const char *const trace_state_names[]; /* from IC_NOT_INSTALLED up */

/* Part of the text, which must outlive the trace. */
typedef struct trace_word {
    const char *start;
    size_t length;
} trace_word;

/* Fields that do not apply are 0, so two states are equal if their fields are. */
typedef struct trace_site_state {
    trace_target target;
    uint32_t index; /* an nmethod, or into a table */
    trace_value value;
    uint32_t id;   /* the klass or holder */
    uint32_t stub; /* IC_NONE unless in transition */
} trace_site_state;

typedef struct trace_nmethod_state {
    ic_nmethod_state state;
    bool unloading;
} trace_nmethod_state;

typedef struct trace_ic {
    trace_operation operation;
    trace_site_state before, after;
    trace_how how;
    trace_caller caller;
    bool in_use;
} trace_ic;

typedef struct trace_event {
    trace_word text;
    uint32_t line;
    trace_kind kind;
    uint32_t thread;
    bool at_safepoint;
    uint32_t subject;             /* the first id after the event's name */
    uint32_t object;              /* a site's nmethod, or a holder's klass */
    trace_nmethod_state from, to; /* both the same if the line shows one state */
    union {
        trace_ic ic;
        trace_site_state site;
        trace_word name; /* thread, klass, sp_begin */
        bool osr;
        bool for_itable;
        trace_reason reason;
        struct {
            uint32_t dirty, references;
        } flush;
        struct {
            uint32_t stubs, pending;
        } update;
        uint32_t pass;
    };
} trace_event;

typedef struct trace_ids {
    uint32_t count;
    uint32_t *numbers; /* as written in the text */
    uint32_t *table;   /* open addressing, from a number to its id */
    uint32_t table_size;
} trace_ids;

typedef struct jvm_trace {
    uint32_t stub_slots;
    bool concurrent; /* the collector unloads concurrently, so IC locks are per nmethod */
    trace_event *events;
    uint32_t event_count;
    trace_ids ids[TRACE_FAMILIES];
} jvm_trace;

typedef struct trace_error {
    uint32_t line;
    char message[200];
} trace_error;

/* Checks the syntax only. The trace must be freed, even if this fails. */
bool trace_parse(const char *text, size_t size, jvm_trace *trace, trace_error *error);
void trace_free(jvm_trace *trace);

uint32_t trace_intern(trace_ids *ids, uint32_t number);
bool trace_word_is(trace_word word, const char *text);

/* As calloc and reallocarray, but they end the process if memory runs out. */
void *trace_allocate(size_t count, size_t size);
void *trace_resize(void *memory, size_t count, size_t size);

#endif
