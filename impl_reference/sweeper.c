#include "sweeper.h"

#include "cleaning.h"
#include "frames.h"
#include "nmethods.h"
#include "pacing.h"
#include "safepoint.h"
#include "sites.h"

void ref_begin_pass(ref_thread *thread) {
    ref_vm *vm = thread->vm;
    vm->pass++;
    vm->pass_open = true;
    vm->sweep_cursor = 0;
    ref_took_plain(thread, IC_STEP_BEGIN_PASS, 0);
}

void ref_mark_seen_on_stack(const ref_thread *thread, ref_nmethod *nmethod) {
    if (ref_read_state(thread, nmethod) == IC_NOT_ENTRANT) {
        nmethod->stack_mark = thread->vm->pass;
    }
}

static void scan_stacks(ref_thread *thread) {
    ref_vm *vm = thread->vm;
    ref_poll(thread);
    for (uint32_t number = 0; number < vm->config->java_threads; number++) {
        const ref_thread *scanned = &vm->threads[number];
        for (uint32_t i = 0; i < scanned->depth; i++) {
            ref_mark_seen_on_stack(thread, &vm->nmethods[scanned->frames[i]]);
        }
        ref_took_plain(thread, IC_STEP_SCAN_STACK, number);
    }
}

/* A whole pass has gone by since the mark: it found no frame, and it cleaned every caller. An
 * unloading nmethod is left to the GC. */
static bool is_convertible(const ref_vm *vm, const ref_nmethod *nmethod) {
    return nmethod->stack_mark + 1 < vm->pass && !nmethod->unloading;
}

/* The table of section 10. */
ref_sweep_action ref_choose_sweep_action(const ref_thread *thread, const ref_nmethod *nmethod) {
    ic_nmethod_state state = ref_read_state(thread, nmethod);
    if (ref_read_flag(thread, IC_VAR_PINS, nmethod)) {
        return ref_is_alive(state) ? REF_SWEEP_CLEAN : REF_SWEEP_LEAVE;
    }
    switch (state) {
    case IC_ZOMBIE:
        return REF_SWEEP_FLUSH;
    case IC_NOT_ENTRANT:
        return is_convertible(thread->vm, nmethod) ? REF_SWEEP_CONVERT : REF_SWEEP_CLEAN;
    case IC_UNLOADED:
        return nmethod->osr && thread->vm->config->osr_shortcut ? REF_SWEEP_FLUSH
                                                                : REF_SWEEP_CONVERT;
    default:
        return REF_SWEEP_AGE;
    }
}

static void clean(ref_thread *thread, ref_nmethod *nmethod) {
    for (;;) {
        ref_lock_sites(thread, nmethod);
        bool done = ref_clean_nmethod(thread, nmethod, REF_BY_SWEEPER);
        ref_unlock_sites(thread, nmethod);
        if (done) {
            return;
        }
        /* The sweeper is about to hold the nmethod across a safepoint (invariant 22). */
        ref_pass_barrier_if_armed(thread, nmethod);
        ref_refill(thread);
    }
}

static void flush(ref_thread *thread, ref_nmethod *nmethod) {
    thread->vm->sweeper_root = IC_NONE;
    ref_flush(thread, nmethod);
}

static void act(ref_thread *thread, ref_nmethod *nmethod, ref_sweep_action action) {
    switch (action) {
    case REF_SWEEP_LEAVE:
        break;
    case REF_SWEEP_CLEAN:
        clean(thread, nmethod);
        break;
    case REF_SWEEP_AGE:
        if (nmethod->slot == thread->op->nmethod) {
            ref_retire(thread, nmethod, IC_NOT_ENTRANT);
        }
        clean(thread, nmethod);
        break;
    case REF_SWEEP_CONVERT:
        ref_retire(thread, nmethod, IC_ZOMBIE);
        if (nmethod->osr && thread->vm->config->osr_shortcut) {
            flush(thread, nmethod);
        }
        break;
    case REF_SWEEP_FLUSH:
        flush(thread, nmethod);
        break;
    }
}

void ref_visit(ref_thread *thread, ref_nmethod *nmethod) {
    ref_vm *vm = thread->vm;
    ref_sweep_action action = ref_choose_sweep_action(thread, nmethod);
    if (ref_read_state(thread, nmethod) != IC_ZOMBIE && !nmethod->unloading) {
        vm->sweeper_root = nmethod->slot;
    }
    ref_took_nmethod(thread, IC_STEP_VISIT, nmethod);
    act(thread, nmethod, action);
    vm->sweeper_root = IC_NONE;
}

bool ref_visit_is_idle(const ref_thread *thread, const ref_nmethod *nmethod) {
    switch (ref_choose_sweep_action(thread, nmethod)) {
    case REF_SWEEP_LEAVE:
        return true;
    case REF_SWEEP_CLEAN:
        return !ref_needs_cleaning(thread, nmethod);
    case REF_SWEEP_AGE:
        return nmethod->slot != thread->op->nmethod && !ref_needs_cleaning(thread, nmethod);
    default:
        return false;
    }
}

ic_result ref_op_sweep(ref_thread *thread) {
    ref_vm *vm = thread->vm;
    if (!vm->pass_open) {
        ref_begin_pass(thread);
        scan_stacks(thread);
        return ref_status(IC_DONE);
    }
    while (vm->sweep_cursor < vm->config->nmethods) {
        ref_nmethod *nmethod = &vm->nmethods[vm->sweep_cursor++];
        if (ref_read_flag(thread, IC_VAR_PRESENT, nmethod)) {
            ref_visit(thread, nmethod);
            return ref_status(IC_DONE);
        }
    }
    vm->pass_open = false;
    return ref_status(IC_SKIPPED);
}
