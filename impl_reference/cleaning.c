#include "cleaning.h"

#include "holders.h"
#include "nmethods.h"
#include "pacing.h"
#include "safepoint.h"
#include "sites.h"

/* Rule 1 */
bool ref_holds_dead_metadata(const ref_cache *cache) {
    if (cache->holder) {
        return ref_holder_is_dead(cache->holder);
    }
    return cache->klass && cache->klass->loader->dead;
}

/* The nmethod in which the effective destination lies. A static stub lies in the caller. */
const ref_nmethod *ref_target_of(const ref_vm *vm, const ref_site *site) {
    ic_pair pair = ref_effective(vm, site)->pair;
    if (pair.kind == IC_TO_UEP || pair.kind == IC_TO_VEP) {
        return &vm->nmethods[pair.index];
    }
    return pair.kind == IC_TO_STATIC_STUB ? &vm->nmethods[site->nmethod] : NULL;
}

bool ref_is_stale(const ref_thread *thread, const ref_nmethod *target) {
    return !ref_is_in_use(ref_read_state(thread, target)) || target->unloading ||
           ref_read_code(thread, target->method_id) != target;
}

/* Rule 2 */
static bool leads_to_stale_code(ref_thread *thread, const ref_site *site) {
    const ref_nmethod *target = ref_target_of(thread->vm, site);
    if (!target) {
        return false;
    }
    bool stale = ref_is_stale(thread, target);
    ref_took_site(thread, IC_STEP_TEST_TARGET, site);
    return stale;
}

/* No thread runs an unloading nmethod, so its sites need no stub. */
bool ref_may_be_running(const ref_nmethod *nmethod) {
    return !nmethod->unloading;
}

/* Rule 3 */
static void clear_dead_static_stubs(ref_thread *thread, ref_nmethod *nmethod) {
    for (uint32_t i = 0; i < nmethod->site_count; i++) {
        ref_site *site = &nmethod->sites[i];
        if (site->static_stub && site->static_stub->loader->dead) {
            site->static_stub = NULL;
            ref_took_site(thread, IC_STEP_CLEAR_STATIC_STUB, site);
        }
    }
}

bool ref_clean_nmethod(ref_thread *thread, ref_nmethod *nmethod, ref_cleaner cleaner) {
    for (uint32_t i = 0; i < nmethod->site_count; i++) {
        ref_site *site = &nmethod->sites[i];
        bool dead =
            cleaner == REF_BY_GC && ref_holds_dead_metadata(ref_effective(thread->vm, site));
        if ((dead || leads_to_stale_code(thread, site)) &&
            !ref_set_to_clean(thread, site, ref_may_be_running(nmethod))) {
            return false;
        }
    }
    if (!nmethod->unloading) {
        clear_dead_static_stubs(thread, nmethod);
    }
    return true;
}

bool ref_needs_cleaning(const ref_thread *thread, const ref_nmethod *nmethod) {
    for (uint32_t i = 0; i < nmethod->site_count; i++) {
        const ref_site *site = &nmethod->sites[i];
        const ref_nmethod *target = ref_target_of(thread->vm, site);
        if (target && ref_is_stale(thread, target)) {
            return true;
        }
    }
    return false;
}

static bool is_virtual(const ref_site *site, const ic_method *unused) {
    (void)unused;
    return !ref_is_direct(site);
}

/* MonoInterp or DirectInterp. At a safepoint no site is in transition. */
static bool interprets(const ref_site *site, const ic_method *method) {
    if (site->raw.pair.kind == IC_TO_C2I_UNVERIFIED) {
        return site->raw.holder->fields.metadata == method;
    }
    return site->raw.pair.kind == IC_TO_STATIC_STUB && site->static_stub == method;
}

/* T9 or T13, at a safepoint, on the chosen sites of every alive nmethod. */
static void clean_sites_where(ref_thread *thread,
                              bool (*chosen)(const ref_site *site, const ic_method *method),
                              const ic_method *method) {
    ref_vm *vm = thread->vm;
    for (uint32_t slot = 0; slot < vm->config->nmethods; slot++) {
        ref_nmethod *nmethod = &vm->nmethods[slot];
        for (uint32_t i = 0; i < nmethod->site_count && ref_is_alive(nmethod->state); i++) {
            if (chosen(&nmethod->sites[i], method)) {
                ref_set_to_clean(thread, &nmethod->sites[i], true);
            }
        }
    }
}

ic_result ref_op_clean_all(ref_thread *thread) {
    ref_begin_safepoint(thread);
    clean_sites_where(thread, is_virtual, NULL);
    ref_end_safepoint(thread);
    return ref_status(IC_DONE);
}

/* Compiled callers find out at the patched entry. Nothing would stop a call that goes straight to
 * the interpreter, so those sites are cleaned here. */
ic_result ref_op_redefine(ref_thread *thread) {
    ref_vm *vm = thread->vm;
    ic_method *method = thread->op->method;
    ref_begin_safepoint(thread);
    vm->host->redefine(vm->host->context, method);
    ref_took(thread, (ic_step){IC_STEP_REDEFINE, IC_NONE, IC_NONE, 0, method});
    for (uint32_t slot = 0; slot < vm->config->nmethods; slot++) {
        if (vm->nmethods[slot].method == method) {
            ref_retire(thread, &vm->nmethods[slot], IC_NOT_ENTRANT);
        }
    }
    clean_sites_where(thread, interprets, method);
    ref_end_safepoint(thread);
    return ref_status(IC_DONE);
}
