#include "model/conform/overlap.h"

#include <stdlib.h>

static uint32_t later(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

/* An operation follows the last one of its thread, the last one under its nmethod's lock, and the
 * last edge of a safepoint. */
static void find_beginnings(const jvm_trace *trace, trace_overlap *overlaps) {
    uint32_t *owners = trace_allocate(trace->ids[TRACE_SITES].count, sizeof(uint32_t));
    uint32_t *by_owner = trace_allocate(trace->ids[TRACE_NMETHODS].count, sizeof(uint32_t));
    uint32_t *by_thread = trace_allocate(trace->ids[TRACE_THREADS].count, sizeof(uint32_t));
    uint32_t safepoint_edge = 0;
    for (uint32_t i = 0; i < trace->event_count; i++) {
        const trace_event *event = &trace->events[i];
        if (event->kind == TRACE_SITE) {
            owners[event->subject] = event->object;
        } else if (event->kind == TRACE_SP_BEGIN || event->kind == TRACE_SP_END) {
            safepoint_edge = i;
        } else if (event->kind == TRACE_IC) {
            uint32_t *under_lock = &by_owner[owners[event->subject]];
            overlaps[i].began_after =
                later(safepoint_edge, later(*under_lock, by_thread[event->thread]));
            *under_lock = by_thread[event->thread] = i;
        }
    }
    free(by_thread);
    free(by_owner);
    free(owners);
}

static void find_sequels(const jvm_trace *trace, trace_overlap *overlaps) {
    uint32_t *next = trace_allocate(trace->ids[TRACE_THREADS].count, sizeof(uint32_t));
    for (uint32_t i = trace->event_count; i-- > 0;) {
        const trace_event *event = &trace->events[i];
        if (event->kind == TRACE_IC || event->kind == TRACE_ICBUF_REFILL) {
            overlaps[i].sequel = next[event->thread] ? next[event->thread] : IC_NONE;
            next[event->thread] = i;
        }
    }
    free(next);
}

/* Goes backwards, counting the stub operations that have ended but not yet begun. After the last
 * safepoint, the end of the file may have cut off one more for each other thread. */
static void count_unseen_stubs(const jvm_trace *trace, trace_overlap *overlaps) {
    uint32_t *beginning = trace_allocate(trace->event_count, sizeof(uint32_t));
    uint32_t open = 0;
    uint32_t cut_off = trace->ids[TRACE_THREADS].count - 1;
    for (uint32_t i = trace->event_count; i-- > 0;) {
        const trace_event *event = &trace->events[i];
        open -= beginning[i];
        overlaps[i].unseen_stubs = open + cut_off;
        if (event->kind == TRACE_SP_BEGIN) {
            cut_off = 0;
        } else if (event->kind == TRACE_IC && event->ic.how == TRACE_BY_STUB) {
            open++;
            beginning[overlaps[i].began_after]++;
        }
    }
    free(beginning);
}

trace_overlap *trace_find_overlaps(const jvm_trace *trace) {
    trace_overlap *overlaps = trace_allocate(trace->event_count, sizeof(trace_overlap));
    find_beginnings(trace, overlaps);
    find_sequels(trace, overlaps);
    if (trace->concurrent) {
        count_unseen_stubs(trace, overlaps);
    }
    return overlaps;
}
