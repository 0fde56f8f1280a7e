/* A site's state, and the transitions between states (T1 to T13 of docs/hotspot.md).
 *
 * All need the owner's IC lock. Those that return bool give false if the stub buffer is full; the
 * site is then unchanged, and the caller must unlock, refill and try again. */
#ifndef IMPL_FAST_TRANSITION_H
#define IMPL_FAST_TRANSITION_H

#include "holder.h"
#include "site.h"

/* The stub's pair if the site is in transition, otherwise its own. */
call_target site_target(const virtual_machine *vm, const call_site *site);
bool site_is_clean(const virtual_machine *vm, const call_site *site);
/* The effective holder, or null. */
const holder *site_holder(const virtual_machine *vm, call_target target);

/* `in_use` is false if no thread can be running the site. */
bool site_set_to_clean(virtual_machine *vm, const call_site *site, bool in_use);
bool site_set_to_compiled(virtual_machine *vm, const call_site *site, const nmethod *callee,
                          const ic_klass *receiver);
/* The site takes the holder over, or it is freed. */
bool site_set_to_interpreted(virtual_machine *vm, const call_site *site, holder *claimed);
bool site_set_to_megamorphic(virtual_machine *vm, const call_site *site, const ic_callee *callee);

void site_set_direct_to_compiled(virtual_machine *vm, const call_site *site, const nmethod *callee);
void site_set_direct_to_interpreted(virtual_machine *vm, const call_site *site,
                                    const ic_method *callee);

#endif
