/* The reference takes no locks, so by itself it sees a missing one only in a schedule that makes
 * something of it. */
#include "model/step_locks.h"

#include "model/names.h"

static const char *const lock_names[] = {
    [IC_RANK_COMPILED_IC] = "CompiledIC_lock",         [IC_RANK_CODE_CACHE] = "CodeCache_lock",
    [IC_RANK_NMETHOD] = "the nmethod's lock",          [IC_RANK_VTABLE_STUBS] = "VtableStubs_lock",
    [IC_RANK_COMPILED_METHOD] = "CompiledMethod_lock",
};

/* 0 if the step needs no lock. */
static unsigned rank_needed(model *m, const ic_step *step) {
    switch (step->kind) {
    case IC_STEP_LOCK_SITES:
    case IC_STEP_UNLOCK_SITES:
        return m->run->config.concurrent_unloading ? IC_RANK_NMETHOD : IC_RANK_COMPILED_IC;
    case IC_STEP_ALLOCATE:
    case IC_STEP_REGISTER:
    case IC_STEP_UNREGISTER:
    case IC_STEP_LOOK_UP:
    case IC_STEP_FLUSH:
        return IC_RANK_CODE_CACHE;
    case IC_STEP_FIND_DISPATCH_STUB:
        return IC_RANK_VTABLE_STUBS;
    case IC_STEP_SET_CODE:
    case IC_STEP_SET_ENTRY:
    case IC_STEP_CLEAR_ENTRY:
    case IC_STEP_CLEAR_CODE:
    case IC_STEP_LIST_OSR:
    case IC_STEP_UNLIST_OSR:
    case IC_STEP_FIND_OSR:
    case IC_STEP_PATCH_ENTRY:
    case IC_STEP_SET_STACK_MARK:
    case IC_STEP_DROP_METHOD:
        return IC_RANK_COMPILED_METHOD;
    case IC_STEP_SET_STATE:
        return step->value == IC_UNLOADED ? 0 : IC_RANK_COMPILED_METHOD;
    default:
        return 0;
    }
}

static bool holds(model *m, unsigned rank) {
    const thread_progress *t = &m->progress.threads[current_thread->id];
    for (size_t i = 0; i < t->lock_count; i++) {
        if (t->locks[i]->rank == rank || t->locks[i]->rank == IC_RANK_WHOLE_VM) {
            return true;
        }
    }
    return false;
}

void step_locks_check(model *m, const ic_step *step) {
    unsigned rank = rank_needed(m, step);
    if (rank != 0 && !holds(m, rank)) {
        report_finding(m->run, ORACLE_ALL, say("%s-without-lock", name_of_step(step->kind)),
                       ABOUT_SITE(step->nmethod, step->site), "A step is taken without its lock.",
                       say("%s under %s", say_step(m->run, step), lock_names[rank]),
                       say("%s holds no lock of that rank", say_thread(current_thread->id)));
    }
}
