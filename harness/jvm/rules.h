/* What the JVM is held to by its decoded state alone, where the reference cannot run beside it: a
 * real sweep is a whole pass, and from 20 on the GC frees code. It also counts the transitions. */
#pragma once

#include "jvm/state.h"

typedef struct jvm_picture {
    int states[NMETHOD_SLOTS];
    site_reading sites[NMETHOD_SLOTS][SITE_COUNT]; /* of those that are present */
} jvm_picture;

void rules_look(jvm_state *s, jvm_picture *into);
/* After an operation that nothing overlapped. */
void rules_check(jvm_state *s, ic_op_kind kind, const jvm_picture *before);
