/* The table of features that libFuzzer reads, and what the files of this folder share. */
#ifndef HARNESS_SEARCH_FEEDBACK_COUNTERS_H
#define HARNESS_SEARCH_FEEDBACK_COUNTERS_H

#include <icfuzz/jdk17.h>

typedef enum feature_family {
    SITUATION = 1,
    STEP_IN_CONTEXT,
    POINT_IN_OPERATION,
    CONFLICT,
    STEP_AFTER_CONFLICT,
    DANGLING_CALL,
    CALL_FROM,
    DYING_CODE_PATCHED,
    LOCKS_REVERSED,
} feature_family;

/* `a` and `b` have 16 bits, and `c` has 24. */
void count_feature(feature_family family, uint32_t a, uint32_t b, uint32_t c);
/* Also offers the input to the mutator: see search/near_misses.h. */
void count_near_miss(feature_family family, uint32_t a, uint32_t b, uint32_t c, uint32_t rival);

/* Names a word by its offset, which is the same in every process. */
uint32_t word_at(const void *address);

void conflicts_reset(void);
void lives_reset(void);
void lives_step(const ic_step *step);
void lock_order_reset(void);

#endif
