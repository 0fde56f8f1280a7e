#include "model/narrate.h"

#include "model/names.h"

/* @ is the step's nmethod or site, % its state, $ what `detail_of` gives, and ? the nmethod's
 * condition unless it is in use. A step is routine unless it starts with a star. */
static const char *const wordings[IC_STEP_KINDS] = {
    [IC_STEP_POLL] = "polls for a safepoint",
    [IC_STEP_REFILL] = "*asks for a safepoint to refill the stubs (VM_ICBufferFull)",
    [IC_STEP_SAFEPOINT_BEGIN] = "*a safepoint begins",
    [IC_STEP_FINALIZE_STUB] = "finalises the ICStub of @",
    [IC_STEP_RELEASE_HOLDERS] = "has emptied the InlineCacheBuffer and the release queue",
    [IC_STEP_SAFEPOINT_END] = "*the safepoint ends",
    [IC_STEP_LOCK_SITES] = "takes the IC lock of @?",
    [IC_STEP_UNLOCK_SITES] = "releases the IC lock of @$",
    [IC_STEP_RESERVE_STUB] = "asks the InlineCacheBuffer for an ICStub for @",
    [IC_STEP_SET_SITE] = "writes @",
    [IC_STEP_TEST_TARGET] = "tests whether the target of @ is stale",
    [IC_STEP_CLEAR_STATIC_STUB] = "*clears the dead method from the static stub of @",
    [IC_STEP_NEW_HOLDER] = "allocates a CompiledICHolder",
    [IC_STEP_FREE_HOLDER] = "deletes a CompiledICHolder that it has not used",
    [IC_STEP_FIND_DISPATCH_STUB] = "looks for a vtable or itable stub$",
    [IC_STEP_ARRIVE] = "*the call arrives at $?",
    [IC_STEP_FIND_OSR] = "looks for @ in its method's OSR list",
    [IC_STEP_PUSH_FRAME] = "enters @?",
    [IC_STEP_POP_FRAME] = "returns from @",
    [IC_STEP_LOOK_UP] = "looks @ up, to pin it",
    [IC_STEP_PIN] = "pins @ (nmethodLocker)?",
    [IC_STEP_UNPIN] = "unpins @",
    [IC_STEP_ALLOCATE] = "asks the code cache for room for @",
    [IC_STEP_REGISTER] = "registers @ with the GC",
    [IC_STEP_UNREGISTER] = "unregisters @ from the GC",
    [IC_STEP_SET_STATE] = "tries to move @ to % (try_transition)",
    [IC_STEP_SET_CODE] = "makes @ its method's code",
    [IC_STEP_SET_ENTRY] = "points the method's from-compiled entry at @",
    [IC_STEP_CLEAR_ENTRY] = "resets the from-compiled entry of the method of @ to c2i",
    [IC_STEP_CLEAR_CODE] = "*unlinks @ from its method (Method::unlink_code)",
    [IC_STEP_LIST_OSR] = "adds @ to its method's OSR list",
    [IC_STEP_UNLIST_OSR] = "*removes @ from its method's OSR list",
    [IC_STEP_RETIRE_BEGIN] = "*make_%(@) begins",
    [IC_STEP_RETIRE_END] = "*make_%(@) returns$",
    [IC_STEP_PATCH_ENTRY] = "*patches the verified entry of @",
    [IC_STEP_SET_STACK_MARK] = "sets the stack mark of @ (to $)",
    [IC_STEP_DROP_METHOD] = "nulls the method pointer of @",
    [IC_STEP_FLUSH] = "flushes @",
    [IC_STEP_BEGIN_PASS] = "*starts a pass over the code cache (pass $)",
    [IC_STEP_SCAN_STACK] = "scans the stack of $",
    [IC_STEP_VISIT] = "*visits @ ($)",
    [IC_STEP_REDEFINE] = "*redefines $",
    [IC_STEP_ARM] = "*starts marking, and arms the nmethod entry barriers",
    [IC_STEP_DISARM] = "disarms the entry barrier of @",
    [IC_STEP_END_MARKING] = "*ends marking, with code keeping$",
    [IC_STEP_HANDSHAKE] = "handshakes with $",
};

