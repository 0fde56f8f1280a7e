/* A holder's lines come before the `ic` line of their operation. Each thread keeps its own until
 * then, when replay_sites.c compares them with what the reference did. */
#include "model/conform/replay.h"

bool replay_holder_new(jvm_replay *replay) {
    const trace_event *event = replay->event;
    replay_thread *thread = replay_current_thread(replay);
    replay_holder *holder = &replay->holders[event->subject];
    const replay_klass *klass = &replay->klasses[event->object];
    if (!replay_is_new(replay, holder->known, TRACE_HOLDERS, event->subject) ||
        !replay_is_known(replay, klass->known && !klass->loader.dead, TRACE_KLASSES,
                         event->object) ||
        !replay_same_id(replay, "a holder that the thread has neither installed nor freed",
                        TRACE_HOLDERS, IC_NONE, thread->made)) {
        return false;
    }
    /* The trace names only the klass. The other field lives at least as long. */
    ic_holder_view fields = {&replay->some_method, &klass->klass, event->for_itable};
    if (event->for_itable) {
        fields.metadata = &klass->klass;
    }
    replay->choice = (ic_step){.kind = IC_STEP_NEW_HOLDER, .value = event->subject};
    *holder = (replay_holder){.known = true, .holder = ref_new_holder(replay->actor, fields)};
    thread->made = event->subject;
    replay->unclaimed_holders++;
    return true;
}

bool replay_holder_queue(jvm_replay *replay) {
    uint32_t id = replay->event->subject;
    replay_thread *thread = replay_current_thread(replay);
    replay_holder *holder = &replay->holders[id];
    if (holder->queued_at) {
        return replay_fail(replay, "how often the holder is queued", "once", "twice");
    }
    if (!replay_is_known(replay, holder->holder != NULL, TRACE_HOLDERS, id) ||
        !replay_same_id(replay, "a holder that the thread queued without changing a site",
                        TRACE_HOLDERS, IC_NONE, thread->queued)) {
        return false;
    }
    holder->queued_at = replay->now;
    thread->queued = id;
    return true;
}

/* The queue is a stack, so holders are freed in the reverse of the order of their lines. */
static bool free_pending(jvm_replay *replay, replay_holder *holder) {
    replay_safepoint *safepoint = &replay->safepoint;
    if (!holder->awaits_free) {
        return replay_fail(replay, "the holder that is freed",
                           "one from the queue, once a safepoint has finalised every stub",
                           replay_name(replay, TRACE_HOLDERS, replay->event->subject).text);
    }
    if (holder->queued_at > safepoint->last_queued_at) {
        return replay_fail(replay, "the order in which holders are freed", "newest first",
                           "an older one before this");
    }
    holder->awaits_free = false;
    safepoint->last_queued_at = holder->queued_at;
    safepoint->holders_left--;
    return true;
}

bool replay_holder_free(jvm_replay *replay) {
    const trace_event *event = replay->event;
    replay_thread *thread = replay_current_thread(replay);
    replay_holder *holder = &replay->holders[event->subject];
    if (event->reason == TRACE_FREED_PENDING) {
        return free_pending(replay, holder);
    }
    if (!replay_same_id(replay, "the holder that the thread may free at once", TRACE_HOLDERS,
                        thread->freed == IC_NONE ? thread->made : IC_NONE, event->subject)) {
        return false;
    }
    if (event->reason == TRACE_FREED_NOSTUB) {
        thread->freed = event->subject;
    } else {
        ref_free_holder(replay->actor, holder->holder);
        holder->holder = NULL;
        thread->made = IC_NONE;
        replay->unclaimed_holders--;
    }
    return true;
}
