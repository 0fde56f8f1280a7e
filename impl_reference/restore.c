/* Puts the VM into a state that another implementation has shown, to go on from there. */
#include "holders.h"
#include "sites.h"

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

void ref_restore_site(ref_vm *vm, ref_site *site, ref_binding binding) {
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
