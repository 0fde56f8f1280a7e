/* Child processes, the scratch folder, interruption and time. However the tool ends, SIGKILL
 * included, its children end and the scratch folder goes. Ctrl-Z suspends the children too. */
#pragma once

#include "cli/system/text.h"

#include <stdint.h>
#include <unistd.h>

enum {
    MOST_PASSED = 3
};

typedef struct launch {
    GPtrArray *arguments; /* for strings_add */
    GStrv environment;
    int output;              /* becomes its standard output and standard error */
    int passed[MOST_PASSED]; /* become its descriptors 3, 4 and 5; a 0 ends the list */
} launch;

/* With the tool's own environment. */
launch launch_of(const char *program, int output);
void launch_set(launch *how, const char *variable, const char *value);
/* Puts the tool's options after the user's own, for every sanitizer. */
void launch_sanitizer_options(launch *how, bool symbolize);

/* Both free the launch, and end the tool if the program cannot be started. */
pid_t process_start(launch *how);
/* Returns the wait status, and in `printed` the end of its output, to free. */
int process_run(launch *how, char **printed);
/* The largest resident size among the process and its descendants. */
uint64_t process_resident_kb(pid_t process);

unsigned core_count(void);

/* A file in memory, to share with a child. If `size` is not 0, it is also mapped at `*mapped`. */
int memory_file(const char *name, size_t size, void *mapped);

const char *scratch_folder(void);
/* Ends all children and removes the scratch folder. It runs at exit; call it before an exec. */
void process_clean_up(void);

/* From now on Ctrl-C, SIGTERM and SIGHUP only make `interrupted` true. Clears it. */
void interrupts_catch(void);
bool interrupted(void);

/* It stands still between Ctrl-Z and `fg`. */
double seconds_now(void);

/* Tells a child that hangs from one that was suspended along with the tool. Starts as {0}. */
typedef struct watchdog {
    uint64_t progress;
    double looked;
    double stalled;
} watchdog;

/* For how many seconds `progress` has been seen to stay the same. Call it many times a second. */
double watchdog_look(watchdog *w, uint64_t progress);
