/* Starts a campaign's jobs, watches them, and stops them. */
#ifndef HARNESS_CLI_FUZZ_SUPERVISOR_H
#define HARNESS_CLI_FUZZ_SUPERVISOR_H

#include "cli/fuzz/campaign.h"

/* Until the time is up, something is found, the engines finish or the tool is interrupted. */
void supervisor_run(campaign *c);

#endif
