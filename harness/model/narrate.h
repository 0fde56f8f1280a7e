/* Journal entries for steps, and for what each did to sites, stubs, holders and nmethods. */
#ifndef HARNESS_MODEL_NARRATE_H
#define HARNESS_MODEL_NARRATE_H

#include "model/snapshot.h"

void narrate_step(const ic_step *step, const snapshot_delta *delta, milestone transition);
void narrate_free(const void *block);

#endif
