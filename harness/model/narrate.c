#include "model/narrate.h"

#include "engine/journal.h"
#include "engine/tsan.h"
#include "frontend/report.h"
#include "frontend/world.h"
#include "model/names.h"
#include "model/progress.h"

static void tell_holder(uint64_t holder, const char *what) {
    journal_write(run_thread, "holder", "holder %s %s\tholder=%s", heap_name(holder), what,
                  heap_name(holder));
}

static void tell_stub(const ic_step *step, uint32_t slot, const char *what) {
    journal_write(run_thread, "stub", "stub %s %s\tstub=%s\tnmethod=n%u\tsite=%s",
                  name_of_stub(slot), what, name_of_stub(slot), step->nmethod,
                  say_site(step->nmethod, step->site));
}

static const char *fate_of_displaced(uint64_t holder) {
    static uint64_t queue[QUEUE_ROOM];
    for (size_t i = run.options.impl->views->release_queue(run.vm, queue, QUEUE_ROOM); i-- > 0;) {
        if (queue[i] == holder) {
            return "goes to the release queue";
        }
    }
    return "is displaced, and is not in the release queue";
}

static const char *condition_of(uint32_t n) {
    const nmethod_snapshot *nm = &snapshot.nmethods[n];
    if (!nm->present) {
        return say("n%u has been flushed", n);
    }
    return say("n%u is %s%s", n, name_of_state(nm->view.state),
               is_alive(nm) && nm->view.unloading ? " and unloading" : "");
}

static const char *note_on_old_holder(uint64_t holder) {
    if (heap_find_live(holder, "holder") == NULL) {
        return "";
    }
    ic_holder_view view = run.options.impl->views->holder(run.vm, holder);
    return world_is_dead((uintptr_t)view.metadata) || world_is_dead((uintptr_t)view.klass)
               ? say("\tnote=%s was %s", heap_name(holder), say_holder(view))
               : "";
}

/* Dead metadata, or code that can no longer be entered, is the usual reason to redirect a site. */
static const char *note_on_old_target(const site_snapshot *before, const site_snapshot *after) {
    uint64_t holder = holder_of(before->effective);
    if (holder != 0 && holder != holder_of(after->effective)) {
        return note_on_old_holder(holder);
    }
    uint32_t target = target_of(before->effective);
    if (target == IC_NONE || target == target_of(after->effective)) {
        return "";
    }
    const nmethod_snapshot *nm = &snapshot.nmethods[target];
    bool fit = nm->present && nm->view.state <= IC_IN_USE && !nm->view.unloading;
    return fit ? "" : say("\tnote=its old target %s", condition_of(target));
}

static void tell_site(const ic_step *step, const site_snapshot *before, milestone transition) {
    const site_snapshot *after = &snapshot.nmethods[step->nmethod].sites[step->site];
    const char *name = say_site(step->nmethod, step->site);
    if (pairs_equal(before->raw, after->raw)) {
        return;
    }
    uint64_t old_holder = holder_of(before->effective);
    uint64_t holder = holder_of(after->effective);
    const char *number =
        transition != MILESTONE_COUNT ? vocabulary_word(OPERAND_MILESTONE, transition) : NULL;
    const char *was = say_site_state(before);
    const char *is = say_site_state(after);
    journal_write(run_thread, "site",
                  "%s: %s -> %s%s\tnmethod=n%u\tsite=%s\tbefore=%s\tafter=%s%s%s%s%s", name, was,
                  is, number != NULL ? say(" [%s]", number) : "", step->nmethod, name, was, is,
                  number != NULL ? say("\ttransition=%s", number) : "",
                  holder != 0 ? say("\tholder=%s", heap_name(holder)) : "",
                  is_in_transition(after) ? say("\tstub=%s", name_of_stub(after->raw.index)) : "",
                  note_on_old_target(before, after));
    name = say_site(step->nmethod, step->site);
    if (is_in_transition(before)) {
        tell_stub(step, before->raw.index,
                  step->kind == IC_STEP_FINALIZE_STUB
                      ? say("is finalised into %s, while %s", name, condition_of(step->nmethod))
                      : "is cleared");
    }
    if (is_in_transition(after)) {
        tell_stub(step, after->raw.index,
                  say("is made for %s in slot %u, while %s", name, after->raw.index,
                      condition_of(step->nmethod)));
    }
    if (old_holder != 0 && old_holder != holder) {
        tell_holder(old_holder, fate_of_displaced(old_holder));
    }
    if (holder != 0) {
        tell_holder(holder, is_in_transition(after)
                                ? say("passes to stub %s", name_of_stub(after->raw.index))
                                : say("passes to site %s", name));
    }
}

