/* The life of an nmethod, and the sweeper's passes. Pins are not recorded, so the reference sees
 * none, and a conversion or flush may come later than it allows, but never sooner. */
#include "model/conform/replay.h"

#include <stdlib.h>

ref_nmethod *replay_find_nmethod(jvm_replay *replay, uint32_t id) {
    ref_nmethod *nmethod = &replay->vm->nmethods[id];
    return replay_is_known(replay, nmethod->present, TRACE_NMETHODS, id) ? nmethod : NULL;
}

/* The nmethod of the current event, if it is in the state that the line shows. */
static ref_nmethod *find_subject(jvm_replay *replay) {
    ref_nmethod *nmethod = replay_find_nmethod(replay, replay->event->subject);
    return nmethod && replay_same_state(replay, nmethod, replay->event->from) ? nmethod : NULL;
}

bool replay_was_in_state(const jvm_replay *replay, uint32_t id, ic_nmethod_state state) {
    uint32_t left = replay->nmethods[id].left[state - IC_NOT_INSTALLED];
    return replay->vm->nmethods[id].state == state ||
           left > replay->overlaps[replay->now].began_after;
}

/* An nmethod's sites are on the lines that follow its own. */
static uint32_t count_sites(const jvm_replay *replay) {
    const jvm_trace *trace = replay->trace;
    uint32_t end = replay->now + 1;
    while (end < trace->event_count && trace->events[end].kind == TRACE_SITE) {
        end++;
    }
    return end - replay->now - 1;
}

bool replay_nm_new(jvm_replay *replay) {
    uint32_t id = replay->event->subject;
    ic_method *method = &replay->nmethods[id].method;
    if (!replay_is_new(replay, method->loader != NULL, TRACE_NMETHODS, id)) {
        return false;
    }
    *method = (ic_method){.loader = &replay->boot_loader, .id = id};
    ic_reference.link_method(replay->vm, method);

    uint32_t site_count = count_sites(replay);
    ic_site_decl *sites = trace_allocate(site_count, sizeof *sites); /* all IC_SITE_VIRTUAL */
    ref_construct_nmethod(replay->vm, &(ic_op){.nmethod = id,
                                               .method = method,
                                               .embedded = method->loader,
                                               .osr = replay->event->osr,
                                               .sites = sites,
                                               .site_count = site_count});
    free(sites);
    replay->alive_sites += site_count;
    return find_subject(replay) != NULL;
}

bool replay_new_site(jvm_replay *replay) {
    const trace_event *event = replay->event;
    const trace_event *previous = event - 1; /* at the least, the thread's own line */
    replay_site site = {.nmethod = IC_NONE, .known = true};
    if (previous->kind == TRACE_NM_NEW) {
        site.nmethod = previous->subject;
    } else if (previous->kind == TRACE_SITE) {
        site = replay->sites[previous->subject];
        site.index++;
    }
    if (!replay_is_new(replay, replay->sites[event->subject].known, TRACE_SITES, event->subject) ||
        !replay_same_id(replay, "the nmethod that is being made", TRACE_NMETHODS, site.nmethod,
                        event->object)) {
        return false;
    }
    replay->sites[event->subject] = site;
    return replay_same_site(replay, "a new site",
                            &replay->vm->nmethods[site.nmethod].sites[site.index], &event->site);
}

bool replay_nm_unloading(jvm_replay *replay) {
    ref_nmethod *nmethod = replay_find_nmethod(replay, replay->event->subject);
    if (!nmethod) {
        return false;
    }
    if (nmethod->unloading) {
        return replay_fail(replay, "how often an nmethod starts unloading", "once", "twice");
    }
    nmethod->unloading = true;
    return true;
}

bool replay_nm_patch(jvm_replay *replay) {
    ref_nmethod *nmethod = find_subject(replay);
    if (!nmethod) {
        return false;
    }
    if (!ref_needs_entry_patch(nmethod, nmethod->state) || nmethod->state == IC_ZOMBIE) {
        return replay_fail(replay, "the entry", "left alone", "patched");
    }
    ref_patch_entry(replay->actor, nmethod);
    replay->nmethods[nmethod->slot].patched = true;
    return true;
}

static bool require_sweep_action(jvm_replay *replay, const ref_nmethod *nmethod,
                                 ref_sweep_action observed) {
    static const char *const NAMES[] = {
        [REF_SWEEP_LEAVE] = "leave it",
        [REF_SWEEP_CLEAN] = "clean it",
        [REF_SWEEP_AGE] = "clean it, or make it not entrant",
        [REF_SWEEP_CONVERT] = "make it a zombie",
        [REF_SWEEP_FLUSH] = "flush it",
    };
    uint32_t pass = replay->vm->pass;
    if (replay->nmethods[nmethod->slot].converted_in == pass) {
        return replay_fail(replay, "the sweeper's visit", "in a new pass",
                           replay_format("in pass %u", pass).text);
    }
    ref_sweep_action expected = ref_choose_sweep_action(replay->actor, nmethod);
    return expected == observed ||
           replay_fail(replay, "what the sweeper does with the nmethod",
                       replay_format("%s (%s, stack mark %u, pass %u)", NAMES[expected],
                                     replay_state_text(nmethod->state, nmethod->unloading).text,
                                     nmethod->stack_mark, pass)
                           .text,
                       NAMES[observed]);
}

static bool require_patch(jvm_replay *replay, const ref_nmethod *nmethod) {
    return !ref_needs_entry_patch(nmethod, nmethod->state) ||
           replay->nmethods[nmethod->slot].patched ||
           replay_fail(replay, "the entry", "patched first", "no nm_patch");
}

