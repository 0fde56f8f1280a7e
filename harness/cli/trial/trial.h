/* Runs an input in a worker process, where a failure cannot take the tool with it. */
#ifndef HARNESS_CLI_TRIAL_TRIAL_H
#define HARNESS_CLI_TRIAL_TRIAL_H

#include "cli/trial/setup.h"
#include "cli/trial/signature.h"

enum {
    TRIAL_JOURNAL = 1 << 0,
    TRIAL_PRESS_ON = 1 << 1,  /* see run_options */
    TRIAL_SYMBOLIZE = 1 << 2, /* names in stacks: far slower, so only for a report that is shown */
};

enum {
    THREADS_ATTEMPTS = 100 /* how often the threads target runs an input before it has passed */
};

typedef struct verdict {
    setup setup;
    bool failed;         /* false too if the tool was interrupted meanwhile */
    signature signature; /* if it failed */
    uint64_t trace_hash; /* if it passed */
    char *report;        /* all that the run printed; if it failed, with a `signature:` line */
    struct run_journal *journal; /* null without TRIAL_JOURNAL */
} verdict;

/* The setups that the flags leave open, among those that have a worker. */
setups trial_setups(const setup_flags *flags);

/* `wishes` is a set of TRIAL_ bits. Ends the tool if the worker itself does not work. */
verdict trial_run(const input *in, const setup *how, unsigned wishes);
/* The verdict of the first setup that fails. If none does, that of the last, which is the one that
 * heeds stops if any does. */
verdict trial_until_failure(const input *in, const setups *choices, unsigned wishes);
void verdict_free(verdict *result);

/* Adds advice on standard error if this output of a process that died at start-up calls for it. */
void trial_advise_on_start_up(const char *output);

#endif
