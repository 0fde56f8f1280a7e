/* What ThreadSanitizer is told. The harness is built without it, and must add no happens-before
 * edge between logical threads, which would hide races, and no access, which would invent them. */
#ifndef HARNESS_ENGINE_TSAN_H
#define HARNESS_ENGINE_TSAN_H

#include <stdint.h>

#ifdef ICFUZZ_TSAN

#include <sanitizer/tsan_interface.h>

void __tsan_func_entry(uintptr_t pc);
void __tsan_func_exit(void);
void __tsan_write_range(void *start, unsigned long size);
void AnnotateIgnoreReadsBegin(const char *file, int line);
void AnnotateIgnoreReadsEnd(const char *file, int line);
void AnnotateIgnoreSyncBegin(const char *file, int line);
void AnnotateIgnoreSyncEnd(const char *file, int line);

/* Around harness work that reaches instrumented code or libc. These nest. Ignoring "reads" covers
 * writes too; synchronisation must be ignored as well, or a view's acquire load is an edge. */
static inline void tsan_look_away(void) {
    AnnotateIgnoreReadsBegin("", 0);
    AnnotateIgnoreSyncBegin("", 0);
}

static inline void tsan_look_back(void) {
    AnnotateIgnoreSyncEnd("", 0);
    AnnotateIgnoreReadsEnd("", 0);
}

static inline void tsan_acquire(void *token) {
    __tsan_acquire(token);
}

static inline void tsan_release(void *token) {
    __tsan_release(token);
}

static inline void tsan_write(void *start, unsigned long size) {
    __tsan_write_range(start, size);
}

/* Around an access made on behalf of the code that `pc` is in, to put that in a report's stack. */
static inline void tsan_call_from(uintptr_t pc) {
    __tsan_func_entry(pc);
}

static inline void tsan_return(void) {
    __tsan_func_exit();
}

#else

static inline void tsan_call_from(uintptr_t pc) {
    (void)pc;
}

static inline void tsan_return(void) {
}

static inline void tsan_look_away(void) {
}

static inline void tsan_look_back(void) {
}

static inline void tsan_acquire(void *token) {
    (void)token;
}

static inline void tsan_release(void *token) {
    (void)token;
}

static inline void tsan_write(void *start, unsigned long size) {
    (void)start;
    (void)size;
}

#endif

#endif
