/* The life of an nmethod, and the sweeper's passes. Pins are not recorded, so the reference sees
 * none, and a conversion or flush may come later than it allows, but never sooner. */
#include "model/conform/replay.h"

ref_nmethod *replay_find_nmethod(jvm_replay *replay, uint32_t id) {
    require_known(replay, replay->vm->nmethods[id].present, TRACE_NMETHODS, id);
    return &replay->vm->nmethods[id];
}

/* The nmethod of the current event, which must be in the state that the line shows. */
static ref_nmethod *find_subject(jvm_replay *replay) {
    ref_nmethod *nmethod = replay_find_nmethod(replay, replay->event->subject);
    require_state(replay, nmethod, replay->event->from);
    return nmethod;
}

bool replay_was_in_state(const jvm_replay *replay, uint32_t id, ic_nmethod_state state) {
    return replay->vm->nmethods[id].state == state ||
           replay->nmethods[id].left[state - IC_NOT_INSTALLED] > replay->event->ic.began_after;
}

void replay_nm_new(jvm_replay *replay) {
    const trace_event *event = replay->event;
    ic_method *method = &replay->nmethods[event->subject].method;
    require_new(replay, method->loader != NULL, TRACE_NMETHODS, event->subject);
    *method = (ic_method){.loader = &replay->boot_loader, .id = event->subject};
    ic_reference.link_method(replay->vm, method);

    /* An nmethod's sites are on the lines that follow its own. */
    uint32_t count = 0;
    while (replay->now + count + 1 < replay->trace->event_count &&
           event[count + 1].kind == TRACE_SITE) {
        count++;
    }
    ic_site_decl *sites = g_new0(ic_site_decl, count); /* all IC_SITE_VIRTUAL */
    ref_construct_nmethod(replay->vm, &(ic_op){.nmethod = event->subject,
                                               .method = method,
                                               .embedded = method->loader,
                                               .osr = event->osr,
                                               .sites = sites,
                                               .site_count = count});
    g_free(sites);
    replay->alive_sites += count;
    find_subject(replay);
}

void replay_new_site(jvm_replay *replay) {
    const trace_event *event = replay->event;
    const trace_event *previous = event - 1; /* at the least, the thread's own line */
    replay_site site = {.nmethod = IC_NONE, .known = true};
    if (previous->kind == TRACE_NM_NEW) {
        site.nmethod = previous->subject;
    } else if (previous->kind == TRACE_SITE) {
        site = replay->sites[previous->subject];
        site.index++;
    }
    require_new(replay, replay->sites[event->subject].known, TRACE_SITES, event->subject);
    require_id(replay, "the nmethod that is being made", TRACE_NMETHODS, site.nmethod,
               event->object);
    replay->sites[event->subject] = site;
    require_site(replay, "a new site", &replay->vm->nmethods[site.nmethod].sites[site.index],
                 &event->site);
}

void replay_nm_unloading(jvm_replay *replay) {
    ref_nmethod *nmethod = replay_find_nmethod(replay, replay->event->subject);
    require(replay, !nmethod->unloading, "how often an nmethod starts unloading", "once", "twice");
    nmethod->unloading = true;
}

void replay_nm_patch(jvm_replay *replay) {
    ref_nmethod *nmethod = find_subject(replay);
    require(replay, ref_needs_entry_patch(nmethod, nmethod->state) && nmethod->state != IC_ZOMBIE,
            "the entry", "left alone", "patched");
    ref_patch_entry(replay->actor, nmethod);
    replay->nmethods[nmethod->slot].patched = true;
}

static void require_sweep_action(jvm_replay *replay, const ref_nmethod *nmethod,
                                 ref_sweep_action observed) {
    static const char *const NAMES[] = {
        [REF_SWEEP_LEAVE] = "leave it",
        [REF_SWEEP_CLEAN] = "clean it",
        [REF_SWEEP_AGE] = "clean it, or make it not entrant",
        [REF_SWEEP_CONVERT] = "make it a zombie",
        [REF_SWEEP_FLUSH] = "flush it",
    };
    uint32_t pass = replay->vm->pass;
    require(replay, replay->nmethods[nmethod->slot].converted_in != pass, "the sweeper's visit",
            "in a new pass", say("in pass %u", pass));
    ref_sweep_action expected = ref_choose_sweep_action(replay->actor, nmethod);
    require(replay, expected == observed, "what the sweeper does with the nmethod",
            say("%s (%s, stack mark %u, pass %u)", NAMES[expected],
                spell_state(nmethod->state, nmethod->unloading), nmethod->stack_mark, pass),
            NAMES[observed]);
}

static void require_cleared(jvm_replay *replay, const ref_nmethod *nmethod) {
    require_count(replay, "sites that clear_ic_callsites has cleared", nmethod->site_count,
                  replay->nmethods[nmethod->slot].cleared);
}

