/* Start with <icfuzz/reference_steps.h>: it has the whole state, and the steps that a real JVM is
 * checked against. Each header here declares the rest of its file. Section numbers, T1..T13, W and
 * S refer to docs/lifecycle.md.
 *
 * Every step changes this state and then calls ref_took. When the reference is paced, other threads
 * take steps before that call returns, so whatever no lock or pin protects is read again. */
#ifndef REF_VM_H
#define REF_VM_H

#include <icfuzz/reference_steps.h>

/* examples/reference, which puts the reference under test, has the hooks do these. */
#ifndef REF_LOCK
#define REF_LOCK(vm) pthread_mutex_lock(&(vm)->mutex)
#define REF_UNLOCK(vm) pthread_mutex_unlock(&(vm)->mutex)
#define REF_ALLOCATE_HOLDER(bytes) ref_reallocate(NULL, bytes)
#define REF_NAME_HOLDER(vm, holder) (++(vm)->holders_made)
#define REF_FREE_HOLDER(holder) free(holder)
#endif

/* Zeroes nothing. An operation cannot report a real lack of memory, so this aborts on it. */
void *ref_reallocate(void *memory, size_t bytes);

static inline ic_result ref_status(ic_status status) {
    return (ic_result){.status = status, .nmethod = IC_NONE};
}

static inline ref_nmethod *ref_operand(const ref_thread *thread) {
    return &thread->vm->nmethods[thread->op->nmethod];
}

extern const ic_views ref_views;

#endif
