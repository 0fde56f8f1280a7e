#include "model/progress.h"

vm_progress progress;

static thread_progress *self(void) {
    return &progress.threads[run_thread];
}

void progress_reset(void) {
    progress = (vm_progress){0};
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        thread_progress *t = &progress.threads[i];
        t->reserving.kind = IC_STEP_KINDS;
        t->op = IC_OP_KINDS;
        t->sites_locked = t->retiring = t->visiting = IC_NONE;
    }
}

static void settle(thread_progress *t) {
    t->mid_step = false;
    t->own_changes++;
    progress.changes++;
    t->others_before = progress.changes - t->own_changes;
}

void progress_begin(ic_op_kind kind) {
    thread_progress *t = self();
    t->op = kind;
    t->last_step.kind = IC_STEP_KINDS;
    settle(t);
}

void progress_end(ic_op_kind kind) {
    thread_progress *t = self();
    t->op = IC_OP_KINDS;
    t->visiting = IC_NONE;
    t->owes_refill = false;
    settle(t);
    if (kind == IC_OP_GC_UNLINK || kind == IC_OP_GC_PURGE) {
        progress.unlinked = kind == IC_OP_GC_UNLINK;
    }
}

void progress_step(const ic_step *step) {
    thread_progress *t = self();
    t->owes_refill |= progress_shows_exhaustion(step);
    t->reserving.kind = IC_STEP_KINDS;
    t->last_step = *step;
    settle(t);
    switch (step->kind) {
    case IC_STEP_RESERVE_STUB:
        t->reserving = *step;
        break;
    case IC_STEP_REFILL:
        t->owes_refill = false;
        break;
    case IC_STEP_SAFEPOINT_BEGIN:
    case IC_STEP_SAFEPOINT_END:
        progress.at_safepoint = step->kind == IC_STEP_SAFEPOINT_BEGIN;
        break;
    case IC_STEP_LOCK_SITES:
    case IC_STEP_UNLOCK_SITES:
        t->sites_locked = step->kind == IC_STEP_LOCK_SITES ? step->nmethod : IC_NONE;
        t->sought_dispatch_stub = false;
        break;
    case IC_STEP_FIND_DISPATCH_STUB:
        t->sought_dispatch_stub = true;
        break;
    case IC_STEP_RETIRE_BEGIN:
    case IC_STEP_RETIRE_END:
        t->retiring = step->kind == IC_STEP_RETIRE_BEGIN ? step->nmethod : IC_NONE;
        break;
    case IC_STEP_VISIT:
        t->visiting = step->nmethod;
        break;
    default:
        break;
    }
}

void progress_lock_taken(const ic_lock *lock) {
    thread_progress *t = self();
    if (t->lock_count < MOST_LOCKS_HELD) {
        t->locks[t->lock_count++] = lock;
    }
}

void progress_lock_released(const ic_lock *lock) {
    thread_progress *t = self();
    for (size_t i = 0; i < t->lock_count; i++) {
        if (t->locks[i] == lock) {
            t->locks[i] = t->locks[--t->lock_count];
            return;
        }
    }
}

bool progress_raced(void) {
    bool raced = progress.changes - self()->own_changes != self()->others_before;
    for (uint32_t other = 0; other < THREAD_COUNT; other++) {
        raced |= other != run_thread && progress.threads[other].mid_step;
    }
    return raced;
}

bool progress_sites_are_still(uint32_t nmethod) {
    for (uint32_t other = 0; other < THREAD_COUNT; other++) {
        if (other != run_thread && progress.threads[other].sites_locked == nmethod) {
            return false;
        }
    }
    return true;
}