/* What must have happened before the state may change. */
static void check_prerequisites(jvm_replay *replay, const ref_nmethod *nmethod,
                                ic_nmethod_state to) {
    if (to == IC_ZOMBIE) {
        require_sweep_action(replay, nmethod, REF_SWEEP_CONVERT);
    }
    if (to == IC_NOT_ENTRANT || to == IC_ZOMBIE) {
        bool patched = replay->nmethods[nmethod->slot].patched;
        require(replay, patched || !ref_needs_entry_patch(nmethod, nmethod->state), "the entry",
                "patched first", "no nm_patch");
    } else if (to == IC_UNLOADED) {
        require(replay, nmethod->unloading, "an nmethod that is unloaded", "unloading first",
                "no +u");
        require_cleared(replay, nmethod);
    } else {
        require(replay, to <= IC_IN_USE, "the new state", "one that an nmethod can have",
                "not_used");
    }
}

void replay_nm_state(jvm_replay *replay) {
    ic_nmethod_state was = replay->event->from.state;
    ic_nmethod_state to = replay->event->to.state;
    ref_nmethod *nmethod = replay_find_nmethod(replay, replay->event->subject);
    require_state(replay, nmethod, (trace_nmethod_state){was, nmethod->unloading});
    check_prerequisites(replay, nmethod, to);
    /* The JVM's pass number may have risen ahead of its `sweep` line. The lower mark is the one
     * that allows the most. */
    if (to == IC_NOT_ENTRANT) {
        ref_set_stack_mark(replay->actor, nmethod);
    }
    if (!ref_try_transition(replay->actor, nmethod, to)) {
        replay_fail(replay, "the new state", say("past %s", spell_state(was, false)),
                    spell_state(to, false));
    }
    if (to == IC_IN_USE) {
        ref_publish(replay->actor, nmethod);
    } else {
        ref_detach(replay->actor, nmethod);
    }
    replay_nmethod *record = &replay->nmethods[nmethod->slot];
    record->left[was - IC_NOT_INSTALLED] = replay->now;
    record->patched = false;
    if (ref_is_alive(was) && !ref_is_alive(to)) {
        replay->alive_sites -= nmethod->site_count;
    }
    if (to == IC_ZOMBIE) {
        record->converted_in = replay->vm->pass;
        record->cleared = 0;
    }
}

/* The mark is set at the next `sweep` line, whose pass this scan belongs to. */
void replay_nm_on_stack(jvm_replay *replay) {
    ic_nmethod_state state = find_subject(replay)->state;
    require(replay, state == IC_NOT_ENTRANT, "an nmethod that a stack scan marks", "not_entrant",
            spell_state(state, false));
}

void replay_nm_flush(jvm_replay *replay) {
    ref_nmethod *nmethod = find_subject(replay);
    uint32_t references = replay->nmethods[nmethod->slot].references;
    require_sweep_action(replay, nmethod, REF_SWEEP_FLUSH);
    require_cleared(replay, nmethod);
    require_count(replay, "its sites that are not clean", 0, replay->event->flush.dirty);
    require_count(replay, "sites that lead to it", references, replay->event->flush.references);
    require_count(replay, "sites that lead to flushed code (invariant 14)", 0, references);
    ref_flush(replay->actor, nmethod);
}

void require_cleaned(jvm_replay *replay, uint32_t first, uint32_t end, ic_nmethod_state at_least) {
    for (uint32_t i = first; i < end; i++) {
        const trace_event *event = &replay->trace->events[i];
        if (event->kind == TRACE_NM_STATE && event->to.state >= at_least &&
            replay->nmethods[event->subject].references) {
            replay_fail(replay, "cleaning that should be over by now",
                        "no site that leads to stale code",
                        say("%u leading to %s, which went out of use on line %u",
                            replay->nmethods[event->subject].references,
                            spell_id(replay, TRACE_NMETHODS, event->subject), event->line));
        }
    }
}

/* The pass that has just ended cleaned the callers of whatever was stale when it began. */
void replay_sweep(jvm_replay *replay) {
    require_cleaned(replay, replay->sweep_before_last, replay->last_sweep, IC_NOT_ENTRANT);
    ref_begin_pass(replay->actor);
    for (uint32_t i = replay->last_sweep; i < replay->now; i++) {
        const trace_event *event = &replay->trace->events[i];
        if (event->kind == TRACE_NM_ON_STACK) {
            ref_mark_seen_on_stack(replay->actor, &replay->vm->nmethods[event->subject]);
        }
    }
    replay->sweep_before_last = replay->last_sweep;
    replay->last_sweep = replay->now;
    require_count(replay, "the pass number", replay->vm->pass, replay->event->pass);
}
