#include "dispatch.h"

#include "pacing.h"
#include "sites.h"

static const ref_arrival MISS = {IC_AT_MISS, IC_NONE};
static const ref_arrival WRONG_METHOD = {IC_AT_WRONG_METHOD, IC_NONE};

static ref_arrival verified_entry(const ref_vm *vm, uint32_t slot) {
    const ref_nmethod *nmethod = &vm->nmethods[slot];
    if (nmethod->entry_patched) {
        return WRONG_METHOD;
    }
    return (ref_arrival){nmethod->armed ? IC_AT_BARRIER : IC_AT_BODY, slot};
}

static ref_arrival c2i_verified_entry(const ref_vm *vm, const ic_method *method) {
    if (!method || method->loader->dead) {
        return WRONG_METHOD;
    }
    bool has_code = vm->methods[method->id].code != IC_NONE;
    return (ref_arrival){has_code ? IC_AT_FIXUP : IC_AT_INTERPRETER, method->id};
}

static ref_arrival c2i_unverified_entry(const ref_vm *vm, const ref_holder *holder,
                                        const ic_klass *receiver) {
    const ic_method *method = holder->fields.metadata;
    if (holder->fields.klass != receiver || vm->methods[method->id].code != IC_NONE) {
        return MISS;
    }
    return (ref_arrival){IC_AT_INTERPRETER, method->id};
}

static ref_arrival from_compiled_entry(const ref_vm *vm, const ic_method *method) {
    uint32_t entry = method ? vm->methods[method->id].entry : IC_NONE;
    return entry == IC_NONE ? c2i_verified_entry(vm, method) : verified_entry(vm, entry);
}

static const ic_itable_entry *find_interface(const ic_klass *klass, const void *interface) {
    const ic_itable_entry *entry = klass->itable;
    while (entry->interface && entry->interface != interface) {
        entry++;
    }
    return entry->interface ? entry : NULL;
}

static ref_arrival itable_stub(const ref_vm *vm, const ref_cache *cache, const ic_klass *receiver) {
    const ic_holder_view *holder = &cache->holder->fields;
    const ic_itable_entry *declaring = find_interface(receiver, holder->metadata);
    bool passes = declaring && find_interface(receiver, holder->klass);
    return passes ? from_compiled_entry(vm, declaring->methods[cache->pair.index]) : WRONG_METHOD;
}

static ref_arrival follow_site(const ref_vm *vm, const ref_site *site, const ic_object *receiver) {
    const ref_cache *cache = ref_effective(vm, site);
    switch (cache->pair.kind) {
    case IC_TO_UEP:
        return cache->klass == receiver->klass ? verified_entry(vm, cache->pair.index) : MISS;
    case IC_TO_VEP:
        return verified_entry(vm, cache->pair.index);
    case IC_TO_C2I_UNVERIFIED:
        return c2i_unverified_entry(vm, cache->holder, receiver->klass);
    case IC_TO_STATIC_STUB:
        return c2i_verified_entry(vm, site->static_stub);
    case IC_TO_VTABLE_STUB:
        return from_compiled_entry(vm, receiver->klass->vtable[cache->pair.index]);
    case IC_TO_ITABLE_STUB:
        return itable_stub(vm, cache, receiver->klass);
    default:
        return (ref_arrival){IC_AT_RESOLVE, IC_NONE};
    }
}

static bool names_nmethod(uint64_t at) {
    return at == IC_AT_BODY || at == IC_AT_BARRIER;
}

static bool names_method(uint64_t at) {
    return at == IC_AT_INTERPRETER || at == IC_AT_FIXUP;
}

/* By address, since a wrong leader may name anything. A new method may reuse an old one's. */
static uint32_t find_method(const ref_vm *vm, const ic_method *method) {
    uint32_t end = vm->method_count;
    while (end > 0 && vm->methods[end - 1].host != method) {
        end--;
    }
    return end > 0 ? end - 1 : IC_NONE;
}

/* Generated code reads many words and reports none of them. If writes overlapped it, the leader's
 * arrival is taken on trust, provided that it is possible at all. */
static bool accept_raced_arrival(const ref_thread *thread, const ref_site *site,
                                 ref_arrival *arrival) {
    const ref_vm *vm = thread->vm;
    const ic_step *step = ref_announced(thread, IC_STEP_ARRIVE);
    if (!step || !ref_raced(thread)) {
        return false;
    }
    *arrival = (ref_arrival){(ic_arrival)step->value, IC_NONE};
    if (names_nmethod(step->value)) {
        arrival->id = step->nmethod;
        return step->nmethod < vm->config->nmethods && vm->nmethods[step->nmethod].present;
    }
    if (names_method(step->value)) {
        arrival->id = find_method(vm, step->method);
        return arrival->id != IC_NONE;
    }
    if (step->value == IC_AT_MISS) {
        return !ref_is_direct(site);
    }
    return step->value == IC_AT_RESOLVE || step->value == IC_AT_WRONG_METHOD;
}

static ref_arrival arrive(ref_thread *thread, ref_arrival arrival) {
    ic_step step = {IC_STEP_ARRIVE, IC_NONE, IC_NONE, arrival.at, NULL};
    if (names_nmethod(arrival.at)) {
        step.nmethod = arrival.id;
    } else if (names_method(arrival.at)) {
        step.method = thread->vm->methods[arrival.id].host;
    }
    ref_took(thread, step);
    return arrival;
}

ref_arrival ref_run_site(ref_thread *thread, const ref_site *site) {
    ref_arrival arrival;
    if (!accept_raced_arrival(thread, site, &arrival)) {
        arrival = follow_site(thread->vm, site, thread->op->receiver);
    }
    return arrive(thread, arrival);
}

ref_arrival ref_run_entry(ref_thread *thread, const ref_site *site, const ic_method *callee) {
    ref_arrival arrival;
    if (!accept_raced_arrival(thread, site, &arrival)) {
        arrival = from_compiled_entry(thread->vm, callee);
    }
    return arrive(thread, arrival);
}

ref_arrival ref_run_body(ref_thread *thread, uint32_t nmethod) {
    return arrive(thread, (ref_arrival){IC_AT_BODY, nmethod});
}
