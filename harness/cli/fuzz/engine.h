/* The two engines. */
#ifndef HARNESS_CLI_FUZZ_ENGINE_H
#define HARNESS_CLI_FUZZ_ENGINE_H

#include "cli/fuzz/campaign.h"

extern const engine libfuzzer_engine;
extern const engine afl_engine;

/* The percentage of edges that behave alike on repeated runs, or a negative. */
double afl_stability(const campaign *c, const job *j);
/* The target and the flags that any run of libFuzzer on this setup has. */
launch libfuzzer_launch(const setup *on);

#endif
