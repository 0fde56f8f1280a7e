/* Words for the things of the protocol, as reports and the journal tell them. */
#pragma once

#include "model/snapshot.h"

const char *name_of_step(ic_step_kind kind);
const char *name_of_state(ic_nmethod_state state);
const char *name_of_stub(const vm_snapshot *s, uint32_t slot);

const char *say_value(const run_context *run, uint64_t value);
const char *say_arrival(const run_context *run, const ic_step *step);
const char *say_step(const run_context *run, const ic_step *step);
/* The first leaves a stub unnamed. */
const char *say_destination(const run_context *run, ic_pair pair);
const char *say_pair(const vm_snapshot *s, ic_pair pair);
const char *say_site_state(const vm_snapshot *s, const site_snapshot *site);
const char *say_holder(const run_context *run, ic_holder_view holder);
const char *say_nmethod_view(const run_context *run, const ic_nmethod_view *view);
const char *say_result(const run_context *run, ic_op_kind kind, const ic_result *result);
/* It starts with a space. */
const char *say_loaders(uint64_t bits);
