/* Call sites: their states (section 2) and transitions (sections 3 and 4). */
#ifndef REF_SITES_H
#define REF_SITES_H

#include "vm.h"

/* As many as its site_count, in place of any that it has. */
void ref_give_clean_sites(ref_nmethod *nmethod, const ic_site_decl *decls);
bool ref_is_direct(const ref_site *site);

void ref_lock_sites(ref_thread *thread, const ref_nmethod *nmethod);
void ref_unlock_sites(ref_thread *thread, const ref_nmethod *nmethod);

void ref_set_direct_to_compiled(ref_thread *thread, ref_site *site, const ref_nmethod *callee);
void ref_set_direct_to_interpreted(ref_thread *thread, ref_site *site, const ic_method *callee);

#endif
