/* Microseconds for one input, with no fuzzing engine around it. Prints "NAME VALUE" lines.
 *
 * Linked with the release build of impl_fast and compiled with BENCH_ALONE, it times that build on
 * the same inputs: no hook, no stepper and no oracle but the check of each call's result. Mapping
 * and unmapping its code memory are left out, since the fuzz build does that only once. */
#include "model/model.h"
#include "search/generate.h"

#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    INPUTS = 200,
    USUAL_RECORDS = 64,
};

static input inputs[INPUTS];
static model *oracles;
static double untimed;

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void make_inputs(size_t records) {
    for (size_t i = 0; i < INPUTS; i++) {
        rng dice = {i};
        generator g;
        inputs[i].header = generate_header(&dice);
        generator_start(&g, NULL, &icfuzz_implementation, true, &dice);
        for (inputs[i].count = 0; inputs[i].count < records; inputs[i].count++) {
            inputs[i].records[inputs[i].count] = generator_next(&g);
        }
    }
}

static void run_all(const run_options *options) {
    for (size_t i = 0; i < INPUTS; i++) {
        model_run(oracles, &inputs[i], options);
    }
}

static void measure(const char *name, run_options options) {
    untimed = 0;
    double start = seconds();
    run_all(&options);
    printf("%s %g\n", name, (seconds() - start - untimed) * 1e6 / (double)INPUTS);
}

#ifdef BENCH_ALONE

static void *create_untimed(const ic_config *config, const ic_host *host) {
    double start = seconds();
    void *vm = icfuzz_implementation.create(config, host);
    untimed += seconds() - start;
    return vm;
}

static void destroy_untimed(void *vm) {
    double start = seconds();
    icfuzz_implementation.destroy(vm);
    untimed += seconds() - start;
}

static void one_round(void) {
    ic_impl alone = icfuzz_implementation;
    alone.create = create_untimed;
    alone.destroy = destroy_untimed;
    alone.views = NULL;
    make_inputs(USUAL_RECORDS);
    measure("input.alone", (run_options){.impl = &alone});
}

#else

/* In strict mode, any system call but read, write and exit kills the child. */
static bool makes_system_calls(const run_options *options) {
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        run_all(options);
        if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0) {
            run_all(options);
            syscall(SYS_exit, 0);
        }
        _exit(EXIT_FAILURE);
    }
    int status = 0;
    return waitpid(child, &status, 0) != child || status != 0;
}

static void one_round(void) {
    const run_options sequential = {&icfuzz_implementation, RUN_SEQUENTIAL, .oracle = ORACLE_ALL};
    const run_options interleaved = {&icfuzz_implementation, RUN_INTERLEAVED, .oracle = ORACLE_ALL};
    make_inputs(USUAL_RECORDS);
    measure("input.sequential", sequential);
    measure("input.interleaved", interleaved);
    printf("input.system_calls %d\n", makes_system_calls(&interleaved));
    make_inputs(10 * (size_t)USUAL_RECORDS);
    measure("input.long", sequential);
}

#endif

int main(void) {
    oracles = model_create();
    one_round(); /* warms up */
    puts("warm 1");
    one_round();
    return 0;
}
