/* All that the oracles keep during a run. */
#ifndef HARNESS_MODEL_STATE_H
#define HARNESS_MODEL_STATE_H

#include "frontend/report.h"
#include "model/events.h"
#include "model/lockstep.h"
#include "model/model.h"
#include "model/outcomes/outcomes.h"
#include "model/progress.h"
#include "model/snapshot.h"

struct model {
    run_context *run;
    const ic_views *views;
    checked_heap *heap;
    bool watching; /* whether the views are being read */
    bool announces; /* whether there has been a step */
    unsigned open_operations;
    vm_progress progress;
    vm_snapshot snapshot;
    lockstep_state lockstep;
    outcomes_state outcomes;

    uint64_t milestones;                   /* a bit for each that has been reached */
    bool zombie_gained_stub[THREAD_COUNT]; /* under the IC lock that the thread holds now */

    size_t next_expectation;
    bool stop_ignored;
};

#endif
