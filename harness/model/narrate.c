#include "model/narrate.h"

#include "model/names.h"

static void tell(note_kind kind, subject about, const char *text) {
    emit(current_thread, (event){.kind = EVENT_NOTE,
                                 .size = kind,
                                 .address = about.holder,
                                 .before = subject_bits(about),
                                 .text = text});
}

static void tell_holder(model *m, uint64_t holder, const char *what) {
    tell(NOTE_HOLDER, ABOUT_HOLDER(holder), say("holder %s %s", heap_name(m->heap, holder), what));
}

static void tell_stub(model *m, const ic_step *step, uint32_t slot, const char *what) {
    tell(NOTE_STUB, ABOUT_SITE(step->nmethod, step->site),
         say("stub %s %s", name_of_stub(&m->snapshot, slot), what));
}

static const char *fate_of_displaced(model *m, uint64_t holder) {
    uint64_t queue[QUEUE_ROOM];
    for (size_t i = m->views->release_queue(m->run->vm, queue, QUEUE_ROOM); i-- > 0;) {
        if (queue[i] == holder) {
            return "goes to the release queue";
        }
    }
    return "is displaced, and is not in the release queue";
}

static const char *condition_of(model *m, uint32_t n) {
    const nmethod_snapshot *nm = &m->snapshot.nmethods[n];
    if (!nm->present) {
        return say("n%u has been flushed", n);
    }
    return say("n%u is %s%s", n, name_of_state(nm->view.state),
               is_alive(nm) && nm->view.unloading ? " and unloading" : "");
}

static const char *note_on_old_holder(model *m, uint64_t holder) {
    if (heap_find_live(m->heap, holder, "holder") == NULL) {
        return "";
    }
    ic_holder_view view = m->views->holder(m->run->vm, holder);
    return world_is_dead(&m->run->world, (uintptr_t)view.metadata) ||
                   world_is_dead(&m->run->world, (uintptr_t)view.klass)
               ? say(" (%s was %s)", heap_name(m->heap, holder), say_holder(m->run, view))
               : "";
}

/* Dead metadata, or code that can no longer be entered, is the usual reason to redirect a site. */
static const char *note_on_old_target(model *m, const site_snapshot *before,
                                      const site_snapshot *after) {
    uint64_t holder = holder_of(before->effective);
    if (holder != 0 && holder != holder_of(after->effective)) {
        return note_on_old_holder(m, holder);
    }
    uint32_t target = target_of(before->effective);
    if (target == IC_NONE || target == target_of(after->effective)) {
        return "";
    }
    const nmethod_snapshot *nm = &m->snapshot.nmethods[target];
    bool fit = nm->present && nm->view.state <= IC_IN_USE && !nm->view.unloading;
    return fit ? "" : say(" (its old target %s)", condition_of(m, target));
}

static void tell_site(model *m, const ic_step *step, const site_snapshot *before,
                      milestone transition) {
    const site_snapshot *after = &m->snapshot.nmethods[step->nmethod].sites[step->site];
    const char *name = say_site(step->nmethod, step->site);
    if (pairs_equal(before->raw, after->raw)) {
        return;
    }
    uint64_t old_holder = holder_of(before->effective);
    uint64_t holder = holder_of(after->effective);
    const char *number =
        transition != MILESTONE_COUNT ? vocabulary_word(OPERAND_MILESTONE, transition) : NULL;
    const char *was = say_site_state(&m->snapshot, before);
    const char *is = say_site_state(&m->snapshot, after);
    tell(NOTE_SITE, (subject){step->nmethod, step->site, holder},
         say("%s: %s -> %s%s%s", name, was, is, number != NULL ? say(" [%s]", number) : "",
             note_on_old_target(m, before, after)));
    name = say_site(step->nmethod, step->site);
    if (is_in_transition(before)) {
        tell_stub(m, step, before->raw.index,
                  step->kind == IC_STEP_FINALIZE_STUB
                      ? say("is finalised into %s, while %s", name, condition_of(m, step->nmethod))
                      : "is cleared");
    }
    if (is_in_transition(after)) {
        tell_stub(m, step, after->raw.index,
                  say("is made for %s in slot %u, while %s", name, after->raw.index,
                      condition_of(m, step->nmethod)));
    }
    if (old_holder != 0 && old_holder != holder) {
        tell_holder(m, old_holder, fate_of_displaced(m, old_holder));
    }
    if (holder != 0) {
        tell_holder(m, holder,
                    is_in_transition(after)
                        ? say("passes to stub %s", name_of_stub(&m->snapshot, after->raw.index))
                        : say("passes to site %s", name));
    }
}

