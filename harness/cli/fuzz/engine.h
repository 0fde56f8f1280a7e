/* What differs between libFuzzer and AFL++. */
#ifndef HARNESS_CLI_FUZZ_ENGINE_H
#define HARNESS_CLI_FUZZ_ENGINE_H

#include "cli/fuzz/campaign.h"

struct engine {
    const char *name;
    setup_program *program;
    /* Beginnings of flags that would undo the tool's own, and of those that end a run. */
    const char *const *refused_flags;
    const char *const *ending_flags;
    /* How many kept inputs it starts from for each second of a run. Loading them then takes a small
     * part of the run, even on the slowest setup. */
    unsigned inputs_per_second;
    /* It runs inputs in a child, which it times and replaces; and it passes over a failing seed. */
    bool outlives_findings;

    /* Puts the user's flags in the plan. Ends the tool at one that it would misread or ignore. */
    void (*take_flags)(plan *p, char **flags);
    launch (*command)(const campaign *c, const job *j);
    /* Where it leaves new inputs. */
    const char *(*queue)(const campaign *c, const job *j);
    /* Records the failures that it has met since the last call, and returns whether one has ended
     * its process. Unless it outlives findings, it is called once for each process, at the end. */
    bool (*collect)(campaign *c, job *j);
    bool (*has_mutated)(const campaign *c, const job *j);
};

extern const engine libfuzzer_engine;
extern const engine afl_engine;

/* The percentage of edges that behave alike on repeated runs, or a negative. */
double afl_stability(const campaign *c, const job *j);
/* The target and the flags that any run of libFuzzer on this setup has. */
launch libfuzzer_launch(const setup *on);

#endif
