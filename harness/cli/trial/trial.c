#include "cli/trial/trial.h"

#include "cli/plugin.h"
#include "cli/system/files.h"
#include "cli/system/process.h"
#include "cli/system/status.h"
#include "cli/worker/protocol.h"
#include "engine/journal.h"
#include "frontend/input/text.h"

#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WATCH_MILLISECONDS = 50,
    MAX_OUTPUT_BYTES = 64 << 20,
    SYMBOLIZER_SECONDS = 60,
};

typedef struct worker {
    worker_job *job; /* null until it is started */
    sanitizer sanitizer;
    int socket;
    int report;
    run_journal *journal;
} worker;

static path worker_program(const setup *how) {
    return program_path("libfuzzer", sanitizer_names[how->sanitizer], "worker");
}

setups trial_setups(const setup_flags *flags) {
    return setups_choose(flags, worker_program);
}

void trial_advise_on_start_up(const char *output) {
    if (strstr(output, "unexpected memory mapping") || strstr(output, "ASLR") ||
        strstr(output, "Shadow memory range interleaves")) {
        warnx("the sanitizer cannot cope with this kernel's address randomisation: put "
              "`setarch -R` before the command");
    }
}

static worker_reply receive(const worker *w) {
    worker_reply reply;
    if (recv(w->socket, &reply, sizeof reply, 0) != sizeof reply) {
        char *output = file_tail(w->report, MAX_OUTPUT_BYTES);
        fputs(output, stderr);
        trial_advise_on_start_up(output);
        free(output);
        errx(EXIT_BROKEN, "the worker for --sanitizer %s died", sanitizer_names[w->sanitizer]);
    }
    return reply;
}

static int memory_file(const char *name, size_t size) {
    int fd = memfd_create(name, MFD_CLOEXEC);
    if (fd < 0 || ftruncate(fd, (off_t)size) != 0 || fcntl(fd, F_SETFL, O_APPEND) != 0) {
        err(EXIT_BROKEN, "cannot make the worker's %s", name);
    }
    return fd;
}

static void start(worker *w, const setup *how, bool symbolize) {
    int job = memory_file("job", sizeof *w->job);
    int ends[2];
    w->job = mmap(NULL, sizeof *w->job, PROT_READ | PROT_WRITE, MAP_SHARED, job, 0);
    if (w->job == MAP_FAILED || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        err(EXIT_BROKEN, "cannot connect a worker");
    }
    w->sanitizer = how->sanitizer;
    w->socket = ends[0];
    w->report = memory_file("report", 0);
    int journal = memory_file("journal", JOURNAL_BYTES);
    w->journal = mmap(NULL, JOURNAL_BYTES, PROT_READ, MAP_SHARED, journal, 0);
    if (w->journal == MAP_FAILED) {
        err(EXIT_BROKEN, "cannot connect a worker");
    }

    const int passed[] = {ends[1], job, journal};
    launch process = {.output = w->report, .passed = passed, .passed_count = 3};
    words_add(&process.arguments, "%s", worker_program(how).text);
    launch_sanitizer_options(&process,
                             symbolize ? "log_path=stderr" : "log_path=stderr:symbolize=0");
    process_start(&process);
    close(ends[1]);
    close(job);
    close(journal);
    receive(w);
}

static worker *worker_for(const setup *how, bool symbolize) {
    static worker workers[SANITIZERS][2];
    worker *w = &workers[how->sanitizer][symbolize];
    if (w->job == NULL) {
        start(w, how, symbolize);
    }
    return w;
}

static bool has_begun_report(const worker *w) {
    return lseek(w->report, 0, SEEK_END) > 0;
}

