"""Reads the symbols, data structures and machine code of a running OpenJDK 17 on x86-64.

Only a symbol table is used, the library's own or its debug file's: with DWARF loaded, gdb takes minutes to set the probes.
Field offsets come from HotSpot's own gHotSpotVMStructs table.
"""

import bisect
import os
import re
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

# Offsets that the table does not export, from `ptype/o` on 17.0.21.
IC_CALL, IC_IS_OPTIMIZED, CALL_WRAPPER_CALL = 0, 16, 8
STUB_SITE, STUB_CODE, STUB_QUEUE_SIZE = 8, 32, 16
BLOB_RELOCATIONS_BEGIN, BLOB_RELOCATIONS_END, NMETHOD_UNLOADING = 64, 72, 340
DISPATCH_STUB_INDEX, DISPATCH_STUB_IS_VTABLE = -8, -2

CALL, JUMP = 0xE8, 0xE9
LOAD_RAX = b"\x48\xb8"
LOAD_BYTES, PAIR_BYTES = 10, 15
RELOCATION_VIRTUAL_CALL, RELOCATION_DATA_PREFIX = 2, 15
HEAP_BLOCK_HEADER, FREE_SEGMENT = 16, 255


class Unsupported(Exception):
    """This JVM cannot be recorded. The text says why."""


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def symbol_table(library: str, build_id: str, debug_folder: str) -> str:
    """Some vendors leave the table in the library. A JDK's own build can move it to a file beside
    the library, and Debian moves it to a package."""
    places = [library, str(Path(library).with_suffix(".debuginfo"))]
    if build_id != "none":
        places.append(f"{debug_folder}/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    for place in filter(os.path.exists, places):
        listing = output_of("nm", "-CSn", place)
        if "Abstract_VM_Version::_vm_major_version" in listing:
            return listing
    raise Unsupported(
        f"HotSpot's symbols are in none of {', '.join(places)}. Install the debug symbols of this "
        "very build (for Debian's or Ubuntu's JDK, openjdk-17-dbg in the same version), or use a "
        "JDK whose libjvm.so is not stripped"
    )


class HotSpot:
    def __init__(self, pid: int, debug_folder: str) -> None:
        self.pid = pid
        self._memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
        maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
        mapping = next(line for line in maps if line.endswith("libjvm.so")).split(maxsplit=5)
        self.base, self._library = int(mapping[0].split("-")[0], 16), mapping[-1]
        found = re.search(r"Build ID: (\w+)", output_of("readelf", "-n", self._library))
        self.build_id = found[1] if found else "none"
        self._symbols: dict[str, list[tuple[int, int]]] = {}
        self._by_address: list[tuple[int, str]] = []
        self._read_symbols(symbol_table(self._library, self.build_id, debug_folder))
        version = self.i32(self.symbol("Abstract_VM_Version::_vm_major_version"))
        if version != 17:
            raise Unsupported(f"{self._library} is JDK {version}; only JDK 17 can be recorded")
        self._offsets = self._read_offsets()
        self._constant_pool_header = self._size_of("ConstantPool")

    def _read_symbols(self, listing: str) -> None:
        for start, size, signature in re.findall(r"^(\w{16}) (\w{16}) \w (.*)", listing, re.M):
            address, name = self.base + int(start, 16), signature.split("(")[0]
            key = name + ".part" if "[clone" in signature else name
            self._symbols.setdefault(key, []).append((address, int(size, 16)))
            self._by_address.append((address, name))

    def _table(self, name: str, stride: str) -> Iterator[int]:
        entry = self.u64(self.symbol(name))
        while self.u64(entry):
            yield entry
            entry += self.u64(self.symbol(stride))

    def _read_offsets(self) -> dict[str, int]:
        offset = self.u64(self.symbol("gHotSpotVMStructEntryOffsetOffset"))
        offsets = {}
        for entry in self._table("gHotSpotVMStructs", "gHotSpotVMStructEntryArrayStride"):
            owner, field = self.text(self.u64(entry)), self.text(self.u64(entry + 8))
            offsets[f"{owner}::{field}"] = self.u64(entry + offset)
        return offsets

    def _size_of(self, name: str) -> int:
        types = self._table("gHotSpotVMTypes", "gHotSpotVMTypeEntryArrayStride")
        entry = next(entry for entry in types if self.text(self.u64(entry)) == name)
        return self.u64(entry + self.u64(self.symbol("gHotSpotVMTypeEntrySizeOffset")))

    def symbol(self, name: str) -> int:
        return self._ranges(name)[0][0]

    def _ranges(self, name: str) -> list[tuple[int, int]]:
        if name not in self._symbols:
            raise Unsupported(f"{self._library} has no {name}; is it a product build of JDK 17?")
        return self._symbols[name]

    def symbol_at(self, address: int) -> str:
        return self._by_address[bisect.bisect(self._by_address, (address, "~")) - 1][1]

    def is_on(self, flag: str) -> bool:
        return flag in self._symbols and self.i8(self.symbol(flag)) != 0

    def instructions(self, function: str) -> Iterator[tuple[int, str]]:
        for address, size in sorted(set(self._ranges(function))):
            start = address - self.base
            bounds = f"--start-address={start}", f"--stop-address={start + size}"
            listing = output_of("objdump", "-d", "--no-show-raw-insn", *bounds, self._library)
            for offset, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.M):
                yield self.base + int(offset, 16), text

    def read(self, address: int, size: int) -> bytes:
        return os.pread(self._memory, size, address)

    def u64(self, address: int) -> int:
        return int.from_bytes(self.read(address, 8), "little")

    def i32(self, address: int) -> int:
        return int.from_bytes(self.read(address, 4), "little", signed=True)

    def u16(self, address: int) -> int:
        return int.from_bytes(self.read(address, 2), "little")

    def i8(self, address: int) -> int:
        return int.from_bytes(self.read(address, 1), "little", signed=True)

    def text(self, address: int) -> str:
        return self.read(address, 96).split(b"\0")[0].decode(errors="replace")

    def field(self, owner: int, name: str) -> int:
        """The address of a field."""
        return owner + self._offsets[name]

    def pointer(self, owner: int, name: str) -> int:
        return self.u64(self.field(owner, name))

    def _symbol_text(self, symbol: int) -> str:
        length = self.u16(self.field(symbol, "Symbol::_length"))
        return self.read(self.field(symbol, "Symbol::_body"), length).decode(errors="replace")

    def klass_name(self, klass: int) -> str:
        return self._symbol_text(self.pointer(klass, "Klass::_name"))

    def method_name(self, method: int) -> str:
        const_method = self.pointer(method, "Method::_constMethod")
        pool = self.pointer(const_method, "ConstMethod::_constants")
        index = self.u16(self.field(const_method, "ConstMethod::_name_index"))
        name = self._symbol_text(self.u64(pool + self._constant_pool_header + 8 * index))
        return f"{self.klass_name(self.pointer(pool, 'ConstantPool::_pool_holder'))}.{name}"

    def blob_name(self, blob: int) -> str:
        return self.text(self.pointer(blob, "CodeBlob::_name"))

    def find_blob(self, address: int) -> int:
        """The live code blob that holds the address, or 0."""
        heaps = self.u64(self.symbol("CodeCache::_heaps"))
        for index in range(self.i32(heaps)):
            heap = self.u64(self.u64(heaps + 8) + 8 * index)
            memory = self.field(heap, "CodeHeap::_memory")
            low = self.pointer(memory, "VirtualSpace::_low")
            if low <= address < self.pointer(memory, "VirtualSpace::_high"):
                return self._find_blob_in(heap, low, address)
        return 0

    def _find_blob_in(self, heap: int, low: int, address: int) -> int:
        shift = self.i32(self.field(heap, "CodeHeap::_log2_segment_size"))
        segment_map = self.pointer(self.field(heap, "CodeHeap::_segmap"), "VirtualSpace::_low")
        segment = (address - low) >> shift
        while (hop := self.read(segment_map + segment, 1)[0]) not in (0, FREE_SEGMENT):
            segment -= hop
        block = low + (segment << shift)
        return block + HEAP_BLOCK_HEADER if hop == 0 and self.i8(block + 8) else 0

    def decode_pair(self, code: int, opcode: int) -> tuple[int, int]:
        """The value and destination of `mov rax, imm64` followed by a call or jump."""
        load, value, found, displacement = struct.unpack("<2sQBi", self.read(code, PAIR_BYTES))
        if (load, found) != (LOAD_RAX, opcode):
            raise Unsupported(f"no inline cache at {code:#x}: {self.read(code, PAIR_BYTES).hex()}")
        return value, code + PAIR_BYTES + displacement

    def in_stub_buffer(self, address: int) -> bool:
        queue = self.u64(self.symbol("InlineCacheBuffer::_buffer"))
        offset = address - self.pointer(queue, "StubQueue::_stub_buffer")
        return 0 <= offset < self.i32(queue + STUB_QUEUE_SIZE)

    def virtual_calls(self, nmethod: int) -> Iterator[int]:
        """The call instructions that have a virtual_call relocation."""
        begin = self.u64(nmethod + BLOB_RELOCATIONS_BEGIN)
        table = self.read(begin, self.u64(nmethod + BLOB_RELOCATIONS_END) - begin)
        address, skip = self.pointer(nmethod, "CodeBlob::_content_begin"), 0
        for (word,) in struct.iter_unpack("<H", table):
            if skip:
                skip -= 1
            elif word >> 12 == RELOCATION_DATA_PREFIX:
                skip = word & 0x7FF if word & 0x800 else 0
            else:
                address += word & 0x3FF
                if word >> 12 == RELOCATION_VIRTUAL_CALL:
                    yield address
