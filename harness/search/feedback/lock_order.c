/* Spots two records that nest the same locks in opposite orders. That is no deadlock yet, but one
 * stop away from it, so the input is kept and the mutator is told where. */
#include "search/feedback/counters.h"

/* Other locks of the same names count too, as a step on the way. */
static void compare(run_feedback *f, const lock_nesting *a, const lock_nesting *b) {
    if (a->outer.name != b->inner.name || a->inner.name != b->outer.name ||
        a->record == b->record) {
        return;
    }
    bool same_locks = a->outer.address == b->inner.address && a->inner.address == b->outer.address;
    count_near_miss(f, LOCKS_REVERSED, a->point, b->point, same_locks, a->arrival);
}

static void note(run_feedback *f, lock_nesting now) {
    size_t place = f->nesting_count;
    for (size_t i = 0; i < f->nesting_count; i++) {
        const lock_nesting *earlier = &f->nestings[i];
        compare(f, earlier, &now);
        if (earlier->outer.address == now.outer.address &&
            earlier->inner.address == now.inner.address) {
            place = i;
        }
    }
    if (place < MOST_NESTINGS) {
        f->nestings[place] = now;
        f->nesting_count += place == f->nesting_count;
    }
}

/* A try-lock is taken but not wanted. */
static void on_wanted(void *context, const event *e) {
    run_feedback *f = context;
    for (size_t i = 0; i < current_thread->held_count; i++) {
        const ic_lock *outer = current_thread->held[i];
        uint32_t arrival = survey_last_arrival(&f->survey->trace, e->record);
        note(f, (lock_nesting){{(uintptr_t)outer, outer->name},
                               {e->address, e->text},
                               e->record,
                               arrival,
                               e->point});
    }
}

void lock_order_attach(run_feedback *f) {
    f->nesting_count = 0;
    if (f->run->options.target == RUN_INTERLEAVED) {
        engine_listen(f->run->engine, EVENT_LOCK_WANTED, on_wanted, f);
    }
}
