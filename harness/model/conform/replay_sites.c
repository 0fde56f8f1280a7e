/* An `ic` line: the reference makes the same transition, and the outcomes are compared. */
#include "model/conform/replay.h"

static const char AFTERWARDS[] = "the site after the operation";

static void require_how(jvm_replay *replay, trace_how expected) {
    trace_how observed = replay->event->ic.how;
    require(replay, expected == observed, "how the site is written", trace_how_names[expected],
            trace_how_names[observed]);
}

static void finalize(jvm_replay *replay, const ref_site *site, const ref_nmethod *owner) {
    uint32_t stub = replay->event->ic.before.stub;
    require(replay, stub != IC_NONE, "a site that is finalised", "in transition", "no stub");
    require(replay, ref_is_alive(owner->state), "the owner of a stub at a safepoint (invariant 8)",
            "alive", spell_state(owner->state, false));
    replay_retire_stub(replay, stub);
    ref_finalize_stub(replay->actor, &replay->vm->stubs[replay->stubs[stub].slot]);
    replay_release_if_due(replay);
    require_how(replay, TRACE_IN_PLACE);
    require_site(replay, AFTERWARDS, site, &replay->event->ic.after);
}

/* T7: a `mega` that fails for want of a dispatch stub is followed by a clean, not by a refill. If
 * the trace ends first, only a buffer with room in it tells the two apart. */
static bool lacks_dispatch_stub(const jvm_replay *replay) {
    const trace_ic *ic = &replay->event->ic;
    if (ic->operation != TRACE_OP_MEGA || ic->how != TRACE_FAILED ||
        replay->thread->made != IC_NONE) {
        return false;
    }
    if (ic->sequel == 0) {
        return replay->vm->stubs_used < replay->stub_slots;
    }
    const trace_event *next = &replay->trace->events[ic->sequel];
    return next->kind == TRACE_IC && next->ic.operation == TRACE_OP_CLEAN &&
           next->ic.caller == TRACE_BY_MISS && next->subject == replay->event->subject;
}

/* Null if the thread has made none for this operation. */
static ref_holder *find_new_holder(jvm_replay *replay) {
    static const char *const WANTED[] = {
        [TRACE_OP_MONO] = "method", [TRACE_OP_MEGA] = "itable", [TRACE_OP_CLEAN] = "none"};
    if (replay->thread->made == IC_NONE) {
        return NULL;
    }
    ref_holder *holder = replay->holders[replay->thread->made].holder;
    trace_operation operation = replay->event->ic.operation;
    trace_operation fitting = holder->fields.for_itable ? TRACE_OP_MEGA : TRACE_OP_MONO;
    require(replay, operation == fitting, "the kind of the thread's new holder", WANTED[operation],
            WANTED[fitting]);
    return holder;
}

/* A failed line shows no callee. Any will do, since how a site is written does not depend on it. */
static bool set_to_compiled(jvm_replay *replay, ref_site *site) {
    const trace_site_state *after = &replay->event->ic.after;
    if (replay->event->ic.how == TRACE_FAILED) {
        return ref_set_to_compiled(replay->actor, site, &replay->vm->nmethods[site->nmethod], NULL);
    }
    if (after->target != IC_TO_UEP) {
        replay_fail(replay, AFTERWARDS, "mono, as no holder was made", spell_site(replay, after));
    }
    const ref_nmethod *callee = replay_find_nmethod(replay, after->index);
    require(replay,
            replay_was_in_state(replay, callee->slot, IC_IN_USE) && !callee->unloading &&
                !callee->osr,
            "the new target", "in use, not unloading and not OSR",
            callee->osr ? "OSR" : spell_state(callee->state, callee->unloading));
    /* A method handle call caches no class. */
    const ic_klass *receiver =
        after->holds == TRACE_KLASSES ? replay_find_klass(replay, after->value) : NULL;
    return ref_set_to_compiled(replay->actor, site, callee, receiver);
}

/* With the JVM's free choices, as far as the line shows them. */
static bool apply(jvm_replay *replay, ref_site *site) {
    const trace_ic *ic = &replay->event->ic;
    ref_holder *holder = find_new_holder(replay);
    if (ic->operation == TRACE_OP_CLEAN) {
        return ref_set_to_clean(replay->actor, site, ic->in_use);
    }
    if (ic->operation == TRACE_OP_MEGA) {
        return ref_set_to_megamorphic(replay->actor, site, ic->after.index, holder);
    }
    return holder ? ref_set_to_interpreted(replay->actor, site, holder)
                  : set_to_compiled(replay, site);
}

