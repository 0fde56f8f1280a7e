#include "model/conform/conform.h"

#include "model/conform/replay.h"

/* These only give a name to what later events refer to. */
static bool is_skipped(trace_kind kind) {
    return kind == TRACE_THREAD || kind == TRACE_KLASS;
}

static bool has_event_to_check(const jvm_trace *trace) {
    for (uint32_t i = 0; i < trace->event_count; i++) {
        if (!is_skipped(trace->events[i].kind)) {
            return true;
        }
    }
    return false;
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
    } else if (!has_event_to_check(&trace)) {
        fprintf(errors, "%s: the trace has no events to check, so nothing was tested\n", name);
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
