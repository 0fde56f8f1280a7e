/* Features of nmethods' lives, and of the calls that link them. They come from steps and code
 * stores, since the views are not read at the safety level. */
#include "engine/code_space.h"
#include "model/progress.h"
#include "search/feedback/counters.h"
#include "search/feedback/feedback.h"
#include "search/survey.h"

enum {
    MOST_CALLS = 256,
    CALL_REL32 = 0xE8,
};

typedef enum age {
    NEW,
    IN_USE,
    NOT_ENTRANT,
    NOT_ENTRANT_AND_SWEPT,
    UNLOADED,
    ZOMBIE
} age;

typedef struct life {
    age age;
    uint32_t pins;
} life;

static life lives[NMETHOD_SLOTS];
static const uint8_t *patched_calls[MOST_CALLS]; /* their displacements */
static size_t patched_count;

void lives_reset(void) {
    patched_count = 0;
    for (size_t n = 0; n < NMETHOD_SLOTS; n++) {
        lives[n] = (life){NEW, 0};
    }
}

void feedback_code_store(const uint8_t *address, size_t size) {
    if (size != sizeof(int32_t) || code_space_peek(address - 1) != CALL_REL32) {
        return;
    }
    size_t i = 0;
    while (i < patched_count && patched_calls[i] != address) {
        i++;
    }
    if (i == patched_count && i < MOST_CALLS) {
        patched_calls[patched_count++] = address;
    }
}

/* Null if the call is in dead code. */
static const uint8_t *destination_of(const uint8_t *field) {
    int32_t displacement = 0;
    if (code_space_live_bytes(field, 1) == 0) {
        return NULL;
    }
    __builtin_memcpy_inline(&displacement, ic_code_writable(code_space_get(), field),
                            sizeof displacement);
    return field + sizeof displacement + displacement;
}

/* Sites of different kinds have their calls in different places. */
static uint32_t kind_of_call(const uint8_t *field) {
    return (uint32_t)((uintptr_t)field % IC_CODE_GRANULE);
}

void feedback_code_changes_hands(const uint8_t *blob, size_t size, const char *what) {
    for (size_t i = 0; i < patched_count; i++) {
        const uint8_t *field = patched_calls[i];
        if ((uintptr_t)destination_of(field) - (uintptr_t)blob < size) {
            count_near_miss(DANGLING_CALL, (uint8_t)what[0], kind_of_call(field),
                            (uintptr_t)field - (uintptr_t)blob < size, SURVEY_ROOM);
        }
    }
}

static uint32_t stage_of(uint32_t n) {
    return (uint32_t)lives[n].age << 1 | (lives[n].pins != 0);
}

/* What lies at the other end of a call. */
static uint32_t describe(const uint8_t *address) {
    const char *what = code_space_what(address);
    if (what == NULL) {
        return 0;
    }
    uint32_t n = code_space_number(address);
    return (uint32_t)(uint8_t)what[0] << 8 |
           (what[0] == 'n' && n < NMETHOD_SLOTS ? stage_of(n) : 0);
}

/* Most harm needs a call that outlives one of its ends, and these are the steps on the way. */
static void count_calls_from(const ic_step *step) {
    uint32_t moment = (uint32_t)step->kind << 8 | stage_of(step->nmethod);
    for (size_t i = 0; i < patched_count; i++) {
        const uint8_t *field = patched_calls[i];
        const uint8_t *destination = destination_of(field);
        if (destination != NULL && code_space_number(field) == step->nmethod) {
            count_near_miss(CALL_FROM, moment, kind_of_call(field), describe(destination),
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

void lives_step(const ic_step *step) {
    const thread_progress *t = &progress.threads[run_thread];
    life *nm = &lives[step->nmethod];
    count_feature(STEP_IN_CONTEXT, t->op, (uint32_t)t->last_step.kind << 8 | step->kind, nm->age);
    nm->age = age_after(step, nm->age);
    nm->pins += step->kind == IC_STEP_PIN;
    nm->pins -= step->kind == IC_STEP_UNPIN;
    if ((step->kind == IC_STEP_SET_STATE || step->kind == IC_STEP_VISIT) && nm->age > IN_USE) {
        count_calls_from(step);
    } else if (step->kind == IC_STEP_SET_SITE && nm->age > IN_USE) {
        count_near_miss(DYING_CODE_PATCHED, t->op, stage_of(step->nmethod), 0, SURVEY_ROOM);
    }
}
