/* Runs one input against an implementation, under the oracles. */
#ifndef HARNESS_FRONTEND_RUN_H
#define HARNESS_FRONTEND_RUN_H

#include "frontend/input/input.h"

#include <stdio.h>

typedef enum run_target {
    RUN_SEQUENTIAL,  /* ignores stops */
    RUN_INTERLEAVED, /* fibers */
    RUN_THREADS,     /* real threads; always at the safety level */
    RUN_TARGETS
} run_target;

/* Each level includes those before it. */
typedef enum oracle_level {
    ORACLE_SAFETY,
    ORACLE_INVARIANTS,
    ORACLE_ALL,
    ORACLE_LEVELS
} oracle_level;

extern const char *const run_target_names[RUN_TARGETS];
extern const char *const oracle_level_names[ORACLE_LEVELS];

typedef struct run_options {
    const ic_impl *impl;
    run_target target;
    oracle_level oracle; /* lowered to safety for an implementation that has no views */
    FILE *journal;       /* null, or where to write what happens: see report/journal.h */
    /* A finding above the safety level goes only to the journal, and the run goes on at the level
     * below, to show what it leads to. */
    bool press_on;
    bool caller_prints_replay;   /* leaves the `replay:` line out of a report */
    const struct workload *work; /* null, or what to do in place of just performing the records */
} run_options;

typedef struct run_outcome {
    uint64_t trace_hash; /* of every step and result, in order; free of addresses */
} run_outcome;

/* Returns if the input passes. A finding, a sanitizer's included, is printed on standard error with
 * a line `signature: WORD` in it, and ends the process: by abort, or as the sanitizer does. */
run_outcome run_input(const input *in, const run_options *options);

/* Whether the implementation keeps to the contract's form; if not, says why on standard error. */
bool run_accepts(const ic_impl *impl);

#endif
