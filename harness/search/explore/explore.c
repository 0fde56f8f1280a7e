/* A stateless depth-first search. Each run repeats the choices on the stack, and then makes the
 * first choice at each new turn. A turn is first taken whole, which shows how many points it has,
 * and is then preempted at each of them from the last to the first.
 *
 * Two kinds of run are not branched from, as each is a schedule that the search has elsewhere with
 * no more preemptions: one where no other thread can use a preemption, and one where the chosen
 * thread only finds its lock taken. Nothing else is left out. */
#include "search/explore/explore.h"

#include "engine/scheduler.h"
#include "frontend/stats.h"
#include "search/explore/turns.h"

#include <string.h>

typedef struct choice {
    unsigned offered; /* the threads that could take this turn */
    unsigned untried; /* the lowest of these takes it */
    uint32_t preempt_at;
    uint32_t places_left; /* to preempt this thread at */
    bool is_first;        /* no preemption comes before it */
} choice;

static exploration *search;
static choice stack[INPUT_MAX_RECORDS];
static size_t height;

typedef struct descent {
    size_t depth; /* turns that have begun */
    unsigned preemptions;
    unsigned preempted;    /* the thread, as a set, if the last turn ended so */
    uint32_t last_spinner; /* to be given a turn for want of any other */
    bool in_turn;
    bool repeats_another; /* it only runs on to an end */
    bool too_long;
} descent;

static descent now;

static uint32_t lowest(unsigned threads) {
    return (uint32_t)__builtin_ctz(threads);
}

void explore_operations(input *in) {
    size_t kept = 0;
    for (size_t i = 0; i < in->count; i++) {
        record r = in->records[i];
        r.stop_point = POINT_NONE;
        r.stop_skip = 0;
        if (r.op != OP_RESUME) {
            in->records[kept++] = r;
        }
    }
    in->count = kept;
    in->expectation_count = 0;
}

static void end_turn(turn_result result) {
    choice *c = &stack[now.depth - 1];
    uint32_t thread = lowest(c->untried);
    now.preempted = result.preempted ? 1U << thread : 0;
    now.preemptions += result.preempted;
    search->erratic |= result.preempted != (c->preempt_at != 0);
    bool others_ready = (turns_ready() & ~(1U << thread)) != 0;
    if (c->places_left == UINT32_MAX) {
        c->places_left = result.places;
    }
    if (result.preempted && !others_ready) {
        now.repeats_another = true;
        /* During a turn, only a lock can make a thread that was ready cease to be. */
        c->places_left = turns_wait_for_lock() ? c->places_left : 0;
    }
}

/* When all that are left have spun, they get turns in rotation, until one gets on or gives up. */
static unsigned next_spinner(void) {
    unsigned spinning = turns_spinning();
    unsigned later = spinning & ~((2U << now.last_spinner) - 1);
    if (spinning == 0) {
        return 0;
    }
    now.last_spinner = lowest(later != 0 ? later : spinning);
    return 1U << now.last_spinner;
}

static void begin_turn(void) {
    unsigned offered = turns_ready() & ~now.preempted;
    offered = offered != 0 ? offered : next_spinner();
    if (offered == 0) {
        return; /* all is done, or the scheduler is about to report a deadlock */
    }
    choice *c = &stack[now.depth++];
    if (now.depth > height) {
        *c = (choice){.offered = offered, .untried = offered, .is_first = now.preemptions == 0};
        height++;
    }
    if (c->offered != offered) {
        search->erratic = true;
        return;
    }
    uint32_t thread = lowest(c->untried);
    if (c->preempt_at == 0 && now.depth == height) {
        bool may = now.preemptions < search->preemptions && turns_others_have_work(thread);
        c->places_left = may ? UINT32_MAX : 0;
    }
    turn_begin(thread, c->preempt_at);
    now.in_turn = true;
}

/* Once this adds no record, the scheduler lets every thread finish. */
static void between_records(size_t done) {
    (void)done;
    if (!turns_have_room()) {
        now.too_long = true;
        return;
    }
    if (now.in_turn) {
        bool spinners = turns_spinning() != 0;
        turn_result result;
        if (!turn_is_over(&result)) {
            return;
        }
        now.in_turn = false;
        end_turn(result);
        now.repeats_another |= result.idle && !spinners;
    }
    if (!now.repeats_another && !search->erratic) {
        begin_turn();
    }
}

/* Jobs share the work by where the first preemption falls. */
static bool take_next_place(choice *c) {
    if (c->places_left == UINT32_MAX) {
        return false; /* the turn outgrew the input */
    }
    while (c->places_left != 0) {
        c->preempt_at = c->places_left--;
        if (!c->is_first || c->preempt_at % search->jobs == search->job) {
            search->places += c->is_first;
            return true;
        }
    }
    return false;
}

static bool backtrack(void) {
    for (; height != 0; height--) {
        choice *c = &stack[height - 1];
        if (take_next_place(c)) {
            return true;
        }
        c->preempt_at = 0;
        c->untried &= c->untried - 1;
        if (c->untried != 0) {
            return true;
        }
    }
    return false;
}

static uint64_t hash_of(const char *text) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text != '\0'; text++) {
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    }
    return hash;
}

static void count_state(const char *text) {
    uint64_t hash = hash_of(text);
    size_t i = 0;
    while (i < search->state_count &&
           (search->state_hashes[i] != hash || strcmp(search->states[i].text, text) != 0)) {
        i++;
    }
    if (i == EXPLORE_MAX_STATES) {
        search->too_many_states = true;
        return;
    }
    if (i == search->state_count) {
        search->state_hashes[i] = hash;
        memcpy(search->states[i].text, text, strlen(text) + 1);
        search->state_count++;
    }
    search->states[i].schedules++;
}

static bool has_reached_point(void) {
    bool reached = false;
    for (unsigned point = 0; point < POINT_NUMBERS; point++) {
        reached |= point != POINT_OP_BEGIN && stats_totals->arrivals[point] != 0;
    }
    return reached;
}

void explore(exploration *e, const ic_impl *impl, explore_runner *runner) {
    static const workload work = {end_state_perform, end_state_wind_down, between_records};
    const run_options options = {.impl = impl,
                                 .target = RUN_INTERLEAVED,
                                 .oracle = e->oracle,
                                 .caller_prints_replay = true,
                                 .work = &work};
    search = e;
    height = 0;
    do {
        now = (descent){0};
        end_state_start(&e->operations);
        runner(turns_start(&e->operations, &e->schedule), &options);
        e->runs++;
        e->too_long += now.too_long;
        e->erratic |= now.depth < height;
        if (!now.repeats_another && !now.too_long && now.preemptions == e->preemptions) {
            count_state(end_state_text());
            e->schedules++;
        }
    } while (!e->erratic && backtrack());
    e->reached_point = has_reached_point();
    e->finished = true;
}
