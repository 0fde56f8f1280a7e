/* Holds threads of the JVM with the processor's debug registers, which change no code. They are set
 * through ptrace, which a process may use on its own child where perf_event_open is refused. */
#pragma once

#include "jvm/process.h"

/* The threads that one operation may run on. It starts zeroed. */
typedef struct tracer {
    size_t count;
    pid_t threads[MOST_JVM_THREADS];
    pid_t held; /* the one that has come to the breakpoint, or 0 */
    uint64_t breakpoint;
} tracer;

/* Exits with status 3 if the system refuses. */
void tracer_attach(tracer *t, const pid_t *threads, size_t count, uint64_t breakpoint);
void tracer_move(tracer *t, uint64_t breakpoint);
/* Does not wait. Returns where a thread is now held, or 0. */
uint64_t tracer_poll(tracer *t);
/* Each lets the held thread go on: for one instruction, or to the breakpoint. */
void tracer_step(tracer *t);
void tracer_continue(tracer *t);
/* Lets every thread go for good. */
void tracer_detach(tracer *t);
