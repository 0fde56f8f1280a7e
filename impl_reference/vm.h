/* Start with <icfuzz/reference_steps.h>: it has the whole state, and the steps that a real JVM is
 * checked against. Each header here declares the rest of its file. Section numbers, T1..T13, W and
 * S refer to docs/hotspot.md.
 *
 * Every step changes this state and then calls ref_took. When the reference is paced, other threads
 * take steps before that call returns, so whatever no lock or pin protects is read again. */
#ifndef REF_VM_H
#define REF_VM_H

/* The sources of HotSpot from which each section of docs/hotspot.md was read:
 * 1. MacroAssembler::ic_call, LIR_Assembler::align_call, Universe::non_oop_word (several versions,
 *    all agreeing); compiledIC_x86.cpp (JDK 12); NativeCall::set_destination_mt_safe in
 *    nativeInst_x86.cpp (a version later than 21).
 * 2. compiledIC.cpp, the is_* predicates, cached_value, ic_destination (17u).
 * 3. CompiledIC::internal_set_ic_destination, InlineCacheBuffer::create_transition_stub,
 *    ICStub::clear (17u). Both need the IC lock or a safepoint.
 * 4. CompiledIC::set_to_clean, set_to_monomorphic, set_to_megamorphic, compute_monomorphic_entry,
 *    CompiledStaticCall::set (17u); DirectNativeCallWrapper::is_safe_for_patching in nmethod.cpp
 *    (17u), which is always false.
 * 5. icBuffer.{hpp,cpp}, stubs.cpp (17u); icBuffer_x86.cpp (2023); SafepointSynchronize::begin,
 *    is_cleanup_needed (a 17-to-18 era version). The slot size comes from the JDK-8321137 review.
 * 6. compiledICHolder.hpp (2019 version); CompiledICInfo in compiledIC.hpp, queue_for_release,
 *    release_pending_icholders, CodeCache::verify_icholder_relocations (17u).
 * 7. sharedRuntime.cpp and generate_i2c2i_adapters in sharedRuntime_x86_64.cpp (17u);
 *    c2i_entry_barrier (several versions); vtableStubs_x86_64.cpp (later than 23; the holder fields
 *    are from 17u compiledIC.cpp); the UEP check from a published excerpt of x86_64.ad.
 * 8. emit_to_interp_stub, set_to_interpreted, set_stub_to_clean in compiledIC_x86.cpp (JDK 12);
 *    CompiledStaticCall::set_to_clean, verify_mt_safe (17u).
 * 9. compiledMethod.hpp, nmethod.hpp; in nmethod.cpp: try_transition, is_unloading,
 *    can_convert_to_zombie, make_not_entrant_or_zombie, make_unloaded, flush (17u);
 *    Method::unlink_code (same era).
 * 10. sweeper.cpp (17u; 11u for the OSR shortcut); cleanup_inline_caches,
 *     cleanup_inline_caches_impl, clean_ic_if_metadata_is_dead, clean_if_nmethod_is_unloaded in
 *     compiledMethod.cpp (17u).
 * 11. zNMethod.cpp, zBarrierSetNMethod.cpp, nmethod::do_unloading (17u);
 *     ZHeap::process_non_strong_references, ZNMethodTable::wait_until_iteration_done (same era);
 *     zUnload.cpp, barrierSetNMethod.cpp (about JDK 20).
 * 12. mutexLocker.cpp (17 era), VtableBlob::create (16 or later), codeBehaviours.cpp (JDK 12),
 *     ZCompiledICProtectionBehaviour in zUnload.cpp (about JDK 20), CompiledICLocker (17u).
 * 13. clean_if_nmethod_is_unloaded (17u) and the hotspot-dev review of 14 May 2020.
 * 15. compiledIC.cpp (JDK 23, early 2024); finalize_relocations, make_not_entrant, unlink, purge in
 *     nmethod.cpp (JDK 21 era and JDK 26). */

#include <icfuzz/reference_steps.h>

/* examples/reference, which puts the reference under test, has the hooks do these. */
#ifndef REF_LOCK
#define REF_LOCK(vm) pthread_mutex_lock(&(vm)->mutex)
#define REF_UNLOCK(vm) pthread_mutex_unlock(&(vm)->mutex)
#define REF_ALLOCATE_HOLDER(bytes) ref_reallocate(NULL, bytes)
#define REF_NAME_HOLDER(vm, holder) (++(vm)->holders_made)
#define REF_FREE_HOLDER(holder) free(holder)
#endif

/* Zeroes nothing. An operation cannot report a real lack of memory, so this aborts on it. */
void *ref_reallocate(void *memory, size_t bytes);

static inline ic_result ref_status(ic_status status) {
    return (ic_result){.status = status, .nmethod = IC_NONE};
}

static inline ref_nmethod *ref_operand(const ref_thread *thread) {
    return &thread->vm->nmethods[thread->op->nmethod];
}

extern const ic_views ref_views;

#endif
