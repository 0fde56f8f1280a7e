#include "jvm/process.h"

#include "engine/address_map.h"
#include "engine/say.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    START_MICROSECONDS = 120 * 1000 * 1000, /* a debug build on a busy machine is that slow */
    OUT_OF_THE_WAY = 100,                   /* a descriptor above those that the agent is given */
};

/* The JVM must not outlive the harness, even with a thread held at a breakpoint. */
static _Noreturn void become_agent(const jvm_process *p, const int *ends, const char **arguments) {
    int moved[THREAD_COUNT];
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(p->output, STDOUT_FILENO);
    dup2(p->output, STDERR_FILENO);
    for (int id = 0; id < THREAD_COUNT; id++) {
        moved[id] = fcntl(ends[id], F_DUPFD, OUT_OF_THE_WAY);
    }
    for (int id = 0; id < THREAD_COUNT; id++) {
        dup2(moved[id], AGENT_FIRST_SOCKET + id);
    }
    closefrom(AGENT_FIRST_SOCKET + THREAD_COUNT);
    execv(arguments[0], (char **)arguments);
    perror(arguments[0]);
    _exit(EXIT_FAILURE);
}

bool process_launch(jvm_process *p, const char *library, const char *const *flags) {
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0) {
        setup_failure("this program's path");
    }
    const char *arguments[MOST_JVM_FLAGS + 3] = {say("%s/agent", dirname(self)), library};
    for (size_t i = 0; flags[i] != NULL; i++) {
        arguments[2 + i] = flags[i];
    }
    int ends[THREAD_COUNT];
    p->output = memfd_create("jvm-output", MFD_CLOEXEC);
    for (size_t id = 0; id < THREAD_COUNT; id++) {
        int pair[2];
        if (p->output < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0) {
            setup_failure("a connection to the JVM");
        }
        p->sockets[id] = pair[0];
        ends[id] = pair[1];
    }
    p->pid = fork();
    if (p->pid < 0) {
        setup_failure("a process for the JVM");
    } else if (p->pid == 0) {
        become_agent(p, ends, arguments);
    }
    for (size_t id = 0; id < THREAD_COUNT; id++) {
        close(ends[id]);
    }
    for (uint32_t id = 0; id < THREAD_COUNT; id++) {
        agent_reply ready;
        if (process_listen(p, id, START_MICROSECONDS, &ready) != HEARD_REPLY) {
            return false;
        }
        p->thread_ids[id] = ready.thread_id;
        p->library = ready.library;
    }
    return true;
}

/* Its traced threads must be reaped before it can be. */
void process_kill(jvm_process *p) {
    pid_t threads[MOST_JVM_THREADS];
    size_t count = process_threads(p, threads);
    kill(p->pid, SIGKILL);
    for (size_t i = 0; i < count; i++) {
        int status = 0;
        while (threads[i] != p->pid && waitpid(threads[i], &status, __WALL) > 0 &&
               WIFSTOPPED(status)) {
        }
    }
    waitpid(p->pid, NULL, 0);
    for (size_t id = 0; id < THREAD_COUNT; id++) {
        close(p->sockets[id]);
    }
    close(p->output);
    p->pid = 0;
}

/* If the JVM has died, that is heard next. */
void process_ask(const jvm_process *p, uint32_t thread, agent_request request) {
    send(p->sockets[thread], &request, sizeof request, MSG_NOSIGNAL);
}

hearing process_listen(const jvm_process *p, uint32_t thread, long microseconds,
                       agent_reply *reply) {
    struct pollfd wanted = {.fd = p->sockets[thread], .events = POLLIN};
    struct timespec limit = {microseconds / 1000000, microseconds % 1000000 * 1000};
    if (TEMP_FAILURE_RETRY(ppoll(&wanted, 1, &limit, NULL)) <= 0) {
        return HEARD_NOTHING;
    }
    return recv(wanted.fd, reply, sizeof *reply, 0) == sizeof *reply ? HEARD_REPLY : HEARD_DEATH;
}

size_t process_threads(const jvm_process *p, pid_t ids[MOST_JVM_THREADS]) {
    size_t count = 0;
    DIR *tasks = opendir(say("/proc/%d/task", p->pid));
    for (struct dirent *task;
         tasks != NULL && count < MOST_JVM_THREADS && (task = readdir(tasks)) != NULL;) {
        ids[count] = (pid_t)strtol(task->d_name, NULL, 10);
        count += ids[count] != 0;
    }
    if (tasks != NULL) {
        closedir(tasks);
    }
    return count;
}

bool process_is_asleep(const jvm_process *p) {
    pid_t threads[MOST_JVM_THREADS];
    for (size_t i = process_threads(p, threads); i-- > 0;) {
        char line[64] = ""; /* "ID (NAME) STATE", and a name has at most 15 bytes */
        int file = open(say("/proc/%d/task/%d/stat", p->pid, threads[i]), O_RDONLY | O_CLOEXEC);
        const char *name_end = read(file, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
        close(file);
        if (name_end != NULL && (name_end[2] == 'R' || name_end[2] == 'D')) {
            return false;
        }
    }
    return true;
}

char *process_output(const jvm_process *p) {
    off_t end = lseek(p->output, 0, SEEK_END);
    size_t size = end > 0 ? (size_t)end : 0;
    char *text = calloc(1, size + 1);
    if (text == NULL || pread(p->output, text, size, 0) < 0) {
        setup_failure("the JVM's output");
    }
    return text;
}
