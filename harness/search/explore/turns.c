/* The ordinary scheduler lets a thread go on as soon as it is unblocked, and the search must choose
 * when it does. So a thread that finds a lock taken is parked at the point before the lock instead,
 * which is the same since a failed attempt changes nothing. One that sleeps or spins gets a stop at
 * its next point, which by the contract comes before its next shared access. */
#include "search/explore/turns.h"

#include "engine/scheduler.h"

enum {
    POINTS_PER_RECORD = UINT8_MAX + 1
};

typedef struct explored_thread {
    size_t next; /* its next operation, or the number of operations */
    const ic_lock *wanted;
    ic_point spun_at; /* where its last turn ended in a spin, or POINT_NONE */
} explored_thread;

static const input *operations;
static input running;
static input *saved;
static explored_thread threads[THREAD_COUNT];
static unsigned spinning;

static struct {
    uint32_t thread;
    uint32_t preempt_at;
    uint32_t passed;        /* points, in the records that have finished */
    uint32_t points_before; /* of the operation, as the last record began */
    bool ending;            /* the last record only sets the stop of a sleeper or a spinner */
    turn_result result;
} turn;

static size_t operation_from(size_t index, uint32_t thread) {
    while (index < operations->count && operations->records[index].thread != thread) {
        index++;
    }
    return index;
}

const input *turns_start(const input *given, input *save_in) {
    operations = given;
    saved = save_in;
    running.header = saved->header = given->header;
    running.count = saved->count = 0;
    spinning = 0;
    for (uint32_t t = 0; t < THREAD_COUNT; t++) {
        threads[t] = (explored_thread){.next = operation_from(0, t)};
    }
    return &running;
}

/* Operations start in order, except that one whose thread is busy holds up no other thread's. */
static unsigned starter(void) {
    unsigned first = 0;
    size_t earliest = operations->count;
    for (uint32_t t = 0; t < THREAD_COUNT; t++) {
        if (threads[t].next < earliest && sched_status(t) == STATUS_IDLE) {
            earliest = threads[t].next;
            first = 1U << t;
        }
    }
    return first;
}

unsigned turns_ready(void) {
    unsigned ready = starter();
    for (uint32_t t = 0; t < THREAD_COUNT; t++) {
        const ic_lock *lock = threads[t].wanted;
        if (sched_status(t) == STATUS_PARKED && (lock == NULL || lock->word == 0)) {
            ready |= 1U << t;
        }
    }
    return ready & ~turns_spinning();
}

unsigned turns_spinning(void) {
    return spinning;
}

bool turns_wait_for_lock(void) {
    bool waiting = false;
    for (uint32_t t = 0; t < THREAD_COUNT; t++) {
        waiting |= threads[t].wanted != NULL;
    }
    return waiting;
}

bool turns_others_have_work(uint32_t thread) {
    for (uint32_t t = 0; t < THREAD_COUNT; t++) {
        if (t != thread &&
            (threads[t].next < operations->count || sched_status(t) != STATUS_IDLE)) {
            return true;
        }
    }
    return false;
}

bool turns_have_room(void) {
    return running.count < INPUT_MAX_RECORDS;
}

static void append(record r, uint32_t stop_at) {
    r.thread = (uint8_t)turn.thread;
    r.stop_point = POINT_ANY;
    r.stop_skip = (uint8_t)(stop_at - 1);
    running.records[running.count++] = r;
    saved->records[saved->count++] = r;
}

/* Every record has a stop, so that any point that it reaches can be written down afterwards. */
static void run_on(record r) {
    uint32_t left = turn.preempt_at != 0 ? turn.preempt_at - turn.passed : UINT32_MAX;
    turn.points_before = r.op == OP_RESUME ? sched_points(turn.thread) : 0;
    append(r, left < POINTS_PER_RECORD ? left : POINTS_PER_RECORD);
}

void turn_begin(uint32_t thread, uint32_t preempt_at) {
    explored_thread *t = &threads[thread];
    turn.thread = thread;
    turn.preempt_at = preempt_at;
    turn.passed = 0;
    turn.ending = false;
    t->wanted = NULL;
    if (sched_status(thread) == STATUS_IDLE) {
        run_on(operations->records[t->next]);
        t->next = operation_from(t->next + 1, thread);
    } else {
        run_on((record){.op = OP_RESUME});
    }
}

/* The record that has just run is saved with a stop at the last of the points that it passed. */
static void save_as_parked(uint32_t points) {
    if (points == 0) {
        saved->count--;
    } else {
        saved->records[saved->count - 1].stop_skip = (uint8_t)(points - 1);
    }
}

static void save_without_stop(void) {
    record *last = &saved->records[saved->count - 1];
    last->stop_point = POINT_NONE;
    last->stop_skip = 0;
}

/* A retry that fails again gives the other spinners nothing new to see. Were it to free them, two
 * spinners could take turns for ever. */
static void note_progress(ic_point spins_at) {
    bool in_vain = spins_at != POINT_NONE && spins_at == threads[turn.thread].spun_at;
    spinning = (in_vain ? spinning : 0) | (spins_at != POINT_NONE ? 1U << turn.thread : 0);
    threads[turn.thread].spun_at = spins_at;
}

/* Returns whether the turn needs another record. */
static bool follow_record(void) {
    uint32_t points = sched_points(turn.thread) - turn.points_before;
    thread_status status = sched_status(turn.thread);
    turn.passed += points;
    turn.result = (turn_result){.places = turn.passed};
    if (status == STATUS_PARKED && turn.passed != turn.preempt_at) {
        run_on((record){.op = OP_RESUME});
        return true;
    }
    note_progress(sched_spins_at(turn.thread));
    threads[turn.thread].wanted = sched_park_before_lock(turn.thread);
    if (threads[turn.thread].wanted != NULL) {
        save_as_parked(points);
        turn.result.idle = turn.passed == 0;
        turn.result.places -= !turn.result.idle; /* at the last it has stopped for free */
    } else if (status == STATUS_PARKED) {
        turn.result.preempted = true;
    } else {
        save_without_stop();
        turn.ending = status == STATUS_BLOCKED;
    }
    if (turn.ending) {
        append((record){.op = OP_RESUME}, 1);
    }
    return turn.ending;
}

bool turn_is_over(turn_result *result) {
    if (!turn.ending && follow_record()) {
        return false;
    }
    if (sched_status(turn.thread) == STATUS_IDLE) {
        note_progress(POINT_NONE);
    }
    *result = turn.result;
    return true;
}
