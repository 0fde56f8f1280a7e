/* One running JVM, as a child process that hosts the agent. */
#pragma once

#include "jvm/protocol.h"

#include <sys/types.h>

enum {
    MOST_JVM_FLAGS = 128,
    MOST_JVM_THREADS = 256,
};

typedef struct jvm_process {
    pid_t pid; /* 0 if it is not running */
    int sockets[THREAD_COUNT];
    pid_t thread_ids[THREAD_COUNT];
    int output;       /* a file with all that it has printed */
    uint64_t library; /* where libjvm.so is loaded */
} jvm_process;

typedef enum hearing {
    HEARD_NOTHING,
    HEARD_REPLY,
    HEARD_DEATH,
} hearing;

/* `flags` ends with a null. Returns false if the JVM does not start. */
bool process_launch(jvm_process *p, const char *library, const char *const *flags);
void process_kill(jvm_process *p);

void process_ask(const jvm_process *p, uint32_t thread, agent_request request);
hearing process_listen(const jvm_process *p, uint32_t thread, long microseconds,
                       agent_reply *reply);

/* Returns how many there are. */
size_t process_threads(const jvm_process *p, pid_t ids[MOST_JVM_THREADS]);
/* Whether none of its threads is running, or waiting for a processor or the disk. */
bool process_is_asleep(const jvm_process *p);
/* All that it has printed, to free. */
char *process_output(const jvm_process *p);
