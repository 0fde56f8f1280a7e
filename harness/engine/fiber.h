/* Stacks that are switched by hand, with the sanitizers kept informed. */
#ifndef HARNESS_ENGINE_FIBER_H
#define HARNESS_ENGINE_FIBER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed, it stands for the OS thread's own stack. */
typedef struct fiber {
    void *saved_rsp;
    const void *stack;
    size_t stack_size;
    void *fake_stack; /* AddressSanitizer's */
    void *tsan_fiber;
    struct fiber *resumer;
    void (*body)(uint32_t argument);
    uint32_t argument;
} fiber;

/* Makes `body`, which never returns, the next thing that the fiber runs. The stack is kept for the
 * life of the process. ThreadSanitizer takes a fiber that `is_thread` for an unsynchronised thread,
 * and any other for part of whoever resumes it. */
void fiber_start(fiber *f, void (*body)(uint32_t), uint32_t argument, bool is_thread);
/* Runs the fiber until it yields. */
void fiber_resume(fiber *f);
void fiber_yield(void);

#endif
