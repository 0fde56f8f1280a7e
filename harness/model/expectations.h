/* A scenario's own `expect` lines. They describe one schedule, so on the sequential target those
 * that follow a stop are passed over. */
#ifndef HARNESS_MODEL_EXPECTATIONS_H
#define HARNESS_MODEL_EXPECTATIONS_H

#include "model/state.h"

void expectations_attach(model *m);

#endif
