/* The fuzz build's side of <icfuzz/hooks.h> and <icfuzz/code.h>: each hook is a point for the
 * scheduler, then a check of what it touches. */
#include "engine/code_space.h"
#include "engine/heap.h"
#include "engine/journal.h"
#include "engine/patch_log.h"
#include "engine/scheduler.h"
#include "engine/stepper/stepper.h"
#include "engine/tsan.h"
#include "frontend/perform.h"
#include "frontend/report.h"
#include "model/model.h"
#include "model/progress.h"
#include "search/feedback/feedback.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

_Thread_local ic_point sched_last_point;

static const scheduler *the_scheduler(void) {
    return on_real_threads() ? &real_thread_scheduler : &fiber_scheduler;
}

/* False while the VM is being created or destroyed, or looked at. */
static bool in_operation(void) {
    return run_thread != IC_NONE && !run_observing;
}

AT_EVERY_POINT void run_pass(ic_point point) {
    if (!in_operation()) {
        return;
    }
    sched_last_point = point;
    if (on_real_threads()) {
        real_thread_point(point);
    } else {
        fiber_point(point);
    }
}

AT_EVERY_POINT static inline void note_access(ic_point point, const void *address,
                                              ic_access_kind kind) {
    if (in_operation() && !on_real_threads()) {
        feedback_access(point, address, kind);
        if (kind == IC_ACCESS_WRITE) {
            progress_write();
        }
    }
}

AT_EVERY_POINT void run_access(ic_point point, const void *address, size_t size,
                               ic_access_kind kind) {
    if (run_observing) {
        return;
    }
    run_pass(point);
    heap_check_use((uintptr_t)address, size);
    note_access(point, address, kind);
}

/* It would pass for one of the harness's, or for no stop at all. */
__attribute__((cold, noinline)) static void report_reserved(ic_point point) {
    report_finding(ORACLE_SAFETY, "reserved-point", NO_SUBJECT,
                   "A hook is given a point whose number belongs to the harness.",
                   "a number from IC_FIRST_POINT up", say("point %u", point));
}

static void refuse_reserved(ic_point point) {
    if (point < IC_FIRST_POINT && in_operation()) {
        report_reserved(point);
    }
}

void ic_pass(ic_point point) {
    refuse_reserved(point);
    run_pass(point);
}

void ic_access(ic_point point, const void *address, size_t size, ic_access_kind kind) {
    refuse_reserved(point);
    run_access(point, address, size, kind);
}

static void access_lock(ic_point point, const ic_lock *lock) {
    ic_pass(point);
    heap_check_use((uintptr_t)lock, sizeof *lock);
    if (!on_real_threads()) {
        feedback_access(point, lock, IC_ACCESS_WRITE);
    }
}

static void now_holds(ic_lock *lock) {
    lock->owner = run_thread;
    tsan_acquire(lock);
    oracles_lock_taken(lock);
    if (!on_real_threads()) {
        feedback_lock_taken(lock);
    }
}

void ic_lock_acquire(ic_point point, ic_lock *lock) {
    if (!in_operation()) {
        return;
    }
    access_lock(point, lock);
    oracles_lock_wanted(lock);
    if (!on_real_threads()) {
        feedback_lock_wanted(point, lock);
    }
    the_scheduler()->lock(point, lock);
    heap_check_use((uintptr_t)lock, sizeof *lock);
    now_holds(lock);
}

bool ic_lock_try(ic_point point, ic_lock *lock) {
    if (!in_operation()) {
        return true;
    }
    access_lock(point, lock);
    bool taken = the_scheduler()->try_lock(lock);
    if (taken) {
        now_holds(lock);
    }
    return taken;
}

