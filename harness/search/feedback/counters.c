#include "search/feedback/counters.h"

#include "engine/code_space.h"
#include "engine/heap.h"
#include "frontend/context.h"
#include "search/feedback/feedback.h"
#include "search/near_misses.h"

enum {
    COUNTER_BITS = 13 /* libFuzzer clears and scans them all for every input */
};

/* The linker's bounds of the edge counters. A build with no coverage has none. */
extern uint8_t __start___sancov_cntrs[] __attribute__((weak));
extern uint8_t __stop___sancov_cntrs[] __attribute__((weak));

__attribute__((used,
               section("__libfuzzer_extra_counters"))) static uint8_t counters[1 << COUNTER_BITS];

static uint64_t hash(feature_family family, uint32_t a, uint32_t b, uint32_t c) {
    uint64_t key = (uint64_t)family << 56 | (uint64_t)a << 40 | (uint64_t)b << 24 | c;
    return key * UINT64_C(0x9e3779b97f4a7c15);
}

__attribute__((no_sanitize("address"))) void count_feature(feature_family family, uint32_t a,
                                                           uint32_t b, uint32_t c) {
    counters[hash(family, a, b, c) >> (64 - COUNTER_BITS)] = 1;
}

void count_near_miss(feature_family family, uint32_t a, uint32_t b, uint32_t c, uint32_t rival) {
    count_feature(family, a, b, c);
    near_miss_note(family, hash(family, a, b, c), survey_last_arrival(run.working_on[run_thread]),
                   rival);
}

AT_EVERY_POINT uint32_t word_at(const void *address) {
    size_t offset = heap_offset((uintptr_t)address);
    if (offset != SIZE_MAX) {
        return (uint32_t)((offset + CODE_SPACE_BYTES) / sizeof(uint32_t));
    }
    return (uint32_t)(code_space_offset(address) / sizeof(uint32_t));
}

void feedback_reset(void) {
    conflicts_reset();
    lives_reset();
    lock_order_reset();
}

void feedback_situation(uint32_t a, uint32_t b, uint32_t c) {
    count_feature(SITUATION, a, b, c);
}

__attribute__((no_sanitize("address", "coverage"))) void feedback_flatten_edges(void) {
    size_t edges = (uintptr_t)__stop___sancov_cntrs - (uintptr_t)__start___sancov_cntrs;
    for (size_t i = 0; i < edges; i++) {
        __start___sancov_cntrs[i] = __start___sancov_cntrs[i] != 0;
    }
}
