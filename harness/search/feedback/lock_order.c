/* Spots two records that nest the same locks in opposite orders. That is no deadlock yet, but one
 * stop away from it, so the input is kept and the mutator is told where. */
#include "frontend/context.h"
#include "search/feedback/counters.h"
#include "search/feedback/feedback.h"
#include "search/survey.h"

enum {
    MOST_HELD = 8,
    MOST_NESTINGS = 64
};

/* The lock itself may be freed before the input ends. */
typedef struct lock_id {
    const void *address;
    const char *name;
} lock_id;

typedef struct nesting {
    lock_id outer;
    lock_id inner;
    uint32_t record;
    uint32_t arrival; /* in the survey, just before the inner lock is taken */
    ic_point point;
} nesting;

static struct {
    lock_id locks[MOST_HELD];
    size_t count;
} held[THREAD_COUNT];

static nesting nestings[MOST_NESTINGS];
static size_t nesting_count;

void lock_order_reset(void) {
    nesting_count = 0;
    for (size_t thread = 0; thread < THREAD_COUNT; thread++) {
        held[thread].count = 0;
    }
}

/* Other locks of the same names count too, as a step on the way. */
static void compare(const nesting *a, const nesting *b) {
    if (a->outer.name != b->inner.name || a->inner.name != b->outer.name ||
        a->record == b->record) {
        return;
    }
    bool same_locks = a->outer.address == b->inner.address && a->inner.address == b->outer.address;
    count_near_miss(LOCKS_REVERSED, a->point, b->point, same_locks, a->arrival);
}

static void note(nesting now) {
    size_t place = nesting_count;
    for (size_t i = 0; i < nesting_count; i++) {
        const nesting *earlier = &nestings[i];
        compare(earlier, &now);
        if (earlier->outer.address == now.outer.address &&
            earlier->inner.address == now.inner.address) {
            place = i;
        }
    }
    if (place < MOST_NESTINGS) {
        nestings[place] = now;
        nesting_count += place == nesting_count;
    }
}

void feedback_lock_wanted(ic_point point, const ic_lock *lock) {
    uint32_t number = run.working_on[run_thread];
    for (size_t i = 0; run.options.target == RUN_INTERLEAVED && i < held[run_thread].count; i++) {
        note((nesting){held[run_thread].locks[i],
                       {lock, lock->name},
                       number,
                       survey_last_arrival(number),
                       point});
    }
}

void feedback_lock_taken(const ic_lock *lock) {
    if (held[run_thread].count < MOST_HELD) {
        held[run_thread].locks[held[run_thread].count++] = (lock_id){lock, lock->name};
    }
}

void feedback_lock_released(const ic_lock *lock) {
    lock_id *locks = held[run_thread].locks;
    for (size_t i = 0; i < held[run_thread].count; i++) {
        if (locks[i].address == lock) {
            locks[i] = locks[--held[run_thread].count];
        }
    }
}
