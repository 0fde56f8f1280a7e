"""The distribution's JDK 17 as the implementation: as it is, and with faults planted in a copy."""

import functools
import os
import re
import shutil
import unittest
from pathlib import Path

from build_support import run
from support import ToolTest

HOME = Path("/usr/lib/jvm/java-17-openjdk-amd64")
LIBRARY = "lib/server/libjvm.so"
RETURN_TRUE = bytes.fromhex("b801000000c3")

LIFECYCLE = """
compiler compile n0 B.v
m0 call n0 virtual A
expect site n0 virtual mono_interp in_transition
expect ran m0 A.v interpreted
m0 call n0 static A
expect site n0 static direct_interp
compiler compile n1 A.s embeds_L2
m0 call n0 static A
expect site n0 static direct_compiled
m0 call n0 virtual C
expect site n0 virtual mega_vtable
m0 call n0 interface C
m0 call n0 interface E
m0 safepoint
expect site n0 interface mega_itable in_place
m0 call n0 virtual B
expect ran m0 B.v compiled
gc collect drop_L2
expect nmethod n1 unloaded
expect site n0 static clean
expect site n0 virtual mega_vtable
sweeper sweep x2
expect nmethod n1 absent
m0 clean_all
expect site n0 virtual clean
"""

# m0 has loaded the sentinel when m1 binds the site, so it misses although there is only one class.
BETWEEN_MOV_AND_CALL = """icfuzz 1
compiler compile n0 A.s
compiler compile n1 A.v
m0 call n0 virtual A until code.call
expect thread m0 parked
m1 call n0 virtual A
expect site n0 virtual mono_compiled
m2 safepoint
expect thread m2 blocked
m0 resume
expect site n0 virtual mega_vtable
expect thread m2 idle
"""

IN_THE_RUNTIME = """icfuzz 1
compiler compile n0 A.s
m0 call n0 virtual A
m0 call n0 virtual B until ic.set_to_megamorphic
expect thread m0 parked
m1 call n0 virtual2 A
expect thread m1 blocked
m0 resume until site.store_destination
expect thread m0 parked
m0 resume
expect site n0 virtual2 mono_interp
gc collect until clean.lock
"""

BOUND = "icfuzz 1\ncompiler compile n0 C.v\nm0 call n0 virtual A\n"
CALLEE = "icfuzz 1\ncompiler compile n0 A.s\ncompiler compile n1 C.v\nm0 call n0 virtual C\n"

CLEAR = "CompiledMethod::clear_inline_caches"
CLEAN_UP = "CompiledMethod::cleanup_inline_caches"

# A function, another that is to run in its place or None, a scenario, and the signature.
FAULTS = [
    (CLEAR, None, BOUND + "m0 clean_all", "outcome:site-not-cleaned"),
    ("InlineCacheBuffer::update_inline_caches", None, BOUND, "outcome:I7-site-left-in-transition"),
    ("CompiledMethod::clear_ic_callsites", None, BOUND + "gc collect drop_L1", "outcome:I11-dead"),
    ("CompiledIC::set_to_monomorphic", None, BOUND, "outcome:site-state-of-CALL"),
    (CLEAN_UP + "_impl", None, CALLEE + "gc collect drop_L1", "outcome:I15-dead-metadata"),
    (CLEAN_UP, None, CALLEE + "m0 invalidate n1\nsweeper sweep", "outcome:stale-site-not-cleaned"),
    (CLEAN_UP, CLEAR, CALLEE + "sweeper sweep", "outcome:I19-live-site-cleaned"),
    ("SharedRuntime::resolve_virtual_call_C", None, BOUND, "safety:jvm-crash-"),
]


@functools.cache
def symbols():
    identity = re.search(r"Build ID: (..)(\w+)", run("readelf", "-n", HOME / LIBRARY).stdout)
    return run("nm", "-p", f"/usr/lib/debug/.build-id/{identity[1]}/{identity[2]}.debug").stdout


