/* Makes the reference run each operation beside the implementation under test, one step behind.
 *
 * Each thread's operation runs on a coroutine. When the leader announces a step, the coroutine goes
 * on until it has taken one, and the two must be the same. When the leader returns, so must the
 * coroutine. A step that is missing, extra or out of place therefore cannot pass, whatever the
 * schedule. All of this does nothing below ORACLE_ALL. */
#ifndef HARNESS_MODEL_LOCKSTEP_H
#define HARNESS_MODEL_LOCKSTEP_H

#include <icfuzz/reference.h>

void lockstep_start(void);
void lockstep_finish(void);
void lockstep_link_method(ic_method *method);
void *lockstep_reference_vm(void);

void lockstep_begin(ic_op_kind kind, const ic_op *op);
void lockstep_read(ic_variable variable, uint32_t id);
void lockstep_step(const ic_step *step);
void lockstep_end(const ic_result *result);

#endif
