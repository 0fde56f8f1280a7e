#include "model/narrate.h"

#include "model/names.h"

/* In a pattern, @ is the step's nmethod or site, and $ is its other operand. */
typedef struct step_wording {
    const char *pattern;
    note_kind kind;
} step_wording;

static const step_wording wordings[IC_STEP_KINDS] = {
    [IC_STEP_POLL] = {"polls for a safepoint", NOTE_ROUTINE_STEP},
    [IC_STEP_REFILL] = {"asks for a safepoint to refill the stubs (VM_ICBufferFull)", NOTE_STEP},
    [IC_STEP_SAFEPOINT_BEGIN] = {"a safepoint begins", NOTE_STEP},
    [IC_STEP_FINALIZE_STUB] = {"finalises the ICStub of @", NOTE_ROUTINE_STEP},
    [IC_STEP_RELEASE_HOLDERS] = {"has emptied the InlineCacheBuffer and the release queue",
                                 NOTE_ROUTINE_STEP},
    [IC_STEP_SAFEPOINT_END] = {"the safepoint ends", NOTE_STEP},
    [IC_STEP_LOCK_SITES] = {"takes the IC lock of @", NOTE_ROUTINE_STEP},
    [IC_STEP_UNLOCK_SITES] = {"releases the IC lock of @", NOTE_ROUTINE_STEP},
    [IC_STEP_RESERVE_STUB] = {"asks the InlineCacheBuffer for an ICStub for @", NOTE_ROUTINE_STEP},
    [IC_STEP_SET_SITE] = {"writes @", NOTE_ROUTINE_STEP},
    [IC_STEP_TEST_TARGET] = {"tests whether the target of @ is stale", NOTE_ROUTINE_STEP},
    [IC_STEP_CLEAR_STATIC_STUB] = {"clears the dead method from the static stub of @", NOTE_STEP},
    [IC_STEP_NEW_HOLDER] = {"allocates a CompiledICHolder", NOTE_ROUTINE_STEP},
    [IC_STEP_FREE_HOLDER] = {"deletes a CompiledICHolder that it has not used", NOTE_ROUTINE_STEP},
    [IC_STEP_FIND_DISPATCH_STUB] = {"looks for a vtable or itable stub$", NOTE_ROUTINE_STEP},
    [IC_STEP_ARRIVE] = {"the call arrives at $", NOTE_STEP},
    [IC_STEP_FIND_OSR] = {"looks for @ in its method's OSR list", NOTE_ROUTINE_STEP},
    [IC_STEP_PUSH_FRAME] = {"enters @", NOTE_ROUTINE_STEP},
    [IC_STEP_POP_FRAME] = {"returns from @", NOTE_ROUTINE_STEP},
    [IC_STEP_LOOK_UP] = {"looks @ up, to pin it", NOTE_ROUTINE_STEP},
    [IC_STEP_PIN] = {"pins @ (nmethodLocker)", NOTE_ROUTINE_STEP},
    [IC_STEP_UNPIN] = {"unpins @", NOTE_ROUTINE_STEP},
    [IC_STEP_ALLOCATE] = {"asks the code cache for room for @", NOTE_ROUTINE_STEP},
    [IC_STEP_REGISTER] = {"registers @ with the GC", NOTE_ROUTINE_STEP},
    [IC_STEP_UNREGISTER] = {"unregisters @ from the GC", NOTE_ROUTINE_STEP},
    [IC_STEP_SET_STATE] = {"tries to move @ to $ (try_transition)", NOTE_ROUTINE_STEP},
    [IC_STEP_SET_CODE] = {"makes @ its method's code", NOTE_ROUTINE_STEP},
    [IC_STEP_SET_ENTRY] = {"points the method's from-compiled entry at @", NOTE_ROUTINE_STEP},
    [IC_STEP_CLEAR_ENTRY] = {"resets the from-compiled entry of the method of @ to c2i",
                             NOTE_ROUTINE_STEP},
    [IC_STEP_CLEAR_CODE] = {"unlinks @ from its method (Method::unlink_code)", NOTE_STEP},
    [IC_STEP_LIST_OSR] = {"adds @ to its method's OSR list", NOTE_ROUTINE_STEP},
    [IC_STEP_UNLIST_OSR] = {"removes @ from its method's OSR list", NOTE_STEP},
    [IC_STEP_RETIRE_BEGIN] = {"make_$(@) begins", NOTE_STEP},
    [IC_STEP_RETIRE_END] = {"make_$(@) returns", NOTE_STEP},
    [IC_STEP_PATCH_ENTRY] = {"patches the verified entry of @", NOTE_STEP},
    [IC_STEP_SET_STACK_MARK] = {"sets the stack mark of @", NOTE_ROUTINE_STEP},
    [IC_STEP_DROP_METHOD] = {"nulls the method pointer of @", NOTE_ROUTINE_STEP},
    [IC_STEP_FLUSH] = {"flushes @", NOTE_ROUTINE_STEP},
    [IC_STEP_BEGIN_PASS] = {"starts a pass over the code cache", NOTE_STEP},
    [IC_STEP_SCAN_STACK] = {"scans the stack of $", NOTE_ROUTINE_STEP},
    [IC_STEP_VISIT] = {"visits @", NOTE_STEP},
    [IC_STEP_REDEFINE] = {"redefines $", NOTE_STEP},
    [IC_STEP_ARM] = {"starts marking, and arms the nmethod entry barriers", NOTE_STEP},
    [IC_STEP_DISARM] = {"disarms the entry barrier of @", NOTE_ROUTINE_STEP},
    [IC_STEP_END_MARKING] = {"ends marking, with code keeping$", NOTE_STEP},
    [IC_STEP_HANDSHAKE] = {"handshakes with $", NOTE_ROUTINE_STEP},
};

