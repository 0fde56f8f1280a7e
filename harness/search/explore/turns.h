/* A schedule is a series of turns. In a turn one thread runs until its operation ends, it blocks,
 * it spins, or it is preempted.
 *
 * Each turn is written as records at the end of the running input, which the ordinary scheduler
 * then obeys. So every schedule is an ordinary input, and the scheduler pays nothing for this. */
#ifndef HARNESS_SEARCH_EXPLORE_TURNS_H
#define HARNESS_SEARCH_EXPLORE_TURNS_H

#include "frontend/input/input.h"

typedef struct turn_result {
    uint32_t places; /* how many of its points the thread could have been preempted at */
    bool preempted;
    bool idle; /* it did nothing but find its lock taken */
} turn_result;

/* Returns the input to run, which has no records yet. `save_in` gets the same schedule in a form
 * that replays with no help from here. */
const input *turns_start(const input *given, input *save_in);

/* The rest are called between records. Sets of threads are bit sets. */

/* Those that can take the next turn. */
unsigned turns_ready(void);
/* Those that have spun, and have seen no other thread get anywhere since. */
unsigned turns_spinning(void);
bool turns_wait_for_lock(void);
bool turns_others_have_work(uint32_t thread);

/* Whether the input can hold another record. */
bool turns_have_room(void);
/* `preempt_at` counts the turn's points from 1, and is 0 for no preemption. */
void turn_begin(uint32_t thread, uint32_t preempt_at);
/* Returns false if it has added a record, because the turn is not over. */
bool turn_is_over(turn_result *result);

#endif
