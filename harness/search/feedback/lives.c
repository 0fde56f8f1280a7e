/* Features of nmethods' lives, and of the calls that link them. They come from steps and code
 * stores, since the views are not read at the safety level. */
#include "search/feedback/counters.h"

enum {
    CALL_REL32 = 0xE8
};

typedef enum age {
    NEW,
    IN_USE,
    NOT_ENTRANT,
    NOT_ENTRANT_AND_SWEPT,
    UNLOADED,
    ZOMBIE
} age;

static void on_store(void *context, const event *e) {
    run_feedback *f = context;
    if (e->size != sizeof(int32_t) ||
        code_space_peek(f->run->engine->code, e->address - 1) != CALL_REL32) {
        return;
    }
    size_t i = 0;
    while (i < f->patched_count && f->patched_calls[i] != e->address) {
        i++;
    }
    if (i == f->patched_count && i < MOST_CALLS) {
        f->patched_calls[f->patched_count++] = e->address;
    }
}

/* 0 if the call is in dead code. */
static uintptr_t destination_of(const code_space *code, uintptr_t field) {
    int32_t displacement = 0;
    if (!code_space_is_live(code, field)) {
        return 0;
    }
    __builtin_memcpy_inline(&displacement, code_space_writable(field), sizeof displacement);
    return field + sizeof displacement + (uintptr_t)(intptr_t)displacement;
}

/* Sites of different kinds have their calls in different places. */
static uint32_t kind_of_call(uintptr_t field) {
    return (uint32_t)(field % IC_CODE_GRANULE);
}

/* Counts each kind of patched call that is left aiming at a blob when the blob is retired, or at
 * its memory when that is claimed again. That is legal if the call never runs. */
static void on_change_of_hands(void *context, const event *e) {
    run_feedback *f = context;
    for (size_t i = 0; e->thread != IC_NONE && i < f->patched_count; i++) {
        uintptr_t field = f->patched_calls[i];
        if (destination_of(f->run->engine->code, field) - e->address < e->size) {
            count_near_miss(f, DANGLING_CALL, e->text != NULL ? (uint8_t)e->text[0] : 0,
                            kind_of_call(field), field - e->address < e->size, SURVEY_ROOM);
        }
    }
}

static uint32_t stage_of(const nmethod_life *nm) {
    return (uint32_t)nm->age << 1 | (nm->pins != 0);
}

/* What lies at the other end of a call. */
static uint32_t describe(const run_feedback *f, uintptr_t address) {
    if (!code_space_is_live(f->run->engine->code, address)) {
        return 0;
    }
    const code_granule *at = code_space_granule(f->run->engine->code, address);
    return (uint32_t)(uint8_t)at->what[0] << 8 |
           (at->what[0] == 'n' && at->number < NMETHOD_SLOTS ? stage_of(&f->lives[at->number]) : 0);
}

/* Most harm needs a call that outlives one of its ends, and these are the steps on the way. */
static void count_calls_from(run_feedback *f, const ic_step *step) {
    const code_space *code = f->run->engine->code;
    uint32_t moment = (uint32_t)step->kind << 8 | stage_of(&f->lives[step->nmethod]);
    for (size_t i = 0; i < f->patched_count; i++) {
        uintptr_t field = f->patched_calls[i];
        uintptr_t destination = destination_of(code, field);
        if (destination != 0 && code_space_granule(code, field)->number == step->nmethod) {
            count_near_miss(f, CALL_FROM, moment, kind_of_call(field), describe(f, destination),
                            SURVEY_ROOM);
        }
    }
}

static age age_after(const ic_step *step, age before) {
    static const age by_state[] = {[IC_IN_USE] = IN_USE,
                                   [IC_NOT_ENTRANT] = NOT_ENTRANT,
                                   [IC_UNLOADED] = UNLOADED,
                                   [IC_ZOMBIE] = ZOMBIE};
    if (step->kind == IC_STEP_SET_STATE && step->value <= IC_ZOMBIE &&
        by_state[step->value] > before) {
        return by_state[step->value];
    }
    if (step->kind == IC_STEP_VISIT && before == NOT_ENTRANT) {
        return NOT_ENTRANT_AND_SWEPT;
    }
    return step->kind == IC_STEP_FLUSH ? NEW : before;
}

/* Counts the step together with its operation, the step before, and its nmethod's age. A step that
 * meets an nmethod in an unusual state is how most races begin to show. */
static void on_step(void *context, const event *e) {
    run_feedback *f = context;
    const ic_step *step = e->detail;
    thread_feedback *t = &f->threads[e->thread];
    uint32_t steps = (uint32_t)t->last_step << 8 | step->kind;
    t->last_step = (uint8_t)step->kind;
    if (step->nmethod == IC_NONE) {
        return;
    }
    nmethod_life *nm = &f->lives[step->nmethod];
    count_feature(STEP_IN_CONTEXT, t->op, steps, nm->age);
    nm->age = (uint8_t)age_after(step, nm->age);
    nm->pins += step->kind == IC_STEP_PIN;
    nm->pins -= step->kind == IC_STEP_UNPIN;
    if ((step->kind == IC_STEP_SET_STATE || step->kind == IC_STEP_VISIT) && nm->age > IN_USE) {
        count_calls_from(f, step);
    } else if (step->kind == IC_STEP_SET_SITE && nm->age > IN_USE) {
        count_near_miss(f, DYING_CODE_PATCHED, t->op, stage_of(nm), 0, SURVEY_ROOM);
    }
}

void lives_attach(run_feedback *f) {
    f->patched_count = 0;
    memset(f->lives, 0, sizeof f->lives);
    engine_listen(f->run->engine, EVENT_STEP, on_step, f);
    engine_listen(f->run->engine, EVENT_STORE, on_store, f);
    engine_listen(f->run->engine, EVENT_CLAIM, on_change_of_hands, f);
    engine_listen(f->run->engine, EVENT_RETIRE, on_change_of_hands, f);
}
