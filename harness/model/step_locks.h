/* Each step is taken under the lock that <icfuzz/jdk17.h> gives it. */
#ifndef HARNESS_MODEL_STEP_LOCKS_H
#define HARNESS_MODEL_STEP_LOCKS_H

#include "model/state.h"

void step_locks_check(model *m, const ic_step *step);

#endif
