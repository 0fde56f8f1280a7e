/* Says where two runs of one input first differ, for a finding that does not replay. */
#ifndef HARNESS_CLI_FUZZ_DIVERGENCE_H
#define HARNESS_CLI_FUZZ_DIVERGENCE_H

#include "cli/trial/trial.h"
#include "frontend/outbox.h"

/* `fuzzed` is the path of the run that failed. If it is empty, two replays are compared. */
const char *divergence(workers *crew, const input *in, const setup *how, const run_path *fuzzed);

#endif
