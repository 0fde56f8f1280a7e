/* A parsed trace. recorder/tracefile.py describes the text. */
#pragma once

#include <icfuzz/jdk17.h>

#include <glib.h>

/* The ids of each family are renumbered from 0, in the order of their first mention. */
typedef enum trace_family {
    TRACE_THREADS,
    TRACE_NMETHODS,
    TRACE_SITES,
    TRACE_STUBS,
    TRACE_HOLDERS,
    TRACE_KLASSES,
    TRACE_FAMILIES,
    TRACE_NO_ID = TRACE_FAMILIES
} trace_family;

#define TRACE_FAMILY_LETTERS "tnsbhk"

/* X(NAME, word, the family of the id that follows the word, what replays it) */
#define TRACE_EVENTS(X)                                                  \
    X(THREAD, "thread", TRACE_NO_ID, replay_new_thread)                  \
    X(KLASS, "klass", TRACE_KLASSES, replay_new_klass)                   \
    X(KLASS_UNLOAD, "klass_unload", TRACE_KLASSES, replay_klass_unload)  \
    X(NM_NEW, "nm_new", TRACE_NMETHODS, replay_nm_new)                   \
    X(SITE, "site", TRACE_SITES, replay_new_site)                        \
    X(NM_STATE, "nm_state", TRACE_NMETHODS, replay_nm_state)             \
    X(NM_UNLOADING, "nm_unloading", TRACE_NMETHODS, replay_nm_unloading) \
    X(NM_PATCH, "nm_patch", TRACE_NMETHODS, replay_nm_patch)             \
    X(NM_ON_STACK, "nm_on_stack", TRACE_NMETHODS, replay_nm_on_stack)    \
    X(NM_FLUSH, "nm_flush", TRACE_NMETHODS, replay_nm_flush)             \
    X(IC, "ic", TRACE_NO_ID, replay_ic)                                  \
    X(STUB_SKIP, "stub_skip", TRACE_STUBS, replay_stub_skip)             \
    X(HOLDER_NEW, "holder_new", TRACE_HOLDERS, replay_holder_new)        \
    X(HOLDER_QUEUE, "holder_queue", TRACE_HOLDERS, replay_holder_queue)  \
    X(HOLDER_FREE, "holder_free", TRACE_HOLDERS, replay_holder_free)     \
    X(ICBUF_REFILL, "icbuf_refill", TRACE_NO_ID, replay_refill)          \
    X(ICBUF_UPDATE, "icbuf_update", TRACE_NO_ID, replay_buffer_update)   \
    X(SP_BEGIN, "sp_begin", TRACE_NO_ID, replay_safepoint_begin)         \
    X(SP_END, "sp_end", TRACE_NO_ID, replay_safepoint_end)               \
    X(SWEEP, "sweep", TRACE_NO_ID, replay_sweep)

#define TRACE_ENUMERATOR(name, ...) TRACE_##name,
typedef enum trace_kind {
    TRACE_EVENTS(TRACE_ENUMERATOR) TRACE_KINDS
} trace_kind;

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

/* Each list ends with null. A value that no trace can spell has an empty word. */
extern const char *const trace_kind_names[];
extern const char *const trace_operation_names[];
extern const char *const trace_how_names[];
extern const char *const trace_target_names[]; /* by ic_destination_kind */
extern const char *const trace_state_names[];  /* from IC_NOT_INSTALLED up */

/* Fields that do not apply are 0, so two states are equal if their fields are. */
typedef struct trace_site_state {
    ic_destination_kind target;
    uint32_t index;     /* an nmethod, or into a table */
    trace_family holds; /* a klass, a holder or no id */
    uint32_t value;     /* that id, or else 0 or -1 */
    uint32_t stub;      /* IC_NONE unless in transition */
} trace_site_state;

typedef struct trace_nmethod_state {
    ic_nmethod_state state;
    bool unloading;
} trace_nmethod_state;

/* Events are named by their index. */
typedef struct trace_ic {
    trace_operation operation;
    trace_site_state before, after;
    trace_how how;
    trace_caller caller;
    bool in_use;

    uint32_t began_after;  /* the last event known to precede the operation */
    uint32_t sequel;       /* the thread's next `ic` or icbuf_refill event, or 0 */
    uint32_t unseen_stubs; /* slots that operations whose lines come later may have taken by now */
} trace_ic;

typedef struct trace_event {
    const char *text;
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
        const char *name; /* thread, klass, sp_begin */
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

typedef struct jvm_trace {
    uint32_t stub_slots;
    bool concurrent; /* the collector unloads concurrently, so IC locks are per nmethod */
    trace_event *events;
    uint32_t event_count;
    GArray *numbers[TRACE_FAMILIES]; /* by id: its guint64, as written in the text */
    GStringChunk *strings;
} jvm_trace;

/* Checks the syntax only. Returns null, or "LINE: what is wrong". Both must be freed. */
char *trace_parse(const char *text, size_t size, jvm_trace *trace);
void trace_clear(jvm_trace *trace);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(jvm_trace, trace_clear)

/* Fills in the last fields of each trace_ic. */
void trace_find_overlaps(jvm_trace *trace);
