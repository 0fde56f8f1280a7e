/* The run in progress. Hooks take no context, so a process runs one input at a time. */
#ifndef HARNESS_FRONTEND_CONTEXT_H
#define HARNESS_FRONTEND_CONTEXT_H

#include "frontend/run.h"

#include <icfuzz/hooks.h>

enum {
    RECORD_END = 0,  /* in place of a record's number, once they have run out */
    STACK_DEPTH = 4, /* frames that `enter` may pile up; a call adds one */
};

typedef struct run_context {
    const input *in; /* null between runs */
    run_options options;
    oracle_level level; /* falls as a run presses on past findings */
    bool watching;      /* whether the views are being read */
    ic_config config;
    void *vm;
    uint32_t record;                   /* the one being run, counting from 1 */
    uint32_t working_on[THREAD_COUNT]; /* the record whose operation each thread is in */
    uint64_t trace_hash;
} run_context;

extern run_context run;

/* The logical thread that is running, or IC_NONE for the harness itself. */
extern _Thread_local uint32_t run_thread;
/* Set while the harness calls into the implementation to look at it. Hooks then do nothing. */
extern _Thread_local bool run_observing;

/* For what runs at every point: the build inlines it across files. */
#define AT_EVERY_POINT __attribute__((always_inline))

/* ic_pass and ic_access, for the harness's own points. */
void run_pass(ic_point point);
void run_access(ic_point point, const void *address, size_t size, ic_access_kind kind);

static inline void run_hash(uint64_t value) {
    run.trace_hash = (run.trace_hash ^ value) * UINT64_C(0x100000001b3);
}

static inline bool on_real_threads(void) {
    return run.options.target == RUN_THREADS;
}

#endif
