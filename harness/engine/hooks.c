/* The fuzz build's side of <icfuzz/hooks.h> and <icfuzz/code.h>: each hook is a point for the
 * scheduler, then a check of what it touches, then the act and its event. */
#include "engine/access.h"
#include "engine/choice.h"
#include "engine/memory.h"
#include "engine/scheduler.h"
#include "engine/stepper/stepper.h"
#include "engine/tsan.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The running thread, with the hook's caller as its pc. */
#define CALLER() called_from(__builtin_return_address(0))

static inline logical_thread *called_from(const void *pc) {
    logical_thread *t = current_thread;
    if (t->watching == 0) {
        t->pc = (uintptr_t)pc;
    }
    return t;
}

AT_EVERY_POINT static inline logical_thread *pass(logical_thread *t, ic_point point) {
    if (!in_operation(t)) {
        return t;
    }
    if (point < IC_FIRST_POINT) { /* it would pass for one of the harness's, or for no stop */
        engine_fail(t, "reserved-point", 0,
                    "A hook is given a point whose number belongs to the harness.",
                    "a number from IC_FIRST_POINT up", say("point %u", point));
    }
    arrive(t, point);
    return t;
}

/* Views make many calls to ic_pass and ic_code_access, so those return before setting anything up.
 */
__attribute__((noinline)) static void pass_from(const void *pc, ic_point point) {
    pass(called_from(pc), point);
}

void ic_pass(ic_point point) {
    if (current_thread->watching == 0) {
        pass_from(__builtin_return_address(0), point);
    }
}

uint64_t ic_atomic_load(const volatile void *cell, size_t size, unsigned order) {
    return access_perform(CALLER(),
                          (atomic_access){IC_ATOMIC_LOAD, (uintptr_t)cell, size, .order = order});
}

void ic_access(ic_point point, const void *address, size_t size, ic_access_kind kind) {
    logical_thread *t = pass(CALLER(), point);
    if (t->watching == 0) {
        memory_check_data(t, (uintptr_t)address, size);
        access_announce(t, (uintptr_t)address, size, kind);
    }
}

uint64_t ic_atomic_write(ic_atomic_kind kind, volatile void *cell, size_t size, uint64_t value,
                         unsigned order) {
    return access_perform(CALLER(),
                          (atomic_access){kind, (uintptr_t)cell, size, value, .order = order});
}

bool ic_atomic_compare_exchange(volatile void *cell, size_t size, void *expected, uint64_t value,
                                unsigned order, unsigned failure_order) {
    uint64_t hoped = read_bytes(expected, size);
    uint64_t found =
        access_perform(CALLER(), (atomic_access){IC_ATOMIC_COMPARE_EXCHANGE, (uintptr_t)cell, size,
                                                 value, hoped, order, failure_order, false});
    if (found != hoped) {
        write_bytes(expected, size, found);
    }
    return found == hoped;
}

static void emit_of_lock(const logical_thread *t, uint8_t kind, const ic_lock *lock, bool taken) {
    emit(t, (event){.kind = kind,
                    .address = (uintptr_t)lock,
                    .size = sizeof lock->word,
                    .value = taken,
                    .text = lock->name,
                    .detail = lock});
}

/* Outside operations there is no one to keep out, so it returns false and locks do nothing. */
static bool reach_lock(logical_thread *t, ic_point point, const ic_lock *lock) {
    if (in_operation(pass(t, point))) {
        memory_check_data(t, (uintptr_t)lock, sizeof *lock);
    }
    return in_operation(t);
}

static void now_holds(logical_thread *t, ic_lock *lock) {
    lock->owner = t->id;
    if (t->held_count < MOST_LOCKS_HELD) {
        t->held[t->held_count++] = lock;
    }
    tsan_acquire(lock);
    emit_of_lock(t, EVENT_LOCK_TAKEN, lock, true);
}

void ic_lock_acquire(ic_point point, ic_lock *lock) {
    logical_thread *t = CALLER();
    if (reach_lock(t, point, lock)) {
        emit_of_lock(t, EVENT_LOCK_WANTED, lock, false);
        scheduler_of(t->engine)->lock(t, lock);
        memory_check_data(t, (uintptr_t)lock, sizeof *lock);
        now_holds(t, lock);
    }
}

bool ic_lock_try(ic_point point, ic_lock *lock) {
    logical_thread *t = CALLER();
    if (!reach_lock(t, point, lock)) {
        return true;
    }
    bool taken = scheduler_of(t->engine)->try_lock(lock);
    emit_of_lock(t, EVENT_LOCK_TRIED, lock, taken);
    if (taken) {
        now_holds(t, lock);
    }
    return taken;
}

void ic_lock_release(ic_point point, ic_lock *lock) {
    logical_thread *t = CALLER();
    if (!reach_lock(t, point, lock)) {
        return;
    }
    if (__atomic_load_n(&lock->word, __ATOMIC_RELAXED) == 0 || lock->owner != t->id) {
        engine_fail(
            t, "lock-not-held", (uintptr_t)lock, "A thread releases a lock that it does not hold.",
            say("%s holds %s", engine_thread_name(t->engine, t->id), lock->name), "it does not");
    }
    for (size_t i = t->held_count; i-- > 0;) {
        if (t->held[i] == lock) {
            t->held[i] = t->held[--t->held_count];
        }
    }
    emit_of_lock(t, EVENT_LOCK_RELEASED, lock, false);
    tsan_release(lock);
    scheduler_of(t->engine)->unlock(lock);
}