static void tell(note_kind kind, subject about, uint64_t step, const char *text) {
    emit(current_thread, (event){.kind = EVENT_NOTE,
                                 .size = kind,
                                 .address = about.holder,
                                 .before = subject_bits(about),
                                 .value = step,
                                 .text = text});
}

static void tell_holder(model *m, uint64_t holder, const char *what) {
    tell(NOTE_HOLDER, ABOUT_HOLDER(holder), 0,
         say("CompiledICHolder %s %s", heap_name(m->heap, holder), what));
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
    return say("n%u is %s%s", n, nm->present ? name_of_state(nm->view.state) : "flushed",
               is_alive(nm) && nm->view.unloading ? " and unloading" : "");
}

static bool is_in_use(const nmethod_snapshot *nm) {
    return nm->present && nm->view.state == IC_IN_USE && !nm->view.unloading;
}

/* Dead metadata, or code that can no longer be entered, is the usual reason to redirect a site. */
static const char *reason_to_leave(model *m, ic_pair old, ic_pair new) {
    uint64_t holder = holder_of(old);
    if (holder != holder_of(new) && heap_find_live(m->heap, holder, "holder") != NULL) {
        ic_holder_view view = m->views->holder(m->run->vm, holder);
        bool is_dead = world_is_dead(&m->run->world, (uintptr_t)view.metadata) ||
                       world_is_dead(&m->run->world, (uintptr_t)view.klass);
        return is_dead ? say(" (%s was %s)", heap_name(m->heap, holder), say_holder(m->run, view))
                       : "";
    }
    uint32_t n = target_of(old);
    bool is_stale = n != IC_NONE && n != target_of(new) && !is_in_use(&m->snapshot.nmethods[n]);
    return is_stale ? say(" (its old target %s)", condition_of(m, n)) : "";
}

static void tell_site(model *m, const ic_step *step, const site_snapshot *before,
                      milestone transition) {
    const vm_snapshot *vm = &m->snapshot;
    const site_snapshot *after = &vm->nmethods[step->nmethod].sites[step->site];
    if (pairs_equal(before->raw, after->raw)) {
        return;
    }
    uint64_t old_holder = holder_of(before->effective);
    uint64_t holder = holder_of(after->effective);
    subject site = ABOUT_SITE(step->nmethod, step->site);
    const char *name = say_site(step->nmethod, step->site);
    const char *condition = condition_of(m, step->nmethod);
    const char *number = transition != MILESTONE_COUNT
                             ? say(" [%s]", vocabulary_word(OPERAND_MILESTONE, transition))
                             : "";
    tell(NOTE_SITE, (subject){step->nmethod, step->site, holder}, 0,
         say("%s: %s -> %s%s%s", name, say_site_state(vm, before), say_site_state(vm, after),
             number, reason_to_leave(m, before->effective, after->effective)));
    if (is_in_transition(before)) {
        const char *fate = step->kind == IC_STEP_FINALIZE_STUB
                               ? say("finalised into %s, while %s", name, condition)
                               : "cleared";
        tell(NOTE_STUB, site, 0, say("ICStub %s is %s", name_of_stub(vm, before->raw.index), fate));
    }
    const char *owner = say("site %s", name);
    if (is_in_transition(after)) {
        owner = say("ICStub %s", name_of_stub(vm, after->raw.index));
        tell(NOTE_STUB, site, 0,
             say("%s is made for %s in slot %u, while %s", owner, name, after->raw.index,
                 condition));
    }
    if (old_holder != 0 && old_holder != holder) {
        tell_holder(m, old_holder, fate_of_displaced(m, old_holder));
    }
    if (holder != 0) {
        tell_holder(m, holder, say("passes to %s", owner));
    }
}

