/* Runs generated code one instruction at a time. Each fetch and memory operand is a scheduling
 * point, is checked against dead code and freed data, and is shown to the sanitizers. */
#pragma once

#include "engine/engine.h"

/* If nothing overlapped the code and it stored nothing, the processor then runs the same bytes, and
 * must end in the same way. */
ic_code_exit stepper_run(logical_thread *t, const uint8_t *entry, uint64_t rdi, uint64_t rbx);
