/* Between the harness and the agent, which is a program that hosts one unmodified JVM.
 *
 * Each logical thread has a Java thread there, and a socket on which it answers each request once.
 * Its first message comes unasked, and says that it is ready. The agent only acts: the harness
 * reads the JVM's memory, and sets its breakpoints, from outside. */
#pragma once

#include "frontend/input/universe.h"

enum {
    AGENT_FIRST_SOCKET = 3, /* that of thread 0; the others follow */
    /* Beyond the universe's classes. */
    INTERFACE_I = KLASS_COUNT,
    INTERFACE_J,
    TYPE_COUNT,
    /* Each site passes this and its number as the argument, by which it is found in the code. */
    SITE_MARK = 0x1c517e00,
};

typedef enum request_kind {
    REQUEST_BEGIN,   /* drops every loader, and defines the universe afresh */
    REQUEST_COMPILE, /* method, stamp, embedded: a loader, level */
    REQUEST_ENTER,   /* method */
    REQUEST_CALL,    /* site, klass: from the top frame */
    REQUEST_LEAVE,
    REQUEST_INVALIDATE, /* method */
    REQUEST_SAFEPOINT,
    REQUEST_CLEAN_ALL,
    REQUEST_SWEEP,   /* one whole pass */
    REQUEST_COLLECT, /* loaders to let go of. Those that die are defined afresh. */
} request_kind;

typedef struct agent_request {
    request_kind kind;
    uint8_t method;
    uint8_t stamp; /* not 0. The compiled code has it as a constant, and the interpreter reads 0. */
    uint8_t embedded;
    uint8_t level;
    uint8_t site;
    uint8_t klass;
    uint8_t loaders;
} agent_request;

typedef struct agent_reply {
    int32_t thread_id;   /* the kernel's */
    uint8_t frame_stamp; /* of the top frame's code, as the request was done */
    uint8_t died;        /* the loaders */

    /* Of a call: what ran. */
    uint8_t method;
    uint8_t stamp;
    bool stale; /* it is of a loader that has died */

    char problem[240]; /* an exception, or the like */
    /* Each is a jmethodID, which points to a Method*. A type is known by some method of its own. */
    uint64_t methods[METHOD_COUNT];
    uint64_t types[TYPE_COUNT];
    uint64_t library; /* where libjvm.so is loaded */
} agent_reply;

/* A real link keeps its target's loader alive, so code can name only the classes of its own loader
 * and of L0. A final site would be compiled as an optimised one. */
static inline bool site_is_real(unsigned caller, site_slot site) {
    unsigned named = site_is_direct(site) ? universe_method_loader(universe_callee(caller, site, 0))
                     : site == SITE_SUBINTERFACE ? SUBINTERFACE_LOADER
                                                 : 0;
    return site != SITE_FINAL && (named == 0 || named == universe_method_loader(caller));
}
