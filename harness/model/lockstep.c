#include "model/lockstep.h"

#include "model/names.h"
#include "model/state.h"

static bool following(model *m) {
    return m->run->level == ORACLE_ALL;
}

static void follow_operations(void *argument) {
    follower *f = argument;
    for (;;) {
        f->mid_operation = true;
        f->result = ic_reference.operations[f->kind](f->vm, f->op);
        f->mid_operation = false;
        f->taken = NULL;
        fiber_yield(&f->coroutine);
    }
}

static void took(void *context, const ic_step *step) {
    model *m = context;
    m->lockstep.followers[current_thread->id].taken = step;
    fiber_yield(&m->lockstep.followers[current_thread->id].coroutine);
}

static const ic_step *announced(void *context) {
    model *m = context;
    return m->lockstep.followers[current_thread->id].announced;
}

static bool raced(void *context) {
    model *m = context;
    return progress_raced(&m->progress);
}

void lockstep_start(model *m) {
    lockstep_finish(m); /* of a run that was abandoned */
    if (!following(m)) {
        return;
    }
    m->lockstep.vm = ic_reference.create(&m->run->config, &m->run->world.follower_host);
    if (m->lockstep.vm == NULL) {
        setup_failure("memory for the reference");
    }
    m->lockstep.pacer = (ic_pacer){m, took, announced, raced};
    ic_reference_pace(m->lockstep.vm, &m->lockstep.pacer);
    for (uint32_t thread = 0; thread < THREAD_COUNT; thread++) {
        follower *f = &m->lockstep.followers[thread];
        if (f->coroutine.body == NULL) {
            fiber_create(&f->coroutine, 0, NULL);
        }
        /* A run that did not end at its finding has left its coroutines where they were. */
        if (f->coroutine.body == NULL || f->mid_operation) {
            fiber_start(&f->coroutine, follow_operations, f);
            f->mid_operation = false;
        }
        f->vm = m->lockstep.vm;
    }
}

void lockstep_finish(model *m) {
    if (m->lockstep.vm != NULL) {
        ic_reference.destroy(m->lockstep.vm);
        m->lockstep.vm = NULL;
    }
}

void lockstep_link_method(void *context, const event *e) {
    model *m = context;
    if (following(m)) {
        engine_watch(current_thread);
        ic_reference.link_method(m->lockstep.vm, (void *)pointer_to(e->address));
        engine_unwatch(current_thread);
    }
}

void lockstep_begin(model *m, ic_op_kind kind, const ic_op *op) {
    m->lockstep.followers[current_thread->id].kind = kind;
    m->lockstep.followers[current_thread->id].op = op;
}

void lockstep_read(void *context, const event *e) {
    model *m = context;
    if (following(m)) {
        engine_watch(current_thread);
        ic_reference_note_read(m->lockstep.vm, e->thread, e->size, (uint32_t)e->value);
        engine_unwatch(current_thread);
    }
}

static const ic_step *advance(model *m, const ic_step *due) {
    follower *f = &m->lockstep.followers[current_thread->id];
    f->announced = due;
    fiber_resume(&f->coroutine);
    return f->taken;
}

static const char *word_for(const ic_step *step) {
    return step != NULL ? name_of_step(step->kind) : "return";
}

static void report_other_step(model *m, const ic_step *expected, const ic_step *observed) {
    const char *op = name_of_operation(m->lockstep.followers[current_thread->id].kind);
    const ic_step *about = observed != NULL && observed->nmethod != IC_NONE ? observed : expected;
    bool same_kind = expected != NULL && observed != NULL && expected->kind == observed->kind;
    const char *kind = same_kind ? say("other-%s", word_for(expected))
                                 : say("%s-instead-of-%s", word_for(observed), word_for(expected));
    report_finding(
        m->run, ORACLE_ALL, kind,
        about != NULL ? ABOUT_SITE(about->nmethod, about->site) : NO_SUBJECT,
        say("In a %s operation, the implementation and the reference take different steps.", op),
        expected != NULL ? say_step(m->run, expected) : "the operation returns",
        observed != NULL ? say_step(m->run, observed) : "the operation returns");
}

/* The reference cannot tell whether a try-lock had to fail, but the locks that others hold can. */
static void check_contention(model *m) {
    for (uint32_t other = 0; other < THREAD_COUNT; other++) {
        const thread_progress *t = &m->progress.threads[other];
        for (size_t i = 0; other != current_thread->id && i < t->lock_count; i++) {
            if (t->locks[i]->rank == IC_RANK_CODE_CACHE) {
                return;
            }
        }
    }
    if (!progress_raced(&m->progress)) {
        report_finding(m->run, ORACLE_ALL, "false-contention", NO_SUBJECT,
                       "Making a dispatch stub is given up although CodeCache_lock is free.",
                       "the try-lock succeeds", "it is said to have failed");
    }
}

void lockstep_step(model *m, const ic_step *step) {
    if (!following(m)) {
        return;
    }
    if (m->progress.threads[current_thread->id].op == IC_OP_KINDS) {
        report_finding(m->run, ORACLE_ALL, "step-outside-operation", NO_SUBJECT,
                       "A step is announced outside the operations of the contract, where the "
                       "reference cannot follow it.",
                       "no step", say_step(m->run, step));
        return;
    }
    const ic_step *due = advance(m, step);
    if (due == NULL || due->kind != step->kind || due->nmethod != step->nmethod ||
        due->site != step->site || due->value != step->value || due->method != step->method) {
        report_other_step(m, due, step);
    } else if (step->kind == IC_STEP_FIND_DISPATCH_STUB && step->value != 0) {
        check_contention(m);
    }
}

void lockstep_end(model *m, const ic_result *result) {
    if (!following(m)) {
        return;
    }
    const follower *f = &m->lockstep.followers[current_thread->id];
    const ic_step *owed = advance(m, NULL);
    if (owed != NULL) {
        report_other_step(m, owed, NULL);
    } else if (result->status != f->result.status ||
               (f->kind == IC_OP_CALL &&
                (result->method != f->result.method || result->nmethod != f->result.nmethod))) {
        report_finding(m->run, ORACLE_ALL, say("result-of-%s", name_of_operation(f->kind)),
                       NO_SUBJECT, "The implementation and the reference give different results.",
                       say_result(m->run, f->kind, &f->result),
                       say_result(m->run, f->kind, result));
    }
}
