/* One run of `icfuzz fuzz`. A job is one engine process on one setup, started again after each
 * finding if the run is to keep going. */
#ifndef HARNESS_CLI_FUZZ_CAMPAIGN_H
#define HARNESS_CLI_FUZZ_CAMPAIGN_H

#include "cli/fuzz/pool.h"
#include "cli/trial/trial.h"
#include "frontend/stats.h"

typedef struct engine engine;

/* What the user asked for. */
typedef struct plan {
    const engine *engine;
    setups setups;
    unsigned seconds; /* 0 if the engine's flags end the run */
    unsigned at_once; /* how many jobs may run at a time */
    unsigned seed;
    bool no_seeds;
    bool keep_going;
    const char *out;
    path corpus;
    const char *read_only_corpus; /* or null */
    char **engine_flags;          /* ends with a null */
} plan;

typedef struct job {
    setup setup;
    unsigned number;
    char name[64];
    pid_t process; /* 0 if none is running */
    bool paused;
    unsigned launches;
    uint64_t peak_kb;
} job;

/* One signature, and the inputs that fail with it. */
typedef struct finding {
    signature signature;
    setup setup;
    double seconds; /* into the run, when it was first seen */
    uint64_t inputs;
    size_t count;
    words files;     /* the few that are kept */
    input smallest;  /* of those that fail on `setup` */
    path reproducer; /* the file with that input */
    bool minimized;
} finding;

typedef struct campaign {
    plan plan;
    pool pool;
    job *jobs;
    size_t job_count;
    finding *findings;
    size_t finding_count;
    size_t seeds;
    size_t resumed; /* inputs that the corpus began with */
    double started;
    double seconds; /* spent fuzzing so far */
    bool interrupted;
    words errors; /* why the run itself failed */
} campaign;

/* Prepares the output folder and the pool. */
void campaign_open(campaign *c);
/* Fuzzes until the time is up, something is found, the engines finish or the tool is interrupted.
 */
void campaign_run(campaign *c);
void campaign_close(campaign *c);

path job_log(const campaign *c, const job *j);
/* Its end, as a string to free. */
char *job_log_tail(const campaign *c, const job *j);
/* Something of the job's in the scratch folder. */
path job_scratch(const job *j, const char *name);
stats job_stats(const job *j);
/* Summed over the jobs of one setup, or over all if `only` is null. */
stats campaign_stats(const campaign *c, const setup *only);

#endif
