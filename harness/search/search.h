/* What a fuzzing process has learnt from its runs. It shapes only which inputs are tried, never a
 * verdict. A mutator outside the target's process has one that stays empty. */
#pragma once

#include "frontend/run.h"
#include "search/feedback/feedback.h"
#include "search/race.h"

/* Rounds of mutation that all start from one input: see mutate.c. */
typedef struct race_series {
    enum {
        NO_SERIES,
        AWAITING_TRACE,
        RACING
    } phase;
    input original;
    survey_trace trace;
} race_series;

/* It starts zeroed. */
typedef struct search_state {
    run_survey survey;
    near_misses near_misses;
    run_feedback feedback;
    race_tries tries;
    race_series series;
    input in; /* being mutated */
    input donor;
} search_state;

/* For the options of the runs to learn from. It does nothing on real threads. */
run_observer search_observer(search_state *search);
