/* Words for the things of the protocol, as reports and the journal tell them. */
#ifndef HARNESS_MODEL_NAMES_H
#define HARNESS_MODEL_NAMES_H

#include "model/snapshot.h"

const char *name_of_operation(ic_op_kind kind);
const char *name_of_step(ic_step_kind kind);
const char *name_of_state(ic_nmethod_state state);
const char *name_of_stub(uint32_t slot);

const char *say_value(uint64_t value);
const char *say_step(const ic_step *step);
const char *say_pair(ic_pair pair);
const char *say_site_state(const site_snapshot *site);
const char *say_holder(ic_holder_view holder);
const char *say_nmethod_view(const ic_nmethod_view *view);

#endif
