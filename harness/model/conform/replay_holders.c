/* A holder's lines come before the `ic` line of their operation. Each thread keeps its own until
 * then, when replay_sites.c compares them with what the reference did. */
#include "model/conform/replay.h"

void replay_holder_new(jvm_replay *replay) {
    const trace_event *event = replay->event;
    replay_holder *holder = &replay->holders[event->subject];
    require_new(replay, holder->known, TRACE_HOLDERS, event->subject);
    const ic_klass *klass = replay_find_klass(replay, event->object);
    require_id(replay, "a holder that the thread has neither installed nor freed", TRACE_HOLDERS,
               IC_NONE, replay->thread->made);
    /* The trace names only the klass. The other field lives at least as long. */
    ic_holder_view fields = {event->for_itable ? (const void *)klass : &replay->some_method, klass,
                             event->for_itable};
    replay->choice = (ic_step){.kind = IC_STEP_NEW_HOLDER, .value = event->subject};
    *holder = (replay_holder){.known = true, .holder = ref_new_holder(replay->actor, fields)};
    replay->thread->made = event->subject;
    replay->unclaimed_holders++;
}

void replay_holder_queue(jvm_replay *replay) {
    uint32_t id = replay->event->subject;
    replay_holder *holder = &replay->holders[id];
    require(replay, !holder->queued_at, "how often the holder is queued", "once", "twice");
    require_known(replay, holder->holder != NULL, TRACE_HOLDERS, id);
    require_id(replay, "a holder that the thread queued without changing a site", TRACE_HOLDERS,
               IC_NONE, replay->thread->queued);
    holder->queued_at = replay->now;
    replay->thread->queued = id;
}

/* The queue is a stack, so holders are freed in the reverse of the order of their lines. */
static void free_pending(jvm_replay *replay, replay_holder *holder) {
    replay_safepoint *safepoint = &replay->safepoint;
    require(replay, holder->awaits_free, "the holder that is freed",
            "one from the queue, once a safepoint has finalised every stub",
            spell_id(replay, TRACE_HOLDERS, replay->event->subject));
    require(replay, holder->queued_at <= safepoint->last_queued_at,
            "the order in which holders are freed", "newest first", "an older one before this");
    holder->awaits_free = false;
    safepoint->last_queued_at = holder->queued_at;
    safepoint->holders_left--;
}

void replay_holder_free(jvm_replay *replay) {
    const trace_event *event = replay->event;
    replay_thread *thread = replay->thread;
    replay_holder *holder = &replay->holders[event->subject];
    if (event->reason == TRACE_FREED_PENDING) {
        free_pending(replay, holder);
        return;
    }
    require_id(replay, "the holder that the thread may free at once", TRACE_HOLDERS,
               thread->freed == IC_NONE ? thread->made : IC_NONE, event->subject);
    if (event->reason == TRACE_FREED_NOSTUB) {
        thread->freed = event->subject;
    } else {
        ref_free_holder(replay->actor, holder->holder);
        holder->holder = NULL;
        thread->made = IC_NONE;
        replay->unclaimed_holders--;
    }
}
