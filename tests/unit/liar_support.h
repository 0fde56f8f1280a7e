/* impl_fast with a fault laid over it: views that lie, or an operation that announces other steps.
 * The fault starts with the record `m0 lie`. */
#ifndef TESTS_UNIT_LIAR_SUPPORT_H
#define TESTS_UNIT_LIAR_SUPPORT_H

#include "child_support.h"

#include <icfuzz/hooks.h>
#include <icfuzz/jdk17.h>

enum {
    ANSWER_ROOM = 4,
    LIAR_POINT = 255,
};

/* Whatever is being asked fills in its own part. Lies are told about nmethod n0, its site
 * `virtual`, the first stub, thread m0, and any holder or method. */
typedef struct answer {
    ic_vm_view vm;
    bool present;
    ic_nmethod_view nmethod;
    ic_pair site;
    ic_stub_view stub;
    ic_holder_view holder;
    ic_method_view method;
    uint64_t queue[ANSWER_ROOM];
    size_t queued;
    uint32_t frames[ANSWER_ROOM];
    size_t depth;
    ic_result result; /* of the faulty operation */
} answer;

typedef struct lie {
    size_t offset;
    size_t size;
    int64_t value;
} lie;

#define SAY(field, value) {offsetof(answer, field), sizeof(__typeof__((answer){0}.field)), value}
#define STEP(kind) {IC_STEP_##kind, IC_NONE, IC_NONE, 0, NULL}
#define STEP_IN_N0(kind) {IC_STEP_##kind, 0, IC_NONE, 0, NULL}
#define STEP_AT_SITE(kind) {IC_STEP_##kind, 0, SITE_VIRTUAL, 0, NULL}
#define STEPS(...) \
    .steps = {__VA_ARGS__}, .step_count = sizeof(ic_step[]){__VA_ARGS__} / sizeof(ic_step)

typedef struct fault {
    const char *signature;
    const char *script;
    lie lies[2];
    void (*lie_further)(answer *told);

    /* The faulty operation is IC_OP_NEW_ADAPTER unless one of these names another. It first takes
     * locks of these ranks, announces the steps, and acts. */
    ic_op_kind before;
    ic_op_kind instead_of;
    uint16_t ranks[2];
    ic_step steps[3];
    size_t step_count;
    void (*act)(void *vm);

    const char *phrase;   /* of the report */
    const char *leads_to; /* the signature at the level below, if the input fails there too */
} fault;

static const fault *the_fault;
static bool lying;

static inline answer told(answer truth, bool about_the_subject) {
    if (lying && about_the_subject) {
        for (size_t i = 0; i < COUNT(the_fault->lies); i++) {
            const lie *l = &the_fault->lies[i];
            memcpy((uint8_t *)&truth + l->offset, &l->value, l->size);
        }
        if (the_fault->lie_further != NULL) {
            the_fault->lie_further(&truth);
        }
    }
    return truth;
}

static inline ic_vm_view told_vm(void *vm) {
    return told((answer){.vm = FAST->views->vm(vm)}, true).vm;
}

static inline bool told_nmethod(void *vm, uint32_t nmethod, ic_nmethod_view *view) {
    answer a = {0};
    a.present = FAST->views->nmethod(vm, nmethod, &a.nmethod);
    a = told(a, nmethod == 0);
    *view = a.nmethod;
    return a.present;
}

static inline ic_pair told_site(void *vm, uint32_t nmethod, uint32_t site) {
    answer truth = {.site = FAST->views->site(vm, nmethod, site)};
    return told(truth, nmethod == 0 && site == SITE_VIRTUAL).site;
}

static inline ic_stub_view told_stub(void *vm, uint32_t slot) {
    return told((answer){.stub = FAST->views->stub(vm, slot)}, slot == 0).stub;
}

static inline ic_holder_view told_holder(void *vm, uint64_t holder) {
    return told((answer){.holder = FAST->views->holder(vm, holder)}, true).holder;
}

static inline ic_method_view told_method(void *vm, const ic_method *method) {
    return told((answer){.method = FAST->views->method(vm, method)}, true).method;
}

