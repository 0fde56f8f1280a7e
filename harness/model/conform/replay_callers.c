/* Whether the caller that an `ic` line names would have asked for that operation on that site. */
#include "model/conform/replay.h"

static _Noreturn void refuse(jvm_replay *replay, const char *what, const char *expected) {
    replay_fail(replay, what, expected, spell_site(replay, &replay->event->ic.before));
}

static void require_operation(jvm_replay *replay, trace_operation expected) {
    trace_operation observed = replay->event->ic.operation;
    require(replay, expected == observed, "the operation", trace_operation_names[expected],
            trace_operation_names[observed]);
}

static void require_clean(jvm_replay *replay, bool in_use) {
    require_operation(replay, TRACE_OP_CLEAN);
    require_count(replay, "in_use=", in_use, replay->event->ic.in_use);
}

/* The trace shows the receiver's class only where the site goes on caching it. */
static const ic_klass *receiver_of_miss(const jvm_replay *replay, const ref_holder *cached) {
    const trace_ic *ic = &replay->event->ic;
    if (ic->operation != TRACE_OP_MONO) {
        return &replay->some_klass;
    }
    if (replay->thread->made != IC_NONE) {
        return replay->holders[replay->thread->made].holder->fields.klass;
    }
    if (ic->after.holds == TRACE_KLASSES) {
        return &replay->klasses[ic->after.value].klass;
    }
    return cached && !cached->fields.for_itable ? cached->fields.klass : &replay->some_klass;
}

static void check_miss(jvm_replay *replay, const ref_site *site) {
    const ref_holder *cached = ref_effective(replay->vm, site)->holder;
    /* A concurrent collector reports a klass's death some time after the mutators can see it. */
    bool may_be_dead = cached && replay->trace->concurrent;
    ref_miss_action action =
        replay->thread->owes_clean || (may_be_dead && replay->event->ic.operation == TRACE_OP_CLEAN)
            ? REF_MISS_CLEAN
            : ref_choose_miss_action(replay->vm, site, receiver_of_miss(replay, cached));
    if (action == REF_MISS_LEAVE) {
        refuse(replay, "a site that a miss changes", "monomorphic, or with a dead holder");
    } else if (action == REF_MISS_CLEAN) {
        require_clean(replay, true);
    } else {
        require_operation(replay, action == REF_MISS_REBIND ? TRACE_OP_MONO : TRACE_OP_MEGA);
    }
}

/* A handler runs on a thread that has a frame in the owner. */
static void check_handler(jvm_replay *replay, const ref_site *site, const ref_nmethod *owner) {
    require(replay, !replay->vm->at_safepoint, "when a call's handler runs", "between safepoints",
            "in one");
    require(replay, ref_is_alive(owner->state) && ref_may_be_running(owner),
            "the owner of a site that is being called", "alive, not unloading",
            spell_state(owner->state, owner->unloading));
    if (replay->event->ic.caller == TRACE_BY_MISS) {
        check_miss(replay, site);
    } else if (replay->event->ic.caller == TRACE_BY_RESOLVE) {
        require_operation(replay, TRACE_OP_MONO);
        if (!ref_is_clean(replay->vm, site)) {
            refuse(replay, "a site that is resolved", "clean");
        }
    } else {
        require_clean(replay, true);
        if (ref_is_clean(replay->vm, site)) {
            refuse(replay, "a site that the wrong-method handler cleans", "not clean");
        }
    }
}

static bool caches_array_klass(const jvm_replay *replay, const ref_cache *cache) {
    const ic_klass *klass = cache->holder ? cache->holder->fields.klass : cache->klass;
    return klass && replay->klasses[replay_klass_id(replay, klass)].is_array;
}

/* WhiteBox can also ask for every site that leads to an nmethod to be cleaned. */
static void check_cleanup(jvm_replay *replay, const ref_site *site, const ref_nmethod *owner) {
    const ref_cache *cache = ref_effective(replay->vm, site);
    const ref_nmethod *target = ref_target_of(replay->vm, site);
    bool forced = replay->vm->at_safepoint && replay->safepoint.clears_all;
    bool stale = target && (forced || ref_is_stale(replay->actor, target));
    bool dead = !replay->thread->is_sweeper &&
                (ref_holds_dead_metadata(cache) || caches_array_klass(replay, cache));
    require_clean(replay, ref_may_be_running(owner));
    if (!stale && !dead) {
        refuse(replay, "a site that is cleaned (invariant 19)",
               "a stale target or, for the GC, a dead klass");
    }
}

/* Both of the callers below go through all of an nmethod's sites, in order. */
static void require_next_site(jvm_replay *replay, const ref_site *site, uint32_t *done) {
    require_count(replay, "the site's position in its nmethod", (*done)++, site->index);
}

static void check_callsites(jvm_replay *replay, const ref_site *site, const ref_nmethod *owner) {
    require(replay, owner->state == IC_ZOMBIE || (ref_is_alive(owner->state) && owner->unloading),
            "an nmethod whose sites are cleared", "a zombie, or about to be unloaded",
            spell_state(owner->state, owner->unloading));
    require_clean(replay, false);
    require_next_site(replay, site, &replay->nmethods[owner->slot].cleared);
}

static void check_clearall(jvm_replay *replay, const ref_site *site, const ref_nmethod *owner) {
    replay_safepoint *safepoint = &replay->safepoint;
    uint32_t *cleaned = &replay->nmethods[owner->slot].cleaned;
    require(replay, replay->vm->at_safepoint && ref_is_alive(owner->state), "clean-all",
            "at a safepoint, in alive nmethods", "elsewhere");
    require_clean(replay, true);
    require_next_site(replay, site, cleaned);
    safepoint->sites_cleaned++;
    safepoint->nmethods_half_cleaned += *cleaned == 1;
    if (*cleaned == owner->site_count) {
        safepoint->nmethods_half_cleaned--;
        *cleaned = 0;
    }
}

void replay_check_caller(jvm_replay *replay, const ref_site *site) {
    static void (*const CHECKS[])(jvm_replay *, const ref_site *, const ref_nmethod *) = {
        [TRACE_BY_RESOLVE] = check_handler,     [TRACE_BY_MISS] = check_handler,
        [TRACE_BY_RERESOLVE] = check_handler,   [TRACE_BY_CLEANUP] = check_cleanup,
        [TRACE_BY_CALLSITES] = check_callsites, [TRACE_BY_CLEARALL] = check_clearall,
    };
    CHECKS[replay->event->ic.caller](replay, site, &replay->vm->nmethods[site->nmethod]);
}
