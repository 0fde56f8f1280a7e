/* Running totals of a process. A target keeps them in the file that ICFUZZ_STATS names, if any, so
 * that the tool can watch without the target making a system call. One writer to a file. */
#pragma once

#include "frontend/input/vocabulary.h"

/* Why a real JVM has left out what an input asks for, or the reference has not judged it.
 * X(NAME, key in summary.json, whether it was left out, what is counted) */
// clang-format off
#define DEPARTURES(X) \
    X(LACKED, "lacked_operation", true, "pins, adapters, redefinitions") \
    X(OSR, "osr", true, "OSR compilations") \
    X(NOT_COMPILED, "not_compiled", true, "compilations that gave no code") \
    X(NO_SUCH_SITE, "no_such_site", true, "calls at final sites, or that name another loader's class") \
    X(FRAME, "frame", true, "calls from a deoptimised frame, or not from the top one") \
    X(PHASE, "phase", true, "GC phases: each `collect` is a whole cycle") \
    X(SHORTAGE, "shortage", true, "shortages of memory") \
    X(NO_SWEEPER, "no_sweeper", true, "sweeps (no sweeper: JDK-8290025)") \
    X(NO_SUCH_POINT, "no_such_point", true, "stops at a function that libjvm.so has no symbol for") \
    X(NO_SUCH_COLLECTOR, "no_such_collector", true, "inputs' collectors, replaced by Serial") \
    X(JUDGED_BY_RULES, "rules_only", false, "sweeps and cleanings, held to the invariants instead") \
    X(NO_STUBS, "no_stubs", false, "operations, as sites work otherwise (JDK-8322630)") \
    X(BLOCKED, "blocked", false, "operations that ran at once with a blocked one") \
    X(HELD_INSIDE, "held_inside", false, "operations beside a stop in one of the JVM's own threads")
// clang-format on

typedef enum departure {
#define DEPARTURE_ENUMERATOR(name, ...) DEPARTURE_##name,
    DEPARTURES(DEPARTURE_ENUMERATOR)
#undef DEPARTURE_ENUMERATOR
    DEPARTURE_KINDS
} departure;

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
    uint64_t departures[DEPARTURE_KINDS];
} stats;

/* Goes on from what the file holds, creating it if need be. Null, with errno, if it cannot. */
stats *stats_map(const char *path);
