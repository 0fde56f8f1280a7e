#include "model/conform/replay.h"

void replay_new_thread(jvm_replay *replay) {
    require_new(replay, replay->thread->known, TRACE_THREADS, replay->event->thread);
    *replay->thread = (replay_thread){
        .known = true,
        .is_sweeper = strcmp(replay->event->name, "Sweeper_thread") == 0,
        .made = IC_NONE,
        .queued = IC_NONE,
        .freed = IC_NONE,
    };
}

void replay_new_klass(jvm_replay *replay) {
    replay_klass *klass = &replay->klasses[replay->event->subject];
    require_new(replay, klass->known, TRACE_KLASSES, replay->event->subject);
    klass->known = true;
    klass->is_array = replay->event->name[0] == '[';
    klass->klass.loader = &klass->loader;
}

void replay_klass_unload(jvm_replay *replay) {
    replay_klass *klass = &replay->klasses[replay->event->subject];
    require(replay, !klass->loader.dead, "the klass", "alive", "unloaded already");
    require_known(replay, klass->known, TRACE_KLASSES, replay->event->subject);
    klass->loader.dead = true;
}

const ic_klass *replay_find_klass(jvm_replay *replay, uint32_t id) {
    const replay_klass *klass = &replay->klasses[id];
    require_known(replay, klass->known && !klass->loader.dead, TRACE_KLASSES, id);
    return &klass->klass;
}

/* A trace can be cut anywhere, so nothing has to be complete at its end. */
static void replay_events(jvm_replay *replay) {
#define REPLAYER(name, word, subject, replayer) replayer,
    static void (*const REPLAYERS[])(jvm_replay *) = {TRACE_EVENTS(REPLAYER)};
    if (setjmp(replay->ended) != 0) {
        return;
    }
    for (; replay->now < replay->trace->event_count; replay->now++) {
        const trace_event *event = replay->event = &replay->trace->events[replay->now];
        replay->thread = &replay->threads[event->thread];
        require_known(replay, replay->thread->known || event->kind == TRACE_THREAD, TRACE_THREADS,
                      event->thread);
        REPLAYERS[event->kind](replay);
    }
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
char *replay_trace(const jvm_trace *trace) {
    static const ic_host NO_HOST;
    GArray *const *ids = trace->numbers;
    uint32_t slots = MIN(trace->stub_slots, trace->event_count + ids[TRACE_THREADS]->len);
    jvm_replay replay = {
        .trace = trace,
        .config = {.threads = 1,
                   .nmethods = ids[TRACE_NMETHODS]->len,
                   .stub_slots = slots,
                   .concurrent_unloading = trace->concurrent},
        .some_method.loader = &replay.boot_loader,
        .some_klass.loader = &replay.boot_loader,
        .threads = g_new0(replay_thread, ids[TRACE_THREADS]->len),
        .klasses = g_new0(replay_klass, ids[TRACE_KLASSES]->len),
        .nmethods = g_new0(replay_nmethod, ids[TRACE_NMETHODS]->len),
        .sites = g_new0(replay_site, ids[TRACE_SITES]->len),
        .stubs = g_new0(replay_stub, ids[TRACE_STUBS]->len),
        .holders = g_new0(replay_holder, ids[TRACE_HOLDERS]->len),
        .slot_stubs = g_new0(uint32_t, slots),
        .stub_slots = slots,
    };
    replay.vm = ic_reference.create(&replay.config, &NO_HOST);
    replay.actor = &replay.vm->threads[0];
    ic_reference_pace(replay.vm, &(ic_pacer){&replay, observe_step, offer_choice, never_raced});
    replay_events(&replay);
    ic_reference.destroy(replay.vm);
    g_free(replay.slot_stubs);
    g_free(replay.holders);
    g_free(replay.stubs);
    g_free(replay.sites);
    g_free(replay.nmethods);
    g_free(replay.klasses);
    g_free(replay.threads);
    return replay.mismatch;
}