static void tell_nmethod(model *m, uint32_t n, const snapshot_delta *delta) {
    const nmethod_snapshot *nm = &m->snapshot.nmethods[n];
    if (delta->was_present == nm->present &&
        (!nm->present || delta->nmethod_before.state == nm->view.state)) {
        return;
    }
    const char *before = delta->was_present ? name_of_state(delta->nmethod_before.state) : "absent";
    const char *after = nm->present ? name_of_state(nm->view.state) : "flushed";
    const char *text = delta->was_present ? say("n%u: %s -> %s", n, before, after)
                                          : say("n%u is allocated for %s", n,
                                                say_value(m->run, (uintptr_t)nm->view.method));
    tell(NOTE_NMETHOD, ABOUT_NMETHOD(n), text);
}

static void tell_unloading(model *m) {
    for (uint32_t n = 0; n < NMETHOD_SLOTS; n++) {
        const nmethod_snapshot *nm = &m->snapshot.nmethods[n];
        if (is_alive(nm) && nm->view.unloading) {
            tell(NOTE_NMETHOD, ABOUT_NMETHOD(n),
                 say("n%u refers to a dead loader: it is unloading", n));
        }
    }
}

static const char *stubs_owned_by(model *m, uint32_t n) {
    const char *owned = "";
    for (uint32_t slot = 0; slot < m->run->config.stub_slots; slot++) {
        if (m->snapshot.stub_written[slot] && m->views->stub(m->run->vm, slot).nmethod == n) {
            owned = say("%s%sstub %s", owned, *owned != '\0' ? " and " : "",
                        name_of_stub(&m->snapshot, slot));
        }
    }
    return say("n%u owns %s", n, *owned != '\0' ? owned : "no ICStub");
}

/* What the step was decided on, or what it leaves behind. */
static const char *note_on_step(model *m, const ic_step *step) {
    uint32_t n = step->nmethod;
    if (step->kind == IC_STEP_BEGIN_PASS) {
        return say(" (pass %u)", m->views->vm(m->run->vm).pass);
    }
    if (n == IC_NONE || !m->snapshot.nmethods[n].present) {
        return "";
    }
    const ic_nmethod_view *view = &m->snapshot.nmethods[n].view;
    switch (step->kind) {
    case IC_STEP_VISIT:
        return say(" (%s%s%s)", condition_of(m, n), view->pins != 0 ? ", pinned" : "",
                   view->state == IC_NOT_ENTRANT ? say(", with stack mark %u", view->stack_mark)
                                                 : "");
    case IC_STEP_SET_STACK_MARK:
        return say(" (to %u)", view->stack_mark);
    case IC_STEP_LOCK_SITES:
    case IC_STEP_PUSH_FRAME:
    case IC_STEP_ARRIVE:
    case IC_STEP_PIN:
        return view->state != IC_IN_USE || view->unloading ? say(" (%s)", condition_of(m, n)) : "";
    case IC_STEP_UNLOCK_SITES:
    case IC_STEP_RETIRE_END:
        return m->progress.threads[current_thread->id].retiring == n &&
                       step->value != IC_NOT_ENTRANT
                   ? say(" (%s)", stubs_owned_by(m, n))
                   : "";
    default:
        return "";
    }
}

void narrate_step(model *m, const ic_step *step, const snapshot_delta *delta,
                  milestone transition) {
    bool has_holder = step->kind == IC_STEP_NEW_HOLDER || step->kind == IC_STEP_FREE_HOLDER;
    if (progress_shows_exhaustion(&m->progress, step)) {
        const ic_step *reserve = &m->progress.threads[current_thread->id].reserving;
        tell(NOTE_STUB, ABOUT_SITE(reserve->nmethod, reserve->site),
             say("%s gets no stub: the buffer is full", say_site(reserve->nmethod, reserve->site)));
    }
    tell(NOTE_STEP, (subject){step->nmethod, step->site, has_holder ? step->value : 0},
         say("%s%s", say_step(m->run, step), note_on_step(m, step)));
    if (step->kind == IC_STEP_NEW_HOLDER &&
        heap_find_live(m->heap, step->value, "holder") != NULL) {
        tell_holder(
            m, step->value,
            say("is made: %s", say_holder(m->run, m->views->holder(m->run->vm, step->value))));
    }
    if (step->kind == IC_STEP_END_MARKING) {
        tell_unloading(m);
    }
    if (step->nmethod != IC_NONE) {
        tell_nmethod(m, step->nmethod, delta);
    }
    if (delta->wrote_site) {
        tell_site(m, step, &delta->site_before, transition);
    }
}

void narrate_free(model *m, uintptr_t block) {
    engine_watch(current_thread);
    if (heap_is_a(heap_find(m->heap, block), "holder")) {
        tell_holder(m, block,
                    m->progress.at_safepoint ? "is freed, at a safepoint" : "is freed at once");
    }
    engine_unwatch(current_thread);
}
