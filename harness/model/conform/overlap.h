/* An `ic` line is written when its operation ends, and the lines of other threads may fall inside
 * the operation. This works out, from the order of the lines alone, what each one may overlap. */
#ifndef HARNESS_MODEL_CONFORM_OVERLAP_H
#define HARNESS_MODEL_CONFORM_OVERLAP_H

#include "model/conform/trace.h"

/* Events are named by their index. The fields are set for `ic` events only. */
typedef struct trace_overlap {
    uint32_t began_after;  /* the last event known to precede the operation */
    uint32_t sequel;       /* the thread's next `ic` or icbuf_refill event, or IC_NONE */
    uint32_t unseen_stubs; /* slots that operations whose lines come later may have taken by now */
} trace_overlap;

/* One for each event. The caller frees them. */
trace_overlap *trace_find_overlaps(const jvm_trace *trace);

#endif
