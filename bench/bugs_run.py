"""Builds one planted bug, and times one search for it."""

import os
import re
import resource
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from bugs_catalogue import Bug


class Failure(Exception):
    """The measurement itself went wrong."""


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    target: str
    search: str
    oracle: str = "safety"
    flags: tuple[str, ...] = ()


HARM = Method("harm", "harm", "interleaved", "guided")
OUTCOMES = Method("outcomes", "at outcomes", "interleaved", "guided", "outcomes")
INVARIANTS = Method("invariants", "at invariants", "interleaved", "guided", "invariants")
FINDING = Method("finding", "at all", "interleaved", "guided", "all")
GENERATOR = Method("generator", "generator alone", "interleaved", "generator")
# libFuzzer turns its length control off in any target that defines a custom mutator.
STOCK = Method("stock", "stock libFuzzer", "interleaved", "bytes", flags=("-len_control=100",))
STRESS = Method("stress", "real threads", "threads", "generator")
BASELINES = [GENERATOR, STOCK, STRESS]
LEVELS = [HARM, OUTCOMES, INVARIANTS, FINDING]
METHODS = [HARM, *BASELINES, OUTCOMES, INVARIANTS, FINDING]


def applies(method: Method, bug: Bug) -> bool:
    return bug.harm or method.oracle != "safety"


@dataclass(frozen=True)
class Outcome:
    signature: str | None  # None if the search reached its cap
    seconds: float
    wall_seconds: float
    inputs: int


def check(*command: str | Path) -> None:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        raise Failure(f"{' '.join(map(str, command))} failed:\n{result.stdout}")


def build(bug: Bug, source: Path, tree: Path, sanitizer: str, scratch: Path) -> Path:
    """Returns the folder of the patched targets."""
    original = source / "impl_fast"
    copy = scratch / "src" / "impl_fast"
    configuration = f"libfuzzer-{sanitizer}"
    shutil.copytree(original, copy)
    check("patch", "--directory", copy.parent, "-p1", "--batch", "--fuzz=0",
          "--no-backup-if-mismatch", "--input", bug.patch)
    check(tree / "build-impl", "--copy-of", original, copy, scratch / "build",
          f"{configuration}/fuzz_interleaved", f"{configuration}/fuzz_threads")
    return scratch / "build" / configuration


def signature_in(log: str) -> str | None:
    ours = re.search(r"^\s*signature: (\S+)", log, re.MULTILINE)
    engines = re.search(r"ERROR: libFuzzer: (timeout|out-of-memory|deadly signal)", log)
    found = ours or engines
    return found[1] if found else None


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run_capped(command: list[str], variables: dict[str, str], log: Path, cap: int) -> float:
    """Returns the child's CPU seconds, or the cap if it had to be stopped there."""

    # Only a backstop, should this process die: the kernel samples, and on a busy machine is early.
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (4 * cap, 4 * cap))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    with log.open("wb") as output:
        child = subprocess.Popen(command, cwd=log.parent, env=os.environ | variables,
                                 stdout=output, stderr=output, preexec_fn=limit)
    try:
        while cpu_seconds(child.pid) < cap:
            ended, _, usage = os.wait4(child.pid, os.WNOHANG)
            if ended:
                return min(float(usage.ru_utime + usage.ru_stime), cap)
            time.sleep(0.02)
        return cap
    finally:
        child.kill()
        child.wait()


def search(method: Method, bug: Bug, targets: Path, source: Path, seed: int, cap: int) -> Outcome:
    """Fuzzes from an empty corpus until the first failure, or for `cap` seconds of CPU time."""
    stats, log = targets / "stats", targets / "log"
    stats.unlink(missing_ok=True)
    command = [str(targets / f"fuzz_{method.target}"), f"-seed={seed}", "-timeout=10",
               "-print_funcs=0", *method.flags]
    command += [f"-dict={path}" for path in source.glob("dicts/records.dict")]
    variables = {
        "ICFUZZ_ORACLE": method.oracle,
        "ICFUZZ_SEARCH": method.search,
        "ICFUZZ_STATS": str(stats),
        "ASAN_OPTIONS": "symbolize=0",
        "UBSAN_OPTIONS": "symbolize=0",
        "TSAN_OPTIONS": "symbolize=0:report_signal_unsafe=0",
    }
    start = time.monotonic()
    seconds = run_capped(command, variables, log, cap)
    wall_seconds = time.monotonic() - start

    text = log.read_text(errors="replace")
    signature = signature_in(text)
    if signature is None and seconds < cap:
        raise Failure(f"{command[0]} ended with no finding:\n{text[-2000:]}")
    inputs = int.from_bytes(stats.read_bytes()[:8], "little")  # harness/frontend/stats.h
    return Outcome(signature, round(seconds, 3), round(wall_seconds, 3), inputs)