void ic_wait(ic_point point, const uint32_t *word, uint32_t value, uint32_t thread) {
    logical_thread *t = pass(CALLER(), point);
    if (in_operation(t)) {
        memory_check_data(t, (uintptr_t)word, sizeof *word);
        access_announce(t, (uintptr_t)word, sizeof *word, IC_ACCESS_READ);
        t->waits_for = thread;
        scheduler_of(t->engine)->wait(t, word, value);
    }
}

void ic_wake(const uint32_t *word) {
    engine *e = current_thread->engine;
    scheduler_of(e)->wake(e, word);
}

void ic_spin(ic_point point) {
    logical_thread *t = pass(CALLER(), point);
    if (in_operation(t)) {
        scheduler_of(t->engine)->spin(t);
    }
}

void *ic_alloc(size_t size, const char *what) {
    logical_thread *t = CALLER();
    bool fails = in_operation(t) && choose(t, WHETHER_SHORT_OF, IC_SHORT_OF_HEAP);
    return fails ? NULL : memory_allocate(t, size, (heap_block){.what = what});
}

void ic_free(ic_point point, void *block) {
    if (block != NULL) {
        memory_free(pass(CALLER(), point), (uintptr_t)block);
    }
}

bool ic_code_map(ic_code_space *space, size_t size) {
    *space = (ic_code_space){pointer_to(CODE_ADDRESS), size, WRITABLE_CODE_ADDRESS - CODE_ADDRESS};
    current_thread->engine->code->mapped = size <= CODE_SPACE_BYTES;
    return size <= CODE_SPACE_BYTES;
}

void ic_code_unmap(ic_code_space *space) {
    *space = (ic_code_space){0};
    current_thread->engine->code->mapped = false;
}

bool ic_code_granted(void) {
    logical_thread *t = current_thread;
    return !in_operation(t) || !choose(t, WHETHER_SHORT_OF, IC_SHORT_OF_CODE);
}

void ic_code_claim(const ic_code_space *space, const uint8_t *blob, size_t size, const char *what,
                   uint32_t number) {
    (void)space;
    memory_claim(CALLER(), (uintptr_t)blob, size, what, number);
}

void ic_code_retire(ic_point point, const ic_code_space *space, const uint8_t *blob, size_t size) {
    (void)space;
    memory_retire(pass(CALLER(), point), (uintptr_t)blob, size);
}

void ic_code_sync(void) {
    logical_thread *t = CALLER();
    emit(t, (event){.kind = EVENT_CODE_SYNC});
    if (!on_real_threads(t->engine)) {
        t->engine->code->syncs++;
    } else if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0) ||
               syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0)) {
        setup_failure("membarrier with SYNC_CORE, which only --target threads needs, and which "
                      "gVisor and Linux before 4.16 lack");
    }
}

AT_EVERY_POINT static inline logical_thread *reach_code(logical_thread *t, ic_point point,
                                                        const uint8_t *address, size_t size,
                                                        ic_access_kind kind) {
    if (pass(t, point)->watching == 0) {
        memory_check_code(t, (uintptr_t)address, size,
                          kind == IC_ACCESS_WRITE ? "written" : "read");
    }
    return t;
}

__attribute__((noinline)) static void announce_code(ic_point point, const uint8_t *address,
                                                    size_t size, ic_access_kind kind,
                                                    const void *pc) {
    access_announce(reach_code(called_from(pc), point, address, size, kind), (uintptr_t)address,
                    size, kind);
}

void ic_code_access(ic_point point, const uint8_t *address, size_t size, ic_access_kind kind) {
    if (current_thread->watching == 0) {
        announce_code(point, address, size, kind, __builtin_return_address(0));
    }
}

void ic_code_emit(ic_point point, const ic_code_space *space, const uint8_t *address,
                  const void *bytes, size_t size) {
    (void)space;
    access_emit(reach_code(CALLER(), point, address, size, IC_ACCESS_WRITE), (uintptr_t)address,
                bytes, size);
}

static void store_code(logical_thread *t, ic_point point, const uint8_t *address, size_t size,
                       uint64_t value, unsigned order) {
    access_perform(reach_code(t, point, address, size, IC_ACCESS_WRITE),
                   (atomic_access){IC_ATOMIC_STORE, (uintptr_t)address, size, value, .order = order,
                                   .in_code = true});
}

void ic_code_store32(ic_point point, const ic_code_space *space, const uint8_t *address,
                     uint32_t value) {
    (void)space;
    store_code(CALLER(), point, address, sizeof value, value, __ATOMIC_RELEASE);
}

void ic_code_store64(ic_point point, const ic_code_space *space, const uint8_t *address,
                     uint64_t value) {
    (void)space;
    store_code(CALLER(), point, address, sizeof value, value, __ATOMIC_RELEASE);
}

void ic_code_store_torn(ic_point point, const ic_code_space *space, const uint8_t *address,
                        const void *bytes, size_t size) {
    (void)space;
    for (size_t done = 0, piece = 0; done < size; done += piece) {
        piece = sizeof(uint32_t) - (uintptr_t)(address + done) % sizeof(uint32_t);
        piece = piece < size - done ? piece : size - done;
        store_code(CALLER(), point, address + done, piece,
                   read_bytes((const uint8_t *)bytes + done, piece), __ATOMIC_RELAXED);
    }
}

ic_code_exit ic_code_run(const uint8_t *entry, uint64_t rdi, uint64_t rbx) {
    logical_thread *t = CALLER();
    if (!on_real_threads(t->engine)) {
        return stepper_run(t, entry, rdi, rbx);
    }
    arrive(t, POINT_CODE_CALL);
    return ic_code_run_natively(entry, rdi, rbx);
}
