/* The optional part of the contract, for an implementation that goes through the same states as
 * the reference: the steps it announces, and views of its state. docs/steps.md gives the steps of
 * each operation in order; docs/lifecycle.md describes the protocol. */
#ifndef ICFUZZ_JDK17_H
#define ICFUZZ_JDK17_H

#include <icfuzz/contract.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ic_nmethod_state {
    IC_NOT_INSTALLED = -1,
    IC_IN_USE = 0,
    IC_NOT_ENTRANT = 2,
    IC_UNLOADED = 3,
    IC_ZOMBIE = 4,
} ic_nmethod_state;

/* ic_lock ranks. CodeCache_lock is only ever tried under a later lock. */
enum {
    IC_RANK_VM_OPERATION = 1,
    IC_RANK_COMPILED_IC = 2,
    IC_RANK_CODE_CACHE = 3,
    IC_RANK_NMETHOD = 4, /* peers */
    IC_RANK_VTABLE_STUBS = 5,
    IC_RANK_COMPILED_METHOD = 6,
    /* One lock that every operation holds throughout. It stands for all of these, and a thread may
     * poll under it, since no other can be running. */
    IC_RANK_WHOLE_VM = UINT16_MAX,
};

/* X(NAME, text). The comments give the fields in use; the rest are IC_NONE (nmethod, site) or 0. */
#define IC_STEPS(X)                                                                          \
    X(POLL, "poll")                                                                          \
    X(REFILL, "refill")                                                                      \
    X(SAFEPOINT_BEGIN, "safepoint_begin")                                                    \
    X(FINALIZE_STUB, "finalize_stub") /* nmethod, site */                                    \
    X(RELEASE_HOLDERS, "release_holders")                                                    \
    X(SAFEPOINT_END, "safepoint_end")                                                        \
    X(LOCK_SITES, "lock_sites")               /* nmethod */                                  \
    X(UNLOCK_SITES, "unlock_sites")           /* nmethod */                                  \
    X(RESERVE_STUB, "reserve_stub")           /* nmethod, site */                            \
    X(SET_SITE, "set_site")                   /* nmethod, site */                            \
    X(TEST_TARGET, "test_target")             /* nmethod, site */                            \
    X(CLEAR_STATIC_STUB, "clear_static_stub") /* nmethod, site */                            \
    X(NEW_HOLDER, "new_holder")               /* value: the holder, a free choice */         \
    X(FREE_HOLDER, "free_holder")             /* value: the holder */                        \
    X(FIND_DISPATCH_STUB,                                                                    \
      "find_dispatch_stub")             /* value: 1 if the try-lock failed, a free choice */ \
    X(ARRIVE, "arrive")                 /* value: an ic_arrival, which names other fields */ \
    X(FIND_OSR, "find_osr")             /* nmethod */                                        \
    X(PUSH_FRAME, "push_frame")         /* nmethod */                                        \
    X(POP_FRAME, "pop_frame")           /* nmethod */                                        \
    X(LOOK_UP, "look_up")               /* nmethod */                                        \
    X(PIN, "pin")                       /* nmethod */                                        \
    X(UNPIN, "unpin")                   /* nmethod */                                        \
    X(ALLOCATE, "allocate")             /* nmethod */                                        \
    X(REGISTER, "register")             /* nmethod */                                        \
    X(UNREGISTER, "unregister")         /* nmethod */                                        \
    X(SET_STATE, "set_state")           /* nmethod, value: the state aimed at */             \
    X(SET_CODE, "set_code")             /* nmethod */                                        \
    X(SET_ENTRY, "set_entry")           /* nmethod */                                        \
    X(CLEAR_ENTRY, "clear_entry")       /* nmethod */                                        \
    X(CLEAR_CODE, "clear_code")         /* nmethod */                                        \
    X(LIST_OSR, "list_osr")             /* nmethod */                                        \
    X(UNLIST_OSR, "unlist_osr")         /* nmethod */                                        \
    X(RETIRE_BEGIN, "retire_begin")     /* nmethod, value: the state aimed at */             \
    X(RETIRE_END, "retire_end")         /* nmethod, value: the state aimed at */             \
    X(PATCH_ENTRY, "patch_entry")       /* nmethod */                                        \
    X(SET_STACK_MARK, "set_stack_mark") /* nmethod */                                        \
    X(DROP_METHOD, "drop_method")       /* nmethod */                                        \
    X(FLUSH, "flush")                   /* nmethod */                                        \
    X(BEGIN_PASS, "begin_pass")                                                              \
    X(SCAN_STACK, "scan_stack") /* value: the thread */                                      \
    X(VISIT, "visit")           /* nmethod */                                                \
    X(REDEFINE, "redefine")     /* method: the old one */                                    \
    X(ARM, "arm")                                                                            \
    X(DISARM, "disarm")           /* nmethod */                                              \
    X(END_MARKING, "end_marking") /* value: the loaders kept */                              \
    X(HANDSHAKE, "handshake")     /* value: the thread */

typedef enum ic_step_kind {
#define IC_STEP_ENUMERATOR(name, text) IC_STEP_##name,
    IC_STEPS(IC_STEP_ENUMERATOR)
#undef IC_STEP_ENUMERATOR
    IC_STEP_KINDS
} ic_step_kind;

