"""Shared by the tests of the command line."""

import fcntl
import functools
import json
import os
import random
import re
import subprocess
import time
from pathlib import Path

from build_support import BUILD, SOURCE, ScratchTest, build_sh, run, signatures

TOOL = BUILD / "bin" / "icfuzz"
FAULTY = ["--impl", SOURCE / "tests" / "system" / "faulty_impl"]
HEADER_BYTES = RECORD_BYTES = 8

PASSING = """icfuzz 1
compiler compile n0 A.s
m0 call n0 virtual A
m1 call n0 virtual2 B until code.call
m0 safepoint
"""
FIRING = "icfuzz 1\nm0 call n0 virtual A\nm1 load\nm0 call n1 static A\nm2 fire\nm0 safepoint\n"


class Bug:
    """Judged at the safety level, where neither of the two shows on the other's reproducer."""

    def __init__(self, name, target, signature):
        self.patch = SOURCE / "bugs" / f"{name}.patch"
        self.reproducer = self.patch.with_suffix(".ic")
        self.signature = signature
        self.flags = ["--target", target, "--sanitizer", "address", "--oracle", "safety"]


LEAK = Bug("cleared_stub_leaks_holder", "sequential", "safety:holder-leaked")
RACE = Bug("holder_freed_at_once", "interleaved", "safety:holder-used-after-free")


@functools.cache
def two_bugs():
    """The tool of a build with LEAK and RACE patched in, which all the test programs share."""
    tree = BUILD / "tests" / "two-bugs"
    tree.parent.mkdir(exist_ok=True)
    with open(tree.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        patches = ["--patch", LEAK.patch, "--patch", RACE.patch]
        built = build_sh(*patches, "--dir", tree, "--only=libfuzzer-address", "--only=afl-address")
    if built.returncode != 0:
        raise RuntimeError(built.stdout)
    return tree / "bin" / "icfuzz"


@functools.cache
def faulty():
    """The tool of a build around faulty_impl, which starts far sooner than one given FAULTY."""
    tree = BUILD / "tests" / "faulty"
    built = run(BUILD / "build-impl", FAULTY[1], tree, "libfuzzer-none")
    if built.returncode != 0:
        raise RuntimeError(built.stdout)
    return tree / "bin" / "icfuzz"


def records(text):
    """The lines of a scenario that are records."""
    return re.findall(r"^(?:m\d|compiler|sweeper|gc) .*", text, re.MULTILINE)


def wait_for(condition, what):
    """The limit is far above any honest wait; it only keeps a broken test from hanging."""
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.02)


class ToolTest(ScratchTest):
    """Runs the tool in a scratch folder, with a temporary folder of its own."""

    def setUp(self):
        super().setUp()
        self.temporary = self.scratch / "tmp"
        self.temporary.mkdir()
        self.out = self.scratch / "icfuzz-out"
        self.variables = {"TMPDIR": str(self.temporary), "XDG_CACHE_HOME": str(BUILD / "tests")}

    def icfuzz(self, *arguments, tool=TOOL, **variables):
        return run(tool, *arguments, cwd=self.scratch, **self.variables, **variables)

    def aborting(self, *arguments):
        """With an implementation on which FIRING fails."""
        return self.icfuzz(*arguments, tool=faulty(), FAULT="abort")

    def start(self, *arguments, tool=TOOL, **variables):
        process = subprocess.Popen(
            [tool, *arguments],
            cwd=self.scratch,
            env={**os.environ, **self.variables, **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def descendants(self):
        """The live processes that this test's commands began, known by their working folder."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                if (folder / "cwd").readlink() == self.scratch:
                    found.append(int(folder.name))
            except OSError:
                continue
        return found

    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    def run_printed(self, label, output, **variables):
        """Runs, through a shell, the last command that the output gives after `label:`."""
        command = re.findall(rf"^ *{label}: +(.*)", output, re.MULTILINE)[-1]
        return run("sh", "-c", command, cwd=self.scratch, **self.variables, **variables)

    def assert_fails_as(self, result, signature):
        self.assert_exit(result, 1)
        self.assertEqual(signatures(result.stdout), {signature})

    def encoded(self, file, tool=TOOL):
        self.assert_exit(self.icfuzz("encode", file, "-o", "encoded", tool=tool), 0)
        return (self.scratch / "encoded").read_bytes()

    def padded(self, bug, count):
        """The reproducer with random records mixed in, such that it still fails alike."""
        chance = random.Random(1)
        data = self.encoded(bug.reproducer)
        header, body = data[:HEADER_BYTES], data[HEADER_BYTES:]
        parts = [body[at : at + RECORD_BYTES] for at in range(0, len(body), RECORD_BYTES)]

        def noise():
            return bytes([chance.randrange(6), chance.randrange(1, 12), *chance.randbytes(4), 0, 0])

        for _ in range(count):
            trial = list(parts)
            for _ in range(4):
                trial.insert(chance.randrange(len(trial) + 1), noise())
            self.write("trial", header + b"".join(trial))
            replayed = self.icfuzz("triage", "trial", *bug.flags, tool=two_bugs())
            if f" {bug.signature}\n" in replayed.stdout:
                parts = trial
            if len(parts) >= count:
                return self.write(f"{bug.patch.stem}.crash", header + b"".join(parts))
        raise AssertionError("the reproducer cannot be padded")
