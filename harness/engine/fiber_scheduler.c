/* Logical threads as fibers on one OS thread, scheduled by the records alone.
 *
 * A record adds its operation to its thread's work, sets the thread's stop, and runs the thread
 * until it is out of work, reaches the stop or blocks. Then each blocked thread that can go on does
 * so, in thread order, with the stop it had. A point precedes every way of blocking, so an input
 * can hold such a thread back by parking it there: every schedule can be written down. */
#include "engine/choice.h"
#include "engine/scheduler.h"
#include "engine/tsan.h"

/* The longest honest operation, an unlink that refills at every call, passes about a tenth of
 * this. Time would be the natural limit, but a verdict may not depend on it. */
enum {
    POINTS_PER_OPERATION = 400000
};

// NOLINTBEGIN(bugprone-macro-parentheses): it declares `t`
#define FOR_EACH_THREAD(t, e) \
    for (logical_thread *t = (e)->threads; t < (e)->threads + (e)->script.threads; t++)
// NOLINTEND(bugprone-macro-parentheses)

static bool on_fibers(const engine *e) {
    return e->script.target == RUN_INTERLEAVED;
}

static const char *describe_wait(const logical_thread *t) {
    const char *point = engine_point_name(t->engine, t->at);
    if (t->activity == LOCKING) {
        return say("waits at %s for %s, held by %s", point, t->wanted->name,
                   engine_thread_name(t->engine, t->wanted->owner));
    }
    if (t->activity == SLEEPING) {
        return say("waits at %s for %s", point,
                   t->waits_for == IC_NONE ? "a wake-up"
                                           : engine_thread_name(t->engine, t->waits_for));
    }
    return say("keeps passing %s", point);
}

static bool locks_form_a_cycle(const engine *e) {
    uint32_t count = e->script.threads;
    for (uint32_t first = 0; first < count; first++) {
        uint32_t links = 0;
        for (uint32_t id = first; id < count && e->threads[id].activity == LOCKING;) {
            id = e->threads[id].wanted->owner;
            if (++links > count) {
                return true;
            }
        }
    }
    return false;
}

__attribute__((cold, noinline)) static _Noreturn void
report_no_progress(engine *e, const char *kind, const char *rule) {
    const char *waits = "";
    FOR_EACH_THREAD(t, e) {
        if (t->activity != IDLE) {
            waits = say("%s%s%s %s", waits, *waits != '\0' ? "; " : "",
                        engine_thread_name(e, t->id), describe_wait(t));
        }
    }
    engine_fail(current_thread, kind, 0, rule, "every operation finishes", waits);
}

static _Noreturn void report_deadlock(engine *e) {
    report_no_progress(e, locks_form_a_cycle(e) ? "deadlock-on-locks" : "deadlock",
                       "No thread can run.");
}

static void do_pending_work(logical_thread *t) {
    const script *work = &t->engine->script;
    while (t->cursor < t->engine->issued) {
        const record *r = &work->records[t->cursor++];
        if (r->thread == t->id && r->op != NO_OPERATION) {
            t->points = 0;
            t->record = (uint32_t)t->cursor;
            work->perform(work->context, r);
        }
    }
    if (t->winding_down) {
        t->points = 0;
        t->record = RECORD_END;
        work->wind_down(work->context);
    }
}

static void fiber_body(void *argument) {
    logical_thread *t = argument;
    for (;;) {
        if (!t->synchronised) {
            t->synchronised = true;
            tsan_acquire(&t->engine->input_start);
        }
        if (_setjmp(t->idle) == 0) {
            do_pending_work(t);
        }
        t->activity = IDLE;
        tsan_release(&t->engine->input_end);
        fiber_yield(&t->fiber);
    }
}

static void run_now(logical_thread *t) {
    engine *e = t->engine;
    logical_thread *harness = current_thread;
    current_thread = t;
    t->activity = RUNNABLE;
    e->switches++;
    emit(t, (event){.kind = EVENT_RUN});
    if (on_fibers(e)) {
        fiber_resume(&t->fiber);
    } else if (_setjmp(t->idle) == 0) {
        do_pending_work(t);
        t->activity = IDLE;
    }
    current_thread = harness;
    if (e->abandoned) {
        scheduler_abandon(harness);
    }
}

/* Each thread jumps within its own stack, which is the kind of jump that sanitizers can follow. */
void scheduler_abandon(logical_thread *t) {
    engine *e = t->engine;
    e->abandoned = true;
    while (t->watching != 0) {
        engine_unwatch(t);
    }
    if (t->id != IC_NONE) {
        _longjmp(t->idle, 1);
    }
    FOR_EACH_THREAD(other, e) {
        if (on_fibers(e) && other->activity != IDLE) {
            current_thread = other;
            fiber_resume(&other->fiber);
        }
        other->activity = IDLE;
    }
    current_thread = t;
    e->abandoned = false;
    tsan_acquire(&e->input_end);
    _longjmp(e->caller, 1);
}

static void halt(logical_thread *t) {
    fiber_yield(&t->fiber);
    if (t->engine->abandoned) {
        scheduler_abandon(t);
    }
}

