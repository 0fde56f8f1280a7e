/* Shrinks a failing input by trying candidates in a worker. */
#pragma once

#include "cli/trial/trial.h"
#include "search/shrink/shrink.h"

/* `in` has no expectations, and fails as `failure` says. Leaves in it the best input found with the
 * same signature, even if the tool is interrupted. Returns how many candidates were run. */
size_t shrinking_run(workers *crew, input *in, const verdict *failure, shrink_method *method);
/* For the top of a minimised scenario. */
const char *shrinking_comment(const verdict *failure);
