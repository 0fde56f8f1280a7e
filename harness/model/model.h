/* What the oracles above the safety level are told, and when they look. Except where a comment says
 * otherwise, the caller is the running thread. Real threads have none of these oracles. */
#ifndef HARNESS_MODEL_MODEL_H
#define HARNESS_MODEL_MODEL_H

#include <icfuzz/hooks.h>
#include <icfuzz/jdk17.h>

/* From the harness: just after the VM is created, and just before it is destroyed. */
void oracles_start(void);
void oracles_finish(void);

/* Around a record's operation. When none is open, the whole state is checked. */
void oracles_open(void);
void oracles_close(void);
/* Around each operation of the contract. `op` stays valid in between. */
void oracles_begin(ic_op_kind kind, const ic_op *op);
void oracles_end(ic_op_kind kind, const ic_result *result);

void oracles_step(const ic_step *step);
void oracles_read(ic_variable variable, uint32_t id);
void oracles_code_claimed(const uint8_t *blob, size_t size, const char *what);
void oracles_code_written(uint32_t blob_number);
void oracles_freed(const void *block);

void oracles_lock_wanted(const ic_lock *lock);
void oracles_lock_taken(const ic_lock *lock);
void oracles_lock_released(const ic_lock *lock);

#endif
