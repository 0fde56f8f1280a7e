/* Turns records into operations of the contract, and checks which method each call ran. */
#ifndef HARNESS_FRONTEND_PERFORM_H
#define HARNESS_FRONTEND_PERFORM_H

#include "frontend/context.h"

typedef struct last_call {
    bool made; /* false if the thread's last `call` did not apply */
    uint8_t method;
    bool compiled;
} last_call;

void perform_reset(void);
void perform_record(uint32_t thread, const record *r);
/* Leaves the thread's frames and drops its pins. m0, which comes last, then runs a safepoint, so
 * that whatever was deferred is done under the oracles. */
void perform_wind_down(uint32_t thread);

/* Of the running thread's operation. */
ic_shortage perform_shortage(void);
last_call perform_last_call(uint32_t thread);
ic_status perform_last_own_status(uint32_t thread);

#endif
