/* The engine's state: logical threads, their memory, and who listens to what they do. It knows no
 * protocol. Its memory is at fixed addresses, so a process has one. */
#pragma once

#include "engine/code_space.h"
#include "engine/event.h"
#include "engine/fiber.h"
#include "engine/heap.h"
#include "engine/say.h"

#include <setjmp.h>

/* For what runs at every point: the build inlines it across files. */
#define AT_EVERY_POINT __attribute__((always_inline))

enum {
    MAX_LISTENERS = 4,   /* to one kind of event */
    MOST_LOCKS_HELD = 8, /* that a thread is known to hold */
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
    struct engine *engine;
    uint32_t id;       /* IC_NONE for the harness, and for any thread that it did not start */
    uint32_t record;   /* whose operation it is in */
    uint32_t points;   /* passed in that operation */
    uint32_t watching; /* how deeply it is in engine_watch */
    point_id at;       /* its last point */
    uintptr_t pc;      /* where its last hook returns to, or the instruction being stepped */

    point_id stop;
    uint32_t skip;
    uint32_t stop_record;

    const ic_lock *held[MOST_LOCKS_HELD];
    size_t held_count;

    activity activity;
    const ic_lock *wanted;
    const uint32_t *word;
    uint32_t waits_for;

    /* As a fiber. */
    size_t cursor; /* the records before this are done, or are other threads' */
    bool winding_down;
    bool synchronised; /* with the start of this input, for ThreadSanitizer */
    fiber fiber;
    jmp_buf idle;

    /* As a real thread. */
    uint32_t doorbell; /* rung when a turn of this thread's may have come */
    size_t turn;       /* the one it is taking */
    bool passed_on;
    point_id blocked_at;
} logical_thread;

typedef struct subscription {
    event_listener *hear;
    void *context;
} subscription;

/* Of real threads. An input's turns are its records, then each thread's winding down. */
typedef struct turn_taking {
    uint32_t generation; /* of the input */
    size_t allowed;      /* turns that may start */
    size_t started;
    uint32_t finished;
    uint32_t idle_threads;
} turn_taking;

typedef struct engine {
    script script;
    checked_heap *heap;
    code_space *code;
    subscription listeners[EVENT_KINDS][MAX_LISTENERS + 1];

    size_t issued;     /* records */
    uint64_t switches; /* between fibers */
    bool abandoned;
    jmp_buf caller;   /* of an abandoned run */
    char input_start; /* tokens for ThreadSanitizer */
    char input_end;
    turn_taking turns;
    logical_thread threads[MAX_THREADS];
} engine;

/* Hooks take no context, and find the engine by this. */
extern _Thread_local logical_thread *current_thread;

/* `initialled` is as in heap.h. */
engine *engine_create(const char *initialled);
/* Starts a run, with empty memory and no listeners. */
void engine_reset(engine *e, const script *given);
/* Listeners hear an event in the order in which they came, on the thread that it happened to. */
void engine_listen(engine *e, unsigned kind, event_listener *hear, void *context);

/* Around a look at the implementation. Hooks then do nothing, and ThreadSanitizer sees nothing. */
void engine_watch(logical_thread *t);
void engine_unwatch(logical_thread *t);

/* Harm. `kind` must be free of ids and addresses. Some listener ends the process or the run. */
__attribute__((cold)) _Noreturn void engine_fail(logical_thread *t, const char *kind,
                                                 uintptr_t address, const char *rule,
                                                 const char *expected, const char *observed);

const char *engine_thread_name(const engine *e, uint32_t thread);
const char *engine_point_name(const engine *e, point_id point);

/* False while the VM is being created or destroyed, or looked at. */
static inline bool in_operation(const logical_thread *t) {
    return t->id != IC_NONE && t->watching == 0;
}

static inline bool on_real_threads(const engine *e) {
    return e->script.target == RUN_THREADS;
}

static inline bool is_heard(const engine *e, unsigned kind) {
    return e->listeners[kind][0].hear != NULL;
}

/* Fills in who it happened to, and where. */
AT_EVERY_POINT static inline void emit(const logical_thread *t, event happened) {
    happened.thread = t->id;
    happened.record = t->record;
    happened.point = t->at;
    for (const subscription *s = t->engine->listeners[happened.kind]; s->hear != NULL; s++) {
        s->hear(s->context, &happened);
    }
}
