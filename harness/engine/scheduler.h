/* Decides which logical thread runs. There is one scheduler for each target. */
#ifndef HARNESS_ENGINE_SCHEDULER_H
#define HARNESS_ENGINE_SCHEDULER_H

#include "frontend/context.h"

#include <icfuzz/hooks.h>

/* The work that a scheduler hands to threads. */
typedef struct workload {
    void (*perform)(uint32_t thread, const record *r);
    /* After the last record, on each thread in turn, from the last thread to the first. */
    void (*wind_down)(uint32_t thread);
    /* On the harness's own stack, when this many records have been run. Not on real threads.
     * It may add records to the input. */
    void (*between_records)(size_t done);
} workload;

typedef struct scheduler {
    /* Returns when every record has been performed and every thread has wound down. */
    void (*run_records)(const workload *work);

    /* The rest are called by the running thread. */
    void (*lock)(ic_point point, ic_lock *lock);
    bool (*try_lock)(ic_lock *lock);
    void (*unlock)(ic_lock *lock);
    void (*wait)(ic_point point, const uint32_t *word, uint32_t value, uint32_t thread);
    void (*wake)(const uint32_t *word);
    void (*spin)(ic_point point);
} scheduler;

/* Serves both the interleaved target and, by heeding no stop, the sequential one. */
extern const scheduler fiber_scheduler;
extern const scheduler real_thread_scheduler;

/* The running thread passes a point. These are too frequent to go through the table. */
void fiber_point(ic_point point);
void real_thread_point(ic_point point);

/* These are the fiber scheduler's. */
thread_status sched_status(uint32_t thread);
uint64_t sched_switches(void);
/* For explore, between records: how many points the thread's operation has passed, and where the
 * thread spins, or POINT_NONE. */
uint32_t sched_points(uint32_t thread);
ic_point sched_spins_at(uint32_t thread);
/* If the thread waits for a lock, returns that lock, and makes it wait for a record instead. */
const ic_lock *sched_park_before_lock(uint32_t thread);

/* Where the running thread last was. */
extern _Thread_local ic_point sched_last_point;

#endif
