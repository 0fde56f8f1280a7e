"""Writes the trace, and hands out its ids.

A trace is UTF-8 text that starts with `# ictrace 1`. Line endings, a byte-order mark and blanks
make no difference, and it may be cut after any line. Other lines that start with `#` are comments,
but JVM flags are read from `# java` and `# flags` before the first event, the last setting winning:
-XX:InlineCacheBufferSize=B gives (B-1)/64 stub slots, and ZGC or Shenandoah a lock per nmethod.

An event is `THREAD SP EVENT FIELDS...`, where SP is `S` at a safepoint and `-` otherwise. An id is
a letter and a number, and is never reused, although addresses are: t thread, n nmethod, s site,
b stub, h holder, k klass. An nmethod's STATE has `+u` once it is known to be unloading.

  thread NAME, klass k NAME      first mention
  klass_unload k                 InstanceKlass::unload_class
  nm_new n STATE cid= tier= osr= METHOD     CodeCache::commit
  site s n SITE                  one for each virtual site of the new nmethod
  nm_state n FROM TO             the state changed
  nm_unloading n                 the cached is_unloading bit was first seen set; n was doomed before
  nm_patch n STATE               the verified entry was patched, ahead of a change of state
  nm_on_stack n STATE            a stack scan marked it
  nm_flush n STATE dirty= refs=  with the counts of its sites not clean, and of sites leading to it
  ic OP s BEFORE AFTER HOW OWNER [by=] [in_use=]     a site was written
  stub_skip b                    a safepoint passed over a cleared stub
  holder_new h method|itable k   k is the receiver's class, or the referenced interface
  holder_queue h                 queued for release
  holder_free h WHY              pending (from the queue), nostub (buffer full) or unclaimed
  icbuf_refill                   a thread asked for an ICBufferFull safepoint
  icbuf_update stubs= pending=   a safepoint is about to empty the buffer and the queue
  sp_begin OPERATION, sp_end     a safepoint
  sweep N                        pass N has scanned the stacks, and starts its visits

A site's state is TARGET/VALUE, decoded from its machine code; in transition it is the stub's pair,
with @STUB added. The pairs are clean/NONE, mono:n/k, interp/h, vtable:INDEX/NONE and
itable:INDEX/h, where NONE is -1 in a site and 0 in a stub. monov:n and unknown:BLOB are no state
of the model, so always a mismatch.

In an `ic` line OP is mono, mega, clean or finalize, and HOW is inplace, stub or fail. OWNER is the
state of the site's nmethod, written A>B if it changed meanwhile. in_use= is set_to_clean's
argument. by= is the caller: resolve, miss, reresolve (wrong method), cleanup (the sweeper or the
GC), callsites (the owner is dying) or clearall.

An `ic` line is written when its operation ends, so other threads' lines can fall inside the
operation. It began after the last `ic` line of its thread, the last one in its nmethod, and the
last safepoint. Within that window:
- The owner and a new target may have had any state that they held during it.
- With a lock per nmethod, a `fail` may precede the lines that took the last slots, if those
  operations overlap it, and stubs of overlapping operations may be finalised in either order.
- A `mega` that fails and is followed by the same thread's `clean ... by=miss` is T7. Any other
  failure needs a full buffer, and a refill by that thread or by a GC worker's coordinator.

So `icfuzz conform` cannot catch these, besides what docs/hotspot.md lists:
- a zombie one pass early, if it became not entrant during a stack scan: its mark is not shown;
- the loss of the last line about a site, holder or nmethod, or of one of several GC workers'
  `fail` lines, which share one refill;
- the GC needlessly cleaning a site that caches an array class, whose death no event reports;
- under ZGC or Shenandoah, the loss of T7's `fail` on a site with a holder, which could be dead, or
  clean-all passing over a whole nmethod of Clean sites, which could be unloading.
"""

from collections import Counter
from pathlib import Path
from typing import TextIO

from hotspot import HotSpot

SYNCHRONIZED = 2


def one_word(text: str) -> str:
    return "_".join(text.replace("\0", " ").split()) or "_"


class TraceFile:
    def __init__(self, jvm: HotSpot, path: str, max_bytes: int) -> None:
        self.path = path
        self.max_bytes = max_bytes
        self.size = 0
        self.current_thread = 0
        self._jvm = jvm
        self._file: TextIO
        self._ids: Counter[str] = Counter()
        self._threads: dict[int, str] = {}

    def open(self) -> None:
        command = Path(f"/proc/{self._jvm.pid}/cmdline").read_text(errors="replace")
        self._file = open(self.path, "w", encoding="utf-8")
        self._write(f"# ictrace 1 libjvm-build-id={self._jvm.build_id}")
        self._write(" ".join(["# java", *map(one_word, command.split("\0")[1:-1])]))

    def close(self, comment: str) -> None:
        self._write(f"# {comment}")
        self._file.close()

    def new_id(self, letter: str) -> str:
        self._ids[letter] += 1
        return f"{letter}{self._ids[letter]}"

    def emit(self, event: str, thread: int | None = None) -> None:
        thread = thread or self.current_thread
        if not self._threads:
            self._write_flags()
        if thread not in self._threads:
            self._threads[thread] = self.new_id("t")
            name = Path(f"/proc/{self._jvm.pid}/task/{thread}/comm").read_text(errors="replace")
            self.emit(f"thread {one_word(name)}", thread)
        state = self._jvm.i32(self._jvm.symbol("SafepointSynchronize::_state"))
        self._write(f"{self._threads[thread]} {'S' if state == SYNCHRONIZED else '-'} {event}")

    def _write_flags(self) -> None:
        """The values in effect, since options may also come from files and the environment."""
        jvm = self._jvm
        collectors = " ".join(
            f"-XX:{'+' if jvm.is_on(flag) else '-'}{flag}" for flag in ("UseZGC", "UseShenandoahGC")
        )
        size = jvm.u64(jvm.symbol("InlineCacheBufferSize"))
        self._write(f"# flags -XX:InlineCacheBufferSize={size} {collectors}")

    def _write(self, line: str) -> None:
        self.size += self._file.write(line + "\n")
