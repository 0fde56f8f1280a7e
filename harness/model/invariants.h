/* The numbered invariants of docs/lifecycle.md, checked from the steps and views of the
 * implementation under test alone. 1 and 2 are the safety oracle's. */
#ifndef HARNESS_MODEL_INVARIANTS_H
#define HARNESS_MODEL_INVARIANTS_H

#include "frontend/report.h"
#include "model/snapshot.h"

#include <icfuzz/hooks.h>

void invariants_of_step(const ic_step *step, const snapshot_delta *delta);
void invariants_at_end(ic_op_kind kind);
void invariants_of_whole_state(snapshot_changes changed);
void invariants_of_free(const void *block);
void invariants_of_lock_order(const ic_lock *lock);

/* Between the files that check them. */
__attribute__((cold)) void invariant_broken(unsigned number, const char *kind, subject about,
                                            const char *expected, const char *observed);
void check_site_written(const ic_step *step, const snapshot_delta *delta);
void check_sites_released(uint32_t nmethod);
void check_survivors(void);
void check_nmethod_step(const ic_step *step, const snapshot_delta *delta);
void check_safepoint_step(const ic_step *step);

#endif
