/* Cleaning the sites that lead to stale code or dead metadata (section 10). */
#ifndef REF_CLEANING_H
#define REF_CLEANING_H

#include "vm.h"

typedef enum ref_cleaner {
    REF_BY_SWEEPER,
    REF_BY_GC, /* also looks for dead metadata */
} ref_cleaner;

/* Needs the nmethod's IC lock or a safepoint. Returns false at the first exhaustion. */
bool ref_clean_nmethod(ref_thread *thread, ref_nmethod *nmethod, ref_cleaner cleaner);
/* Whether the sweeper's cleaning would change where a site leads. */
bool ref_needs_cleaning(const ref_thread *thread, const ref_nmethod *nmethod);

ic_result ref_op_clean_all(ref_thread *thread);
ic_result ref_op_redefine(ref_thread *thread);

#endif
