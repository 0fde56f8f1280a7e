/* Running totals of a process. A target keeps them in the file that ICFUZZ_STATS names, if any, so
 * that the tool can watch without the target making a system call. One writer to a file. */
#ifndef HARNESS_FRONTEND_STATS_H
#define HARNESS_FRONTEND_STATS_H

#include "frontend/input/vocabulary.h"

typedef struct stats {
    uint64_t inputs; /* started */
    uint64_t records;
    uint64_t steps;
    uint64_t site_transitions;
    uint64_t preemptions;             /* stops reached inside the implementation */
    uint64_t events[MILESTONE_COUNT]; /* counted only with the invariants */
    uint64_t operations;              /* at the outcomes level only */
    uint64_t unchecked;               /* those of them that it could not judge in full */
    uint64_t arrivals[POINT_NUMBERS];
    uint64_t parked_at[POINT_NUMBERS];
} stats;

/* Goes on from what the file holds, creating it if need be. Null, with errno, if it cannot. */
stats *stats_map(const char *path);

#endif
