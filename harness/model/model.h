/* Runs inputs under the oracles. A process has one model, since its engine's addresses are fixed.
 */
#pragma once

#include "frontend/run.h"

typedef struct model model;

model *model_create(void);
/* Returns if the input passes. A finding, a sanitizer's included, is printed on standard error with
 * a line `signature: WORD` in it, and ends the process: by abort, or as the sanitizer does. */
run_outcome model_run(model *m, const input *in, const run_options *options);