static inline size_t told_queue(void *vm, uint64_t *holders, size_t room) {
    answer a = {0};
    a.queued = FAST->views->release_queue(vm, a.queue, ANSWER_ROOM);
    a = told(a, true);
    size_t count = a.queued < room ? a.queued : room;
    memcpy(holders, a.queue, count * sizeof *holders);
    return count;
}

static inline size_t told_frames(void *vm, uint32_t thread, uint32_t *nmethods, size_t room) {
    answer a = {0};
    a.depth = FAST->views->frames(vm, thread, a.frames, ANSWER_ROOM);
    a = told(a, thread == THREAD_M0);
    size_t count = a.depth < room ? a.depth : room;
    memcpy(nmethods, a.frames, count * sizeof *nmethods);
    return count;
}

static inline ic_op_kind faulty_kind(void) {
    ic_op_kind named = the_fault->before != 0 ? the_fault->before : the_fault->instead_of;
    return named != 0 ? named : IC_OP_NEW_ADAPTER;
}

static inline void misbehave(void *vm) {
    static ic_lock locks[] = {{.name = "first_lock"}, {.name = "second_lock"}};
    size_t held = 0;
    for (; held < COUNT(locks) && the_fault->ranks[held] != 0; held++) {
        locks[held].rank = the_fault->ranks[held];
        ic_lock_acquire(LIAR_POINT, &locks[held]);
    }
    for (size_t i = 0; i < the_fault->step_count; i++) {
        ic_announce(the_fault->steps[i]);
    }
    if (the_fault->act != NULL) {
        the_fault->act(vm);
    }
    while (held != 0) {
        ic_lock_release(LIAR_POINT, &locks[--held]);
    }
}

static inline ic_result faulty_operation(void *vm, const ic_op *op) {
    answer truth = {.result.status = IC_DONE};
    if (lying) {
        misbehave(vm);
    }
    if (!lying || the_fault->instead_of == 0) {
        truth.result = FAST->operations[faulty_kind()](vm, op);
    }
    return told(truth, true).result;
}

static inline ic_result start_lying(void *vm, const ic_op *op) {
    (void)vm;
    (void)op;
    lying = true;
    return (ic_result){.status = IC_DONE};
}

static inline ic_result misbehave_in_own_operation(void *vm, const ic_op *op) {
    (void)op;
    misbehave(vm);
    return (ic_result){.status = IC_DONE};
}

static inline const outcome *run_fault(const fault *f, run_options options) {
    static const ic_views views = {told_vm,     told_nmethod, told_site,  told_stub,
                                   told_holder, told_method,  told_queue, told_frames};
    the_fault = f;
    ic_impl liar = *FAST;
    liar.views = &views;
    liar.operations[faulty_kind()] = faulty_operation;
    liar.own_ops[0] = (ic_own_op){.name = "lie", .run = start_lying};
    liar.own_ops[1] = (ic_own_op){.name = "misbehave", .run = misbehave_in_own_operation};
    options.impl = &liar;
    return run_script(f->script, options);
}

/* It is found at its own level on both targets, and not at the level below. */
static inline void assert_found_from(oracle_level level, const fault *f) {
    for (run_target target = RUN_SEQUENTIAL; target <= RUN_INTERLEAVED; target++) {
        assert_outcome(run_fault(f, (run_options){.target = target, .oracle = level}), f->signature,
                       f->phrase);
    }
    oracle_level below = level == ORACLE_ALL ? ORACLE_INVARIANTS : ORACLE_SAFETY;
    assert_outcome(run_fault(f, (run_options){.oracle = below}), f->leads_to, NULL);
}

/* An act for a script that has made a stub. */
static inline void free_the_holder(void *vm) {
    ic_free(LIAR_POINT, (void *)FAST->views->stub(vm, 0).pair.value);
}

/* The pieces of scripts. */
#define LIE "m0 lie\n"
#define FAULTY_OPERATION LIE "m0 new_adapter\n"
#define COMPILE "compiler compile n0 B.v\n"
#define CALL(words) "m0 call n0 " words "\n"
#define WITH_STUB COMPILE CALL("virtual A")
#define WITH_CLEARED_STUB WITH_STUB CALL("virtual C")
#define NOT_ENTRANT COMPILE "m0 invalidate n0\n"
#define ZOMBIE NOT_ENTRANT "sweeper sweep x2\n"

#endif