static void tell_nmethod(model *m, uint32_t n, const snapshot_delta *delta) {
    const nmethod_snapshot *nm = &m->snapshot.nmethods[n];
    if (!delta->was_present && nm->present) {
        tell(NOTE_NMETHOD, ABOUT_NMETHOD(n), 0,
             say("n%u is allocated for %s", n, say_value(m->run, (uintptr_t)nm->view.method)));
    } else if (delta->was_present &&
               (!nm->present || delta->nmethod_before.state != nm->view.state)) {
        tell(NOTE_NMETHOD, ABOUT_NMETHOD(n), 0,
             say("n%u: %s -> %s", n, name_of_state(delta->nmethod_before.state),
                 nm->present ? name_of_state(nm->view.state) : "flushed"));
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
    return say(" (n%u owns %s)", n, *owned != '\0' ? owned : "no ICStub");
}

/* The step's other operand, what it was decided on, or what it leaves behind. */
static const char *detail_of(model *m, const ic_step *step, const nmethod_snapshot *nm) {
    bool is_retiring = m->progress.threads[current_thread->id].retiring == step->nmethod;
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
    case IC_STEP_BEGIN_PASS:
        return say("%u", m->views->vm(m->run->vm).pass);
    case IC_STEP_SET_STACK_MARK:
        return say("%u", nm->view.stack_mark);
    case IC_STEP_VISIT:
        return !nm->present ? "absent"
                            : say("%s%s%s", condition_of(m, step->nmethod),
                                  nm->view.pins != 0 ? ", pinned" : "",
                                  nm->view.state == IC_NOT_ENTRANT
                                      ? say(", with stack mark %u", nm->view.stack_mark)
                                      : "");
    default:
        return nm->present && is_retiring && step->value != IC_NOT_ENTRANT
                   ? stubs_owned_by(m, step->nmethod)
                   : "";
    }
}

static const char *word_step(model *m, const ic_step *step) {
    static const nmethod_snapshot none;
    uint32_t n = step->nmethod;
    const nmethod_snapshot *nm = n != IC_NONE ? &m->snapshot.nmethods[n] : &none;
    const char *rest = wordings[step->kind] + (*wordings[step->kind] == '*');
    const char *text = "";
    for (const char *gap; (gap = strpbrk(rest, "@%$?")) != NULL; rest = gap + 1) {
        const char *filling = *gap == '@'   ? say_site(n, step->site)
                              : *gap == '%' ? name_of_state((ic_nmethod_state)step->value)
                              : *gap == '$' ? detail_of(m, step, nm)
                              : nm->present && !is_in_use(nm) ? say(" (%s)", condition_of(m, n))
                                                              : "";
        text = say("%s%.*s%s", text, (int)(gap - rest), rest, filling);
    }
    return say("%s%s", text, rest);
}

void narrate_step(model *m, const ic_step *step, const snapshot_delta *delta,
                  milestone transition) {
    if (progress_shows_exhaustion(&m->progress, step)) {
        const ic_step *reserve = &m->progress.threads[current_thread->id].reserving;
        tell(NOTE_STUB, ABOUT_SITE(reserve->nmethod, reserve->site), 0,
             say("%s gets no stub: the buffer is full", say_site(reserve->nmethod, reserve->site)));
    }
    bool has_holder = step->kind == IC_STEP_NEW_HOLDER || step->kind == IC_STEP_FREE_HOLDER;
    tell(*wordings[step->kind] == '*' ? NOTE_STEP : NOTE_ROUTINE_STEP,
         (subject){step->nmethod, step->site, has_holder ? step->value : 0}, step->kind,
         word_step(m, step));
    if (step->kind == IC_STEP_NEW_HOLDER && heap_find_live(m->heap, step->value, "holder")) {
        ic_holder_view made = m->views->holder(m->run->vm, step->value);
        tell_holder(m, step->value, say("is made: %s", say_holder(m->run, made)));
    }
    for (uint32_t n = 0; step->kind == IC_STEP_END_MARKING && n < NMETHOD_SLOTS; n++) {
        if (is_alive(&m->snapshot.nmethods[n]) && m->snapshot.nmethods[n].view.unloading) {
            tell(NOTE_NMETHOD, ABOUT_NMETHOD(n), 0,
                 say("n%u refers to a dead loader: it is unloading", n));
        }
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
