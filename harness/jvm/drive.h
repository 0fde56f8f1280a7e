/* Has a real thread do a request, under the engine's schedule.
 *
 * The logical thread stays a fiber. It sets a breakpoint for its stop, and when a real thread comes
 * to that, it arrives at the point and may be parked, with the real thread held. A request that
 * cannot go on behind a held thread makes its fiber spin, so the next records are run meanwhile. */
#pragma once

#include "jvm/state.h"

/* X(number, point, the function at whose entry it is). One that impl_fast also has keeps its
 * number, so an input means much the same to both. */
#define JVM_POINTS(X)                                                                 \
    X(50, "site.store_destination", "NativeCall::set_destination_mt_safe")            \
    X(55, "static_stub.store_method", "CompiledDirectStaticCall::set_to_interpreted") \
    X(63, "stub.reserve", "InlineCacheBuffer::create_transition_stub")                \
    X(65, "stub.write", "InlineCacheBuffer::assemble_ic_buffer_code")                 \
    X(67, "stub.clear", "ICStub::clear")                                              \
    X(73, "holder.queue", "InlineCacheBuffer::queue_for_release")                     \
    X(120, "retire.lock", "nmethod::make_not_entrant_or_zombie")                      \
    X(132, "clear_callsites.lock", "CompiledMethod::clear_ic_callsites")              \
    X(133, "flush.lock", "nmethod::flush")                                            \
    X(145, "resolve.selected", "CompiledIC::compute_monomorphic_entry")               \
    X(147, "miss.selected", "SharedRuntime::handle_ic_miss_helper")                   \
    X(149, "wrong_method.lock", "SharedRuntime::reresolve_call_site")                 \
    X(150, "fixup.lock", "SharedRuntime::fixup_callers_callsite")                     \
    X(156, "clean.lock", "CompiledMethod::cleanup_inline_caches_impl")                \
    X(200, "ic.lock", "CompiledICLocker::CompiledICLocker")                           \
    X(201, "ic.unlock", "CompiledICLocker::~CompiledICLocker")                        \
    X(202, "ic.set_to_clean", "CompiledIC::set_to_clean")                             \
    X(203, "ic.set_to_monomorphic", "CompiledIC::set_to_monomorphic")                 \
    X(204, "ic.set_to_megamorphic", "CompiledIC::set_to_megamorphic")                 \
    X(205, "ic.set_destination", "CompiledIC::internal_set_ic_destination")

enum {
    POINT_BLOCKED = 255 /* where a fiber spins while its real thread waits */
};

/* `call` is where the call instruction of a request to call is. A crash or an exception is a
 * finding. */
agent_reply drive_request(jvm_state *s, agent_request request, uint64_t call);