void ic_lock_release(ic_point point, ic_lock *lock) {
    if (!in_operation()) {
        return;
    }
    access_lock(point, lock);
    if (__atomic_load_n(&lock->word, __ATOMIC_RELAXED) == 0 || lock->owner != run_thread) {
        report_finding(ORACLE_SAFETY, "lock-not-held", NO_SUBJECT,
                       "A thread releases a lock that it does not hold.",
                       say("%s holds %s", say_thread(run_thread), lock->name), "it does not");
    }
    oracles_lock_released(lock);
    if (!on_real_threads()) {
        feedback_lock_released(lock);
    }
    tsan_release(lock);
    the_scheduler()->unlock(lock);
}

void ic_wait(ic_point point, const uint32_t *word, uint32_t value, uint32_t thread) {
    if (in_operation()) {
        ic_access(point, word, sizeof *word, IC_ACCESS_READ);
        the_scheduler()->wait(point, word, value, thread);
    }
}

void ic_wake(const uint32_t *word) {
    the_scheduler()->wake(word);
}

void ic_spin(ic_point point) {
    if (in_operation()) {
        ic_pass(point);
        the_scheduler()->spin(point);
    }
}

void *ic_alloc(size_t size, const char *what) {
    return perform_shortage() == IC_SHORT_OF_HEAP ? NULL : heap_alloc(size, what);
}

void ic_free(ic_point point, void *block) {
    if (block == NULL) {
        return;
    }
    ic_pass(point);
    note_access(point, block, IC_ACCESS_WRITE);
    heap_free(block);
    if (in_operation()) {
        oracles_freed(block);
    }
}

bool ic_code_map(ic_code_space *space, size_t size) {
    *space = *code_space_get();
    space->size = size;
    code_space_set_mapped(size <= CODE_SPACE_BYTES);
    return size <= CODE_SPACE_BYTES;
}

void ic_code_unmap(ic_code_space *space) {
    *space = (ic_code_space){0};
    code_space_set_mapped(false);
}

bool ic_code_granted(void) {
    return perform_shortage() != IC_SHORT_OF_CODE;
}

void ic_code_claim(const ic_code_space *space, const uint8_t *blob, size_t size, const char *what,
                   uint32_t number) {
    (void)space;
    if (in_operation() && !on_real_threads()) {
        feedback_code_changes_hands(blob, size, what);
        oracles_code_claimed(blob, size, what);
    }
    code_space_claim(blob, size, what, number);
}

void ic_code_retire(ic_point point, const ic_code_space *space, const uint8_t *blob, size_t size) {
    (void)space;
    ic_pass(point);
    note_access(point, blob, IC_ACCESS_WRITE);
    if (in_operation() && !on_real_threads()) {
        feedback_code_changes_hands(blob, size, "");
        patch_log_flush();
    }
    code_space_retire(blob, size);
}

void ic_code_sync(void) {
    if (!on_real_threads()) {
        code_space_sync();
        return;
    }
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0) != 0 ||
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0) != 0) {
        report_setup_failure("a core-serialising membarrier");
    }
}

void ic_code_access(ic_point point, const uint8_t *address, size_t size, ic_access_kind kind) {
    if (run_observing) {
        return;
    }
    ic_pass(point);
    code_space_check(address, size, kind == IC_ACCESS_WRITE ? "written" : "read");
    note_access(point, address + size - 1, kind);
    if (kind == IC_ACCESS_WRITE && in_operation() && !on_real_threads()) {
        feedback_code_store(address, size);
        oracles_code_written(code_space_number(address));
        if (journal_is_on()) {
            patch_log_before_store(address, size);
        }
    }
}

ic_code_exit ic_code_run(const uint8_t *entry, uint64_t rdi, uint64_t rbx) {
    if (!on_real_threads()) {
        return stepper_run(entry, rdi, rbx);
    }
    run_pass(POINT_CODE_CALL);
    return ic_code_run_natively(entry, rdi, rbx);
}

void ic_announce(ic_step step) {
    if (in_operation() && !on_real_threads()) {
        oracles_step(&step);
    }
}

void ic_note_read(ic_variable variable, uint32_t id) {
    if (in_operation() && !on_real_threads()) {
        oracles_read(variable, id);
    }
}