/* With a lock per nmethod, a failure's line can precede the lines of the operations that took the
 * last slots. So for a failure, the slots that those operations go on to show are held back. */
static trace_how apply_in_order(jvm_replay *replay, ref_site *site) {
    const trace_ic *ic = &replay->event->ic;
    uint32_t used = replay->vm->stubs_used;
    if (ic->how == TRACE_FAILED) {
        replay->config.stub_slots -= MIN(ic->unseen_stubs, replay->stub_slots);
    }
    bool done = apply(replay, site);
    replay->config.stub_slots = replay->stub_slots;
    if (!done) {
        bool by_gc = ic->caller == TRACE_BY_CLEANUP && !replay->thread->is_sweeper;
        *(by_gc ? &replay->gc_owes_refill : &replay->thread->owes_refill) = true;
        return TRACE_FAILED;
    }
    return replay->vm->stubs_used > used ? TRACE_BY_STUB : TRACE_IN_PLACE;
}

static void name_new_stub(jvm_replay *replay) {
    uint32_t id = replay->event->ic.after.stub;
    uint32_t slot = replay->vm->stubs_used - 1;
    require(replay, id != IC_NONE, AFTERWARDS, "in transition", "no stub");
    require_new(replay, replay->stubs[id].made_at != 0, TRACE_STUBS, id);
    replay->stubs[id] = (replay_stub){.made_at = replay->now, .slot = slot};
    replay->slot_stubs[slot] = id;
}

/* Compares the holder lines that the thread has written since its last operation. */
static void settle_holders(jvm_replay *replay, const ref_holder *queue_before) {
    replay_thread *thread = replay->thread;
    const ref_holder *queue = replay->vm->release_queue;
    require_id(replay, "the holder that is queued", TRACE_HOLDERS,
               queue == queue_before ? IC_NONE : (uint32_t)queue->name, thread->queued);
    require_id(replay, "the holder that is freed for want of a stub", TRACE_HOLDERS, replay->freed,
               thread->freed);
    if (thread->freed != IC_NONE) {
        replay->holders[thread->freed].holder = NULL;
    }
    replay->unclaimed_holders -= thread->made != IC_NONE;
    thread->made = thread->queued = thread->freed = IC_NONE;
}

static void count_reference(jvm_replay *replay, const ref_site *site, int change) {
    const ref_nmethod *target = ref_target_of(replay->vm, site);
    if (target) {
        replay->nmethods[target->slot].references += (uint32_t)change;
    }
}

static void transition(jvm_replay *replay, ref_site *site) {
    require(replay, !replay->thread->owes_refill, "what follows a failed transition (invariant 17)",
            "icbuf_refill", "another transition");
    if (replay->vm->at_safepoint) {
        require_buffer_emptied(replay);
    }
    replay_check_caller(replay, site);
    const ref_holder *queue_before = replay->vm->release_queue;
    replay->freed = IC_NONE;
    replay->thread->owes_clean = lacks_dispatch_stub(replay);
    count_reference(replay, site, -1);
    require_how(replay, replay->thread->owes_clean ? TRACE_FAILED : apply_in_order(replay, site));
    count_reference(replay, site, +1);
    if (replay->event->ic.how == TRACE_BY_STUB) {
        name_new_stub(replay);
    }
    require_site(replay, AFTERWARDS, site, &replay->event->ic.after);
    settle_holders(replay, queue_before);
}

void replay_ic(jvm_replay *replay) {
    const trace_event *event = replay->event;
    const replay_site *record = &replay->sites[event->subject];
    require_known(replay, record->known, TRACE_SITES, event->subject);
    ref_nmethod *owner = replay_find_nmethod(replay, record->nmethod);
    ref_site *site = &owner->sites[record->index];
    require(replay, event->at_safepoint == replay->vm->at_safepoint, "the safepoint column",
            event->at_safepoint ? "-" : "S", event->at_safepoint ? "S" : "-");
    if (!replay_was_in_state(replay, owner->slot, event->from.state) ||
        event->from.unloading > owner->unloading) {
        require_state(replay, owner, event->from);
    }
    require_state(replay, owner, event->to);
    require_site(replay, "the site before the operation", site, &event->ic.before);
    if (event->ic.operation == TRACE_OP_FINALIZE) {
        finalize(replay, site, owner);
    } else {
        transition(replay, site);
    }
}
