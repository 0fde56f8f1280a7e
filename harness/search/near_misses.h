/* Keeps a short input for each kind of hazardous state that runs have reached, such as a call left
 * aiming at freed code. Such a state is often legal, and one record or one stop away from harm. An
 * engine gives it no more time than any of the thousand other inputs in its corpus, so the mutator
 * goes back to the rarest of them by itself. */
#pragma once

#include "search/survey.h"

enum {
    NEAR_MISS_FAMILIES = 16,
    NEAR_MISS_BITS = 10, /* several times as many kinds as there are, so that few share a place */
    NEAR_MISS_KINDS = 1 << NEAR_MISS_BITS,
    NEAR_MISS_RECORDS = 64,
};

typedef struct near_miss {
    uint32_t runs; /* that have reached it */
    uint8_t family;
    bool is_noted; /* in the run in progress */
    input_header header;
    size_t count;
    record records[NEAR_MISS_RECORDS];
} near_miss;

typedef struct near_miss_family {
    size_t count;
    uint16_t kinds[NEAR_MISS_KINDS];
} near_miss_family;

typedef struct near_misses {
    near_miss kinds[NEAR_MISS_KINDS];
    near_miss_family known[NEAR_MISS_FAMILIES];
    uint8_t families[NEAR_MISS_FAMILIES];
    size_t family_count;
    uint16_t noted[NEAR_MISS_KINDS];
    size_t noted_count;
    const near_miss *last_taken;
} near_misses;

/* The run in progress has reached that kind. Returns whether it is the one last taken. Each family
 * gets the same share of the time, however many kinds it has. */
bool near_miss_note(near_misses *all, unsigned family, uint64_t kind_hash);
/* `in` is the input that has passed, or null. */
void near_misses_finish(near_misses *all, const input *in);

/* Replaces the input, unless none is kept. */
void near_miss_take(near_misses *all, input *in, rng *dice);
