/* The host: the universe's classes and methods as real objects, through their redefinitions and the
 * deaths of their loaders. A loader that dies is at once replaced by a fresh one in its slot. */
#ifndef HARNESS_FRONTEND_WORLD_H
#define HARNESS_FRONTEND_WORLD_H

#include "frontend/input/universe.h"

/* One version of a method. It outlives the ic_method, which a purge frees. */
typedef struct method_version {
    ic_method *method;
    uint8_t slot; /* in the universe */
    bool dead;    /* its loader is */
    bool freed;
} method_version;

extern const ic_host world_host;
/* For the reference, which comes second: the leader has made the changes already. */
extern const ic_host world_follower_host;

/* Calls `link` for each method, now and whenever one is made. */
void world_create(void (*link)(ic_method *method));

ic_method *world_method(unsigned slot);
const ic_object *world_receiver(unsigned klass);
const ic_loader *world_loader(unsigned slot);
const ic_site_decl *world_sites(unsigned caller);
uint32_t world_version_count(void);
const method_version *world_version(uint32_t id);
/* Null unless the pointer is a method that has not been freed. */
const method_version *world_find_method(const ic_method *method);
/* Whether this is a class or method of a loader that has died. Any value may be asked about. */
bool world_is_dead(uint64_t metadata);

/* The program lets go of these loaders: they die at the next end of marking that finds them unused.
 */
void world_drop(uint32_t loaders);
/* The loaders that the thread's open operation uses. */
void world_hold(uint32_t thread, uint32_t loaders);
void world_free_dead_metadata(void);
/* After an operation is done. One that left the host out would pass, since nothing would die. */
void world_check_told(ic_op_kind kind, const ic_op *op);

#endif
