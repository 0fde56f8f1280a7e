/* Makes the reference run each operation beside the implementation under test, one step behind.
 *
 * Each thread's operation runs on a coroutine. When the leader announces a step, the coroutine goes
 * on until it has taken one, and the two must be the same. When the leader returns, so must the
 * coroutine. A step that is missing, extra or out of place therefore cannot pass, whatever the
 * schedule. All of this does nothing below ORACLE_ALL. */
#ifndef HARNESS_MODEL_LOCKSTEP_H
#define HARNESS_MODEL_LOCKSTEP_H

#include "engine/event.h"
#include "engine/fiber.h"
#include "model/model.h"

#include <icfuzz/reference.h>

typedef struct follower {
    void *vm;
    fiber coroutine;
    bool mid_operation;
    ic_op_kind kind;
    const ic_op *op;
    const ic_step *announced;
    const ic_step *taken; /* null once the operation has returned */
    ic_result result;
} follower;

typedef struct lockstep_state {
    void *vm; /* the reference's, or null */
    ic_pacer pacer;
    follower followers[THREAD_COUNT];
} lockstep_state;

void lockstep_start(model *m);
void lockstep_finish(model *m);

void lockstep_begin(model *m, ic_op_kind kind, const ic_op *op);
void lockstep_step(model *m, const ic_step *step);
void lockstep_end(model *m, const ic_result *result);

/* Their context is the model. */
event_listener lockstep_link_method, lockstep_read;

#endif
