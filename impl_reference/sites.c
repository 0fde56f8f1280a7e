/* A caller reads a site's value and then its destination, with no lock. So a site is written in
 * place (W) only if every mix of old and new words is harmless, or nobody can be running it.
 * Otherwise the new pair goes into a stub (S), which one store of the destination publishes, and
 * the next safepoint copies it back. */
#include "sites.h"

#include "holders.h"
#include "pacing.h"

static const ref_cache CLEAN = {.pair = {.kind = IC_TO_RESOLVER}};

void ref_give_clean_sites(ref_nmethod *nmethod, const ic_site_decl *decls) {
    nmethod->sites = ref_reallocate(nmethod->sites, nmethod->site_count * sizeof(ref_site));
    for (uint32_t i = 0; i < nmethod->site_count; i++) {
        ref_site *site = &nmethod->sites[i];
        *site = (ref_site){.nmethod = nmethod->slot, .index = i, .decl = decls[i], .raw = CLEAN};
        site->raw.pair.value = IC_SENTINEL;
    }
}

bool ref_is_direct(const ref_site *site) {
    return site->decl.kind == IC_SITE_OPT_VIRTUAL || site->decl.kind == IC_SITE_STATIC;
}

static bool in_transition(const ref_site *site) {
    return site->raw.pair.kind == IC_TO_IC_STUB;
}

const ref_cache *ref_effective(const ref_vm *vm, const ref_site *site) {
    return in_transition(site) ? &vm->stubs[site->raw.pair.index].cache : &site->raw;
}

bool ref_is_clean(const ref_vm *vm, const ref_site *site) {
    return ref_effective(vm, site)->pair.kind == IC_TO_RESOLVER;
}

/* The one mutex, or the leader's lock, does the excluding. These only mark where. */
void ref_lock_sites(ref_thread *thread, const ref_nmethod *nmethod) {
    if (!thread->vm->at_safepoint) {
        ref_took_nmethod(thread, IC_STEP_LOCK_SITES, nmethod);
    }
}

void ref_unlock_sites(ref_thread *thread, const ref_nmethod *nmethod) {
    if (!thread->vm->at_safepoint) {
        ref_took_nmethod(thread, IC_STEP_UNLOCK_SITES, nmethod);
    }
}

static void release_holder_of(ref_vm *vm, const ref_cache *cache) {
    if (cache->holder) {
        ref_queue_holder(vm, cache->holder);
    }
}

/* S2. The stub keeps its code and its slot, since a caller may be inside it. */
static void clear_stub_of(ref_vm *vm, const ref_site *site) {
    if (in_transition(site)) {
        ref_stub *stub = &vm->stubs[site->raw.pair.index];
        release_holder_of(vm, &stub->cache);
        stub->owner = NULL;
    }
}

static void overwrite(ref_vm *vm, ref_site *site, ref_cache cache) {
    release_holder_of(vm, &site->raw); /* W1 */
    site->raw = cache;                 /* W2, W3 */
    if (!cache.klass && !cache.holder) {
        site->raw.pair.value = IC_SENTINEL;
    }
}

static void write_in_place(ref_thread *thread, ref_site *site, ref_cache cache) {
    clear_stub_of(thread->vm, site);
    overwrite(thread->vm, site, cache);
    ref_took_site(thread, IC_STEP_SET_SITE, site);
}

/* S1 */
static uint32_t reserve_stub(ref_thread *thread, const ref_site *site) {
    ref_vm *vm = thread->vm;
    uint32_t slot = vm->stubs_used < vm->config->stub_slots ? vm->stubs_used++ : IC_NONE;
    ref_took_site(thread, IC_STEP_RESERVE_STUB, site);
    return slot;
}

static bool write_through_stub(ref_thread *thread, ref_site *site, ref_cache cache) {
    ref_vm *vm = thread->vm;
    uint32_t slot = reserve_stub(thread, site);
    if (slot == IC_NONE) {
        if (cache.holder) {
            ref_free_holder(thread, cache.holder);
        }
        return false;
    }
    clear_stub_of(vm, site);                   /* S2 */
    vm->stubs[slot] = (ref_stub){site, cache}; /* S3 */
    release_holder_of(vm, &site->raw);         /* S4, which leaves a stale value behind */
    site->raw = (ref_cache){.pair = {IC_TO_IC_STUB, slot, site->raw.pair.value}};
    ref_took_site(thread, IC_STEP_SET_SITE, site);
    return true;
}

bool ref_set_to_clean(ref_thread *thread, ref_site *site, bool in_use) {
    if (!in_use || ref_is_direct(site) || thread->vm->at_safepoint) {
        write_in_place(thread, site, CLEAN); /* T9, T13 */
        return true;
    }
    return write_through_stub(thread, site, CLEAN); /* T7, T8 */
}

bool ref_set_to_compiled(ref_thread *thread, ref_site *site, const ref_nmethod *callee,
                         const ic_klass *receiver) {
    ref_cache cache = {.pair = {IC_TO_UEP, callee->slot, (uintptr_t)receiver}, .klass = receiver};
    if (!in_transition(site) && ref_is_clean(thread->vm, site)) {
        write_in_place(thread, site, cache); /* T1: the sentinel and the new UEP only miss */
        return true;
    }
    return write_through_stub(thread, site, cache); /* T2, T4 */
}

/* T3, T5. The c2i dereferences the value, so it must never meet the sentinel. */
bool ref_set_to_interpreted(ref_thread *thread, ref_site *site, ref_holder *holder) {
    ref_cache cache = {.pair = {IC_TO_C2I_UNVERIFIED, 0, holder->name}, .holder = holder};
    return write_through_stub(thread, site, cache);
}

/* T6 */
bool ref_set_to_megamorphic(ref_thread *thread, ref_site *site, uint32_t index,
                            ref_holder *holder) {
    ic_pair pair = holder ? (ic_pair){IC_TO_ITABLE_STUB, index, holder->name}
                          : (ic_pair){IC_TO_VTABLE_STUB, index, 0};
    return write_through_stub(thread, site, (ref_cache){.pair = pair, .holder = holder});
}

/* T10, T12. The static stub stays as it is, since a caller may be inside it. */
void ref_set_direct_to_compiled(ref_thread *thread, ref_site *site, const ref_nmethod *callee) {
    write_in_place(thread, site, (ref_cache){.pair = {IC_TO_VEP, callee->slot, 0}});
}

/* T11 */
void ref_set_direct_to_interpreted(ref_thread *thread, ref_site *site, const ic_method *callee) {
    site->static_stub = callee;
    write_in_place(thread, site, (ref_cache){.pair = {IC_TO_STATIC_STUB, 0, 0}});
}

/* The stub's holder passes to the site. */
void ref_finalize_stub(ref_thread *thread, ref_stub *stub) {
    ref_site *site = stub->owner;
    stub->owner = NULL;
    overwrite(thread->vm, site, stub->cache);
    ref_took_site(thread, IC_STEP_FINALIZE_STUB, site);
}
