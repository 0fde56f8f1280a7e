/* Tells from the steps and views which transitions and races a run has reached. */
#ifndef HARNESS_MODEL_MILESTONES_H
#define HARNESS_MODEL_MILESTONES_H

#include "model/snapshot.h"

void milestones_reset(void);
/* Returns the numbered transition that the step made, or MILESTONE_COUNT. */
milestone milestones_of_step(const ic_step *step, const snapshot_delta *delta);
bool milestones_reached(milestone which);

#endif
