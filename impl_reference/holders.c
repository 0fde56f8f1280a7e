#include "holders.h"

#include "pacing.h"

#include <stdlib.h>

ref_holder *ref_new_holder(ref_thread *thread, ic_holder_view fields) {
    ref_vm *vm = thread->vm;
    const ic_step *choice = ref_announced(thread, IC_STEP_NEW_HOLDER);
    ref_holder *holder = REF_ALLOCATE_HOLDER(sizeof *holder);
    *holder = (ref_holder){
        .name = choice ? choice->value : REF_NAME_HOLDER(vm, holder),
        .fields = fields,
        .older = vm->newest_holder,
    };
    if (holder->older) {
        holder->older->newer = holder;
    }
    vm->newest_holder = holder;
    ref_took_plain(thread, IC_STEP_NEW_HOLDER, holder->name);
    return holder;
}

static void delete_holder(ref_vm *vm, ref_holder *holder) {
    if (holder->older) {
        holder->older->newer = holder->newer;
    }
    if (holder->newer) {
        holder->newer->older = holder->older;
    } else {
        vm->newest_holder = holder->older;
    }
    REF_FREE_HOLDER(holder);
}

void ref_free_holder(ref_thread *thread, ref_holder *holder) {
    uint64_t name = holder->name;
    delete_holder(thread->vm, holder);
    ref_took_plain(thread, IC_STEP_FREE_HOLDER, name);
}

void ref_queue_holder(ref_vm *vm, ref_holder *holder) {
    holder->next_queued = vm->release_queue;
    vm->release_queue = holder;
}

void ref_free_queued_holders(ref_vm *vm) {
    while (vm->release_queue) {
        ref_holder *holder = vm->release_queue;
        vm->release_queue = holder->next_queued;
        delete_holder(vm, holder);
    }
}

void ref_free_all_holders(ref_vm *vm) {
    while (vm->newest_holder) {
        ref_holder *holder = vm->newest_holder;
        vm->newest_holder = holder->older;
        REF_FREE_HOLDER(holder);
    }
}

bool ref_holder_is_dead(const ref_holder *holder) {
    const ic_holder_view *fields = &holder->fields;
    const ic_loader *loader = fields->for_itable ? ((const ic_klass *)fields->metadata)->loader
                                                 : ((const ic_method *)fields->metadata)->loader;
    return loader->dead || fields->klass->loader->dead;
}
