/* Logical threads as fibers on one OS thread, scheduled by the records alone.
 *
 * A record adds its operation to its thread's work, sets the thread's stop, and runs the thread
 * until it is out of work, reaches the stop or blocks. Then each blocked thread that can go on does
 * so, in thread order, with the stop it had. A point precedes every way of blocking, so an input
 * can hold such a thread back by parking it there: every schedule can be written down. */
#include "engine/scheduler.h"

#include "engine/fiber.h"
#include "engine/journal.h"
#include "engine/tsan.h"
#include "frontend/report.h"
#include "frontend/stats.h"
#include "search/feedback/feedback.h"
#include "search/survey.h"

/* The longest honest operation, an unlink that refills at every site, passes about a tenth of
 * this. Time would be the natural limit, but a verdict may not depend on it. */
enum {
    POINTS_PER_OPERATION = 400000
};

typedef enum activity {
    IDLE,
    RUNNABLE,
    PARKED,
    LOCKING,
    SLEEPING,
    SPINNING
} activity;

typedef struct logical_thread {
    activity activity;
    size_t cursor; /* the records before this are done, or are other threads' */
    bool winding_down;
    bool synchronised; /* with the start of this input, for ThreadSanitizer */
    uint32_t points;   /* passed in this operation */

    ic_point stop;
    uint8_t skip;
    uint32_t stop_record;
    uint32_t arrivals[POINT_NUMBERS]; /* since the stop was set; kept only for the journal */

    ic_point at;
    const ic_lock *wanted;
    const uint32_t *word;
    uint32_t waits_for;
} logical_thread;

static logical_thread threads[THREAD_COUNT];
static fiber fibers[THREAD_COUNT];
static const workload *work;
static size_t issued;
static uint64_t switches;
static char input_start; /* tokens for ThreadSanitizer */
static char input_end;

static bool on_fibers(void) {
    return run.options.target == RUN_INTERLEAVED;
}

static const char *point_name(ic_point point) {
    const char *name = vocabulary_point(point, run.options.impl);
    return name != NULL ? name : "an undeclared point";
}

static const char *describe_wait(const logical_thread *t) {
    if (t->activity == LOCKING) {
        return say("waits at %s for %s, held by %s", point_name(t->at), t->wanted->name,
                   say_thread(t->wanted->owner));
    }
    if (t->activity == SLEEPING) {
        return say("waits at %s for %s", point_name(t->at),
                   t->waits_for == IC_NONE ? "a wake-up" : say_thread(t->waits_for));
    }
    return say("keeps passing %s", point_name(t->at));
}

static bool locks_form_a_cycle(void) {
    for (uint32_t first = 0; first < THREAD_COUNT; first++) {
        uint32_t t = first;
        int links = 0;
        while (t < THREAD_COUNT && threads[t].activity == LOCKING && links++ < THREAD_COUNT) {
            t = threads[t].wanted->owner;
        }
        if (links > THREAD_COUNT) {
            return true;
        }
    }
    return false;
}

__attribute__((cold, noinline)) static void report_no_progress(const char *kind, const char *rule) {
    tsan_look_away();
    const char *waits = "";
    for (uint32_t t = 0; t < THREAD_COUNT; t++) {
        if (threads[t].activity != IDLE) {
            waits = say("%s%s%s %s", waits, *waits != '\0' ? "; " : "", say_thread(t),
                        describe_wait(&threads[t]));
        }
    }
    report_finding(ORACLE_SAFETY, kind, NO_SUBJECT, rule, "every operation finishes", waits);
    tsan_look_back();
}

static void report_deadlock(void) {
    report_no_progress(locks_form_a_cycle() ? "deadlock-on-locks" : "deadlock",
                       "No thread can run.");
}

static void do_pending_work(uint32_t id) {
    logical_thread *t = &threads[id];
    while (t->cursor < issued) {
        const record *r = &run.in->records[t->cursor++];
        if (r->thread == id && r->op != OP_RESUME) {
            t->points = 0;
            run.working_on[id] = (uint32_t)t->cursor;
            work->perform(id, r);
        }
    }
    if (t->winding_down) {
        t->points = 0;
        run.working_on[id] = RECORD_END;
        work->wind_down(id);
    }
    t->activity = IDLE;
}

static void fiber_body(uint32_t id) {
    for (;;) {
        if (!threads[id].synchronised) {
            threads[id].synchronised = true;
            tsan_acquire(&input_start);
        }
        do_pending_work(id);
        tsan_release(&input_end);
        fiber_yield();
    }
}

static void run_thread_now(uint32_t id) {
    threads[id].activity = RUNNABLE;
    run_thread = id;
    sched_last_point = threads[id].at;
    switches++;
    feedback_runs(id);
    if (on_fibers()) {
        fiber_resume(&fibers[id]);
    } else {
        do_pending_work(id);
    }
    run_thread = IC_NONE;
}

static void block(activity how, ic_point point) {
    logical_thread *t = &threads[run_thread];
    t->activity = how;
    t->at = point;
    if (journal_is_on()) {
        journal_write(run_thread, "block", "%s\tname=%s", describe_wait(t), point_name(point));
    }
    if (!on_fibers()) {
        report_deadlock();
    }
    feedback_halts(run_thread);
    fiber_yield();
}

static bool is_unblocked(const logical_thread *t) {
    return t->activity == RUNNABLE || (t->activity == LOCKING && t->wanted->word == 0);
}

