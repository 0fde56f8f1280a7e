"""Runs under a seccomp filter that refuses membarrier, as gVisor refuses its SYNC_CORE commands."""

import ctypes
import errno
import struct
import subprocess
import unittest

from build_support import BUILD, ScratchTest

SYS_MEMBARRIER = 324
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, MODE_FILTER = 22, 38, 2
LOAD_NUMBER, SKIP_UNLESS_EQUAL, RETURN, FAIL_WITH, ALLOW = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000
FILTER = [
    (LOAD_NUMBER, 0, 0, 0),
    (SKIP_UNLESS_EQUAL, 0, 1, SYS_MEMBARRIER),
    (RETURN, 0, 0, FAIL_WITH | errno.EINVAL),
    (RETURN, 0, 0, ALLOW),
]
# The safepoint finalises a stub, and synchronises the cores before its slot is used again.
SCENARIO = "icfuzz 1\ncompiler compile n0 A.s\nm0 call n0 virtual A\nm0 safepoint\n"


def refuse_membarrier():
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in FILTER))
    program = struct.pack("HP", len(FILTER), ctypes.addressof(code))
    prctl = ctypes.CDLL(None).prctl
    assert prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_long, (1, 0, 0, 0))) == 0
    assert prctl(PR_SET_SECCOMP, ctypes.c_long(MODE_FILTER), program) == 0


class NoMembarrierTest(ScratchTest):
    def replay(self, target):
        scenario = self.write("sync.ic", SCENARIO)
        return subprocess.run(
            [BUILD / "bin/icfuzz", "replay", scenario, "--target", target, "--sanitizer", "none"],
            preexec_fn=refuse_membarrier,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def test_only_real_threads_need_it_and_the_message_says_so(self):
        self.assert_exit(self.replay("interleaved"), 0)
        self.assert_exit(self.replay("threads"), 3, "SYNC_CORE, which only --target threads needs")


if __name__ == "__main__":
    unittest.main()
