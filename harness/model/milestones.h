/* Tells from the steps and views which transitions and races a run has reached. */
#ifndef HARNESS_MODEL_MILESTONES_H
#define HARNESS_MODEL_MILESTONES_H

#include "model/state.h"

void milestones_reset(model *m);
/* Returns the numbered transition that the step made, or MILESTONE_COUNT. */
milestone milestones_of_step(model *m, const ic_step *step, const snapshot_delta *delta);

#endif
