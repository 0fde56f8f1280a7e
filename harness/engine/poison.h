/* Tells AddressSanitizer about memory that the harness manages itself. */
#ifndef HARNESS_ENGINE_POISON_H
#define HARNESS_ENGINE_POISON_H

#include <stddef.h>

/* The build also defines it for a harness that is linked with the sanitizer but not instrumented.
 */
#if __has_feature(address_sanitizer) && !defined(ICFUZZ_ASAN)
#define ICFUZZ_ASAN
#endif
#if __has_feature(memory_sanitizer)
#define ICFUZZ_MSAN
#include <sanitizer/msan_interface.h>
#endif

#ifdef ICFUZZ_ASAN

#include <sanitizer/asan_interface.h>

void __asan_loadN(const void *start, size_t size);

static inline void poison(const void *start, size_t size) {
    __asan_poison_memory_region(start, size);
}

static inline void unpoison(const void *start, size_t size) {
    __asan_unpoison_memory_region(start, size);
}

/* Has the sanitizer check a load, as it would an instrumented one. */
static inline void asan_check_load(const void *start, size_t size) {
    __asan_loadN(start, size);
}

#else

static inline void poison(const void *start, size_t size) {
    (void)start;
    (void)size;
}

static inline void unpoison(const void *start, size_t size) {
    (void)start;
    (void)size;
}

static inline void asan_check_load(const void *start, size_t size) {
    (void)start;
    (void)size;
}

#endif

#endif
