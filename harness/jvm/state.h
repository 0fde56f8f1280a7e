/* What the harness knows of the JVM that runs the current input. */
#pragma once

#include "frontend/report.h"
#include "jvm/breakpoints.h"
#include "jvm/machine.h"

#include <icfuzz/jdk17.h>

enum {
    MOST_METADATA = (TYPE_COUNT + METHOD_COUNT) * (INPUT_MAX_RECORDS + 1)
};

typedef struct jvm_nmethod {
    uint64_t start; /* 0 if the slot has never been used */
    uint64_t compile_id;
    const ic_method *method;
    uint8_t slot; /* of the method, in the universe */
    uint64_t calls[SITE_COUNT];
} jvm_nmethod;

/* A Klass* or Method*, and the host's object for it. */
typedef struct metadata_pair {
    uint64_t real;
    const void *host;
} metadata_pair;

typedef struct jvm_thread {
    bool is_open;  /* between `begin` and `end` */
    bool is_loose; /* it was blocked in its operation, so it goes on whenever the JVM lets it */
    bool overlaps; /* another thread ran in the middle of its operation */
    size_t depth;
    uint32_t frames[STACK_DEPTH + 1];
    tracer tracer;
} jvm_thread;

/* The effective state of a site, in the host's terms. */
typedef struct site_reading {
    ic_destination_kind kind;
    uint32_t index;
    const ic_klass *klass;
    const void *metadata;
    bool in_transition;
} site_reading;

typedef struct jvm_state {
    jdk jdk;
    machine *machine; /* null between inputs */
    run_context *run;
    jvm_nmethod nmethods[NMETHOD_SLOTS];
    jvm_thread threads[THREAD_COUNT];
    uint64_t methods[METHOD_COUNT]; /* the current Method* of each */

    /* The views give a site's stub and holder as those of the site last read. */
    site_reading last_read;
    void *holder;

    size_t metadata_count;
    metadata_pair metadata[MOST_METADATA]; /* the newest last, since addresses are reused */
} jvm_state;