/* Waits for the job's end. If the runner had to be killed for a limit, `*limit` names it. */
static worker_reply await_reply(const worker *w, double timeout, bool symbolize,
                                const signature **limit) {
    double deadline = seconds_now() + timeout;
    while (poll(&(struct pollfd){.fd = w->socket, .events = POLLIN}, 1, WATCH_MILLISECONDS) <= 0) {
        pid_t runner = w->job->runner;
        if (runner == 0) {
            continue;
        }
        if (seconds_now() >
            deadline + (symbolize && has_begun_report(w) ? SYMBOLIZER_SECONDS : 0)) {
            *limit = &signature_timeout;
        } else if (process_resident_kb(runner) > (MEMORY_LIMIT_MB << 10)) {
            *limit = &signature_out_of_memory;
        } else if (!interrupted()) {
            continue;
        }
        kill(runner, SIGKILL);
        worker_reply reply = receive(w);
        return reply.news == WORKER_ENDED ? reply : receive(w); /* it had only just passed */
    }
    return receive(w);
}

/* Gives a failure that the harness did not see the same kind of report. */
static void report_silent_failure(const worker *w, const input *in, const signature *named) {
    contents text = {0};
    FILE *out = allocated(open_memstream(&text.data, &text.size));
    fprintf(out, "The run ended without a report from the harness.\nsignature: %s\ninput:\n",
            named->text);
    text_print(out, in, &icfuzz_implementation);
    fclose(out);
    dprintf(w->report, "%s", text.data);
    free(text.data);
}

static signature name_death(int wait_status, const char *report) {
    if (wait_status == W_EXITCODE(EXIT_BROKEN, 0)) {
        errx(EXIT_BROKEN, "the worker could not run the input:\n%s", report);
    }
    if (wait_status == W_EXITCODE(WORKER_EXIT_LEAK, 0)) {
        return (signature){"sanitizer:leak"};
    }
    return signature_of_death(wait_status);
}

static verdict run_once(const input *in, const setup *how, unsigned wishes) {
    bool symbolize = (wishes & TRIAL_SYMBOLIZE) != 0;
    worker *w = worker_for(how, symbolize);
    w->job->in = *in;
    w->job->target = how->target;
    w->job->oracle = how->oracle;
    w->job->journal = (wishes & TRIAL_JOURNAL) != 0;
    w->job->press_on = (wishes & TRIAL_PRESS_ON) != 0;
    w->job->runner = 0;
    if (ftruncate(w->report, 0) != 0 || send(w->socket, "", 1, MSG_NOSIGNAL) != 1) {
        err(EXIT_BROKEN, "the worker for --sanitizer %s died", sanitizer_names[how->sanitizer]);
    }
    const signature *limit = NULL;
    worker_reply reply = await_reply(w, how->timeout, symbolize, &limit);

    verdict result = {
        .setup = *how,
        .failed = reply.news == WORKER_ENDED && !interrupted(),
        .trace_hash = reply.trace_hash,
        .report = file_tail(w->report, MAX_OUTPUT_BYTES),
    };
    if (w->job->journal) {
        size_t size = journal_size(w->journal);
        result.journal = memcpy(allocated(malloc(size)), w->journal, size);
    }
    if (result.failed && !signature_in_report(result.report, &result.signature)) {
        result.signature = limit != NULL ? *limit : name_death(reply.wait_status, result.report);
        report_silent_failure(w, in, &result.signature);
        free(result.report);
        result.report = file_tail(w->report, MAX_OUTPUT_BYTES);
    }
    return result;
}

verdict trial_run(const input *in, const setup *how, unsigned wishes) {
    int attempts = how->target == RUN_THREADS ? THREADS_ATTEMPTS : 1;
    verdict result = run_once(in, how, wishes);
    for (int i = 1; i < attempts && !result.failed && !interrupted(); i++) {
        verdict_free(&result);
        result = run_once(in, how, wishes);
    }
    return result;
}

verdict trial_until_failure(const input *in, const setups *choices, unsigned wishes) {
    verdict result = trial_run(in, &choices->items[0], wishes);
    for (size_t i = 1; i < choices->count && !result.failed; i++) {
        verdict_free(&result);
        result = trial_run(in, &choices->items[i], wishes);
    }
    return result;
}

void verdict_free(verdict *result) {
    free(result->report);
    free(result->journal);
    result->report = NULL;
    result->journal = NULL;
}
