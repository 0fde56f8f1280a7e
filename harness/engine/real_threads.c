/* Logical threads as real ones. The records still start in order: one may start when the one before
 * has finished, blocked or reached its stop. A stop does not park its thread. It only holds it
 * until the next record is under way, and from there the two race on their own cores.
 *
 * Everything here is raw futexes and uninstrumented atomics, which ThreadSanitizer cannot see. */
#include "engine/scheduler.h"

#include "engine/tsan.h"
#include "frontend/report.h"
#include "frontend/stats.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <x86intrin.h>

enum {
    HOLD_YIELDS = 200, /* the next record may be waiting for this very thread */
    MOST_JITTER = 128, /* pause instructions */
    STALL_SECONDS = 10,
};

typedef struct real_thread {
    uint32_t doorbell; /* rung when a turn of this thread's may have come */
    size_t turn;       /* the one it is taking */
    bool passed_on;
    ic_point stop;
    uint8_t skip;
    ic_point blocked_at;
} real_thread;

/* An input's turns are its records, then a barrier, then each thread's winding down. */
static real_thread threads[THREAD_COUNT];
static const workload *work;
static uint32_t generation; /* of the input */
static size_t allowed;      /* turns that may start */
static size_t started;
static uint32_t finished;
static uint32_t idle_threads;
static char input_start; /* tokens for ThreadSanitizer */
static char input_end;

/* The handshakes below pair only with each other, so they all use the one strongest order. */
#define GET(cell) __atomic_load_n(&(cell), __ATOMIC_SEQ_CST)
#define PUT(cell, value) __atomic_store_n(&(cell), value, __ATOMIC_SEQ_CST)
#define BUMP(cell) __atomic_add_fetch(&(cell), 1, __ATOMIC_SEQ_CST)

static long futex_wait(const uint32_t *word, uint32_t value, const struct timespec *limit) {
    return syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, limit);
}

static void futex_wake(const uint32_t *word) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static uint32_t owner_of(size_t turn) {
    size_t count = run.in->count;
    return turn < count ? run.in->records[turn].thread
                        : THREAD_COUNT - 1 - (uint32_t)(turn - count);
}

static void allow(size_t turn) {
    real_thread *t = &threads[owner_of(turn)];
    PUT(allowed, turn + 1);
    BUMP(t->doorbell);
    futex_wake(&t->doorbell);
}

static void pass_on(real_thread *t) {
    if (!t->passed_on && t->turn + 1 < run.in->count) {
        allow(t->turn + 1);
    }
    t->passed_on = true;
}

static void take_turn(uint32_t id, size_t turn) {
    real_thread *t = &threads[id];
    for (uint32_t rung = GET(t->doorbell); GET(allowed) <= turn; rung = GET(t->doorbell)) {
        futex_wait(&t->doorbell, rung, NULL);
    }
    t->turn = turn;
    t->passed_on = false;
    t->stop = POINT_NONE;
    run.working_on[id] = RECORD_END;
    PUT(started, turn + 1);
    if (turn >= run.in->count) {
        work->wind_down(id);
    } else if (run.in->records[turn].op != OP_RESUME) {
        const record *r = &run.in->records[turn];
        t->stop = r->stop_point;
        t->skip = r->stop_skip;
        run.working_on[id] = (uint32_t)turn + 1;
        work->perform(id, r);
    }
    pass_on(t);
    if (BUMP(finished) >= run.in->count) {
        futex_wake(&finished);
    }
}

static void *thread_body(void *argument) {
    uint32_t id = (uint32_t)((real_thread *)argument - threads);
    run_thread = id;
    for (uint32_t done = 0;; done++) {
        while (GET(generation) == done) {
            futex_wait(&generation, done, NULL);
        }
        tsan_acquire(&input_start);
        for (size_t turn = 0; turn < run.in->count + THREAD_COUNT; turn++) {
            if (owner_of(turn) == id) {
                take_turn(id, turn);
            }
        }
        tsan_release(&input_end);
        BUMP(idle_threads);
        futex_wake(&idle_threads);
    }
    return NULL;
}

