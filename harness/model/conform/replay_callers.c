/* Whether the caller that an `ic` line names would have asked for that operation on that site. */
#include "model/conform/replay.h"

static bool refuse(jvm_replay *replay, const char *what, const char *expected) {
    return replay_fail(replay, what, expected,
                       replay_site_text(replay, &replay->event->ic.before).text);
}

static bool require_operation(jvm_replay *replay, trace_operation expected) {
    trace_operation observed = replay->event->ic.operation;
    return expected == observed ||
           replay_fail(replay, "the operation", trace_operation_names[expected],
                       trace_operation_names[observed]);
}

static bool require_clean(jvm_replay *replay, bool in_use) {
    return require_operation(replay, TRACE_OP_CLEAN) &&
           replay_same_count(replay, "in_use=", in_use, replay->event->ic.in_use);
}

/* A handler runs on a thread that has a frame in the owner. */
static bool require_running(jvm_replay *replay, const ref_nmethod *owner) {
    if (replay->vm->at_safepoint) {
        return replay_fail(replay, "when a call's handler runs", "between safepoints", "in one");
    }
    return (ref_is_alive(owner->state) && ref_may_be_running(owner)) ||
           replay_fail(replay, "the owner of a site that is being called", "alive, not unloading",
                       replay_state_text(owner->state, owner->unloading).text);
}

static bool check_resolve(jvm_replay *replay, const ref_site *site) {
    return require_operation(replay, TRACE_OP_MONO) &&
           (ref_is_clean(replay->vm, site) || refuse(replay, "a site that is resolved", "clean"));
}

static bool check_reresolve(jvm_replay *replay, const ref_site *site) {
    return require_clean(replay, true) &&
           (!ref_is_clean(replay->vm, site) ||
            refuse(replay, "a site that the wrong-method handler cleans", "not clean"));
}

/* The trace shows the receiver's class only where the site goes on caching it. */
static const ic_klass *receiver_of_miss(const jvm_replay *replay, const ref_holder *cached) {
    const trace_ic *ic = &replay->event->ic;
    uint32_t made = replay_current_thread(replay)->made;
    if (ic->operation != TRACE_OP_MONO) {
        return &replay->some_klass;
    }
    if (made != IC_NONE) {
        return replay->holders[made].holder->fields.klass;
    }
    if (ic->after.value == TRACE_A_KLASS) {
        return &replay->klasses[ic->after.id].klass;
    }
    return cached && !cached->fields.for_itable ? cached->fields.klass : &replay->some_klass;
}

static bool check_miss(jvm_replay *replay, const ref_site *site) {
    const ref_holder *cached = ref_effective(replay->vm, site)->holder;
    /* A concurrent collector reports a klass's death some time after the mutators can see it. */
    bool may_be_dead = cached && replay->trace->concurrent;
    if (replay_current_thread(replay)->owes_clean ||
        (may_be_dead && replay->event->ic.operation == TRACE_OP_CLEAN)) {
        return require_clean(replay, true);
    }
    switch (ref_choose_miss_action(replay->vm, site, receiver_of_miss(replay, cached))) {
    case REF_MISS_CLEAN:
        return require_clean(replay, true);
    case REF_MISS_REBIND:
        return require_operation(replay, TRACE_OP_MONO);
    case REF_MISS_MEGAMORPHIC:
        return require_operation(replay, TRACE_OP_MEGA);
    default:
        return refuse(replay, "a site that a miss changes", "monomorphic, or with a dead holder");
    }
}

static bool caches_array_klass(const jvm_replay *replay, const ref_cache *cache) {
    const ic_klass *klass = cache->holder ? cache->holder->fields.klass : cache->klass;
    return klass && replay->klasses[replay_klass_id(replay, klass)].is_array;
}

/* WhiteBox can also ask for every site that leads to an nmethod to be cleaned. */
static bool check_cleanup(jvm_replay *replay, const ref_site *site, const ref_nmethod *owner) {
    const ref_cache *cache = ref_effective(replay->vm, site);
    const ref_nmethod *target = ref_target_of(replay->vm, site);
    bool forced = replay->vm->at_safepoint && replay->safepoint.clears_all;
    bool stale = target && (forced || ref_is_stale(replay->actor, target));
    bool dead = !replay_current_thread(replay)->is_sweeper &&
                (ref_holds_dead_metadata(cache) || caches_array_klass(replay, cache));
    return require_clean(replay, ref_may_be_running(owner)) &&
           (stale || dead ||
            refuse(replay, "a site that is cleaned (invariant 19)",
                   "a stale target or, for the GC, a dead klass"));
}

/* Both of the callers below go through all of an nmethod's sites, in order. */
static bool require_next_site(jvm_replay *replay, const ref_site *site, uint32_t *done) {
    return replay_same_count(replay, "the site's position in its nmethod", (*done)++, site->index);
}

static bool check_callsites(jvm_replay *replay, const ref_site *site, const ref_nmethod *owner) {
    if (owner->state != IC_ZOMBIE && !(ref_is_alive(owner->state) && owner->unloading)) {
        return replay_fail(replay, "an nmethod whose sites are cleared",
                           "a zombie, or about to be unloaded",
                           replay_state_text(owner->state, owner->unloading).text);
    }
    return require_clean(replay, false) &&
           require_next_site(replay, site, &replay->nmethods[owner->slot].cleared);
}

static bool check_clearall(jvm_replay *replay, const ref_site *site, const ref_nmethod *owner) {
    replay_safepoint *safepoint = &replay->safepoint;
    uint32_t *cleaned = &replay->nmethods[owner->slot].cleaned;
    if (!replay->vm->at_safepoint || !ref_is_alive(owner->state)) {
        return replay_fail(replay, "clean-all", "at a safepoint, in alive nmethods", "elsewhere");
    }
    if (!require_clean(replay, true) || !require_next_site(replay, site, cleaned)) {
        return false;
    }
    safepoint->sites_cleaned++;
    if (*cleaned == 1) {
        safepoint->nmethods_half_cleaned++;
    }
    if (*cleaned == owner->site_count) {
        safepoint->nmethods_half_cleaned--;
        *cleaned = 0;
    }
    return true;
}

bool replay_check_caller(jvm_replay *replay, const ref_site *site) {
    const ref_nmethod *owner = &replay->vm->nmethods[site->nmethod];
    switch (replay->event->ic.caller) {
    case TRACE_BY_RESOLVE:
        return require_running(replay, owner) && check_resolve(replay, site);
    case TRACE_BY_MISS:
        return require_running(replay, owner) && check_miss(replay, site);
    case TRACE_BY_RERESOLVE:
        return require_running(replay, owner) && check_reresolve(replay, site);
    case TRACE_BY_CLEANUP:
        return check_cleanup(replay, site, owner);
    case TRACE_BY_CALLSITES:
        return check_callsites(replay, site, owner);
    default:
        return check_clearall(replay, site, owner);
    }
}