static void run_unblocked(void) {
    for (uint32_t id = 0; id < THREAD_COUNT;) {
        if (is_unblocked(&threads[id])) {
            run_thread_now(id);
            id = 0;
        } else {
            id++;
        }
    }
}

/* Spinners get one more try each, and no more, since two could wake each other for ever. */
static bool settle(void) {
    bool spun = false;
    run_unblocked();
    for (uint32_t id = 0; id < THREAD_COUNT; id++) {
        if (threads[id].activity == SPINNING) {
            run_thread_now(id);
            run_unblocked();
            spun = true;
        }
    }
    return spun;
}

static void issue(const record *r) {
    logical_thread *t = &threads[r->thread];
    run.record = (uint32_t)++issued;
    if (on_fibers()) {
        t->stop = r->stop_point;
        t->skip = r->stop_skip;
        t->stop_record = run.record;
    }
    if (journal_is_on()) {
        journal_write(r->thread, "record", "%s", say_record(r));
        for (size_t i = 0; i < POINT_NUMBERS; i++) {
            t->arrivals[i] = 0;
        }
    }
    if (t->activity == IDLE || t->activity == PARKED || t->activity == SPINNING) {
        run_thread_now(r->thread);
    }
    settle();
}

static void finish_everything(void) {
    for (uint32_t id = 0; id < THREAD_COUNT; id++) {
        threads[id].stop = POINT_NONE;
        if (threads[id].activity == PARKED) {
            threads[id].activity = RUNNABLE;
        }
    }
    while (settle()) {
    }
    for (uint32_t id = 0; id < THREAD_COUNT; id++) {
        if (threads[id].activity != IDLE) {
            report_deadlock();
        }
    }
}

static void run_records(const workload *given) {
    work = given;
    issued = 0;
    for (uint32_t id = 0; id < THREAD_COUNT; id++) {
        logical_thread *t = &threads[id];
        t->cursor = 0;
        t->winding_down = false;
        t->synchronised = false;
        t->at = POINT_NONE;
        if (on_fibers() && fibers[id].stack == NULL) {
            fiber_start(&fibers[id], fiber_body, id, true);
        }
    }
    tsan_release(&input_start);
    work->between_records(0);
    while (issued < run.in->count) {
        issue(&run.in->records[issued]);
        work->between_records(issued);
    }
    run.record = RECORD_END;
    finish_everything();
    for (uint32_t id = THREAD_COUNT; id-- > 0;) {
        threads[id].winding_down = true;
        run_thread_now(id);
        finish_everything();
    }
    tsan_acquire(&input_end);
}

__attribute__((cold, noinline)) static void park(logical_thread *t, ic_point point) {
    t->stop = POINT_NONE;
    t->activity = PARKED;
    stats_totals->parked_at[point]++;
    stats_totals->preemptions += point != POINT_OP_BEGIN;
    if (journal_is_on()) {
        journal_write(run_thread, "park", "is parked at %s\tpoint=%u\tname=%s\tskip=%u\tstop=%u",
                      point_name(point), point, point_name(point), t->arrivals[point] - 1,
                      t->stop_record);
    }
    feedback_halts(run_thread);
    fiber_yield();
}

AT_EVERY_POINT void fiber_point(ic_point point) {
    logical_thread *t = &threads[run_thread];
    t->at = point;
    if (journal_is_on()) {
        t->arrivals[point]++;
    }
    stats_totals->arrivals[point]++;
    survey_arrival(run.working_on[run_thread], point);
    if (++t->points > POINTS_PER_OPERATION) {
        report_no_progress("livelock", "An operation goes on and on without finishing.");
    }
    if ((t->stop == point || t->stop == POINT_ANY) && t->skip-- == 0) {
        park(t, point);
    }
}

static bool try_lock(ic_lock *lock) {
    if (lock->word != 0) {
        return false;
    }
    lock->word = 1;
    return true;
}

static void lock_or_block(ic_point point, ic_lock *lock) {
    while (!try_lock(lock)) {
        threads[run_thread].wanted = lock;
        block(LOCKING, point);
    }
}

static void unlock(ic_lock *lock) {
    lock->word = 0;
}

static void wait_for_wake(ic_point point, const uint32_t *word, uint32_t value, uint32_t thread) {
    if (*word == value) {
        threads[run_thread].word = word;
        threads[run_thread].waits_for = thread;
        block(SLEEPING, point);
    }
}

static void wake(const uint32_t *word) {
    for (uint32_t id = 0; id < THREAD_COUNT; id++) {
        if (threads[id].activity == SLEEPING && threads[id].word == word) {
            threads[id].activity = RUNNABLE;
        }
    }
}

static void spin(ic_point point) {
    if (on_fibers()) {
        block(SPINNING, point);
    }
}

const scheduler fiber_scheduler = {run_records,   lock_or_block, try_lock, unlock,
                                   wait_for_wake, wake,          spin};

thread_status sched_status(uint32_t thread) {
    activity now = threads[thread].activity;
    if (now == IDLE) {
        return STATUS_IDLE;
    }
    return now == PARKED ? STATUS_PARKED : STATUS_BLOCKED;
}

uint64_t sched_switches(void) {
    return switches;
}

uint32_t sched_points(uint32_t thread) {
    return threads[thread].points;
}

ic_point sched_spins_at(uint32_t thread) {
    return threads[thread].activity == SPINNING ? threads[thread].at : POINT_NONE;
}

const ic_lock *sched_park_before_lock(uint32_t thread) {
    if (threads[thread].activity != LOCKING) {
        return NULL;
    }
    threads[thread].activity = PARKED;
    return threads[thread].wanted;
}
