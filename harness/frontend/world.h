/* The host: the universe's classes and methods as real objects, through their redefinitions and the
 * deaths of their loaders. A loader that dies is at once replaced by a fresh one in its slot. */
#pragma once

#include "engine/heap.h"
#include "frontend/input/input.h"
#include "frontend/input/universe.h"

/* Each record makes one new version, or those of two loaders. */
enum {
    MAX_VERSIONS = METHOD_COUNT * (INPUT_MAX_RECORDS + 1),
    MAX_METADATA = 2 * INPUT_MAX_RECORDS, /* not yet freed: the old versions, and two worlds */
};

/* One version of a method. It outlives the ic_method, which a purge frees. */
typedef struct method_version {
    ic_method *method;
    uint8_t slot; /* in the universe */
    bool dead;    /* its loader is */
    bool freed;
} method_version;

typedef struct host_world {
    ic_host host;
    ic_host follower_host; /* for the reference: the leader has made the changes already */
    checked_heap *heap;
    const ic_impl *impl;
    void *vm;

    ic_loader *loaders[LOADER_COUNT];
    ic_klass *klasses[KLASS_COUNT];
    ic_object *receivers[KLASS_COUNT];
    ic_method *methods[METHOD_COUNT];
    ic_klass *interface;
    ic_klass *subinterface;
    ic_site_decl sites[METHOD_COUNT][SITE_COUNT]; /* by caller */

    /* Loaders that the program has let go of die at the next end of marking, unless held. */
    uint32_t dropped;
    uint32_t held[THREAD_COUNT];
    /* At the last end of marking: those that only code could keep, and what each side said it did.
     */
    uint32_t at_stake;
    uint32_t kept;
    uint32_t follower_kept;
    bool purge_due;
    bool marking_ended; /* since world_check_told last looked */

    uint32_t version_count;
    size_t metadata_count;
    method_version versions[MAX_VERSIONS]; /* by id */
    heap_block *metadata[MAX_METADATA];
} host_world;

/* Before the VM is created, and after. Each method is linked, now and whenever one is made. */
void world_reset(host_world *world);
void world_populate(host_world *world, const ic_impl *impl, void *vm);

/* Null unless the pointer is a method that has not been freed. */
const method_version *world_find_method(const host_world *world, const ic_method *method);
/* Whether this is a class or method of a loader that has died. Any value may be asked about. */
bool world_is_dead(const host_world *world, uint64_t metadata);

void world_free_dead_metadata(host_world *world);
/* After an operation is done. One that left the host out would pass, since nothing would die. */
void world_check_told(host_world *world, ic_op_kind kind, const ic_op *op);
