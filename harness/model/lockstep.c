#include "model/lockstep.h"

#include "engine/fiber.h"
#include "engine/heap.h"
#include "engine/tsan.h"
#include "frontend/report.h"
#include "frontend/world.h"
#include "model/names.h"
#include "model/progress.h"

typedef struct follower {
    fiber coroutine;
    bool mid_operation;
    ic_op_kind kind;
    const ic_op *op;
    const ic_step *announced;
    const ic_step *taken; /* null once the operation has returned */
    ic_result result;
} follower;

static follower followers[THREAD_COUNT];
static void *reference_vm;

static bool following(void) {
    return run.level == ORACLE_ALL;
}

static void follow_operations(uint32_t thread) {
    follower *f = &followers[thread];
    for (;;) {
        f->mid_operation = true;
        f->result = ic_reference.operations[f->kind](reference_vm, f->op);
        f->mid_operation = false;
        f->taken = NULL;
        fiber_yield();
    }
}

static void took(void *context, const ic_step *step) {
    (void)context;
    followers[run_thread].taken = step;
    fiber_yield();
}

static const ic_step *announced(void *context) {
    (void)context;
    return followers[run_thread].announced;
}

static bool raced(void *context) {
    (void)context;
    return progress_raced();
}

void lockstep_start(void) {
    static const ic_pacer pacer = {NULL, took, announced, raced};
    if (!following()) {
        return;
    }
    for (uint32_t thread = 0; thread < THREAD_COUNT; thread++) {
        follower *f = &followers[thread];
        /* A run that pressed on past a finding has left its coroutines where they were. */
        if (f->coroutine.stack == NULL || f->mid_operation) {
            fiber_start(&f->coroutine, follow_operations, thread, false);
            f->mid_operation = false;
        }
    }
    reference_vm = ic_reference.create(&run.config, &world_follower_host);
    if (reference_vm == NULL) {
        report_setup_failure("memory for the reference");
    }
    ic_reference_pace(reference_vm, &pacer);
}

void lockstep_finish(void) {
    if (reference_vm != NULL) {
        ic_reference.destroy(reference_vm);
        reference_vm = NULL;
    }
}

void lockstep_link_method(ic_method *method) {
    if (following()) {
        tsan_look_away();
        ic_reference.link_method(reference_vm, method);
        tsan_look_back();
    }
}

void *lockstep_reference_vm(void) {
    return reference_vm;
}

void lockstep_begin(ic_op_kind kind, const ic_op *op) {
    followers[run_thread].kind = kind;
    followers[run_thread].op = op;
}

void lockstep_read(ic_variable variable, uint32_t id) {
    if (following()) {
        tsan_look_away();
        ic_reference_note_read(reference_vm, run_thread, variable, id);
        tsan_look_back();
    }
}

static const ic_step *advance(const ic_step *due) {
    follower *f = &followers[run_thread];
    f->announced = due;
    fiber_resume(&f->coroutine);
    return f->taken;
}

static const char *word_for(const ic_step *step) {
    return step != NULL ? name_of_step(step->kind) : "return";
}

static void report_other_step(const ic_step *expected, const ic_step *observed) {
    const char *op = name_of_operation(followers[run_thread].kind);
    const ic_step *about = observed != NULL && observed->nmethod != IC_NONE ? observed : expected;
    bool same_kind = expected != NULL && observed != NULL && expected->kind == observed->kind;
    const char *kind = same_kind ? say("other-%s", word_for(expected))
                                 : say("%s-instead-of-%s", word_for(observed), word_for(expected));
    report_finding(
        ORACLE_ALL, kind, about != NULL ? ABOUT_SITE(about->nmethod, about->site) : NO_SUBJECT,
        say("In a %s operation, the implementation and the reference take different steps.", op),
        expected != NULL ? say_step(expected) : "the operation returns",
        observed != NULL ? say_step(observed) : "the operation returns");
}

/* The reference cannot tell whether a try-lock had to fail, but the locks that others hold can. */
static void check_contention(void) {
    for (uint32_t other = 0; other < THREAD_COUNT; other++) {
        const thread_progress *t = &progress.threads[other];
        for (size_t i = 0; other != run_thread && i < t->lock_count; i++) {
            if (t->locks[i]->rank == IC_RANK_CODE_CACHE) {
                return;
            }
        }
    }
    if (!progress_raced()) {
        report_finding(ORACLE_ALL, "false-contention", NO_SUBJECT,
                       "Making a dispatch stub is given up although CodeCache_lock is free.",
                       "the try-lock succeeds", "it is said to have failed");
    }
}

void lockstep_step(const ic_step *step) {
    if (!following()) {
        return;
    }
    if (progress.threads[run_thread].op == IC_OP_KINDS) {
        report_finding(ORACLE_ALL, "step-outside-operation", NO_SUBJECT,
                       "A step is announced outside the operations of the contract, where the "
                       "reference cannot follow it.",
                       "no step", say_step(step));
        return;
    }
    const ic_step *due = advance(step);
    if (due == NULL || due->kind != step->kind || due->nmethod != step->nmethod ||
        due->site != step->site || due->value != step->value || due->method != step->method) {
        report_other_step(due, step);
    } else if (step->kind == IC_STEP_FIND_DISPATCH_STUB && step->value != 0) {
        check_contention();
    }
}

static const char *say_result(ic_op_kind kind, const ic_result *result) {
    if (kind == IC_OP_CALL && result->status == IC_DONE) {
        return say("%s runs in %s", heap_name((uintptr_t)result->method),
                   result->nmethod != IC_NONE ? say_nmethod(result->nmethod) : "the interpreter");
    }
    if (result->status == IC_DONE) {
        return "done";
    }
    return result->status == IC_SKIPPED ? "it does not apply" : "out of memory";
}

void lockstep_end(const ic_result *result) {
    if (!following()) {
        return;
    }
    const follower *f = &followers[run_thread];
    const ic_step *owed = advance(NULL);
    if (owed != NULL) {
        report_other_step(owed, NULL);
    } else if (result->status != f->result.status ||
               (f->kind == IC_OP_CALL &&
                (result->method != f->result.method || result->nmethod != f->result.nmethod))) {
        report_finding(ORACLE_ALL, say("result-of-%s", name_of_operation(f->kind)), NO_SUBJECT,
                       "The implementation and the reference give different results.",
                       say_result(f->kind, &f->result), say_result(f->kind, result));
    }
}
