#include "unloading.h"

#include "cleaning.h"
#include "frames.h"
#include "nmethods.h"
#include "pacing.h"
#include "safepoint.h"
#include "sites.h"

static bool is_alive(const ref_nmethod *nmethod) {
    return nmethod->present && ref_is_alive(nmethod->state);
}

static uint32_t mark_root(ref_nmethod *nmethod) {
    nmethod->armed = false;
    return ref_loader_bits(nmethod);
}

/* Disarms the nmethods that threads hold, and returns the loaders that those keep. */
static uint32_t mark_roots(ref_vm *vm) {
    uint32_t kept = vm->sweeper_root == IC_NONE ? 0 : mark_root(&vm->nmethods[vm->sweeper_root]);
    for (uint32_t number = 0; number < vm->config->threads; number++) {
        const ref_thread *thread = &vm->threads[number];
        for (uint32_t i = 0; i < thread->depth; i++) {
            kept |= mark_root(&vm->nmethods[thread->frames[i]]);
        }
    }
    return kept;
}

/* HotSpot works out "unloading" on demand. Doing it here gives the same answers, and never looks
 * at a loader after it has been freed. */
static void end_marking(ref_thread *thread, uint32_t kept) {
    ref_vm *vm = thread->vm;
    vm->host->end_marking(vm->host->context, kept);
    for (uint32_t slot = 0; slot < vm->config->nmethods; slot++) {
        ref_nmethod *nmethod = &vm->nmethods[slot];
        if (is_alive(nmethod) && !nmethod->unloading) {
            nmethod->unloading = nmethod->loaders[0]->dead || nmethod->loaders[1]->dead;
        }
    }
    ref_took_plain(thread, IC_STEP_END_MARKING, kept);
}

ic_result ref_op_gc_pause(ref_thread *thread) {
    ref_vm *vm = thread->vm;
    ref_begin_safepoint(thread);
    end_marking(thread, mark_roots(vm));
    for (uint32_t slot = 0; slot < vm->config->nmethods; slot++) {
        ref_nmethod *nmethod = &vm->nmethods[slot];
        if (!is_alive(nmethod)) {
            continue;
        }
        if (nmethod->unloading) {
            ref_make_unloaded(thread, nmethod);
        } else {
            ref_clean_nmethod(thread, nmethod, REF_BY_GC);
        }
    }
    ref_end_safepoint(thread);
    return ref_status(IC_DONE);
}

ic_result ref_op_gc_mark_start(ref_thread *thread) {
    ref_vm *vm = thread->vm;
    ref_begin_safepoint(thread);
    for (uint32_t slot = 0; slot < vm->config->nmethods; slot++) {
        if (is_alive(&vm->nmethods[slot])) {
            vm->nmethods[slot].armed = true;
        }
    }
    vm->kept_loaders = mark_roots(vm);
    ref_took_plain(thread, IC_STEP_ARM, 0);
    ref_end_safepoint(thread);
    return ref_status(IC_DONE);
}

ic_result ref_op_gc_mark_end(ref_thread *thread) {
    ref_begin_safepoint(thread);
    end_marking(thread, thread->vm->kept_loaders);
    ref_end_safepoint(thread);
    return ref_status(IC_DONE);
}

/* Tested before the lock is taken and not again, which is the race of section 13. */
static bool iteration_finds(const ref_thread *thread, const ref_nmethod *nmethod) {
    return ref_read_flag(thread, IC_VAR_REGISTERED, nmethod) &&
           ref_is_alive(ref_read_state(thread, nmethod));
}

static bool unlink_nmethod(ref_thread *thread, ref_nmethod *nmethod) {
    bool done = true;
    ref_lock_sites(thread, nmethod);
    if (nmethod->unloading) {
        ref_unlist_osr(thread, nmethod);
        ref_detach(thread, nmethod);
    } else {
        ref_disarm(thread, nmethod);
        done = ref_clean_nmethod(thread, nmethod, REF_BY_GC);
    }
    ref_unlock_sites(thread, nmethod);
    return done;
}

static bool unlink_all(ref_thread *thread) {
    ref_vm *vm = thread->vm;
    for (uint32_t slot = 0; slot < vm->config->nmethods; slot++) {
        ref_nmethod *nmethod = &vm->nmethods[slot];
        if (iteration_finds(thread, nmethod) && !unlink_nmethod(thread, nmethod)) {
            return false;
        }
    }
    return true;
}

ic_result ref_op_gc_unlink(ref_thread *thread) {
    while (!unlink_all(thread)) {
        ref_refill(thread);
    }
    return ref_status(IC_DONE);
}

/* Once a thread has answered, it holds no path to an unloading nmethod. */
ic_result ref_op_gc_handshake(ref_thread *thread) {
    ref_poll(thread);
    for (uint32_t number = 0; number < thread->vm->config->java_threads; number++) {
        ref_took_plain(thread, IC_STEP_HANDSHAKE, number);
    }
    return ref_status(IC_DONE);
}

ic_result ref_op_gc_purge(ref_thread *thread) {
    ref_vm *vm = thread->vm;
    for (uint32_t slot = 0; slot < vm->config->nmethods; slot++) {
        ref_nmethod *nmethod = &vm->nmethods[slot];
        if (iteration_finds(thread, nmethod) && nmethod->unloading) {
            ref_make_unloaded(thread, nmethod);
        }
    }
    return ref_status(IC_DONE);
}
