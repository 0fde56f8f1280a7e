/* An `ic` line: the reference makes the same transition, and the outcomes are compared. */
#include "model/conform/replay.h"

static ref_site *find_site(jvm_replay *replay) {
    const replay_site *record = &replay->sites[replay->event->subject];
    if (!replay_is_known(replay, record->known, TRACE_SITES, replay->event->subject)) {
        return NULL;
    }
    ref_nmethod *owner = replay_find_nmethod(replay, record->nmethod);
    return owner ? &owner->sites[record->index] : NULL;
}

static bool check_circumstances(jvm_replay *replay, const ref_site *site) {
    const trace_event *event = replay->event;
    const ref_nmethod *owner = &replay->vm->nmethods[site->nmethod];
    if (event->at_safepoint != replay->vm->at_safepoint) {
        return replay_fail(replay, "the safepoint column", event->at_safepoint ? "-" : "S",
                           event->at_safepoint ? "S" : "-");
    }
    if (!replay_was_in_state(replay, owner->slot, event->from.state) ||
        event->from.unloading > owner->unloading) {
        return replay_same_state(replay, owner, event->from);
    }
    return replay_same_state(replay, owner, event->to) &&
           replay_same_site(replay, "the site before the operation", site, &event->ic.before);
}

static bool same_how(jvm_replay *replay, trace_how expected) {
    trace_how observed = replay->event->ic.how;
    return expected == observed ||
           replay_fail(replay, "how the site is written", trace_how_names[expected],
                       trace_how_names[observed]);
}

static bool same_outcome(jvm_replay *replay, const ref_site *site) {
    return replay_same_site(replay, "the site after the operation", site, &replay->event->ic.after);
}

static bool finalize(jvm_replay *replay, const ref_site *site) {
    uint32_t stub = replay->event->ic.before.stub;
    ic_nmethod_state state = replay->vm->nmethods[site->nmethod].state;
    if (stub == IC_NONE) {
        return replay_fail(replay, "a site that is finalised", "in transition", "no stub");
    }
    if (!ref_is_alive(state)) {
        return replay_fail(replay, "the owner of a stub at a safepoint (invariant 8)", "alive",
                           replay_state_text(state, false).text);
    }
    if (!replay_retire_stub(replay, stub)) {
        return false;
    }
    ref_finalize_stub(replay->actor, &replay->vm->stubs[replay->stubs[stub].slot]);
    replay_release_if_due(replay);
    return same_how(replay, TRACE_IN_PLACE) && same_outcome(replay, site);
}

/* T7: a `mega` that fails for want of a dispatch stub is followed by a clean, not by a refill. If
 * the trace ends first, only a buffer with room in it tells the two apart. */
static bool lacks_dispatch_stub(const jvm_replay *replay) {
    const trace_event *event = replay->event;
    uint32_t sequel = replay->overlaps[replay->now].sequel;
    if (event->ic.operation != TRACE_OP_MEGA || event->ic.how != TRACE_FAILED ||
        replay_current_thread(replay)->made != IC_NONE) {
        return false;
    }
    if (sequel == IC_NONE) {
        return replay->vm->stubs_used < replay->stub_slots;
    }
    const trace_event *next = &replay->trace->events[sequel];
    return next->kind == TRACE_IC && next->ic.operation == TRACE_OP_CLEAN &&
           next->ic.caller == TRACE_BY_MISS && next->subject == event->subject;
}

/* The JVM's free choices, as far as the line shows them. */
typedef struct site_choices {
    ref_holder *holder;
    const ref_nmethod *callee;
    const ic_klass *receiver;
    uint32_t table_index;
} site_choices;

static bool check_holder_kind(jvm_replay *replay, const ref_holder *holder) {
    static const char *const WANTED[] = {
        [TRACE_OP_MONO] = "method", [TRACE_OP_MEGA] = "itable", [TRACE_OP_CLEAN] = "none"};
    trace_operation operation = replay->event->ic.operation;
    bool for_itable = holder->fields.for_itable;
    return operation == (for_itable ? TRACE_OP_MEGA : TRACE_OP_MONO) ||
           replay_fail(replay, "the kind of the thread's new holder", WANTED[operation],
                       for_itable ? "itable" : "method");
}

static bool choose_compiled_target(jvm_replay *replay, site_choices *choices) {
    const trace_site_state *after = &replay->event->ic.after;
    if (after->target != TRACE_TO_MONO) {
        return replay_fail(replay, "the site after the operation", "mono, as no holder was made",
                           replay_site_text(replay, after).text);
    }
    const ref_nmethod *callee = replay_find_nmethod(replay, after->index);
    if (!callee) {
        return false;
    }
    if (!replay_was_in_state(replay, callee->slot, IC_IN_USE) || callee->unloading || callee->osr) {
        return replay_fail(replay, "the new target", "in use, not unloading and not OSR",
                           callee->osr ? "OSR"
                                       : replay_state_text(callee->state, callee->unloading).text);
    }
    choices->callee = callee;
    if (after->value != TRACE_A_KLASS) {
        return true; /* a method handle call caches no class */
    }
    const replay_klass *klass = &replay->klasses[after->id];
    choices->receiver = &klass->klass;
    return replay_is_known(replay, klass->known && !klass->loader.dead, TRACE_KLASSES, after->id);
}

