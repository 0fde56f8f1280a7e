#include "nmethods.h"

#include "pacing.h"
#include "sites.h"

#include <stdlib.h>

uint32_t ref_loader_bits(const ref_nmethod *nmethod) {
    return nmethod->loaders[0]->bit | nmethod->loaders[1]->bit;
}

void ref_pin(ref_thread *thread, ref_nmethod *nmethod) {
    nmethod->pins++;
    ref_took_nmethod(thread, IC_STEP_PIN, nmethod);
}

void ref_unpin(ref_thread *thread, ref_nmethod *nmethod) {
    nmethod->pins--;
    ref_took_nmethod(thread, IC_STEP_UNPIN, nmethod);
}

bool ref_try_transition(ref_thread *thread, ref_nmethod *nmethod, ic_nmethod_state to) {
    bool won = nmethod->state < to;
    if (won) {
        nmethod->state = to;
    }
    ref_took_state(thread, IC_STEP_SET_STATE, nmethod, to);
    return won;
}

/* No call enters an OSR nmethod by its VEP, and a not_entrant one is patched already. */
bool ref_needs_entry_patch(const ref_nmethod *nmethod, ic_nmethod_state was) {
    return !nmethod->osr && was != IC_NOT_ENTRANT;
}

void ref_patch_entry(ref_thread *thread, ref_nmethod *nmethod) {
    nmethod->entry_patched = true;
    ref_took_nmethod(thread, IC_STEP_PATCH_ENTRY, nmethod);
}

void ref_set_stack_mark(ref_thread *thread, ref_nmethod *nmethod) {
    nmethod->stack_mark = ref_read_pass(thread);
    ref_took_nmethod(thread, IC_STEP_SET_STACK_MARK, nmethod);
}

void ref_unlist_osr(ref_thread *thread, ref_nmethod *nmethod) {
    if (nmethod->osr) {
        nmethod->osr_listed = false;
        ref_took_nmethod(thread, IC_STEP_UNLIST_OSR, nmethod);
    }
}

/* Code and entry change together under CompiledMethod_lock, so testing one of them is enough. */
void ref_detach(ref_thread *thread, const ref_nmethod *nmethod) {
    ref_vm *vm = thread->vm;
    if (vm->methods[nmethod->method_id].code == nmethod->slot) {
        vm->methods[nmethod->method_id].entry = IC_NONE;
        ref_took_nmethod(thread, IC_STEP_CLEAR_ENTRY, nmethod);
        vm->methods[nmethod->method_id].code = IC_NONE;
        ref_took_nmethod(thread, IC_STEP_CLEAR_CODE, nmethod);
    }
}

static void unregister(ref_thread *thread, ref_nmethod *nmethod) {
    nmethod->registered = false;
    ref_took_nmethod(thread, IC_STEP_UNREGISTER, nmethod);
}

static void drop_method(ref_thread *thread, ref_nmethod *nmethod) {
    nmethod->method = NULL;
    ref_took_nmethod(thread, IC_STEP_DROP_METHOD, nmethod);
}

/* T9 on every virtual site, so that dead code owns no stub and no holder. */
static void clear_callsites(ref_thread *thread, ref_nmethod *nmethod) {
    ref_lock_sites(thread, nmethod);
    for (uint32_t i = 0; i < nmethod->site_count; i++) {
        if (!ref_is_direct(&nmethod->sites[i])) {
            ref_set_to_clean(thread, &nmethod->sites[i], false);
        }
    }
    ref_unlock_sites(thread, nmethod);
}

/* Steps 2 to 9 of section 9. */
static void retire_pinned(ref_thread *thread, ref_nmethod *nmethod, ic_nmethod_state to) {
    ref_unlist_osr(thread, nmethod);
    ic_nmethod_state was = ref_read_state(thread, nmethod);
    if (was >= to) {
        return;
    }
    if (ref_needs_entry_patch(nmethod, was)) {
        ref_patch_entry(thread, nmethod);
    }
    if (to == IC_NOT_ENTRANT) {
        ref_set_stack_mark(thread, nmethod);
    }
    if (!ref_try_transition(thread, nmethod, to)) {
        return;
    }
    ref_detach(thread, nmethod);
    if (to == IC_ZOMBIE) {
        /* Unregistering waits for the GC, which may still give this zombie a stub (section 13).
         * That is why the sites are cleared afterwards. */
        if (was != IC_UNLOADED) {
            unregister(thread, nmethod);
        }
        clear_callsites(thread, nmethod);
        drop_method(thread, nmethod);
    }
}

void ref_retire(ref_thread *thread, ref_nmethod *nmethod, ic_nmethod_state to) {
    if (ref_read_state(thread, nmethod) >= to) {
        return;
    }
    nmethod->pins++;
    ref_took_state(thread, IC_STEP_RETIRE_BEGIN, nmethod, to);
    retire_pinned(thread, nmethod, to);
    nmethod->pins--;
    ref_took_state(thread, IC_STEP_RETIRE_END, nmethod, to);
}