static void block(logical_thread *t, activity how, event waiting) {
    t->activity = how;
    waiting.kind = EVENT_BLOCK;
    emit(t, waiting);
    if (!on_fibers(t->engine)) {
        report_deadlock(t->engine);
    }
    halt(t);
}

static void run_unblocked(engine *e) {
    for (uint32_t id = 0; id < e->script.threads;) {
        logical_thread *t = &e->threads[id++];
        if (t->activity == RUNNABLE || (t->activity == LOCKING && t->wanted->word == 0)) {
            run_now(t);
            id = 0;
        }
    }
}

/* Spinners get one more try each, and no more, since two could wake each other for ever. */
static bool settle(engine *e) {
    bool spun = false;
    run_unblocked(e);
    FOR_EACH_THREAD(t, e) {
        if (t->activity == SPINNING) {
            run_now(t);
            run_unblocked(e);
            spun = true;
        }
    }
    return spun;
}

static void issue_next(engine *e) {
    logical_thread *t = &e->threads[choose(current_thread, WHICH_THREAD, e->issued)];
    choice_set_stop(t, (uint32_t)++e->issued);
    emit(t, (event){.kind = EVENT_ISSUE, .value = e->issued});
    if (t->activity == IDLE || t->activity == PARKED || t->activity == SPINNING) {
        run_now(t);
    }
    settle(e);
}

static void finish_everything(engine *e) {
    FOR_EACH_THREAD(t, e) {
        t->stop = POINT_NONE;
        t->activity = t->activity == PARKED ? RUNNABLE : t->activity;
    }
    while (settle(e)) {
    }
    FOR_EACH_THREAD(t, e) {
        if (t->activity != IDLE) {
            report_deadlock(e);
        }
    }
}

static void run_script(engine *e) {
    logical_thread *harness = current_thread;
    FOR_EACH_THREAD(t, e) {
        t->cursor = 0;
        t->record = RECORD_END;
        t->winding_down = false;
        t->synchronised = false;
        t->at = t->stop = POINT_NONE;
        if (on_fibers(e) && t->fiber.body == NULL) {
            fiber_create(&t->fiber, STACKS_ADDRESS + (size_t)t->id * FIBER_STRIDE,
                         engine_thread_name(e, t->id));
            fiber_start(&t->fiber, fiber_body, t);
        }
    }
    tsan_release(&e->input_start);
    emit(harness, (event){.kind = EVENT_BETWEEN_RECORDS});
    while (e->issued < *e->script.count) {
        issue_next(e);
        harness->record = (uint32_t)e->issued;
        emit(harness, (event){.kind = EVENT_BETWEEN_RECORDS, .value = e->issued});
    }
    harness->record = RECORD_END;
    emit(harness, (event){.kind = EVENT_ISSUE, .value = RECORD_END});
    finish_everything(e);
    for (uint32_t id = e->script.threads; id-- > 0;) {
        e->threads[id].winding_down = true;
        run_now(&e->threads[id]);
        finish_everything(e);
    }
    tsan_acquire(&e->input_end);
}

__attribute__((cold, noinline)) static void park(logical_thread *t) {
    t->activity = PARKED;
    emit(t, (event){.kind = EVENT_PARK, .value = t->stop_record});
    halt(t);
}

AT_EVERY_POINT void fiber_arrive(logical_thread *t) {
    t->engine->script.arrivals[t->at]++;
    if (++t->points > POINTS_PER_OPERATION) {
        report_no_progress(t->engine, "livelock", "An operation goes on and on without finishing.");
    }
    emit(t, (event){.kind = EVENT_ARRIVE});
    if (choose(t, WHETHER_TO_PARK, t->at)) {
        park(t);
    }
}

static bool try_lock(ic_lock *lock) {
    if (lock->word != 0) {
        return false;
    }
    lock->word = 1;
    return true;
}

static void lock_or_block(logical_thread *t, ic_lock *lock) {
    while (!try_lock(lock)) {
        t->wanted = lock;
        block(t, LOCKING,
              (event){.address = (uintptr_t)lock, .text = lock->name, .value = lock->owner});
    }
}

static void unlock(ic_lock *lock) {
    lock->word = 0;
}

static void wait_for_wake(logical_thread *t, const uint32_t *word, uint32_t value) {
    if (*word == value) {
        t->word = word;
        block(t, SLEEPING, (event){.address = (uintptr_t)word, .value = t->waits_for});
    }
}

static void wake(engine *e, const uint32_t *word) {
    FOR_EACH_THREAD(t, e) {
        if (t->activity == SLEEPING && t->word == word) {
            t->activity = RUNNABLE;
        }
    }
}

static void spin(logical_thread *t) {
    if (on_fibers(t->engine)) {
        block(t, SPINNING, (event){.value = IC_NONE});
    }
}

const scheduler fiber_scheduler = {run_script,    lock_or_block, try_lock, unlock,
                                   wait_for_wake, wake,          spin};

const ic_lock *scheduler_park_before_lock(logical_thread *t) {
    if (t->activity != LOCKING) {
        return NULL;
    }
    t->activity = PARKED;
    return t->wanted;
}
