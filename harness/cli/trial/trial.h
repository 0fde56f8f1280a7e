/* Runs an input in a worker process, where a failure cannot take the tool with it. */
#pragma once

#include "cli/trial/setup.h"
#include "cli/trial/signature.h"
#include "engine/journal.h"

enum {
    TRIAL_JOURNAL = 1 << 0,
    TRIAL_PRESS_ON = 1 << 1,  /* see run_options */
    TRIAL_SYMBOLIZE = 1 << 2, /* names in stacks: far slower, so only for a report that is shown */
    TRIAL_SEVERITY = 1 << 3,  /* takes up to two more runs */
    TRIAL_FRESH = 1 << 4,     /* in a process that has run no other input */
    TRIAL_SHOWN = TRIAL_SYMBOLIZE | TRIAL_SEVERITY,
};

enum {
    THREADS_ATTEMPTS = 100 /* how often the threads target runs an input before it has passed */
};

typedef struct verdict {
    setup setup;
    const char *signature; /* null if it passed, or if the tool was interrupted meanwhile */
    /* With TRIAL_SEVERITY, if it failed at --oracle all: "steps only", "outcomes" or "harm". The
     * report then says so too. */
    const char *severity;
    char *report;         /* all that the run printed; if it failed, with a `signature:` line */
    run_journal *journal; /* null without TRIAL_JOURNAL */
} verdict;

void verdict_clear(verdict *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(verdict, verdict_clear)

typedef struct worker {
    struct worker_job *job; /* null until it is started */
    bool used;              /* its runner has passed an input */
    int socket;
    int report;
    run_journal *journal;
    size_t journal_room;
} worker;

/* Each is started when it is first needed, and lasts as long as the tool. Starts as {0}. */
typedef struct workers {
    worker plain[SANITIZERS];
    worker symbolizing[SANITIZERS];
} workers;

const char *worker_program(const setup *how);

/* `wishes` is a set of TRIAL_ bits. Ends the tool if the worker itself does not work. */
verdict trial_run(workers *crew, const input *in, const setup *how, unsigned wishes);
/* The verdict of the first setup that fails. If none does, that of the last, which is the one that
 * heeds stops if any does. */
verdict trial_until_failure(workers *crew, const input *in, const setups *choices, unsigned wishes);

/* For a failure that the harness did not see: `output`, then a report of the same kind as its. */
char *trial_silent_report(const char *output, const input *in, const char *signature);