/* The state changes last: from then on the sweeper may take the nmethod away. */
void ref_make_unloaded(ref_thread *thread, ref_nmethod *nmethod) {
    ref_unlist_osr(thread, nmethod);
    ref_detach(thread, nmethod);
    clear_callsites(thread, nmethod);
    unregister(thread, nmethod);
    drop_method(thread, nmethod);
    ref_try_transition(thread, nmethod, IC_UNLOADED);
}

void ref_flush(ref_thread *thread, ref_nmethod *nmethod) {
    free(nmethod->sites);
    nmethod->sites = NULL;
    nmethod->site_count = 0;
    nmethod->present = false;
    ref_took_nmethod(thread, IC_STEP_FLUSH, nmethod);
}

void ref_construct_nmethod(ref_vm *vm, const ic_op *op) {
    ref_nmethod *nmethod = &vm->nmethods[op->nmethod];
    *nmethod = (ref_nmethod){
        .slot = op->nmethod,
        .present = true,
        .osr = op->osr,
        .state = IC_NOT_INSTALLED,
        .method = op->method,
        .method_id = op->method->id,
        .loaders = {op->method->loader, op->embedded},
        .sites = nmethod->sites,
        .site_count = op->site_count,
    };
    ref_give_clean_sites(nmethod, op->sites);
}

static ic_status allocate(ref_thread *thread, const ref_nmethod *nmethod) {
    ic_status status = IC_DONE;
    if (nmethod->present) {
        status = IC_SKIPPED;
    } else if (thread->op->shortage != IC_SHORT_OF_NOTHING) {
        status = IC_NO_MEMORY;
    } else {
        ref_construct_nmethod(thread->vm, thread->op);
    }
    ref_took_nmethod(thread, IC_STEP_ALLOCATE, nmethod);
    return status;
}

/* New code starts disarmed, so no barrier will keep its loaders through a marking under way. */
static void register_with_gc(ref_thread *thread, ref_nmethod *nmethod) {
    nmethod->registered = true;
    thread->vm->kept_loaders |= ref_loader_bits(nmethod);
    ref_took_nmethod(thread, IC_STEP_REGISTER, nmethod);
}

void ref_publish(ref_thread *thread, ref_nmethod *nmethod) {
    ref_vm *vm = thread->vm;
    if (nmethod->osr) {
        nmethod->osr_listed = true;
        ref_took_nmethod(thread, IC_STEP_LIST_OSR, nmethod);
    } else {
        vm->methods[nmethod->method_id].code = nmethod->slot;
        ref_took_nmethod(thread, IC_STEP_SET_CODE, nmethod);
        vm->methods[nmethod->method_id].entry = nmethod->slot;
        ref_took_nmethod(thread, IC_STEP_SET_ENTRY, nmethod);
    }
}

ic_result ref_op_compile(ref_thread *thread) {
    ref_nmethod *nmethod = ref_operand(thread);
    ic_status status = allocate(thread, nmethod);
    if (status != IC_DONE) {
        return ref_status(status);
    }
    register_with_gc(thread, nmethod);
    ref_nmethod *previous = nmethod->osr ? NULL : ref_read_code(thread, nmethod->method_id);
    if (previous) {
        ref_retire(thread, previous, IC_NOT_ENTRANT);
    }
    if (ref_try_transition(thread, nmethod, IC_IN_USE)) {
        ref_publish(thread, nmethod);
    }
    return ref_status(IC_DONE);
}

/* Pins the nmethod if it is wanted and in use. */
static bool look_up(ref_thread *thread, ref_nmethod *nmethod, bool wanted) {
    bool found = wanted && nmethod->registered && ref_is_in_use(ref_read_state(thread, nmethod));
    if (found) {
        nmethod->pins++;
    }
    ref_took_nmethod(thread, IC_STEP_LOOK_UP, nmethod);
    return found;
}

ic_result ref_op_invalidate(ref_thread *thread) {
    ref_nmethod *nmethod = ref_operand(thread);
    if (!look_up(thread, nmethod, true)) {
        return ref_status(IC_SKIPPED);
    }
    ref_retire(thread, nmethod, IC_NOT_ENTRANT);
    ref_unpin(thread, nmethod);
    return ref_status(IC_DONE);
}

ic_result ref_op_pin(ref_thread *thread) {
    ref_nmethod *nmethod = ref_operand(thread);
    return ref_status(look_up(thread, nmethod, !nmethod->unloading) ? IC_DONE : IC_SKIPPED);
}

ic_result ref_op_unpin(ref_thread *thread) {
    ref_unpin(thread, ref_operand(thread));
    return ref_status(IC_DONE);
}

/* The reference has no code memory for an adapter to take. */
ic_result ref_op_new_adapter(ref_thread *thread) {
    return ref_status(thread->op->shortage == IC_SHORT_OF_CODE ? IC_NO_MEMORY : IC_DONE);
}
