#include "model/names.h"

#include "frontend/report.h"

const char *name_of_step(ic_step_kind kind) {
#define STEP_TEXT(name, text) text,
    static const char *const names[IC_STEP_KINDS] = {IC_STEPS(STEP_TEXT)};
    return names[kind];
}

const char *name_of_state(ic_nmethod_state state) {
    static const char *const names[] = {"not_installed", "in_use",   NULL,
                                        "not_entrant",   "unloaded", "zombie"};
    const char *name =
        state >= IC_NOT_INSTALLED && state <= IC_ZOMBIE ? names[state - IC_NOT_INSTALLED] : NULL;
    return name != NULL ? name : "in no known state";
}

const char *name_of_stub(const vm_snapshot *s, uint32_t slot) {
    return say("b%u", s->earlier_stubs + slot + 1);
}

const char *say_value(const run_context *run, uint64_t value) {
    if (value == 0 || value == IC_SENTINEL) {
        return value == 0 ? "null" : "the sentinel";
    }
    return say("%s%s", world_is_dead(&run->world, value) ? "dead " : "",
               heap_name(run->engine->heap, value));
}

const char *say_arrival(const run_context *run, const ic_step *step) {
    switch (step->value) {
    case IC_AT_BODY:
        return say("the body of %s", say_nmethod(step->nmethod));
    case IC_AT_INTERPRETER:
        return say("the interpreter, for %s", say_value(run, (uintptr_t)step->method));
    case IC_AT_FIXUP:
        return say("fixup, for %s", say_value(run, (uintptr_t)step->method));
    case IC_AT_BARRIER:
        return say("the entry barrier of %s", say_nmethod(step->nmethod));
    case IC_AT_RESOLVE:
        return "the resolver";
    case IC_AT_MISS:
        return "the miss handler";
    case IC_AT_WRONG_METHOD:
        return "the wrong-method handler";
    default:
        return "nowhere known";
    }
}

const char *say_step(const run_context *run, const ic_step *step) {
    const char *name = name_of_step(step->kind);
    switch (step->kind) {
    case IC_STEP_ARRIVE:
        return say("arrive at %s", say_arrival(run, step));
    case IC_STEP_NEW_HOLDER:
    case IC_STEP_FREE_HOLDER:
        return heap_find(run->engine->heap, step->value) != NULL
                   ? say("%s %s", name, heap_name(run->engine->heap, step->value))
                   : name;
    case IC_STEP_SET_STATE:
    case IC_STEP_RETIRE_BEGIN:
    case IC_STEP_RETIRE_END:
        return say("%s %s %s", name, say_nmethod(step->nmethod),
                   name_of_state((ic_nmethod_state)step->value));
    case IC_STEP_SCAN_STACK:
    case IC_STEP_HANDSHAKE:
        return say("%s %s", name, say_thread((uint32_t)step->value));
    case IC_STEP_REDEFINE:
        return say("%s %s", name, say_value(run, (uintptr_t)step->method));
    case IC_STEP_END_MARKING:
        return say("%s, code keeping%s", name, say_loaders(step->value));
    case IC_STEP_FIND_DISPATCH_STUB:
        return say("%s%s", name, step->value != 0 ? ", with CodeCache_lock taken" : "");
    default:
        return step->nmethod != IC_NONE ? say("%s %s", name, say_site(step->nmethod, step->site))
                                        : name;
    }
}

const char *say_destination(const run_context *run, ic_pair pair) {
    const char *value = say_value(run, pair.value);
    switch (pair.kind) {
    case IC_TO_RESOLVER:
        return pair.value == 0 || pair.value == IC_SENTINEL ? "clean"
                                                            : say("clean (with %s)", value);
    case IC_TO_UEP:
        return say("mono_compiled (n%u for %s)", pair.index, value);
    case IC_TO_C2I_UNVERIFIED:
        return say("mono_interp (%s)", value);
    case IC_TO_VTABLE_STUB:
        return say("mega_vtable (index %u)", pair.index);
    case IC_TO_ITABLE_STUB:
        return say("mega_itable (index %u, %s)", pair.index, value);
    case IC_TO_VEP:
        return say("direct_compiled (n%u)", pair.index);
    case IC_TO_STATIC_STUB:
        return say("direct_interp (%s)", value);
    case IC_TO_IC_STUB:
        return "a stub";
    case IC_TO_C2I_VERIFIED:
        return "the c2i verified entry";
    default:
        return "a wild destination";
    }
}

const char *say_pair(const vm_snapshot *s, ic_pair pair) {
    return pair.kind == IC_TO_IC_STUB ? say("stub %s", name_of_stub(s, pair.index))
                                      : say_destination(s->run, pair);
}

const char *say_site_state(const vm_snapshot *s, const site_snapshot *site) {
    const char *state = say_pair(s, site->effective);
    return is_in_transition(site)
               ? say("%s through stub %s", state, name_of_stub(s, site->raw.index))
               : state;
}

const char *say_holder(const run_context *run, ic_holder_view holder) {
    return say("%s{%s, %s}", holder.for_itable ? "itable " : "",
               say_value(run, (uintptr_t)holder.metadata), say_value(run, (uintptr_t)holder.klass));
}

const char *say_nmethod_view(const run_context *run, const ic_nmethod_view *view) {
    return say("%s, method %s, %u pins, stack mark %u%s%s%s%s%s", name_of_state(view->state),
               say_value(run, (uintptr_t)view->method), view->pins, view->stack_mark,
               view->unloading ? ", unloading" : "", view->armed ? ", armed" : "",
               view->entry_patched ? ", entry patched" : "", view->registered ? ", registered" : "",
               view->osr_listed ? ", in the OSR list" : "");
}

const char *say_result(const run_context *run, ic_op_kind kind, const ic_result *result) {
    if (kind == IC_OP_CALL && result->status == IC_DONE) {
        return say("%s runs in %s", heap_name(run->engine->heap, (uintptr_t)result->method),
                   result->nmethod != IC_NONE ? say_nmethod(result->nmethod) : "the interpreter");
    }
    if (result->status == IC_DONE) {
        return "done";
    }
    return result->status == IC_SKIPPED ? "it does not apply" : "out of memory";
}

const char *say_loaders(uint64_t bits) {
    return say("%s%s%s%s", bits == 0 ? " no loader" : "", (bits & 1) != 0 ? " L0" : "",
               (bits & 2) != 0 ? " L1" : "", (bits & 4) != 0 ? " L2" : "");
}
