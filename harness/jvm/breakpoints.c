#include "jvm/breakpoints.h"

#include "engine/address_map.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

enum {
    ADDRESS_REGISTER = offsetof(struct user, u_debugreg[0]),
    CONTROL_REGISTER = offsetof(struct user, u_debugreg[7]),
    BREAK_ON_EXECUTION = 1,
};

static long trace(enum __ptrace_request request, pid_t thread, uint64_t address, uint64_t data) {
    return ptrace(request, thread, pointer_to(address), pointer_to(data));
}

static bool is_trap(int status) {
    return status >> 8 == SIGTRAP;
}

/* The JVM lives on SIGSEGV, for its polls and null checks, so its signals are passed on. */
static uint64_t signal_to_pass(int status) {
    return is_trap(status) || status >> 16 != 0 ? 0 : (uint64_t)WSTOPSIG(status);
}

/* A trap that is still queued would kill the JVM once no one traces it. */
static bool has_trap_queued(pid_t thread) {
    siginfo_t queued[4];
    struct __ptrace_peeksiginfo_args which = {.nr = sizeof queued / sizeof *queued};
    for (long i = ptrace(PTRACE_PEEKSIGINFO, thread, &which, queued); i-- > 0;) {
        if (queued[i].si_signo == SIGTRAP) {
            return true;
        }
    }
    return false;
}

/* Returns the signal that it is due when it goes on. A thread that has ended needs no stopping. */
static uint64_t halt(pid_t thread) {
    int status = 0;
    trace(PTRACE_INTERRUPT, thread, 0, 0);
    while (TEMP_FAILURE_RETRY(waitpid(thread, &status, __WALL)) > 0 && WIFSTOPPED(status) &&
           has_trap_queued(thread)) {
        trace(PTRACE_CONT, thread, 0, signal_to_pass(status));
    }
    return WIFSTOPPED(status) ? signal_to_pass(status) : 0;
}

void tracer_attach(tracer *t, const pid_t *threads, size_t count, uint64_t breakpoint) {
    t->breakpoint = breakpoint;
    for (const pid_t *thread = threads; thread < threads + count; thread++) {
        if (trace(PTRACE_SEIZE, *thread, 0, 0) == 0) {
            uint64_t signal = halt(*thread);
            t->threads[t->count++] = *thread;
            if (trace(PTRACE_POKEUSER, *thread, ADDRESS_REGISTER, breakpoint) == 0 &&
                trace(PTRACE_POKEUSER, *thread, CONTROL_REGISTER, BREAK_ON_EXECUTION) == 0 &&
                trace(PTRACE_CONT, *thread, 0, signal) == 0) {
                continue;
            }
        }
        if (errno != ESRCH) {
            setup_failure(
                "a hardware breakpoint in the JVM, by ptrace. Allow that (kernel.yama.ptrace_scope "
                "at most 1, and no debugger attached), or use --target sequential");
        }
    }
}

void tracer_move(tracer *t, uint64_t breakpoint) {
    t->breakpoint = breakpoint;
    for (const pid_t *thread = t->threads; thread < t->threads + t->count; thread++) {
        uint64_t signal = *thread == t->held ? 0 : halt(*thread);
        trace(PTRACE_POKEUSER, *thread, ADDRESS_REGISTER, breakpoint);
        if (*thread != t->held) {
            trace(PTRACE_CONT, *thread, 0, signal);
        }
    }
}

uint64_t tracer_poll(tracer *t) {
    for (size_t i = 0; i < t->count && t->held == 0; i++) {
        int status = 0;
        if (waitpid(t->threads[i], &status, __WALL | WNOHANG) <= 0 || !WIFSTOPPED(status)) {
            continue;
        }
        if (is_trap(status)) {
            t->held = t->threads[i];
        } else {
            trace(PTRACE_CONT, t->threads[i], 0, signal_to_pass(status));
        }
    }
    return t->held != 0
               ? (uint64_t)trace(PTRACE_PEEKUSER, t->held, offsetof(struct user, regs.rip), 0)
               : 0;
}

/* A step takes microseconds, so it is waited for. It is left for tracer_poll to collect. */
void tracer_step(tracer *t) {
    siginfo_t ignored;
    trace(PTRACE_SINGLESTEP, t->held, 0, 0);
    waitid(P_PID, (id_t)t->held, &ignored, WEXITED | WSTOPPED | WNOWAIT | __WALL);
    t->held = 0;
}

void tracer_continue(tracer *t) {
    trace(PTRACE_CONT, t->held, 0, 0);
    t->held = 0;
}

void tracer_detach(tracer *t) {
    for (const pid_t *thread = t->threads; thread < t->threads + t->count; thread++) {
        uint64_t signal = *thread == t->held ? 0 : halt(*thread);
        trace(PTRACE_POKEUSER, *thread, CONTROL_REGISTER, 0);
        trace(PTRACE_DETACH, *thread, 0, signal);
    }
    t->count = 0;
    t->held = 0;
}
