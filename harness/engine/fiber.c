#include "engine/fiber.h"

#include "engine/poison.h"
#include "engine/tsan.h"
#include "frontend/report.h"

#include <sys/mman.h>

enum {
    STACK_BYTES = 512 * 1024, /* a sanitizer prints its report on this stack */
    GUARD_BYTES = 4096,
    SAVED_REGISTERS = 6,
};

static fiber own_stack;
static fiber *running = &own_stack;

/* swapcontext also saves the signal mask, a system call that costs more than a whole operation. */
void fiber_switch_stacks(void **save_rsp, void *load_rsp);
__asm__(".pushsection .text\n"
        ".globl fiber_switch_stacks\n"
        ".hidden fiber_switch_stacks\n"
        ".type fiber_switch_stacks, @function\n"
        "fiber_switch_stacks:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi)\n"
        "  mov %rsi, %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  ret\n"
        ".size fiber_switch_stacks, . - fiber_switch_stacks\n"
        ".popsection\n");

static void announce_leaving(fiber *from, fiber *to) {
#ifdef ICFUZZ_ASAN
    __sanitizer_start_switch_fiber(&from->fake_stack, to->stack, to->stack_size);
#endif
#ifdef ICFUZZ_MSAN
    __msan_start_switch_fiber(to->stack, to->stack_size);
#endif
    (void)from;
    (void)to;
}

/* The bounds of the OS thread's stack are learnt on first leaving it. */
static void announce_arrival(fiber *at) {
    bool learn = own_stack.stack == NULL;
    const void **stack = learn ? &own_stack.stack : NULL;
    size_t *size = learn ? &own_stack.stack_size : NULL;
#ifdef ICFUZZ_ASAN
    __sanitizer_finish_switch_fiber(at->fake_stack, stack, size);
#endif
#ifdef ICFUZZ_MSAN
    __msan_finish_switch_fiber(stack, size);
#endif
    (void)at;
    (void)stack;
    (void)size;
}

static void switch_to(fiber *to) {
    fiber *from = running;
    running = to;
    announce_leaving(from, to);
    fiber_switch_stacks(&from->saved_rsp, to->saved_rsp);
    announce_arrival(from);
}

static void first_frame(void) {
    announce_arrival(running);
    running->body(running->argument);
    __builtin_trap();
}

void fiber_start(fiber *f, void (*body)(uint32_t), uint32_t argument, bool is_thread) {
    if (f->stack == NULL) {
        uint8_t *memory = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
        if (memory == MAP_FAILED || mprotect(memory, GUARD_BYTES, PROT_NONE) != 0) {
            report_setup_failure("a fiber's stack");
        }
        f->stack = memory + GUARD_BYTES;
        f->stack_size = STACK_BYTES;
    }
#ifdef ICFUZZ_TSAN
    if (is_thread) {
        f->tsan_fiber = __tsan_create_fiber(0);
        __tsan_set_fiber_name(f->tsan_fiber, vocabulary_word(OPERAND_THREAD, argument));
    }
#endif
    (void)is_thread;
    unpoison(f->stack, f->stack_size);
    /* What fiber_switch_stacks pops, and a null return address that ends a backtrace. */
    uintptr_t *top = (uintptr_t *)f->stack + STACK_BYTES / sizeof(uintptr_t);
    *--top = 0;
    *--top = (uintptr_t)first_frame;
    for (int i = 0; i < SAVED_REGISTERS; i++) {
        *--top = 0;
    }
    f->saved_rsp = top;
    f->body = body;
    f->argument = argument;
}

void fiber_resume(fiber *f) {
    f->resumer = running;
#ifdef ICFUZZ_TSAN
    if (f->tsan_fiber != NULL) {
        running->tsan_fiber = __tsan_get_current_fiber();
        __tsan_switch_to_fiber(f->tsan_fiber, __tsan_switch_to_fiber_no_sync);
    }
#endif
    switch_to(f);
}

void fiber_yield(void) {
#ifdef ICFUZZ_TSAN
    if (running->tsan_fiber != NULL) {
        __tsan_switch_to_fiber(running->resumer->tsan_fiber, __tsan_switch_to_fiber_no_sync);
    }
#endif
    switch_to(running->resumer);
}
