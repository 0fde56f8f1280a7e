/* Replays a trace through the reference's own steps.
 *
 * What the JVM was free to choose (the site, the callee, the class, the table index) is passed in.
 * The reference decides everything else, and holds all the state of the protocol. The records here
 * only tie the trace's ids to it, and remember lines that a later line must account for. */
#pragma once

#include "engine/say.h"
#include "model/conform/trace.h"

#include <icfuzz/reference_steps.h>

#include <setjmp.h>

/* Returns null, or "LINE: " and the report of the first mismatch, for the caller to free. */
char *replay_trace(const jvm_trace *trace);

/* The rest is shared by the files of this folder. Events are named by their index. */

typedef struct replay_thread {
    bool known;
    bool is_sweeper;
    bool owes_refill;
    bool owes_clean; /* T7 */
    /* The holders of the operation that is under way, or IC_NONE. */
    uint32_t made, queued, freed;
} replay_thread;

typedef struct replay_klass {
    bool known;
    bool is_array; /* no event reports its death */
    ic_loader loader;
    ic_klass klass;
} replay_klass;

typedef struct replay_nmethod {
    ic_method method;             /* a trace does not say which nmethods share one */
    uint32_t left[IC_ZOMBIE + 2]; /* by state, from not_installed up: the event that ended it */
    bool patched;                 /* for a change of state that is still to come */
    uint32_t cleared;             /* sites that clear_ic_callsites has got through */
    uint32_t cleaned;             /* sites that a clean-all under way has got through */
    uint32_t references;          /* sites that lead here */
    uint32_t converted_in;        /* the pass that made it a zombie */
} replay_nmethod;

typedef struct replay_site {
    uint32_t nmethod, index;
    bool known;
} replay_site;

typedef struct replay_stub {
    uint32_t made_at; /* 0 until then */
    uint32_t slot;
    bool retired; /* finalised or skipped */
} replay_stub;

typedef struct replay_holder {
    bool known;
    ref_holder *holder; /* null once the reference has freed it */
    uint32_t queued_at;
    bool awaits_free; /* the reference has released it, and the JVM has yet to */
} replay_holder;

typedef struct replay_safepoint {
    uint32_t began_at;
    bool clears_all; /* WhiteBox's ClearICs */
    bool updated;    /* icbuf_update has been seen */
    uint32_t stubs_left, holders_left;
    uint32_t slot_taken_after; /* the stubs retired so far put the next one later than this event */
    uint32_t last_queued_at;   /* of the holder freed last */
    uint32_t sites_cleaned, nmethods_half_cleaned;
} replay_safepoint;

typedef struct jvm_replay {
    const jvm_trace *trace;
    uint32_t now;
    const trace_event *event;
    replay_thread *thread; /* the event's */
    char *mismatch;
    jmp_buf ended; /* by a mismatch */

    ic_config config;
    ref_vm *vm;
    ref_thread *actor; /* takes every step, for whichever thread */
    ic_step choice;    /* the name of the next holder */
    uint32_t freed;    /* the holder of the last FREE_HOLDER step */
    ic_loader boot_loader;
    ic_method some_method;
    ic_klass some_klass;

    replay_thread *threads;
    replay_klass *klasses;
    replay_nmethod *nmethods;
    replay_site *sites;
    replay_stub *stubs;
    replay_holder *holders;
    uint32_t *slot_stubs; /* the stub in each slot of the buffer */
    uint32_t stub_slots;

    replay_safepoint safepoint;
    uint32_t unclaimed_holders;
    uint32_t alive_sites;
    uint32_t refills_asked;
    bool gc_owes_refill;
    uint32_t last_sweep, sweep_before_last;
} jvm_replay;

/* mismatch.c. A mismatch ends the replay: each of these returns only if the two sides agree. */
_Noreturn void replay_fail(jvm_replay *replay, const char *what, const char *expected,
                           const char *observed);
void require(jvm_replay *replay, bool holds, const char *what, const char *expected,
             const char *observed);
void require_count(jvm_replay *replay, const char *what, uint32_t expected, uint32_t observed);
void require_id(jvm_replay *replay, const char *what, trace_family family, uint32_t expected,
                uint32_t observed);
void require_known(jvm_replay *replay, bool known, trace_family family, uint32_t id);
void require_new(jvm_replay *replay, bool known, trace_family family, uint32_t id);
void require_state(jvm_replay *replay, const ref_nmethod *nmethod, trace_nmethod_state observed);
void require_site(jvm_replay *replay, const char *what, const ref_site *site,
                  const trace_site_state *observed);

uint32_t replay_klass_id(const jvm_replay *replay, const ic_klass *klass);
const char *spell_id(const jvm_replay *replay, trace_family family, uint32_t id);
const char *spell_state(ic_nmethod_state state, bool unloading);
const char *spell_site(const jvm_replay *replay, const trace_site_state *state);

/* Each replays the current event. */
#define REPLAYER_DECLARATION(name, word, subject, replayer) void replayer(jvm_replay *replay);
TRACE_EVENTS(REPLAYER_DECLARATION)

/* replay.c */
const ic_klass *replay_find_klass(jvm_replay *replay, uint32_t id); /* a live one */

/* replay_nmethods.c */
ref_nmethod *replay_find_nmethod(jvm_replay *replay, uint32_t id);
/* Whether the nmethod was in this state at some time during the current operation. */
bool replay_was_in_state(const jvm_replay *replay, uint32_t id, ic_nmethod_state state);
/* No site may still lead to an nmethod that went out of use between these events. */
void require_cleaned(jvm_replay *replay, uint32_t first, uint32_t end, ic_nmethod_state at_least);

/* replay_callers.c: whether this caller would have asked for the operation, and with what. */
void replay_check_caller(jvm_replay *replay, const ref_site *site);

/* replay_safepoints.c */
void replay_retire_stub(jvm_replay *replay, uint32_t id);
void replay_release_if_due(jvm_replay *replay);
void require_buffer_emptied(jvm_replay *replay);