static void report_stall(void) {
    const char *waits = "";
    for (uint32_t id = 0; id < THREAD_COUNT; id++) {
        const char *point = vocabulary_point(GET(threads[id].blocked_at), run.options.impl);
        if (point != NULL) {
            waits = say("%s%s waits at %s; ", waits, say_thread(id), point);
        }
    }
    report_finding(ORACLE_SAFETY, "stall", NO_SUBJECT,
                   "No operation finishes: a deadlock or a livelock.", "every operation finishes",
                   say("%snone for %d seconds", waits, STALL_SECONDS));
}

static void await(const uint32_t *counter, size_t goal) {
    /* Counted in short waits, so that a process that was suspended is not taken for stalled. */
    const struct timespec second = {.tv_sec = 1};
    int quiet_seconds = 0;
    for (uint32_t now = GET(*counter); now < goal; now = GET(*counter)) {
        bool timed_out = futex_wait(counter, now, &second) != 0 && errno == ETIMEDOUT;
        if (GET(*counter) != now) {
            quiet_seconds = 0;
        } else if (timed_out && ++quiet_seconds == STALL_SECONDS) {
            report_stall();
        }
    }
}

static void run_records(const workload *given) {
    for (uint32_t id = 0; generation == 0 && id < THREAD_COUNT; id++) {
        pthread_t handle;
        errno = pthread_create(&handle, NULL, thread_body, &threads[id]);
        if (errno != 0) {
            report_setup_failure("a thread");
        }
        pthread_setname_np(handle, vocabulary_word(OPERAND_THREAD, id));
    }
    work = given;
    size_t count = run.in->count;
    PUT(allowed, count != 0);
    PUT(started, 0);
    PUT(finished, 0);
    PUT(idle_threads, 0);
    tsan_release(&input_start);
    BUMP(generation);
    futex_wake(&generation);
    for (size_t turn = count; turn < count + THREAD_COUNT; turn++) {
        await(&finished, turn);
        allow(turn);
    }
    await(&idle_threads, THREAD_COUNT);
    tsan_acquire(&input_end);
}

void real_thread_point(ic_point point) {
    real_thread *t = &threads[run_thread];
    __atomic_fetch_add(&stats_totals->arrivals[point], 1, __ATOMIC_RELAXED);
    if ((t->stop != point && t->stop != POINT_ANY) || t->skip-- != 0) {
        return;
    }
    t->stop = POINT_NONE;
    __atomic_fetch_add(&stats_totals->parked_at[point], 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(&stats_totals->preemptions, point != POINT_OP_BEGIN, __ATOMIC_RELAXED);
    pass_on(t);
    bool others_turn = t->turn + 1 < run.in->count && owner_of(t->turn + 1) != run_thread;
    for (int i = 0; others_turn && i < HOLD_YIELDS && GET(started) <= t->turn + 1; i++) {
        sched_yield();
    }
    for (uint64_t i = __rdtsc() % MOST_JITTER; i > 0; i--) {
        _mm_pause();
    }
}

static void wait_for_wake(ic_point point, const uint32_t *word, uint32_t value, uint32_t thread) {
    (void)thread;
    real_thread *t = &threads[run_thread];
    pass_on(t);
    PUT(t->blocked_at, point);
    futex_wait(word, value, NULL);
    PUT(t->blocked_at, POINT_NONE);
}

enum {
    FREE,
    HELD,
    CONTENDED
};

static bool try_lock(ic_lock *lock) {
    uint32_t expected = FREE;
    return __atomic_compare_exchange_n(&lock->word, &expected, HELD, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

static void lock_or_block(ic_point point, ic_lock *lock) {
    if (try_lock(lock)) {
        return;
    }
    while (__atomic_exchange_n(&lock->word, CONTENDED, __ATOMIC_SEQ_CST) != FREE) {
        wait_for_wake(point, &lock->word, CONTENDED, IC_NONE);
    }
}

static void unlock(ic_lock *lock) {
    if (__atomic_exchange_n(&lock->word, FREE, __ATOMIC_SEQ_CST) == CONTENDED) {
        futex_wake(&lock->word);
    }
}

static void spin(ic_point point) {
    (void)point;
    pass_on(&threads[run_thread]);
    sched_yield();
}

const scheduler real_thread_scheduler = {run_records,   lock_or_block, try_lock, unlock,
                                         wait_for_wake, futex_wake,    spin};
