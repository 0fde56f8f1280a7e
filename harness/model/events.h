/* What the model of JDK 17 adds to the events. There are none of these on real threads. */
#pragma once

#include "frontend/events.h"

enum {
    EVENT_STEP = FRONTEND_EVENT_KINDS, /* size: its kind. detail: the ic_step */
    EVENT_MALFORMED_STEP,              /* likewise */
    EVENT_VARIABLE_READ,               /* size: the ic_variable. value: its id */
    /* Only for a journal. size: a note_kind. text: a phrase for people. address and before: what it
     * is about, as for a finding. value: a step's kind. */
    EVENT_NOTE,
    MODEL_EVENT_KINDS
};

_Static_assert(EVENT_KINDS - MODEL_EVENT_KINDS >= 0, "the engine has no room for these");

typedef enum note_kind {
    NOTE_STEP,
    NOTE_ROUTINE_STEP, /* it is common, or the change that follows says more */
    NOTE_SITE,
    NOTE_NMETHOD,
    NOTE_HOLDER,
    NOTE_STUB,
} note_kind;
