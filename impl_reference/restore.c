/* Puts the VM into a state that another implementation has shown, to go on from there. */
#include "holders.h"
#include "safepoint.h"
#include "sites.h"
#include "sweeper.h"

#include <string.h>

ref_origin ref_origin_of(const ic_op *compile) {
    const ic_loader *loader = compile->method->loader;
    return (ref_origin){*compile, compile->method->id, loader,
                        loader->bit | compile->embedded->bit};
}

void ref_clear(ref_vm *vm) {
    ref_free_all_holders(vm);
    vm->release_queue = NULL;
    vm->stubs_used = 0;
    for (uint32_t id = 0; id < vm->method_count; id++) {
        vm->methods[id].code = vm->methods[id].entry = IC_NONE;
    }
    for (uint32_t slot = 0; slot < vm->config->nmethods; slot++) {
        ref_nmethod *nmethod = &vm->nmethods[slot];
        /* The sites' memory is kept, since the slot is likely to be filled again. */
        *nmethod = (ref_nmethod){
            .slot = slot, .state = IC_ZOMBIE, .entry_patched = true, .sites = nmethod->sites};
    }
}

ref_nmethod *ref_restore_nmethod(ref_vm *vm, const ref_origin *origin, const ref_header *header) {
    ref_nmethod *nmethod = &vm->nmethods[origin->compile.nmethod];
    *nmethod = (ref_nmethod){
        .slot = nmethod->slot,
        .present = true,
        .osr = origin->compile.osr,
        .registered = header->view.registered,
        .osr_listed = header->view.osr_listed,
        .entry_patched = header->view.entry_patched,
        .armed = header->view.armed,
        .unloading = header->view.unloading,
        .state = header->view.state,
        .pins = header->view.pins,
        .stack_mark = header->view.stack_mark,
        .method = header->view.method,
        .method_id = origin->method_id,
        .loaders = {origin->loader, origin->compile.embedded},
        .sites = nmethod->sites,
        .site_count = origin->compile.site_count,
    };
    ref_give_clean_sites(nmethod, origin->compile.sites);
    if (header->is_code) {
        /* A call through a patched entry retries until the thread that patched it moves on. Alone,
         * it would retry for ever. */
        bool entered = header->is_entry && !nmethod->entry_patched;
        vm->methods[origin->method_id].code = nmethod->slot;
        vm->methods[origin->method_id].entry = entered ? nmethod->slot : IC_NONE;
    }
    return nmethod;
}

static bool can_follow(const ref_vm *vm, const ref_site *site, ref_binding binding) {
    bool direct = ref_is_direct(site);
    bool has_holder = binding.klass && binding.metadata;
    switch (binding.kind) {
    case IC_TO_UEP:
    case IC_TO_VEP:
        return direct == (binding.kind == IC_TO_VEP) && binding.index < vm->config->nmethods;
    case IC_TO_STATIC_STUB:
        return direct;
    case IC_TO_C2I_UNVERIFIED:
        return !direct && has_holder;
    case IC_TO_VTABLE_STUB:
        return !direct && binding.index < IC_VTABLE_LENGTH;
    case IC_TO_ITABLE_STUB:
        return !direct && has_holder && binding.index < IC_INTERFACE_METHODS;
    default:
        return false;
    }
}

void ref_restore_site(ref_vm *vm, ref_site *site, ref_binding binding) {
    if (!can_follow(vm, site, binding)) {
        return;
    }
    site->raw.pair = (ic_pair){binding.kind, binding.index, IC_SENTINEL};
    if (binding.kind == IC_TO_UEP) {
        site->raw.klass = binding.klass;
        site->raw.pair.value = (uintptr_t)binding.klass;
    } else if (binding.kind == IC_TO_STATIC_STUB) {
        site->static_stub = binding.metadata;
    } else if (binding.kind == IC_TO_C2I_UNVERIFIED || binding.kind == IC_TO_ITABLE_STUB) {
        ic_holder_view fields = {binding.metadata, binding.klass,
                                 binding.kind == IC_TO_ITABLE_STUB};
        site->raw.holder = ref_new_holder(vm->threads, fields);
        site->raw.pair.value = site->raw.holder->name;
    }
}

static bool is_present(const ref_vm *vm, uint32_t slot) {
    return slot < vm->config->nmethods && vm->nmethods[slot].present;
}

void ref_restore_stack(ref_thread *thread, const uint32_t *frames, size_t depth) {
    thread->depth = 0;
    for (size_t i = 0; i < depth; i++) {
        if (is_present(thread->vm, frames[i])) {
            thread->frames[thread->depth++] = frames[i];
        }
    }
}

void ref_restore_sweeper(ref_vm *vm, ic_vm_view view) {
    vm->sweeper_root = is_present(vm, view.sweeper_root) ? view.sweeper_root : IC_NONE;
    vm->pass = view.pass;
}

ic_result ref_run_afresh(ref_vm *vm, ic_op_kind kind, const ic_op *op) {
    ref_thread *thread = &vm->threads[op->thread];
    if ((kind == IC_OP_CALL && !is_present(vm, op->nmethod)) ||
        (kind == IC_OP_LEAVE && thread->depth == 0) ||
        (kind == IC_OP_ENTER && thread->depth == vm->config->frames)) {
        return ref_status(IC_DONE);
    }
    memset(vm->has_vtable_stub, 0, sizeof vm->has_vtable_stub);
    memset(vm->has_itable_stub, 0, sizeof vm->has_itable_stub);
    vm->pass_open = false;
    ic_result result = ic_reference.operations[kind](vm, op);
    ref_op_safepoint(thread);
    return result;
}

uint32_t ref_visit_afresh(ref_vm *vm, const ic_op *op, uint32_t slots) {
    ref_thread *thread = &vm->threads[op->thread];
    uint32_t idle = 0;
    thread->op = op;
    /* Only the cold nmethod's visit bears on another's, so it goes last. */
    uint32_t first = op->nmethod == IC_NONE ? 0 : op->nmethod + 1;
    for (uint32_t i = 0; i < vm->config->nmethods; i++) {
        ref_nmethod *nmethod = &vm->nmethods[(first + i) % vm->config->nmethods];
        if (!nmethod->present) {
            continue;
        }
        idle |= (uint32_t)ref_visit_is_idle(thread, nmethod) << nmethod->slot;
        if (slots >> nmethod->slot & 1) {
            ref_visit(thread, nmethod);
            ref_op_safepoint(thread);
        }
    }
    return idle;
}
