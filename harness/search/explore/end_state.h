/* What a run has come to when its operations are done, before the threads wind down: the result of
 * each call and of each of the implementation's own operations, and what the views show.
 *
 * The text has one fact to a line. It holds no address, and no number of a stub or a holder, so two
 * runs end in the same state exactly if their texts are equal. */
#ifndef HARNESS_SEARCH_EXPLORE_END_STATE_H
#define HARNESS_SEARCH_EXPLORE_END_STATE_H

#include "frontend/input/input.h"

enum {
    END_STATE_MAX_OPERATIONS = 64,
    END_STATE_BYTES = 24 << 10, /* twice what 16 full nmethods and all the results need */
};

/* Before a run in which each thread does what it does in `given`, which has no resumes. */
void end_state_start(const input *given);
/* For that run's workload, in place of perform_record and perform_wind_down. */
void end_state_perform(uint32_t thread, const record *r);
void end_state_wind_down(uint32_t thread);
const char *end_state_text(void);

#endif
