/* An `ic` line is written when its operation ends, and the lines of other threads may fall inside
 * the operation. This works out, from the order of the lines alone, what each one may overlap. */
#include "model/conform/trace.h"

/* An operation follows the last one of its thread, the last one under its nmethod's lock, and the
 * last edge of a safepoint. */
static void find_beginnings(jvm_trace *trace) {
    g_autofree uint32_t *owners = g_new0(uint32_t, trace->numbers[TRACE_SITES]->len);
    /* With one to spare, for a site that is used before it is declared. */
    g_autofree uint32_t *by_owner = g_new0(uint32_t, trace->numbers[TRACE_NMETHODS]->len + 1);
    g_autofree uint32_t *by_thread = g_new0(uint32_t, trace->numbers[TRACE_THREADS]->len);
    uint32_t safepoint_edge = 0;
    for (uint32_t i = 0; i < trace->event_count; i++) {
        trace_event *event = &trace->events[i];
        if (event->kind == TRACE_SITE) {
            owners[event->subject] = event->object;
        } else if (event->kind == TRACE_SP_BEGIN || event->kind == TRACE_SP_END) {
            safepoint_edge = i;
        } else if (event->kind == TRACE_IC) {
            uint32_t *under_lock = &by_owner[owners[event->subject]];
            event->ic.began_after = MAX(safepoint_edge, MAX(*under_lock, by_thread[event->thread]));
            *under_lock = by_thread[event->thread] = i;
        }
    }
}

/* Goes backwards, counting the stub operations that have ended but not yet begun. After the last
 * safepoint, the end of the file may have cut off one more for each other thread. */
void trace_find_overlaps(jvm_trace *trace) {
    find_beginnings(trace);
    g_autofree uint32_t *next = g_new0(uint32_t, trace->numbers[TRACE_THREADS]->len);
    g_autofree uint32_t *beginning = g_new0(uint32_t, trace->event_count);
    uint32_t open = 0;
    uint32_t cut_off = trace->numbers[TRACE_THREADS]->len - 1;
    for (uint32_t i = trace->event_count; i-- > 0;) {
        trace_event *event = &trace->events[i];
        open -= beginning[i];
        if (event->kind == TRACE_SP_BEGIN) {
            cut_off = 0;
        } else if (event->kind == TRACE_ICBUF_REFILL) {
            next[event->thread] = i;
        } else if (event->kind == TRACE_IC) {
            event->ic.sequel = next[event->thread];
            event->ic.unseen_stubs = trace->concurrent ? open + cut_off : 0;
            next[event->thread] = i;
            open += event->ic.how == TRACE_BY_STUB;
            beginning[event->ic.began_after] += event->ic.how == TRACE_BY_STUB;
        }
    }
}
