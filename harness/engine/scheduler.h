/* Decides which logical thread runs. Fibers serve the interleaved target and, by heeding no stop,
 * the sequential one. */
#pragma once

#include "engine/engine.h"

typedef struct scheduler {
    /* Returns when every record has been performed and every thread has wound down. */
    void (*run_script)(engine *e);

    /* The rest are called by the running thread, at its last point. */
    void (*lock)(logical_thread *t, ic_lock *lock);
    bool (*try_lock)(ic_lock *lock);
    void (*unlock)(ic_lock *lock);
    void (*wait)(logical_thread *t, const uint32_t *word, uint32_t value);
    void (*wake)(engine *e, const uint32_t *word);
    void (*spin)(logical_thread *t);
} scheduler;

extern const scheduler fiber_scheduler;
extern const scheduler real_thread_scheduler;

static inline const scheduler *scheduler_of(const engine *e) {
    return on_real_threads(e) ? &real_thread_scheduler : &fiber_scheduler;
}

/* Too frequent to go through the table. */
void fiber_arrive(logical_thread *t);
void real_thread_arrive(logical_thread *t);

/* The running thread comes to a point. If it is in an operation, others may run here. */
AT_EVERY_POINT static inline void arrive(logical_thread *t, point_id point) {
    if (!in_operation(t)) {
        return;
    }
    t->at = point;
    if (on_real_threads(t->engine)) {
        real_thread_arrive(t);
    } else {
        fiber_arrive(t);
    }
}

/* The rest are for fibers only. */

/* Unwinds every thread, and makes the setjmp of the engine's `caller` return again. */
_Noreturn void scheduler_abandon(logical_thread *t);

static inline thread_status status_of(const logical_thread *t) {
    if (t->activity == IDLE) {
        return STATUS_IDLE;
    }
    return t->activity == PARKED ? STATUS_PARKED : STATUS_BLOCKED;
}

/* Between records: if the thread waits for a lock, returns that lock, and makes the thread wait for
 * a record instead. */
const ic_lock *scheduler_park_before_lock(logical_thread *t);
