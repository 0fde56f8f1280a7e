/* The program that every input runs: its classes and methods, and what each site calls.
 *
 *   loader L0 (never dies)   A,  B extends A,  interface I { i, v }
 *   loader L1                C extends A,  D extends C,  interface J extends I
 *   loader L2                E extends A,  F extends E
 *
 * Every class implements I; C and D implement J. Saved inputs depend on all of this. */
#pragma once

#include "frontend/input/vocabulary.h"

enum {
    LOADER_COUNT = 3,
    SUBINTERFACE_LOADER = 1,
    /* The same index serves in the vtable and among the methods of I. */
    SELECTOR_I = 0,
    SELECTOR_V = 1,
    SELECTOR_F = 2,
    SELECTORS = 3,
};

unsigned universe_klass_loader(unsigned klass);
unsigned universe_method_loader(unsigned method);
unsigned universe_vtable_entry(unsigned klass, unsigned selector);

ic_site_kind universe_site_kind(site_slot site);
/* For a site that dispatches on its receiver. */
unsigned universe_site_selector(site_slot site);
bool universe_accepts(site_slot site, unsigned klass);
/* The method that a site in the code of `caller` selects. */
unsigned universe_callee(unsigned caller, site_slot site, unsigned klass);

static inline bool site_is_direct(unsigned site) {
    return site >= SITE_OPTIMIZED;
}
