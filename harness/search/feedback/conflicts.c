/* Features of a schedule: which points touch the same word while an operation is open. */
#include "model/progress.h"
#include "search/feedback/counters.h"
#include "search/feedback/feedback.h"
#include "search/survey.h"

enum {
    WORD_SLOTS = 4096
};

typedef struct last_write {
    uint32_t tick;
    uint32_t tick_before; /* of the write before that one */
    uint32_t word;
    uint8_t thread;
    ic_point point;
} last_write;

static uint16_t surprises[THREAD_COUNT]; /* the last conflict since its last step, or 0 */
static last_write writes[WORD_SLOTS];
static uint32_t tick;
static uint32_t opened_at[THREAD_COUNT];
static uint32_t halted;      /* a bit for each thread */
static uint32_t interrupted; /* likewise: it has halted in its open operation */

/* The ticks run on from input to input, so that `writes` needs no clearing until they wrap. */
void conflicts_reset(void) {
    halted = 0;
    interrupted = 0;
    if (tick > UINT32_MAX / 2) {
        tick = 0;
        for (size_t i = 0; i < WORD_SLOTS; i++) {
            writes[i] = (last_write){0};
        }
    }
}

void feedback_opens(uint32_t thread) {
    opened_at[thread] = tick;
    surprises[thread] = 0;
}

void feedback_closes(uint32_t thread) {
    interrupted &= ~(1U << thread);
}

void feedback_halts(uint32_t thread) {
    halted |= 1U << thread;
    interrupted |= 1U << thread;
}

void feedback_runs(uint32_t thread) {
    halted &= ~(1U << thread);
}

void feedback_step(const ic_step *step) {
    if (surprises[run_thread] != 0) {
        count_feature(STEP_AFTER_CONFLICT, surprises[run_thread], step->kind,
                      step->kind == IC_STEP_ARRIVE ? (uint8_t)step->value : 0);
        surprises[run_thread] = 0;
    }
    if (step->nmethod != IC_NONE) {
        lives_step(step);
    }
}

__attribute__((noinline)) static void look_for_conflict(ic_point point, uint32_t word,
                                                        ic_access_kind kind) {
    last_write *last = &writes[word % WORD_SLOTS];
    if ((interrupted >> run_thread & 1) != 0 && last->word == word && last->thread != run_thread &&
        last->tick > opened_at[run_thread]) {
        bool twice = last->tick_before > opened_at[run_thread];
        if (point < IC_FIRST_POINT) { /* generated code, which can take no lock */
            count_near_miss(CONFLICT, last->point, point, twice, SURVEY_ROOM);
        } else {
            count_feature(CONFLICT, last->point, point, twice);
        }
        surprises[run_thread] = (uint16_t)(point << 1 | twice);
    }
    if (kind == IC_ACCESS_WRITE) {
        uint32_t before = last->word == word ? last->tick : 0;
        *last = (last_write){++tick, before, word, (uint8_t)run_thread, point};
    }
}

AT_EVERY_POINT void feedback_access(ic_point point, const void *address, ic_access_kind kind) {
    uint32_t thread = run_thread;
    uint32_t word = word_at(address);
    survey_access(run.working_on[thread], word, kind == IC_ACCESS_WRITE);
    count_feature(POINT_IN_OPERATION, progress.threads[thread].op, point, 0);
    if ((interrupted >> thread & 1) != 0 || (halted != 0 && kind == IC_ACCESS_WRITE)) {
        look_for_conflict(point, word, kind);
    }
}
