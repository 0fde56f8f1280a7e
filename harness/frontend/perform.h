/* Turns records into operations of the contract, and checks which method each call ran. These are
 * a script's, and their context is the run. */
#ifndef HARNESS_FRONTEND_PERFORM_H
#define HARNESS_FRONTEND_PERFORM_H

#include "engine/script.h"

void perform_record(void *context, const record *r);
/* Leaves the thread's frames and drops its pins. m0, which comes last, then runs a safepoint, so
 * that whatever was deferred is done under the oracles. */
void perform_wind_down(void *context);

#endif
