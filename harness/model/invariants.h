/* The numbered invariants of docs/hotspot.md, checked from the steps and views of the
 * implementation under test alone. 1 and 2 are the safety oracle's. */
#pragma once

#include "model/state.h"

void invariants_of_step(model *m, const ic_step *step, const snapshot_delta *delta);
void invariants_at_end(model *m, ic_op_kind kind);
void invariants_of_whole_state(model *m, snapshot_changes changed);
void invariants_of_free(model *m, uintptr_t block);
event_listener invariants_of_lock_order; /* as a lock is wanted; its context is the model */

/* Between the files that check them. */
__attribute__((cold)) void invariant_broken(model *m, unsigned number, const char *kind,
                                            subject about, const char *expected,
                                            const char *observed);
void check_site_written(model *m, const ic_step *step, const snapshot_delta *delta);
void check_sites_released(model *m, uint32_t nmethod);
void check_survivors(model *m);
void check_nmethod_step(model *m, const ic_step *step, const snapshot_delta *delta);
void check_safepoint_step(model *m, const ic_step *step);
