#include "model/model.h"

#include "engine/code_space.h"
#include "engine/heap.h"
#include "engine/journal.h"
#include "engine/tsan.h"
#include "frontend/report.h"
#include "frontend/stats.h"
#include "model/compare.h"
#include "model/invariants.h"
#include "model/lockstep.h"
#include "model/milestones.h"
#include "model/names.h"
#include "model/narrate.h"
#include "model/progress.h"
#include "model/snapshot.h"
#include "model/step_locks.h"
#include "search/feedback/feedback.h"

#include <string.h>

static unsigned open_operations;

static void start_looking(void) {
    tsan_look_away();
    run_observing = true;
}

static void stop_looking(void) {
    run_observing = false;
    tsan_look_back();
}

/* Where two rules are broken at once, the invariant says more than the difference, so it is first.
 */
static void check_whole_state(void) {
    snapshot_changes changed = snapshot_refresh();
    invariants_of_whole_state(changed);
    if (run.level == ORACLE_ALL) {
        compare_whole_state(changed);
    }
}

static void check_own_invariants(void) {
    const ic_impl *impl = run.options.impl;
    const char *broken = impl->check != NULL ? impl->check(run.vm) : NULL;
    if (broken != NULL) {
        /* They are all that an implementation with no views has, so they hold at every level. */
        report_finding(ORACLE_SAFETY, say_as_word(say("own-rule-%s", broken)), NO_SUBJECT,
                       "One of the implementation's own invariants is broken.", broken,
                       "it does not hold");
    }
}

void oracles_start(void) {
    open_operations = 0;
    start_looking();
    progress_reset();
    snapshot_reset();
    milestones_reset();
    lockstep_start();
    stop_looking();
}

void oracles_finish(void) {
    start_looking();
    if (run.watching) {
        snapshot_doubt_everything();
        check_whole_state();
    }
    if (run.level == ORACLE_ALL) {
        compare_methods();
    }
    check_own_invariants();
    lockstep_finish();
    stop_looking();
}

void oracles_open(void) {
    if (!on_real_threads()) {
        open_operations++;
        feedback_opens(run_thread);
    }
}

void oracles_close(void) {
    if (on_real_threads()) {
        return;
    }
    feedback_closes(run_thread);
    if (--open_operations != 0) {
        return;
    }
    start_looking();
    if (run.watching) {
        check_whole_state();
    }
    check_own_invariants();
    stop_looking();
}

void oracles_begin(ic_op_kind kind, const ic_op *op) {
    if (!on_real_threads()) {
        progress_begin(kind);
        lockstep_begin(kind, op);
    }
}

void oracles_end(ic_op_kind kind, const ic_result *result) {
    if (on_real_threads()) {
        return;
    }
    run_hash((uint64_t)result->status << 8 | kind);
    if (run.watching) {
        start_looking();
        invariants_at_end(kind);
        lockstep_end(result);
        stop_looking();
    }
    progress_end(kind);
}

static bool names_holder(const ic_step *step) {
    return step->kind == IC_STEP_NEW_HOLDER || step->kind == IC_STEP_FREE_HOLDER;
}

/* The oracles index by these fields. */
static bool is_well_formed(const ic_step *step) {
    bool in_range = step->kind < IC_STEP_KINDS &&
                    (step->nmethod < NMETHOD_SLOTS || step->nmethod == IC_NONE) &&
                    (step->site < SITE_COUNT || step->site == IC_NONE);
    bool needs_site = step->kind == IC_STEP_SET_SITE || step->kind == IC_STEP_FINALIZE_STUB ||
                      step->kind == IC_STEP_RESERVE_STUB || step->kind == IC_STEP_CLEAR_STATIC_STUB;
    if (in_range && (!needs_site || (step->nmethod != IC_NONE && step->site != IC_NONE))) {
        return true;
    }
    report_finding(ORACLE_INVARIANTS, "malformed-step", NO_SUBJECT,
                   "A step names a kind, an nmethod or a site that does not exist.", "a known step",
                   say("kind %u, nmethod %u, site %u", step->kind, step->nmethod, step->site));
    return false;
}

void oracles_step(const ic_step *step) {
    if (!is_well_formed(step)) {
        return;
    }
    stats_totals->steps++;
    stats_totals->site_transitions += step->kind == IC_STEP_SET_SITE;
    run_hash((uint64_t)run_thread << 56 | (uint64_t)step->kind << 48 |
             (uint64_t)(uint8_t)step->nmethod << 40 | (uint64_t)(uint8_t)step->site << 32 |
             (uint32_t)(names_holder(step) ? heap_offset(step->value) : step->value));
    feedback_step(step);
    if (run.watching) {
        start_looking();
        snapshot_delta delta = snapshot_follow(step);
        milestone transition = milestones_of_step(step, &delta);
        if (journal_is_on()) {
            narrate_step(step, &delta, transition);
        }
        invariants_of_step(step, &delta);
        lockstep_step(step);
        if (run.level == ORACLE_ALL) {
            compare_step(step);
            step_locks_check(step);
        }
        if (step->kind == IC_STEP_RELEASE_HOLDERS) {
            check_whole_state();
        }
        stop_looking();
    }
    progress_step(step);
}

void oracles_read(ic_variable variable, uint32_t id) {
    lockstep_read(variable, id);
}

/* An implementation that ignored reuse_code would hide every stale call into reused memory. */
void oracles_code_claimed(const uint8_t *blob, size_t size, const char *what) {
    if (run.level != ORACLE_ALL || !run.config.reuse_code) {
        return;
    }
    tsan_look_away();
    const uint8_t *dead =
        strcmp(what, "nmethod") == 0 ? code_space_passed_over(blob, size, what) : NULL;
    if (dead != NULL) {
        report_finding(ORACLE_ALL, "freed-code-not-reused", NO_SUBJECT,
                       "An nmethod takes fresh memory, though freed code is to be reused first.",
                       code_space_describe((uintptr_t)dead), code_space_describe((uintptr_t)blob));
    }
    tsan_look_back();
}

void oracles_code_written(uint32_t blob_number) {
    snapshot_doubt_code(blob_number);
}

void oracles_freed(const void *block) {
    if (run.watching) {
        if (journal_is_on()) {
            narrate_free(block);
        }
        invariants_of_free(block);
    }
}

void oracles_lock_wanted(const ic_lock *lock) {
    if (run.watching) {
        invariants_of_lock_order(lock);
    }
}

void oracles_lock_taken(const ic_lock *lock) {
    if (run.watching) {
        progress_lock_taken(lock);
    }
}

void oracles_lock_released(const ic_lock *lock) {
    if (run.watching) {
        progress_lock_released(lock);
    }
}
