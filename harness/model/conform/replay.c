#include "model/conform/replay.h"

#include <stdlib.h>

static bool replay_new_thread(jvm_replay *replay) {
    *replay_current_thread(replay) = (replay_thread){
        .known = true,
        .is_sweeper = trace_word_is(replay->event->name, "Sweeper_thread"),
        .made = IC_NONE,
        .queued = IC_NONE,
        .freed = IC_NONE,
    };
    return true;
}

static bool replay_new_klass(jvm_replay *replay) {
    replay_klass *klass = &replay->klasses[replay->event->subject];
    if (!replay_is_new(replay, klass->known, TRACE_KLASSES, replay->event->subject)) {
        return false;
    }
    klass->known = true;
    klass->is_array = replay->event->name.start[0] == '[';
    klass->klass.loader = &klass->loader;
    return true;
}

static bool replay_klass_unload(jvm_replay *replay) {
    replay_klass *klass = &replay->klasses[replay->event->subject];
    if (klass->loader.dead) {
        return replay_fail(replay, "the klass", "alive", "unloaded already");
    }
    klass->loader.dead = true;
    return replay_is_known(replay, klass->known, TRACE_KLASSES, replay->event->subject);
}

static bool (*const HANDLERS[TRACE_KINDS])(jvm_replay *replay) = {
    [TRACE_THREAD] = replay_new_thread,
    [TRACE_KLASS] = replay_new_klass,
    [TRACE_KLASS_UNLOAD] = replay_klass_unload,
    [TRACE_NM_NEW] = replay_nm_new,
    [TRACE_SITE] = replay_new_site,
    [TRACE_NM_STATE] = replay_nm_state,
    [TRACE_NM_UNLOADING] = replay_nm_unloading,
    [TRACE_NM_PATCH] = replay_nm_patch,
    [TRACE_NM_ON_STACK] = replay_nm_on_stack,
    [TRACE_NM_FLUSH] = replay_nm_flush,
    [TRACE_IC] = replay_ic,
    [TRACE_STUB_SKIP] = replay_stub_skip,
    [TRACE_HOLDER_NEW] = replay_holder_new,
    [TRACE_HOLDER_QUEUE] = replay_holder_queue,
    [TRACE_HOLDER_FREE] = replay_holder_free,
    [TRACE_ICBUF_REFILL] = replay_refill,
    [TRACE_ICBUF_UPDATE] = replay_buffer_update,
    [TRACE_SP_BEGIN] = replay_safepoint_begin,
    [TRACE_SP_END] = replay_safepoint_end,
    [TRACE_SWEEP] = replay_sweep,
};

static bool replay_event(jvm_replay *replay) {
    const trace_event *event = replay->event;
    bool known = replay_current_thread(replay)->known;
    bool in_order = event->kind == TRACE_THREAD
                        ? replay_is_new(replay, known, TRACE_THREADS, event->thread)
                        : replay_is_known(replay, known, TRACE_THREADS, event->thread);
    return in_order && HANDLERS[event->kind](replay);
}

/* The pacer never suspends the reference. It names the holders, and sees them freed. */
static void observe_step(void *context, const ic_step *step) {
    if (step->kind == IC_STEP_FREE_HOLDER) {
        ((jvm_replay *)context)->freed = (uint32_t)step->value;
    }
}

static const ic_step *offer_choice(void *context) {
    return &((const jvm_replay *)context)->choice;
}

static bool never_raced(void *context) {
    (void)context;
    return false;
}

/* Each nmethod gets a slot of its own. A buffer with more slots than the trace could fill is cut
 * down, so that memory depends on the trace's length alone. */
static void create_reference(jvm_replay *replay) {
    static const ic_host NO_HOST;
    const jvm_trace *trace = replay->trace;
    uint32_t enough = trace->event_count + trace->ids[TRACE_THREADS].count;
    replay->stub_slots = trace->stub_slots < enough ? trace->stub_slots : enough;
    replay->config = (ic_config){
        .threads = 1,
        .nmethods = trace->ids[TRACE_NMETHODS].count,
        .stub_slots = replay->stub_slots,
        .concurrent_unloading = trace->concurrent,
    };
    replay->vm = ic_reference.create(&replay->config, &NO_HOST);
    replay->actor = &replay->vm->threads[0];
    ic_reference_pace(replay->vm, &(ic_pacer){replay, observe_step, offer_choice, never_raced});
    replay->some_method.loader = &replay->boot_loader;
    replay->some_klass.loader = &replay->boot_loader;
}

static void create_records(jvm_replay *replay) {
    const trace_ids *ids = replay->trace->ids;
    replay->overlaps = trace_find_overlaps(replay->trace);
    replay->threads = trace_allocate(ids[TRACE_THREADS].count, sizeof(replay_thread));
    replay->klasses = trace_allocate(ids[TRACE_KLASSES].count, sizeof(replay_klass));
    replay->nmethods = trace_allocate(ids[TRACE_NMETHODS].count, sizeof(replay_nmethod));
    replay->sites = trace_allocate(ids[TRACE_SITES].count, sizeof(replay_site));
    replay->stubs = trace_allocate(ids[TRACE_STUBS].count, sizeof(replay_stub));
    replay->holders = trace_allocate(ids[TRACE_HOLDERS].count, sizeof(replay_holder));
    replay->slot_stubs = trace_allocate(replay->stub_slots, sizeof(uint32_t));
}

static void destroy(jvm_replay *replay) {
    ic_reference.destroy(replay->vm);
    free(replay->slot_stubs);
    free(replay->holders);
    free(replay->stubs);
    free(replay->sites);
    free(replay->nmethods);
    free(replay->klasses);
    free(replay->threads);
    free(replay->overlaps);
}

/* A trace can be cut anywhere, so nothing has to be complete at its end. */
bool replay_trace(const jvm_trace *trace, replay_mismatch *mismatch) {
    jvm_replay replay = {.trace = trace, .mismatch = mismatch};
    create_reference(&replay);
    create_records(&replay);
    bool agrees = true;
    for (; agrees && replay.now < trace->event_count; replay.now++) {
        replay.event = &trace->events[replay.now];
        agrees = replay_event(&replay);
    }
    destroy(&replay);
    return agrees;
}
