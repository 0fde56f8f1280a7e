/* The table of features that libFuzzer reads, and what the files of this folder share. */
#pragma once

#include "frontend/context.h"
#include "model/events.h"
#include "search/feedback/feedback.h"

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
void count_near_miss(run_feedback *f, feature_family family, uint32_t a, uint32_t b, uint32_t c,
                     uint32_t rival);

void conflicts_attach(run_feedback *f);
void lives_attach(run_feedback *f);
void lock_order_attach(run_feedback *f);
