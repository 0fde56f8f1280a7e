/* A safepoint's lines come in the order of docs/hotspot.md, section 5: icbuf_update, one line for
 * each stub, one for each queued holder, and then the safepoint's own work. */
#include "model/conform/replay.h"

static void require_safepoint(jvm_replay *replay, bool wanted) {
    static const char *const WORDS[] = {"none in progress", "in progress"};
    require(replay, replay->vm->at_safepoint == wanted, "a safepoint", WORDS[wanted],
            WORDS[!wanted]);
}

/* A GC worker that finds the buffer full leaves the refill to its coordinator. */
void replay_refill(jvm_replay *replay) {
    bool *owed =
        replay->thread->owes_refill ? &replay->thread->owes_refill : &replay->gc_owes_refill;
    require(replay, *owed, "the cause of a refill", "a transition that failed", "none");
    *owed = false;
    replay->refills_asked++;
}

void replay_safepoint_begin(jvm_replay *replay) {
    require_safepoint(replay, false);
    require_count(replay, "holders that are neither installed nor freed", 0,
                  replay->unclaimed_holders);
    if (strcmp(replay->event->name, "ICBufferFull") == 0) {
        require(replay, replay->refills_asked, "the cause of this safepoint", "icbuf_refill",
                "none");
        replay->refills_asked--;
    }
    replay->safepoint = (replay_safepoint){
        .began_at = replay->now,
        .clears_all = strcmp(replay->event->name, "ClearICs") == 0,
        .last_queued_at = replay->now,
    };
    ref_stop_the_world(replay->actor);
}

/* The reference frees the whole queue in one step, and the JVM then owes a line for each holder. */
void replay_release_if_due(jvm_replay *replay) {
    if (replay->safepoint.stubs_left) {
        return;
    }
    for (const ref_holder *held = replay->vm->release_queue; held; held = held->next_queued) {
        replay->holders[held->name].holder = NULL;
        replay->holders[held->name].awaits_free = true;
        replay->safepoint.holders_left++;
    }
    ref_release_holders(replay->actor);
}

void replay_buffer_update(jvm_replay *replay) {
    const ref_vm *vm = replay->vm;
    uint32_t queued = 0;
    for (const ref_holder *held = vm->release_queue; held; held = held->next_queued) {
        queued++;
    }
    require_safepoint(replay, true);
    require(replay, !replay->safepoint.updated, "updates of the buffer in one safepoint", "1", "2");
    require_count(replay, "stubs in the buffer", vm->stubs_used, replay->event->update.stubs);
    require_count(replay, "holders in the queue", queued, replay->event->update.pending);
    replay->safepoint.updated = true;
    replay->safepoint.stubs_left = vm->stubs_used;
    replay_release_if_due(replay);
}

/* Oldest first. Under one IC lock that is the order of the lines. With a lock per nmethod, either
 * of two overlapping operations may have taken its slot first. */
void replay_retire_stub(jvm_replay *replay, uint32_t id) {
    const jvm_trace *trace = replay->trace;
    replay_safepoint *safepoint = &replay->safepoint;
    replay_stub *stub = &replay->stubs[id];
    require_known(replay, stub->made_at && !stub->retired, TRACE_STUBS, id);
    require(replay, safepoint->stubs_left, "when stubs are finalised", "after icbuf_update",
            "before it");
    require(replay, stub->made_at > safepoint->slot_taken_after, "the order of the stubs",
            "oldest first", "a newer one before this");
    uint32_t taken_after =
        trace->concurrent ? trace->events[stub->made_at].ic.began_after : stub->made_at;
    safepoint->slot_taken_after = MAX(safepoint->slot_taken_after, taken_after);
    stub->retired = true;
    safepoint->stubs_left--;
}

void replay_stub_skip(jvm_replay *replay) {
    replay_retire_stub(replay, replay->event->subject);
    require(replay, !replay->vm->stubs[replay->stubs[replay->event->subject].slot].owner,
            "a stub that has an owner", "finalised", "skipped");
    replay_release_if_due(replay);
}

void require_buffer_emptied(jvm_replay *replay) {
    require(replay, replay->safepoint.updated, "the start of a safepoint", "icbuf_update", "none");
    require_count(replay, "stubs left to finalise", 0, replay->safepoint.stubs_left);
    require_count(replay, "queued holders left to free", 0, replay->safepoint.holders_left);
}

void replay_safepoint_end(jvm_replay *replay) {
    const replay_safepoint *safepoint = &replay->safepoint;
    require_safepoint(replay, true);
    require_buffer_emptied(replay);
    require_count(replay, "nmethods that clean-all left half done", 0,
                  safepoint->nmethods_half_cleaned);
    /* Under a concurrent collector clean-all passes over unloading nmethods, and the trace need not
     * show yet which those are. */
    if (safepoint->clears_all && safepoint->sites_cleaned && !replay->trace->concurrent) {
        require_count(replay, "sites that clean-all cleaned", replay->alive_sites,
                      safepoint->sites_cleaned);
    }
    require_cleaned(replay, safepoint->began_at, replay->now, IC_UNLOADED);
    ref_end_safepoint(replay->actor);
}