def offset_of(function):
    mangled = "_ZN" + "".join(f"{len(part)}{part}" for part in function.split("::"))
    return int(re.search(rf"^(\w+) [tT] {mangled}E\w*$", symbols(), re.MULTILINE)[1], 16)


class JvmTest(ToolTest):
    def replay(self, scenario, *flags, home=HOME):
        file = self.write("scenario.ic", scenario)
        return self.icfuzz("replay", file, "--jvm", home, "--target", "interleaved", *flags)

    def planted(self, function, substitute):
        """A JDK in which the function only returns, or jumps. Its build id leads to the same symbols."""
        home = self.scratch / "planted"
        if not home.exists():
            shutil.copytree(HOME, home, symlinks=True, copy_function=os.symlink)
            (home / LIBRARY).unlink()
        entry = offset_of(function)
        new = RETURN_TRUE
        if substitute:
            new = b"\xe9" + (offset_of(substitute) - entry - 5).to_bytes(4, "little", signed=True)
        code = bytearray((HOME / LIBRARY).read_bytes())
        code[entry : entry + len(new)] = new
        (home / LIBRARY).write_bytes(code)
        return home

    def test_sites_and_nmethods_go_through_the_lifecycle(self):
        for collector, jit in ("serial", "c1"), ("g1", "c2"), ("zgc", "c1"), ("shenandoah", "c2"):
            with self.subTest(collector):
                self.assert_exit(self.replay(f"icfuzz 2\ncollector {collector}\njit {jit}\n{LIFECYCLE}"), 0)

    def test_a_thread_is_held_between_the_mov_and_the_call(self):
        self.assert_exit(self.replay(BETWEEN_MOV_AND_CALL), 0)

    def test_a_thread_is_held_at_a_function_with_the_lock_taken(self):
        self.assert_exit(self.replay(IN_THE_RUNTIME, home=HOME / "bin" / "java"), 0)

    def test_each_planted_fault_is_a_finding(self):
        for function, substitute, scenario, signature in FAULTS:
            with self.subTest(signature):
                result = self.replay(scenario, home=self.planted(function, substitute))
                self.assert_exit(result, 1, f"signature: {signature}")
        self.assertIn("A fatal error has been detected by the Java Runtime", result.stdout)

    def test_a_flag_reaches_the_jvm_and_the_printed_command(self):
        result = self.replay(BOUND + "gc collect drop_L1", "--jvm-flag", "-XX:-ClassUnloading")
        self.assert_fails_as(result, "outcome:live-set-of-GC_PAUSE")
        self.assert_fails_as(self.run_printed("replay", result.stdout), "outcome:live-set-of-GC_PAUSE")

    def test_fuzzing_counts_what_it_leaves_out(self):
        result = self.icfuzz("fuzz", "--jvm", HOME, "--target", "sequential", "--jobs", "1", "--seed", "1", "--", "-runs=12")
        self.assert_exit(result, 0, "left out:")
        self.assertGreater(self.summary()["site_transitions"], 0)
        self.assertGreater(self.summary()["departures"]["no_such_site"], 0)
        self.assertEqual(self.descendants(), [])

    def test_a_jvm_that_cannot_be_used_is_a_wrong_call(self):
        self.assert_exit(self.replay(BOUND, home=self.scratch), 2, "has no lib/server/libjvm.so")
        self.assert_exit(self.replay(BOUND, "--jvm-flag", "-XX:+NoSuchFlag"), 2, "NoSuchFlag")
        self.assert_exit(self.replay(BOUND, "--jvm-flag", "-Xint"), 2, "fails the self-test")
        self.assert_exit(self.replay(BOUND, "--sanitizer", "address"), 2, "no sanitizer")
        self.assert_exit(self.icfuzz("replay", "scenario.ic", "--jvm-flag", "-Xint"), 2, "needs --jvm")


if __name__ == "__main__":
    unittest.main()