/* A failed line shows no callee. Any will do, since how a site is written does not depend on it. */
static bool gather_choices(jvm_replay *replay, const ref_site *site, site_choices *choices) {
    const trace_ic *ic = &replay->event->ic;
    uint32_t made = replay_current_thread(replay)->made;
    *choices = (site_choices){
        .callee = &replay->vm->nmethods[site->nmethod],
        .table_index = ic->after.index,
    };
    if (made != IC_NONE) {
        choices->holder = replay->holders[made].holder;
        return check_holder_kind(replay, choices->holder);
    }
    return ic->operation != TRACE_OP_MONO || ic->how == TRACE_FAILED ||
           choose_compiled_target(replay, choices);
}

static bool apply(jvm_replay *replay, ref_site *site, const site_choices *choices) {
    const trace_ic *ic = &replay->event->ic;
    if (ic->operation == TRACE_OP_CLEAN) {
        return ref_set_to_clean(replay->actor, site, ic->in_use);
    }
    if (ic->operation == TRACE_OP_MEGA) {
        return ref_set_to_megamorphic(replay->actor, site, choices->table_index, choices->holder);
    }
    return choices->holder
               ? ref_set_to_interpreted(replay->actor, site, choices->holder)
               : ref_set_to_compiled(replay->actor, site, choices->callee, choices->receiver);
}

/* With a lock per nmethod, a failure's line can precede the lines of the operations that took the
 * last slots. So for a failure, the slots that those operations go on to show are held back. */
static trace_how apply_in_order(jvm_replay *replay, ref_site *site, const site_choices *choices) {
    uint32_t used = replay->vm->stubs_used;
    if (replay->event->ic.how == TRACE_FAILED) {
        uint32_t unseen = replay->overlaps[replay->now].unseen_stubs;
        replay->config.stub_slots -= unseen < replay->stub_slots ? unseen : replay->stub_slots;
    }
    bool done = apply(replay, site, choices);
    replay->config.stub_slots = replay->stub_slots;
    if (!done) {
        return TRACE_FAILED;
    }
    return replay->vm->stubs_used > used ? TRACE_BY_STUB : TRACE_IN_PLACE;
}

static bool name_new_stub(jvm_replay *replay) {
    uint32_t id = replay->event->ic.after.stub;
    uint32_t slot = replay->vm->stubs_used - 1;
    if (id == IC_NONE) {
        return replay_fail(replay, "the site after the operation", "in transition", "no stub");
    }
    if (!replay_is_new(replay, replay->stubs[id].made_at != 0, TRACE_STUBS, id)) {
        return false;
    }
    replay->stubs[id] = (replay_stub){.made_at = replay->now, .slot = slot};
    replay->slot_stubs[slot] = id;
    return true;
}

/* Compares the holder lines that the thread has written since its last operation. */
static bool settle_holders(jvm_replay *replay, const ref_holder *queue_before) {
    replay_thread *thread = replay_current_thread(replay);
    const ref_holder *queue = replay->vm->release_queue;
    uint32_t queued = queue == queue_before ? IC_NONE : (uint32_t)queue->name;
    if (!replay_same_id(replay, "the holder that is queued", TRACE_HOLDERS, queued,
                        thread->queued) ||
        !replay_same_id(replay, "the holder that is freed for want of a stub", TRACE_HOLDERS,
                        replay->freed, thread->freed)) {
        return false;
    }
    if (thread->freed != IC_NONE) {
        replay->holders[thread->freed].holder = NULL;
    }
    if (thread->made != IC_NONE) {
        replay->unclaimed_holders--;
    }
    thread->made = thread->queued = thread->freed = IC_NONE;
    return true;
}

static void move_reference(jvm_replay *replay, const ref_nmethod *from, const ref_nmethod *to) {
    if (from) {
        replay->nmethods[from->slot].references--;
    }
    if (to) {
        replay->nmethods[to->slot].references++;
    }
}

static void note_exhaustion(jvm_replay *replay) {
    replay_thread *thread = replay_current_thread(replay);
    bool by_gc = replay->event->ic.caller == TRACE_BY_CLEANUP && !thread->is_sweeper;
    *(by_gc ? &replay->gc_owes_refill : &thread->owes_refill) = true;
}

static bool transition(jvm_replay *replay, ref_site *site) {
    const ref_holder *queue_before = replay->vm->release_queue;
    const ref_nmethod *target_before = ref_target_of(replay->vm, site);
    site_choices choices;
    if (!gather_choices(replay, site, &choices)) {
        return false;
    }
    replay->freed = IC_NONE;
    trace_how how = TRACE_FAILED;
    bool falls_back = lacks_dispatch_stub(replay);
    replay_current_thread(replay)->owes_clean = falls_back;
    if (!falls_back) {
        how = apply_in_order(replay, site, &choices);
        if (how == TRACE_FAILED) {
            note_exhaustion(replay);
        }
    }
    move_reference(replay, target_before, ref_target_of(replay->vm, site));
    return same_how(replay, how) && (how != TRACE_BY_STUB || name_new_stub(replay)) &&
           same_outcome(replay, site) && settle_holders(replay, queue_before);
}

bool replay_ic(jvm_replay *replay) {
    ref_site *site = find_site(replay);
    if (!site || !check_circumstances(replay, site)) {
        return false;
    }
    if (replay->event->ic.operation == TRACE_OP_FINALIZE) {
        return finalize(replay, site);
    }
    if (replay_current_thread(replay)->owes_refill) {
        return replay_fail(replay, "what follows a failed transition (invariant 17)",
                           "icbuf_refill", "another transition");
    }
    return (!replay->vm->at_safepoint || replay_check_buffer_emptied(replay)) &&
           replay_check_caller(replay, site) && transition(replay, site);
}