/* Where generated code took a call. */
typedef enum ic_arrival {
    IC_AT_BODY,        /* nmethod */
    IC_AT_INTERPRETER, /* method */
    IC_AT_FIXUP,       /* method */
    IC_AT_BARRIER,     /* nmethod */
    IC_AT_RESOLVE,
    IC_AT_MISS,
    IC_AT_WRONG_METHOD,
} ic_arrival;

typedef struct ic_step {
    ic_step_kind kind;
    uint32_t nmethod;
    uint32_t site;
    uint64_t value;
    const ic_method *method;
} ic_step;

/* What one thread may read while another changes it. */
typedef enum ic_variable {
    IC_VAR_STATE,      /* of an nmethod */
    IC_VAR_PINS,       /* of an nmethod */
    IC_VAR_ARMED,      /* of an nmethod */
    IC_VAR_PRESENT,    /* whether a slot holds an nmethod */
    IC_VAR_REGISTERED, /* whether a slot holds an nmethod that the GC knows */
    IC_VAR_CODE,       /* of a method, by its id */
    IC_VAR_PASS,       /* the sweeper's pass number; the id is 0 */
    IC_VARIABLES
} ic_variable;

/* Call these right after the access that they report, with no point in between. Neither is a point,
 * and neither carries an outcome: the reference works that out. */
#ifdef IC_HOOKED
void ic_announce(ic_step step);
void ic_note_read(ic_variable variable, uint32_t id);
#else
static inline void ic_announce(ic_step step) {
    (void)step;
}
static inline void ic_note_read(ic_variable variable, uint32_t id) {
    (void)variable;
    (void)id;
}
#endif

typedef enum ic_destination_kind {
    IC_TO_UNKNOWN,        /* anything else, dead code included */
    IC_TO_RESOLVER,       /* the one for the site's kind */
    IC_TO_UEP,            /* index: the nmethod */
    IC_TO_VEP,            /* index: the nmethod */
    IC_TO_C2I_UNVERIFIED, /* the value is a holder */
    IC_TO_C2I_VERIFIED,
    IC_TO_VTABLE_STUB, /* index: into the vtable */
    IC_TO_ITABLE_STUB, /* index: into the interface's methods; the value is a holder */
    IC_TO_STATIC_STUB, /* the site's own, leading to the c2i verified entry */
    IC_TO_IC_STUB,     /* index: the slot in the buffer */
} ic_destination_kind;

#define IC_SENTINEL UINT64_MAX

/* A value is the address of an ic_klass, a holder as NEW_HOLDER named it, IC_SENTINEL in a site or
 * 0 in a stub. In a direct site it is the ic_method in the static stub, or 0. */
typedef struct ic_pair {
    ic_destination_kind kind;
    uint32_t index; /* 0 if the kind has none */
    uint64_t value;
} ic_pair;

typedef struct ic_stub_view {
    uint32_t nmethod; /* the owner, or IC_NONE twice once cleared */
    uint32_t site;
    ic_pair pair; /* clearing leaves it as it was */
} ic_stub_view;

typedef struct ic_holder_view {
    const void *metadata;  /* the ic_method, or the declaring interface */
    const ic_klass *klass; /* the receiver's class, or the referenced interface */
    bool for_itable;
} ic_holder_view;

typedef struct ic_nmethod_view {
    const ic_method *method; /* null once dropped */
    ic_nmethod_state state;
    uint32_t pins;
    uint32_t stack_mark; /* 0 until first set */
    bool unloading;      /* what is_unloading would answer */
    bool armed;
    bool entry_patched;
    bool registered;
    bool osr_listed;
} ic_nmethod_view;

typedef struct ic_method_view {
    uint32_t code;  /* an nmethod, or IC_NONE */
    uint32_t entry; /* the nmethod whose VEP it is, IC_NONE for the c2i, or IC_STRAY_ENTRY */
} ic_method_view;

#define IC_STRAY_ENTRY (IC_NONE - 1)

typedef struct ic_vm_view {
    uint32_t stubs_used;
    uint32_t pass;         /* 0 before the first */
    uint32_t sweeper_root; /* the nmethod being visited if it is a GC root, else IC_NONE */
} ic_vm_view;

/* The harness calls these at any step, while other threads are parked wherever they happen to be.
 * They must not lock, write or crash; hooks do nothing while they run. An implementation with
 * machine code decodes sites, stubs and patched entries from the bytes. A holder is a block that
 * ic_alloc gave as a "holder". The outcomes oracle needs these and no steps, and calls them
 * whenever an operation ends, parks or blocks. */
typedef struct ic_views {
    ic_vm_view (*vm)(void *vm);
    bool (*nmethod)(void *vm, uint32_t nmethod, ic_nmethod_view *view); /* false: a free slot */
    ic_pair (*site)(void *vm, uint32_t nmethod, uint32_t site);         /* the raw pair */
    ic_stub_view (*stub)(void *vm, uint32_t slot);       /* only of a slot that has been written */
    ic_holder_view (*holder)(void *vm, uint64_t holder); /* only of one that is allocated */
    ic_method_view (*method)(void *vm, const ic_method *method);
    /* Each writes at most `room` items and returns how many it wrote. */
    size_t (*release_queue)(void *vm, uint64_t *holders, size_t room);
    size_t (*frames)(void *vm, uint32_t thread, uint32_t *nmethods, size_t room); /* oldest first */
} ic_views;

#ifdef __cplusplus
}
#endif

#endif
