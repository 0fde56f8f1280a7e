/* The state oracle: the snapshot of the implementation under test against the reference's views. */
#ifndef HARNESS_MODEL_COMPARE_H
#define HARNESS_MODEL_COMPARE_H

#include "model/state.h"

/* Compares only what the step owns, since other threads may be halfway through theirs. */
void compare_step(model *m, const ic_step *step);
void compare_whole_state(model *m, snapshot_changes changed);
void compare_methods(model *m);

#endif