static void tell_nmethod(uint32_t n, const snapshot_delta *delta) {
    const nmethod_snapshot *nm = &snapshot.nmethods[n];
    if (delta->was_present == nm->present &&
        (!nm->present || delta->nmethod_before.state == nm->view.state)) {
        return;
    }
    const char *before = delta->was_present ? name_of_state(delta->nmethod_before.state) : "absent";
    const char *after = nm->present ? name_of_state(nm->view.state) : "flushed";
    const char *text = delta->was_present ? say("n%u: %s -> %s", n, before, after)
                                          : say("n%u is allocated for %s", n,
                                                say_value((uintptr_t)nm->view.method));
    journal_write(run_thread, "nmethod", "%s\tnmethod=n%u\tbefore=%s\tafter=%s", text, n, before,
                  after);
}

static void tell_unloading(void) {
    for (uint32_t n = 0; n < NMETHOD_SLOTS; n++) {
        const nmethod_snapshot *nm = &snapshot.nmethods[n];
        if (is_alive(nm) && nm->view.unloading) {
            journal_write(run_thread, "nmethod",
                          "n%u refers to a dead loader: it is unloading\tnmethod=n%u", n, n);
        }
    }
}

static const char *stubs_owned_by(uint32_t n) {
    const char *owned = "";
    for (uint32_t slot = 0; slot < run.config.stub_slots; slot++) {
        if (snapshot.stub_written[slot] &&
            run.options.impl->views->stub(run.vm, slot).nmethod == n) {
            owned = say("%s%sstub %s", owned, *owned != '\0' ? " and " : "", name_of_stub(slot));
        }
    }
    return say("n%u owns %s", n, *owned != '\0' ? owned : "no ICStub");
}

/* What the step was decided on, or what it leaves behind. */
static const char *note_on_step(const ic_step *step) {
    uint32_t n = step->nmethod;
    if (step->kind == IC_STEP_BEGIN_PASS) {
        return say("\tnote=pass %u", run.options.impl->views->vm(run.vm).pass);
    }
    if (n == IC_NONE || !snapshot.nmethods[n].present) {
        return "";
    }
    const ic_nmethod_view *view = &snapshot.nmethods[n].view;
    switch (step->kind) {
    case IC_STEP_VISIT:
        return say("\tnote=%s%s%s", condition_of(n), view->pins != 0 ? ", pinned" : "",
                   view->state == IC_NOT_ENTRANT ? say(", with stack mark %u", view->stack_mark)
                                                 : "");
    case IC_STEP_SET_STACK_MARK:
        return say("\tnote=to %u", view->stack_mark);
    case IC_STEP_LOCK_SITES:
    case IC_STEP_PUSH_FRAME:
    case IC_STEP_ARRIVE:
    case IC_STEP_PIN:
        return view->state != IC_IN_USE || view->unloading ? say("\tnote=%s", condition_of(n)) : "";
    case IC_STEP_UNLOCK_SITES:
    case IC_STEP_RETIRE_END:
        return progress.threads[run_thread].retiring == n && step->value != IC_NOT_ENTRANT
                   ? say("\tnote=%s", stubs_owned_by(n))
                   : "";
    default:
        return "";
    }
}

void narrate_step(const ic_step *step, const snapshot_delta *delta, milestone transition) {
    bool has_holder = step->kind == IC_STEP_NEW_HOLDER || step->kind == IC_STEP_FREE_HOLDER;
    ic_op_kind op = progress.threads[run_thread].op;
    if (progress_shows_exhaustion(step)) {
        const ic_step *reserve = &progress.threads[run_thread].reserving;
        journal_write(run_thread, "stub",
                      "%s gets no stub: the buffer is full\tnmethod=n%u\tsite=%s",
                      say_site(reserve->nmethod, reserve->site), reserve->nmethod,
                      say_site(reserve->nmethod, reserve->site));
    }
    journal_write(
        run_thread, "step", "%s\tstep=%s%s%s%s%s%s", say_step(step), name_of_step(step->kind),
        step->nmethod != IC_NONE ? say("\tnmethod=n%u", step->nmethod) : "",
        step->site != IC_NONE ? say("\tsite=%s", say_site(step->nmethod, step->site)) : "",
        has_holder ? say("\tholder=%s", heap_name(step->value)) : "",
        op != IC_OP_KINDS ? say("\tin=%s", name_of_operation(op)) : "", note_on_step(step));
    if (step->kind == IC_STEP_NEW_HOLDER && heap_find_live(step->value, "holder") != NULL) {
        tell_holder(
            step->value,
            say("is made: %s", say_holder(run.options.impl->views->holder(run.vm, step->value))));
    }
    if (step->kind == IC_STEP_END_MARKING) {
        tell_unloading();
    }
    if (step->nmethod != IC_NONE) {
        tell_nmethod(step->nmethod, delta);
    }
    if (delta->wrote_site) {
        tell_site(step, &delta->site_before, transition);
    }
}

void narrate_free(const void *block) {
    tsan_look_away();
    if (heap_is_a(heap_find((uintptr_t)block), "holder")) {
        tell_holder((uintptr_t)block,
                    progress.at_safepoint ? "is freed, at a safepoint" : "is freed at once");
    }
    tsan_look_back();
}
