/* A scenario's own `expect` lines. */
#ifndef HARNESS_MODEL_EXPECTATIONS_H
#define HARNESS_MODEL_EXPECTATIONS_H

#include <stddef.h>

void expectations_reset(void);
/* Those that stand after this many records. They describe one schedule, so on the sequential target
 * those that follow a stop are passed over. */
void expectations_check(size_t records_done);

#endif
