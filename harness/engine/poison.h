/* Tells AddressSanitizer about memory that the harness manages itself. */
#pragma once

#include <sanitizer/asan_interface.h>
#include <stdbool.h>

/* As WITH_TSAN. The build defines ICFUZZ_ASAN for a harness that is linked with the sanitizer but
 * not instrumented. */
#if __has_feature(address_sanitizer) || defined(ICFUZZ_ASAN)
#define WITH_ASAN 1
#else
#define WITH_ASAN 0
#endif

typedef void asan_checker(const void *start);
asan_checker __asan_load1, __asan_load2, __asan_load4, __asan_load8;
asan_checker __asan_store1, __asan_store2, __asan_store4, __asan_store8;

static inline void poison(const void *start, size_t size) {
    if (WITH_ASAN) {
        __asan_poison_memory_region(start, size);
    }
}

static inline void unpoison(const void *start, size_t size) {
    if (WITH_ASAN) {
        __asan_unpoison_memory_region(start, size);
    }
}

/* Has the sanitizer check an access of 1, 2, 4 or 8 bytes, as it would an instrumented one. */
static inline void asan_check(const void *start, size_t size, bool writes) {
    if (WITH_ASAN) {
        static asan_checker *const checkers[][4] = {
            {__asan_load1, __asan_load2, __asan_load4, __asan_load8},
            {__asan_store1, __asan_store2, __asan_store4, __asan_store8}};
        checkers[writes][__builtin_ctzl(size)](start);
    }
}
