/* Every child joins the process group of the keeper, a forked copy of the tool that only waits for
 * a pipe to close. The kernel closes it when the tool dies, and the keeper then ends its group.
 * Being outside the terminal's group, children do not see Ctrl-C: the tool stops them in order. */
#include "cli/system/process.h"

#include "cli/system/files.h"
#include "cli/system/status.h"

#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
    GRACE_SECONDS = 1,
    PRINTED_BYTES = 1 << 20,
};

/* A longer gap between a watchdog's looks means that the tool was not running. */
static const double longest_look = 0.25;

/* What signal handlers and the exit handler need, and so cannot be passed. */
static struct {
    pid_t keeper;
    char *scratch;
    volatile sig_atomic_t interrupted;
    _Atomic gint64 suspended_microseconds;
} tool;

static _Noreturn void keep(int lifeline) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setpgid(0, 0);
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
    /* afl-fuzz needs SIGTERM first: only it can end its target, which is in another session. */
    killpg(getpid(), SIGTERM);
    killpg(getpid(), SIGCONT);
    sleep(GRACE_SECONDS);
    folder_remove(tool.scratch);
    killpg(getpid(), SIGKILL);
    _exit(0);
}

static void signal_children(int number) {
    if (tool.keeper != 0) {
        killpg(tool.keeper, number);
    }
}

/* The keeper blocks SIGTSTP, so it can still clean up if the suspended tool is killed. */
static void suspend(int number) {
    gint64 before = g_get_monotonic_time();
    signal_children(number);
    raise(SIGSTOP);
    signal_children(SIGCONT);
    tool.suspended_microseconds += g_get_monotonic_time() - before;
}

static void handle(int number, void (*handler)(int)) {
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

const char *scratch_folder(void) {
    if (tool.keeper != 0) {
        return tool.scratch;
    }
    g_autofree char *name = g_build_filename(g_get_tmp_dir(), "icfuzz-XXXXXX", NULL);
    int lifeline[2];
    if (g_mkdtemp(name) == NULL || pipe2(lifeline, O_CLOEXEC) != 0) {
        err(EXIT_BROKEN, "cannot make the scratch folder %s", printable(name));
    }
    tool.scratch = g_steal_pointer(&name);
    pid_t child = fork();
    if (child < 0) {
        err(EXIT_BROKEN, "cannot fork");
    }
    if (child == 0) {
        keep(lifeline[0]);
    }
    tool.keeper = child;
    setpgid(child, child); /* as the keeper does: either may run first */
    close(lifeline[0]);
    handle(SIGTSTP, suspend);
    atexit(process_clean_up);
    return tool.scratch;
}

void process_clean_up(void) {
    if (tool.keeper != 0) {
        signal_children(SIGKILL);
        while (waitpid(-tool.keeper, NULL, 0) > 0) {
        }
        tool.keeper = 0;
        folder_remove(tool.scratch);
    }
}

launch launch_of(const char *program, int output) {
    launch how = {g_ptr_array_new_with_free_func(g_free), g_get_environ(), .output = output};
    strings_add(how.arguments, "%s", program);
    return how;
}

void launch_set(launch *how, const char *variable, const char *value) {
    how->environment = g_environ_setenv(how->environment, variable, value, true);
}

void launch_sanitizer_options(launch *how, bool symbolize) {
    static const char *const names[] = {"ASAN_OPTIONS", "TSAN_OPTIONS", "MSAN_OPTIONS",
                                        "UBSAN_OPTIONS"};
    /* ThreadSanitizer's nap at exit would pass for a time-out. */
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *own = g_environ_getenv(how->environment, names[i]);
        launch_set(how, names[i],
                   interned("%s:log_path=stderr:atexit_sleep_ms=0%s", own != NULL ? own : "",
                            symbolize ? "" : ":symbolize=0"));
    }
}

static void join_keeper(G_GNUC_UNUSED void *nothing) {
    setpgid(0, tool.keeper);
    for (int number = 1; number < NSIG; number++) {
        signal(number, SIG_DFL);
    }
}

pid_t process_start(launch *how) {
    scratch_folder();
    g_autoptr(GPtrArray) arguments = how->arguments;
    g_auto(GStrv) environment = how->environment;
    g_ptr_array_add(arguments, NULL);
    size_t passed = 0;
    while (passed < MOST_PASSED && how->passed[passed] != 0) {
        passed++;
    }
    pid_t child = 0;
    g_autoptr(GError) error = NULL;
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, (const char **)arguments->pdata, (const char **)environment,
            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, join_keeper, NULL, -1, how->output,
            how->output, how->passed, (int[MOST_PASSED]){3, 4, 5}, passed, &child, NULL, NULL, NULL,
            &error)) {
        errx(EXIT_BROKEN, "cannot start %s: %s", (char *)arguments->pdata[0], error->message);
    }
    return child;
}

int process_run(launch *how, char **printed) {
    int status = 0;
    how->output = memory_file("output", 0, NULL);
    waitpid(process_start(how), &status, 0);
    *printed = file_tail(how->output, 0, PRINTED_BYTES);
    close(how->output);
    return status;
}

uint64_t process_resident_kb(pid_t process) {
    g_autofree char *sizes_file = g_strdup_printf("/proc/%d/statm", process);
    g_autofree char *children_file = g_strdup_printf("/proc/%d/task/%d/children", process, process);
    g_autofree char *sizes = NULL;
    g_autofree char *children = NULL;
    uint64_t largest = 0;
    if (g_file_get_contents(sizes_file, &sizes, NULL, NULL)) {
        uint64_t pages = strtoull(sizes + strcspn(sizes, " "), NULL, 10);
        largest = (pages * (uint64_t)getpagesize()) >> 10;
    }
    if (g_file_get_contents(children_file, &children, NULL, NULL)) {
        char *rest = children;
        for (long child = 0; (child = strtol(rest, &rest, 10)) > 0;) {
            uint64_t size = process_resident_kb((pid_t)child);
            largest = MAX(largest, size);
        }
    }
    return largest;
}

/* g_get_num_processors ignores the affinity mask before GLib 2.78. */
unsigned core_count(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;
}

int memory_file(const char *name, size_t size, void *mapped) {
    int fd = memfd_create(name, MFD_CLOEXEC);
    bool made = fd >= 0 && ftruncate(fd, (off_t)size) == 0 && fcntl(fd, F_SETFL, O_APPEND) == 0;
    if (made && size != 0) {
        void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        made = memory != MAP_FAILED;
        memcpy(mapped, (void *)&memory, sizeof memory);
    }
    if (!made) {
        err(EXIT_BROKEN, "cannot write the file memfd:%s, of %zu bytes", name, size);
    }
    return fd;
}

static void note_interrupt(G_GNUC_UNUSED int number) {
    tool.interrupted = 1;
}

void interrupts_catch(void) {
    tool.interrupted = 0;
    handle(SIGINT, note_interrupt);
    handle(SIGTERM, note_interrupt);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) { /* nohup */
        handle(SIGHUP, note_interrupt);
    }
}

bool interrupted(void) {
    return tool.interrupted != 0;
}

double seconds_now(void) {
    return (double)(g_get_monotonic_time() - tool.suspended_microseconds) / G_USEC_PER_SEC;
}

double watchdog_look(watchdog *w, uint64_t progress) {
    double now = seconds_now();
    bool stalled = w->looked != 0 && progress == w->progress;
    *w = (watchdog){progress, now, stalled ? w->stalled + MIN(now - w->looked, longest_look) : 0};
    return w->stalled;
}