static void tell(note_kind kind, subject about, const char *text) {
    emit(current_thread, (event){.kind = EVENT_NOTE,
                                 .size = kind,
                                 .address = about.holder,
                                 .before = subject_bits(about),
                                 .text = text});
}

static void tell_holder(model *m, uint64_t holder, const char *what) {
    tell(NOTE_HOLDER, ABOUT_HOLDER(holder),
         say("CompiledICHolder %s %s", heap_name(m->heap, holder), what));
}

static void tell_stub(model *m, const ic_step *step, uint32_t slot, const char *what) {
    tell(NOTE_STUB, ABOUT_SITE(step->nmethod, step->site),
         say("ICStub %s %s", name_of_stub(&m->snapshot, slot), what));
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
                        ? say("passes to ICStub %s", name_of_stub(&m->snapshot, after->raw.index))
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
            owned = say("%s%sICStub %s", owned, *owned != '\0' ? " and " : "",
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

static const char *operand_of(const model *m, const ic_step *step) {
    switch (step->kind) {
    case IC_STEP_ARRIVE:
        return say_arrival(m->run, step);
    case IC_STEP_SCAN_STACK:
    case IC_STEP_HANDSHAKE:
        return say_thread((uint32_t)step->value);
    case IC_STEP_REDEFINE:
        return say_value(m->run, (uintptr_t)step->method);
    case IC_STEP_END_MARKING:
        return say_loaders(step->value);
    case IC_STEP_FIND_DISPATCH_STUB:
        return step->value != 0 ? ", with CodeCache_lock taken" : "";
    default:
        return name_of_state((ic_nmethod_state)step->value);
    }
}

static void tell_step(model *m, const ic_step *step) {
    const char *rest = wordings[step->kind].pattern;
    const char *text = "";
    for (const char *gap; (gap = strpbrk(rest, "@$")) != NULL; rest = gap + 1) {
        text = say("%s%.*s%s", text, (int)(gap - rest), rest,
                   *gap == '@' ? say_site(step->nmethod, step->site) : operand_of(m, step));
    }
    bool has_holder = step->kind == IC_STEP_NEW_HOLDER || step->kind == IC_STEP_FREE_HOLDER;
    emit(current_thread, (event){.kind = EVENT_NOTE,
                                 .size = wordings[step->kind].kind,
                                 .address = has_holder ? step->value : 0,
                                 .before = subject_bits(ABOUT_SITE(step->nmethod, step->site)),
                                 .value = step->kind,
                                 .text = say("%s%s%s", text, rest, note_on_step(m, step))});
}

void narrate_step(model *m, const ic_step *step, const snapshot_delta *delta,
                  milestone transition) {
    if (progress_shows_exhaustion(&m->progress, step)) {
        const ic_step *reserve = &m->progress.threads[current_thread->id].reserving;
        tell(NOTE_STUB, ABOUT_SITE(reserve->nmethod, reserve->site),
             say("%s gets no stub: the buffer is full", say_site(reserve->nmethod, reserve->site)));
    }
    tell_step(m, step);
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