static bool require_cleared(jvm_replay *replay, const ref_nmethod *nmethod) {
    return replay_same_count(replay, "sites that clear_ic_callsites has cleared",
                             nmethod->site_count, replay->nmethods[nmethod->slot].cleared);
}

/* What must have happened before the state may change. */
static bool check_prerequisites(jvm_replay *replay, const ref_nmethod *nmethod,
                                ic_nmethod_state to) {
    switch (to) {
    case IC_NOT_INSTALLED:
    case IC_IN_USE:
        return true;
    case IC_NOT_ENTRANT:
        return require_patch(replay, nmethod);
    case IC_UNLOADED:
        return (nmethod->unloading ||
                replay_fail(replay, "an nmethod that is unloaded", "unloading first", "no +u")) &&
               require_cleared(replay, nmethod);
    case IC_ZOMBIE:
        return require_sweep_action(replay, nmethod, REF_SWEEP_CONVERT) &&
               require_patch(replay, nmethod);
    default:
        return replay_fail(replay, "the new state", "one that an nmethod can have", "not_used");
    }
}

static void record_change(jvm_replay *replay, const ref_nmethod *nmethod, ic_nmethod_state was) {
    replay_nmethod *record = &replay->nmethods[nmethod->slot];
    record->left[was - IC_NOT_INSTALLED] = replay->now;
    record->patched = false;
    if (ref_is_alive(was) && !ref_is_alive(nmethod->state)) {
        replay->alive_sites -= nmethod->site_count;
    }
    if (nmethod->state == IC_ZOMBIE) {
        record->converted_in = replay->vm->pass;
        record->cleared = 0;
    }
}

bool replay_nm_state(jvm_replay *replay) {
    ic_nmethod_state was = replay->event->from.state;
    ic_nmethod_state to = replay->event->to.state;
    ref_nmethod *nmethod = replay_find_nmethod(replay, replay->event->subject);
    if (!nmethod ||
        !replay_same_state(replay, nmethod, (trace_nmethod_state){was, nmethod->unloading}) ||
        !check_prerequisites(replay, nmethod, to)) {
        return false;
    }
    /* The JVM's pass number may have risen ahead of its `sweep` line. The lower mark is the one
     * that allows the most. */
    if (to == IC_NOT_ENTRANT) {
        ref_set_stack_mark(replay->actor, nmethod);
    }
    if (!ref_try_transition(replay->actor, nmethod, to)) {
        return replay_fail(replay, "the new state",
                           replay_format("past %s", replay_state_text(was, false).text).text,
                           replay_state_text(to, false).text);
    }
    if (to == IC_IN_USE) {
        ref_publish(replay->actor, nmethod);
    } else {
        ref_detach(replay->actor, nmethod);
    }
    record_change(replay, nmethod, was);
    return true;
}

/* The mark is set at the next `sweep` line, whose pass this scan belongs to. */
bool replay_nm_on_stack(jvm_replay *replay) {
    const ref_nmethod *nmethod = find_subject(replay);
    return nmethod && (nmethod->state == IC_NOT_ENTRANT ||
                       replay_fail(replay, "an nmethod that a stack scan marks", "not_entrant",
                                   replay_state_text(nmethod->state, false).text));
}

bool replay_nm_flush(jvm_replay *replay) {
    const trace_event *event = replay->event;
    ref_nmethod *nmethod = find_subject(replay);
    uint32_t references = replay->nmethods[event->subject].references;
    if (!nmethod || !require_sweep_action(replay, nmethod, REF_SWEEP_FLUSH) ||
        !require_cleared(replay, nmethod) ||
        !replay_same_count(replay, "its sites that are not clean", 0, event->flush.dirty) ||
        !replay_same_count(replay, "sites that lead to it", references, event->flush.references) ||
        !replay_same_count(replay, "sites that lead to flushed code (invariant 14)", 0,
                           references)) {
        return false;
    }
    ref_flush(replay->actor, nmethod);
    return true;
}

bool replay_check_cleaned(jvm_replay *replay, uint32_t first, uint32_t end,
                          ic_nmethod_state at_least) {
    for (uint32_t i = first; i < end; i++) {
        const trace_event *event = &replay->trace->events[i];
        if (event->kind == TRACE_NM_STATE && event->to.state >= at_least &&
            replay->nmethods[event->subject].references) {
            return replay_fail(
                replay, "cleaning that should be over by now", "no site that leads to stale code",
                replay_format("%u leading to %s, which went out of use on line %u",
                              replay->nmethods[event->subject].references,
                              replay_name(replay, TRACE_NMETHODS, event->subject).text, event->line)
                    .text);
        }
    }
    return true;
}

/* The pass that has just ended cleaned the callers of whatever was stale when it began. */
bool replay_sweep(jvm_replay *replay) {
    if (!replay_check_cleaned(replay, replay->sweep_before_last, replay->last_sweep,
                              IC_NOT_ENTRANT)) {
        return false;
    }
    ref_begin_pass(replay->actor);
    for (uint32_t i = replay->last_sweep; i < replay->now; i++) {
        const trace_event *event = &replay->trace->events[i];
        if (event->kind == TRACE_NM_ON_STACK) {
            ref_mark_seen_on_stack(replay->actor, &replay->vm->nmethods[event->subject]);
        }
    }
    replay->sweep_before_last = replay->last_sweep;
    replay->last_sweep = replay->now;
    return replay_same_count(replay, "the pass number", replay->vm->pass, replay->event->pass);
}
