#include "model/conform/conform.h"

#include "model/conform/replay.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_TRACE_MIB = 256, /* the events take several times as much memory as the text */
    MAX_TRACE_BYTES = MAX_TRACE_MIB << 20,
};

/* These only give a name to what later events refer to. */
static bool is_skipped(trace_kind kind) {
    return kind == TRACE_THREAD || kind == TRACE_KLASS;
}

static void print_counts(const char *name, const jvm_trace *trace, FILE *out) {
    uint32_t counts[TRACE_KINDS] = {0};
    for (uint32_t i = 0; i < trace->event_count; i++) {
        counts[trace->events[i].kind]++;
    }
    fprintf(out, "%s: the reference agrees with all %u events (stub slots: %u; %s)\n", name,
            trace->event_count, trace->stub_slots,
            trace->concurrent ? "a lock per nmethod" : "one IC lock");
    fprintf(out, "  %-14s %9s %9s\n", "event", "checked", "skipped");
    for (trace_kind kind = 0; kind < TRACE_KINDS; kind++) {
        uint32_t skipped = is_skipped(kind) ? counts[kind] : 0;
        fprintf(out, "  %-14s %9u %9u\n", trace_kind_names[kind], counts[kind] - skipped, skipped);
    }
}

static void print_mismatch(const char *name, const replay_mismatch *mismatch, FILE *out) {
    const trace_event *event = mismatch->event;
    fprintf(out, "%s:%u: mismatch: %s\n", name, event->line, mismatch->what);
    fprintf(out, "  event:    %.*s\n", (int)event->text.length, event->text.start);
    fprintf(out, "  expected: %s\n", mismatch->expected.text);
    fprintf(out, "  observed: %s\n", mismatch->observed.text);
}

int conform_text(const char *name, const char *text, size_t size, FILE *out, FILE *errors) {
    jvm_trace trace;
    trace_error error;
    replay_mismatch mismatch;
    int status = CONFORM_AGREES;
    if (!trace_parse(text, size, &trace, &error)) {
        fprintf(errors, "%s:%u: malformed trace: %s\n", name, error.line, error.message);
        status = CONFORM_BAD_INPUT;
    } else if (!replay_trace(&trace, &mismatch)) {
        print_mismatch(name, &mismatch, out);
        status = CONFORM_MISMATCH;
    } else {
        print_counts(name, &trace, out);
    }
    trace_free(&trace);
    return status;
}

/* Returns 0 or an errno. It reads to the end, since a pipe has no size. */
static int read_all(FILE *file, char **text, size_t *size) {
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && status.st_size > MAX_TRACE_BYTES) {
        return EFBIG;
    }
    for (size_t room = 1 << 16;; room *= 2) {
        *text = trace_resize(*text, room + 1, 1);
        *size += fread(*text + *size, 1, room + 1 - *size, file);
        if (*size <= room) {
            return ferror(file) ? errno : 0;
        }
        if (*size > MAX_TRACE_BYTES) {
            return EFBIG;
        }
    }
}

static int conform_file(const char *path) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = fopen(path, "rb");
    int error = file ? read_all(file, &text, &size) : errno;
    int status = CONFORM_BAD_INPUT;
    if (error == EFBIG) {
        fprintf(stderr, "%s: larger than %d MiB, the limit for a trace\n", path, MAX_TRACE_MIB);
    } else if (error) {
        fprintf(stderr, "%s: cannot read: %s\n", path, strerror(error));
    } else {
        status = conform_text(path, text, size, stdout, stderr);
    }
    if (file) {
        fclose(file);
    }
    free(text);
    return status;
}

int conform_traces(int count, char *const paths[]) {
    int worst = CONFORM_AGREES;
    for (int i = 0; i < count; i++) {
        int status = conform_file(paths[i]);
        worst = status > worst ? status : worst;
        fflush(stdout);
    }
    return worst;
}
