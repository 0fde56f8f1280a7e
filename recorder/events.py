"""Turns what the probes see into events. tracefile.py describes each one."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import hotspot
from hotspot import HotSpot
from probes import Probes, register
from tracefile import TraceFile, one_word

STATES = dict(
    enumerate(("not_installed", "in_use", "not_used", "not_entrant", "unloaded", "zombie"), -1)
)
SENTINEL = 2**64 - 1
CALLERS = {
    "resolve_sub_helper_internal": "resolve",
    "handle_ic_miss_helper_internal": "miss",
    "reresolve_call_site": "reresolve",
    "clear_ic_callsites": "callsites",
    "cleanup_inline_caches_impl": "cleanup",
    "cleanup_inline_caches": "cleanup",
    "clean_ic_if_metadata_is_dead": "cleanup",
    "clear_inline_cache": "clearall",
}
OPERATIONS = {
    "clean": "CompiledIC::set_to_clean",
    "mono": "CompiledIC::set_to_monomorphic",
    "mega": "CompiledIC::set_to_megamorphic",
}
STATE_CHANGERS = (
    "nmethod::try_transition",
    "nmethod::make_not_entrant_or_zombie.part",
    "nmethod::make_unloaded",
)
BYTE_EXCHANGE = r"lock cmpxchg %(\w+l|r\d+b),"
HOLDER_QUEUERS = (
    "InlineCacheBuffer::queue_for_release",
    "InlineCacheBuffer::create_transition_stub",
    "ICStub::clear",
)
HOLDER_FREERS = {
    "InlineCacheBuffer::update_inline_caches": "pending",
    "CompiledIC::set_to_monomorphic": "nostub",
    "CompiledIC::set_to_megamorphic": "nostub",
    "SharedRuntime::resolve_sub_helper_internal": "unclaimed",
    "SharedRuntime::handle_ic_miss_helper_internal": "unclaimed",
}


@dataclass
class NMethod:
    id: str
    state: str
    calls: list[int]
    unloading: bool = False


@dataclass
class Site:
    id: str
    nmethod: int
    target: str = ""  # the id of the nmethod that it leads to


@dataclass
class Klass:
    id: str
    dead: bool = False


class Recorder:
    """Everything is keyed by its address in the JVM."""

    def __init__(self, jvm: HotSpot, trace: TraceFile, probes: Probes) -> None:
        self.jvm, self.trace, self.probes = jvm, trace, probes
        self.nmethods: dict[int, NMethod] = {}
        self.sites: dict[int, Site] = {}
        self.klasses: dict[int, Klass] = {}
        self.stubs: dict[int, str] = {}
        self.holders: dict[int, str] = {}
        self.changing: dict[int, int] = {}  # the thread that is changing an nmethod's state
        self.references: Counter[str] = Counter()  # sites, by their target
        self.optimized_operations = 0

    def set_probes(self) -> None:
        self.probe_nmethods()
        self.probe_sites()
        self.probe_holders()
        at_entry, emit = self.probes.at_entry, self.trace.emit
        at_entry("InlineCacheBuffer::update_inline_caches", self.on_buffer_update)
        at_entry("InlineCacheBuffer::refill_ic_stubs", partial(emit, "icbuf_refill"))
        at_entry("InstanceKlass::unload_class", self.on_klass_unload)
        at_entry("RuntimeService::record_safepoint_synchronized", self.on_safepoint_begin)
        at_entry("SafepointSynchronize::end", self.on_safepoint_end)
        at_entry("NMethodSweeper::sweep_code_cache", self.on_sweep)

    def probe_nmethods(self) -> None:
        probes = self.probes
        probes.at_entry("CodeCache::commit", self.on_commit)
        for function in STATE_CHANGERS:
            probes.at_entry(function, self.on_state_changing)
            probes.at_match(function, BYTE_EXCHANGE, self.on_state_changed, after=True)
        probes.at_entry("nmethod::flush", self.on_flush)
        probes.at_entry("nmethod::mark_as_seen_on_stack", self.on_seen_on_stack)
        probes.at_entry("NativeJump::patch_verified_entry", self.on_patch)
        probes.at_exits("NativeJump::patch_verified_entry", "jmp")  # a tail call, after its stores

    def probe_sites(self) -> None:
        for operation, function in OPERATIONS.items():
            self.probes.at_entry(function, partial(self.on_operation, operation))
            self.probes.at_exits(function, "ret")
        self.probes.at_exits("InlineCacheBuffer::create_transition_stub", "ret")  # tail-called
        self.probes.at_entry("ICStubInterface::finalize", self.on_finalize)
        self.probes.at_exits("ICStubInterface::finalize", "ret")

    def probe_holders(self) -> None:
        """Queuing and deleting are inlined, so probe the queue's head and the FreeHeap call."""
        jvm = self.jvm
        self.probes.at_entry("CompiledICHolder::CompiledICHolder", self.on_holder_new)
        queue = jvm.symbol("InlineCacheBuffer::_pending_released") - jvm.base
        for function in HOLDER_QUEUERS:
            store = rf"mov +%r\w+,0x\w+\(%rip\) +# {queue:x} "
            self.probes.at_match(function, store, self.on_holder_queue, after=True)
        free = rf"(call|jmp) +{jvm.symbol('FreeHeap') - jvm.base:x} "
        for function, why in HOLDER_FREERS.items():
            self.probes.at_match(function, free, partial(self.on_holder_free, why))

    # Describing what is in memory

    def klass_id(self, address: int, in_use: bool) -> str:
        """A klass that is in use at a dead one's address is a new klass."""
        klass = self.klasses.get(address)
        if klass is None or (in_use and klass.dead):
            klass = self.klasses[address] = Klass(self.trace.new_id("k"))
            self.trace.emit(f"klass {klass.id} {one_word(self.jvm.klass_name(address))}")
        return klass.id

    def read_state(self, address: int) -> str:
        return STATES[self.jvm.i8(self.jvm.field(address, "nmethod::_state"))]

    def sync_state(self, address: int) -> str:
        """Reports any change that the trace has not shown yet, and returns the nmethod's state."""
        nmethod = self.nmethods[address]
        if not nmethod.unloading and self.jvm.i8(address + hotspot.NMETHOD_UNLOADING) & 1:
            nmethod.unloading = True
            self.trace.emit(f"nm_unloading {nmethod.id}")
        state = self.read_state(address)
        if state != nmethod.state:
            change = f"nm_state {nmethod.id} {nmethod.state} {state}"
            self.trace.emit(change, self.changing.get(address))
            nmethod.state = state
        return state + "+u" if nmethod.unloading else state

    def target_text(self, destination: int) -> str:
        jvm = self.jvm
        blob = jvm.find_blob(destination)
        if blob in self.nmethods:
            self.sync_state(blob)
            unverified = destination == jvm.pointer(blob, "nmethod::_entry_point")
            return f"{'mono' if unverified else 'monov'}:{self.nmethods[blob].id}"
        name = jvm.blob_name(blob) if blob else "freed"
        if name == "vtable chunks":
            table = "vtable" if jvm.i8(destination + hotspot.DISPATCH_STUB_IS_VTABLE) else "itable"
            return f"{table}:{jvm.u16(destination + hotspot.DISPATCH_STUB_INDEX)}"
        known = {"resolve_virtual_call": "clean", "I2C/C2I adapters": "interp"}
        return known.get(name, f"unknown:{one_word(name)}")

    def value_text(self, value: int, fresh: bool) -> str:
        if value in (0, SENTINEL):
            return "-1" if value else "0"
        return self.holders.get(value) or self.klass_id(value, fresh)

    def site_text(self, call: int, fresh: bool = False) -> str:
        value, destination = self.jvm.decode_pair(call - hotspot.LOAD_BYTES, hotspot.CALL)
        suffix = ""
        if self.jvm.in_stub_buffer(destination):
            stub = destination - hotspot.STUB_CODE
            if stub not in self.stubs:
                self.stubs[stub] = self.trace.new_id("b")
            suffix = f"@{self.stubs[stub]}"
            value, destination = self.jvm.decode_pair(destination, hotspot.JUMP)
        return f"{self.target_text(destination)}/{self.value_text(value, fresh)}{suffix}"

    # nmethods

    def on_commit(self) -> None:
        jvm, address = self.jvm, register("rdi")
        if not jvm.blob_name(address).endswith("nmethod"):
            return
        calls = list(jvm.virtual_calls(address))
        nmethod = NMethod(self.trace.new_id("n"), self.read_state(address), calls)
        self.nmethods[address] = nmethod
        compile_id = jvm.i32(jvm.field(address, "nmethod::_compile_id"))
        tier = jvm.i8(jvm.field(address, "nmethod::_comp_level"))
        osr = int(jvm.i32(jvm.field(address, "nmethod::_entry_bci")) != -1)
        name = one_word(jvm.method_name(jvm.pointer(address, "CompiledMethod::_method")))
        details = f"cid={compile_id} tier={tier} osr={osr} {name}"
        self.trace.emit(f"nm_new {nmethod.id} {nmethod.state} {details}")
        for call in calls:
            site = self.sites[call] = Site(self.trace.new_id("s"), address)
            self.trace.emit(f"site {site.id} {nmethod.id} {self.site_text(call)}")

    def on_state_changing(self) -> None:
        address = register("rdi")
        if address in self.nmethods:
            self.sync_state(address)  # an earlier change belongs to another thread
        self.changing[address] = self.trace.current_thread

    def on_state_changed(self) -> None:
        for address, thread in list(self.changing.items()):
            if thread == self.trace.current_thread:
                if address in self.nmethods:
                    self.sync_state(address)
                del self.changing[address]

    def on_flush(self) -> None:
        address = register("rdi")
        state, nmethod = self.sync_state(address), self.nmethods[address]
        dirty = sum(self.site_text(call) != "clean/-1" for call in nmethod.calls)
        for call in nmethod.calls:
            self.references[self.sites.pop(call).target] -= 1
        references = self.references.pop(nmethod.id, 0)
        self.trace.emit(f"nm_flush {nmethod.id} {state} dirty={dirty} refs={references}")
        del self.nmethods[address]

    def report_nmethod(self, event: str, address: int) -> None:
        self.trace.emit(f"{event} {self.nmethods[address].id} {self.sync_state(address)}")

    def on_seen_on_stack(self) -> None:
        self.report_nmethod("nm_on_stack", register("rdi"))

    def on_patch(self) -> None:
        address = self.jvm.find_blob(register("rsi"))
        self.probes.on_return(partial(self.report_nmethod, "nm_patch", address))

    # Sites

    def watch_site(
        self, operation: str, call: int, details: str, succeeded: Callable[[], bool]
    ) -> None:
        """Decodes the site now, and again when the operation returns."""
        site = self.sites[call]
        before, owner_before = self.site_text(call), self.sync_state(site.nmethod)

        def report() -> None:
            done = succeeded()
            after = self.site_text(call, fresh=operation == "mono" and done)
            how = "fail" if not done else "stub" if "@" in after else "inplace"
            self.references[site.target] -= 1
            site.target = after.split("/")[0].partition(":")[2] if after.startswith("mono") else ""
            self.references[site.target] += 1
            owner = self.sync_state(site.nmethod)
            if owner != owner_before:
                owner = f"{owner_before}>{owner}"
            self.trace.emit(f"ic {operation} {site.id} {before} {after} {how} {owner}{details}")

        self.probes.on_return(report)

    def on_operation(self, operation: str) -> None:
        jvm, cache = self.jvm, register("rdi")
        if jvm.i8(cache + hotspot.IC_IS_OPTIMIZED):
            self.optimized_operations += 1
            return
        caller = jvm.symbol_at(jvm.u64(register("rsp"))).split("::")[-1]
        details = f" by={CALLERS.get(caller, caller)}"
        if operation == "clean":
            details += f" in_use={int(register('rsi') & 0xFF != 0)}"
        call = jvm.u64(jvm.u64(cache + hotspot.IC_CALL) + hotspot.CALL_WRAPPER_CALL)
        self.watch_site(operation, call, details, lambda: register("rax") & 0xFF != 0)

    def on_finalize(self) -> None:
        stub = register("rsi")
        if call := self.jvm.u64(stub + hotspot.STUB_SITE):
            self.watch_site("finalize", call, "", lambda: True)
        else:
            self.trace.emit(f"stub_skip {self.stubs[stub]}")

    # Holders

    def on_holder_new(self) -> None:
        klass = self.klass_id(register("rdx"), in_use=True)
        kind = "method" if register("rcx") & 0xFF else "itable"
        holder = self.holders[register("rdi")] = self.trace.new_id("h")
        self.trace.emit(f"holder_new {holder} {kind} {klass}")

    def on_holder_queue(self) -> None:
        head = self.jvm.u64(self.jvm.symbol("InlineCacheBuffer::_pending_released"))
        self.trace.emit(f"holder_queue {self.holders[head]}")

    def on_holder_free(self, why: str) -> None:
        if holder := self.holders.pop(register("rdi"), None):
            self.trace.emit(f"holder_free {holder} {why}")

    # The VM

    def on_buffer_update(self) -> None:
        jvm = self.jvm
        queue = jvm.u64(jvm.symbol("InlineCacheBuffer::_buffer"))
        stubs = jvm.i32(jvm.field(queue, "StubQueue::_number_of_stubs"))
        pending = jvm.i32(jvm.symbol("InlineCacheBuffer::_pending_count"))
        self.trace.emit(f"icbuf_update stubs={stubs} pending={pending}")

    def on_klass_unload(self) -> None:
        klass = self.klasses.get(register("rdi"))
        if klass and not klass.dead:
            klass.dead = True
            self.trace.emit(f"klass_unload {klass.id}")

    def on_safepoint_begin(self) -> None:
        jvm = self.jvm
        operation = jvm.u64(jvm.symbol("VMThread::_cur_vm_operation"))
        name = jvm.symbol_at(jvm.u64(operation)) if operation else "none"
        self.trace.emit(f"sp_begin {one_word(name.removeprefix('vtable for VM_'))}")

    def on_safepoint_end(self) -> None:
        self.stubs.clear()
        self.trace.emit("sp_end")

    def on_sweep(self) -> None:
        self.trace.emit(f"sweep {self.jvm.u64(self.jvm.symbol('NMethodSweeper::_traversals'))}")
