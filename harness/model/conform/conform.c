#include "model/conform/conform.h"

#include "model/conform/replay.h"

int conform_text(const char *name, const char *text, size_t size, FILE *out, FILE *errors) {
    g_auto(jvm_trace) trace;
    g_autofree char *error = trace_parse(text, size, &trace);
    if (error != NULL) {
        fprintf(errors, "%s:%s\n", name, error);
        return CONFORM_BAD_INPUT;
    }
    uint32_t counts[TRACE_KINDS] = {0};
    for (uint32_t i = 0; i < trace.event_count; i++) {
        counts[trace.events[i].kind]++;
    }
    /* These only give a name to what later events refer to. */
    const uint32_t skipped[TRACE_KINDS] = {
        [TRACE_THREAD] = counts[TRACE_THREAD], [TRACE_KLASS] = counts[TRACE_KLASS]};
    if (skipped[TRACE_THREAD] + skipped[TRACE_KLASS] == trace.event_count) {
        fprintf(errors, "%s: the trace has no events to check, so nothing was tested\n", name);
        return CONFORM_BAD_INPUT;
    }
    trace_find_overlaps(&trace);
    g_autofree char *mismatch = replay_trace(&trace);
    if (mismatch != NULL) {
        fprintf(out, "%s:%s", name, mismatch);
        return CONFORM_MISMATCH;
    }
    fprintf(out, "%s: the reference agrees with all %u events (stub slots: %u; %s)\n", name,
            trace.event_count, trace.stub_slots,
            trace.concurrent ? "a lock per nmethod" : "one IC lock");
    fprintf(out, "  %-14s %9s %9s\n", "event", "checked", "skipped");
    for (trace_kind kind = 0; kind < TRACE_KINDS; kind++) {
        fprintf(out, "  %-14s %9u %9u\n", trace_kind_names[kind], counts[kind] - skipped[kind],
                skipped[kind]);
    }
    return CONFORM_AGREES;
}
