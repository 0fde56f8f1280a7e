/* Journal entries for steps, and for what each did to sites, stubs, holders and nmethods. */
#pragma once

#include "model/state.h"

void narrate_step(model *m, const ic_step *step, const snapshot_delta *delta, milestone transition);
void narrate_free(model *m, uintptr_t block);
