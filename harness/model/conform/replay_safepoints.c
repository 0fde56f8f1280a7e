/* A safepoint's lines come in the order of docs/hotspot.md, section 5: icbuf_update, one line for
 * each stub, one for each queued holder, and then the safepoint's own work. */
#include "model/conform/replay.h"

static bool require_safepoint(jvm_replay *replay, bool wanted) {
    return replay->vm->at_safepoint == wanted ||
           replay_fail(replay, "a safepoint", wanted ? "in progress" : "none in progress",
                       wanted ? "none in progress" : "in progress");
}

/* A GC worker that finds the buffer full leaves the refill to its coordinator. */
bool replay_refill(jvm_replay *replay) {
    replay_thread *thread = replay_current_thread(replay);
    bool *owed = thread->owes_refill ? &thread->owes_refill : &replay->gc_owes_refill;
    if (!*owed) {
        return replay_fail(replay, "the cause of a refill", "a transition that failed", "none");
    }
    *owed = false;
    replay->refills_asked++;
    return true;
}

bool replay_safepoint_begin(jvm_replay *replay) {
    trace_word name = replay->event->name;
    if (!require_safepoint(replay, false) ||
        !replay_same_count(replay, "holders that are neither installed nor freed", 0,
                           replay->unclaimed_holders)) {
        return false;
    }
    if (trace_word_is(name, "ICBufferFull")) {
        if (!replay->refills_asked) {
            return replay_fail(replay, "the cause of this safepoint", "icbuf_refill", "none");
        }
        replay->refills_asked--;
    }
    replay->safepoint = (replay_safepoint){
        .began_at = replay->now,
        .clears_all = trace_word_is(name, "ClearICs"),
        .last_queued_at = replay->now,
    };
    ref_stop_the_world(replay->actor);
    return true;
}

static uint32_t queue_length(const ref_vm *vm) {
    uint32_t length = 0;
    for (const ref_holder *holder = vm->release_queue; holder; holder = holder->next_queued) {
        length++;
    }
    return length;
}

/* The reference frees the whole queue in one step, and the JVM then owes a line for each holder. */
void replay_release_if_due(jvm_replay *replay) {
    if (replay->safepoint.stubs_left) {
        return;
    }
    const ref_holder *queued = replay->vm->release_queue;
    for (; queued; queued = queued->next_queued) {
        replay->holders[queued->name].holder = NULL;
        replay->holders[queued->name].awaits_free = true;
        replay->safepoint.holders_left++;
    }
    ref_release_holders(replay->actor);
}

bool replay_buffer_update(jvm_replay *replay) {
    const ref_vm *vm = replay->vm;
    if (!require_safepoint(replay, true)) {
        return false;
    }
    if (replay->safepoint.updated) {
        return replay_fail(replay, "updates of the buffer in one safepoint", "1", "2");
    }
    if (!replay_same_count(replay, "stubs in the buffer", vm->stubs_used,
                           replay->event->update.stubs) ||
        !replay_same_count(replay, "holders in the queue", queue_length(vm),
                           replay->event->update.pending)) {
        return false;
    }
    replay->safepoint.updated = true;
    replay->safepoint.stubs_left = vm->stubs_used;
    replay_release_if_due(replay);
    return true;
}

/* Oldest first. Under one IC lock that is the order of the lines. With a lock per nmethod, either
 * of two overlapping operations may have taken its slot first. */
bool replay_retire_stub(jvm_replay *replay, uint32_t id) {
    replay_safepoint *safepoint = &replay->safepoint;
    replay_stub *stub = &replay->stubs[id];
    if (!replay_is_known(replay, stub->made_at && !stub->retired, TRACE_STUBS, id)) {
        return false;
    }
    if (!safepoint->stubs_left) {
        return replay_fail(replay, "when stubs are finalised", "after icbuf_update", "before it");
    }
    if (stub->made_at <= safepoint->slot_taken_after) {
        return replay_fail(replay, "the order of the stubs", "oldest first",
                           "a newer one before this");
    }
    uint32_t taken_after =
        replay->trace->concurrent ? replay->overlaps[stub->made_at].began_after : stub->made_at;
    if (taken_after > safepoint->slot_taken_after) {
        safepoint->slot_taken_after = taken_after;
    }
    stub->retired = true;
    safepoint->stubs_left--;
    return true;
}

bool replay_stub_skip(jvm_replay *replay) {
    uint32_t id = replay->event->subject;
    if (!replay_retire_stub(replay, id)) {
        return false;
    }
    if (replay->vm->stubs[replay->stubs[id].slot].owner) {
        return replay_fail(replay, "a stub that has an owner", "finalised", "skipped");
    }
    replay_release_if_due(replay);
    return true;
}

bool replay_check_buffer_emptied(jvm_replay *replay) {
    const replay_safepoint *safepoint = &replay->safepoint;
    if (!safepoint->updated) {
        return replay_fail(replay, "the start of a safepoint", "icbuf_update", "none");
    }
    return replay_same_count(replay, "stubs left to finalise", 0, safepoint->stubs_left) &&
           replay_same_count(replay, "queued holders left to free", 0, safepoint->holders_left);
}

/* Under a concurrent collector clean-all passes over unloading nmethods, and the trace need not
 * show yet which those are. */
static bool check_clean_all_finished(jvm_replay *replay) {
    const replay_safepoint *safepoint = &replay->safepoint;
    bool covers_all =
        safepoint->clears_all && safepoint->sites_cleaned && !replay->trace->concurrent;
    return replay_same_count(replay, "nmethods that clean-all left half done", 0,
                             safepoint->nmethods_half_cleaned) &&
           (!covers_all || replay_same_count(replay, "sites that clean-all cleaned",
                                             replay->alive_sites, safepoint->sites_cleaned));
}

bool replay_safepoint_end(jvm_replay *replay) {
    if (!require_safepoint(replay, true) || !replay_check_buffer_emptied(replay) ||
        !check_clean_all_finished(replay) ||
        !replay_check_cleaned(replay, replay->safepoint.began_at, replay->now, IC_UNLOADED)) {
        return false;
    }
    ref_end_safepoint(replay->actor);
    return true;
}
