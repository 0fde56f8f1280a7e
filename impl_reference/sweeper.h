/* The sweeper (section 10). */
#ifndef REF_SWEEPER_H
#define REF_SWEEPER_H

#include "vm.h"

/* One visit, whatever the pass has come to. */
void ref_visit(ref_thread *thread, ref_nmethod *nmethod);
/* Whether a visit would leave the nmethod's state, and where its sites lead, as they are. */
bool ref_visit_is_idle(const ref_thread *thread, const ref_nmethod *nmethod);

ic_result ref_op_sweep(ref_thread *thread);

#endif
