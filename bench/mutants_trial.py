"""Builds one mutant from the build tree's kit, and tries to catch it."""

import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(os.environ["ICFUZZ_SOURCE"])
BUILD = Path(os.environ["ICFUZZ_BUILD"])
IMPL, KIT, CORPUS = SOURCE / "impl_fast", BUILD / "kit", SOURCE / "corpus"

# Without stops it runs one operation at a time, so this target serves for every input.
TARGET = "fuzz_interleaved"
# Random inputs to run after the corpus. The sanitizers are slower, and come second.
FUZZ_RUNS = {"none": 10000, "address": 2000, "thread": 2000}
LEVELS = ["all", "outcomes", "safety"]
HANG_SECONDS = 10  # for one input, which takes about a millisecond
# These would give undefined behaviour that says nothing about the oracles.
REFUSED = ["-Werror=return-type", "-Werror=uninitialized"]
NO_SYMBOLS = {"ASAN_OPTIONS": "symbolize=0", "TSAN_OPTIONS": "symbolize=0"}


class BrokenControl(Exception):
    """impl_fast itself fails, so a mutant's failure would mean nothing."""


class Catch(NamedTuple):
    stage: str
    signature: str


Catches = dict[str, Catch]  # by level; a level that misses the mutant is absent


def corpus_files() -> list[Path]:
    return sorted(path for path in CORPUS.rglob("*") if path.is_file())


def compile_flags(impl: str = "impl-plain") -> list[str]:
    flags = (KIT / f"{impl}.flags").read_text().split()
    return ["-std=c17", *flags, f"-I{KIT}/include", f"-I{IMPL}"]


def program(sanitizer: str) -> str:
    return f"libfuzzer-{sanitizer}/{TARGET}"


def fingerprint(sanitizers: list[str], levels: list[str]) -> str:
    """Of all that a verdict depends on."""
    digest = hashlib.sha256(" ".join(levels).encode())
    programs = [BUILD / program(sanitizer) for sanitizer in sanitizers]
    for path in [Path(__file__), *programs, *corpus_files()]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def build(source: Path, sanitizer: str, target: Path) -> bool:
    """As build-impl does, but only this program. Returns whether the source compiles."""
    rows = (row.split("|") for row in (KIT / "programs").read_text().splitlines())
    _, impl, whole, _, link_flags = next(row for row in rows if row[0] == program(sanitizer))
    clang, compiled = (KIT / "compiler").read_text().strip(), source.with_suffix(".o")
    flags = [*compile_flags(impl), "-g0", *REFUSED]
    done = subprocess.run([clang, *flags, "-c", source, "-o", compiled], capture_output=True)
    if done.returncode != 0:
        return False
    parts = [f"{KIT / part}.a" for part in whole.split()]
    # Coming last, the archive gives only the members that the object has not replaced.
    link = ["-Wl,--whole-archive", *parts, "-Wl,--no-whole-archive", f"{KIT / impl}.a"]
    link += [*link_flags.split(), "-Wl,--strip-debug,--threads=1"]
    subprocess.run([clang, "-o", target, compiled, *link], check=True)
    return True


def failure(target: Path, level: str, arguments: list[str], scratch: Path) -> str | None:
    """The signature with which a run fails, if it does."""
    inherited = {name: value for name, value in os.environ.items() if "ICFUZZ_" not in name}
    try:
        done = subprocess.run(
            [target, f"-timeout={HANG_SECONDS}", "-exact_artifact_path=finding", *arguments],
            cwd=scratch,
            env=inherited | NO_SYMBOLS | {"ICFUZZ_ORACLE": level},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=60 * HANG_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return "hang"
    if done.returncode == 0:
        return None
    if signature := re.search(r"^signature: (\S+)", done.stderr, re.MULTILINE):
        return signature[1]
    return "hang" if "libFuzzer: timeout" in done.stderr else "crash"


def without_expectations(path: Path, scratch: Path) -> Path:
    copy = scratch / "_".join(path.relative_to(CORPUS).parts)
    copy.write_bytes(re.sub(rb"(?m)^\s*expect\b.*", b"", path.read_bytes()))
    return copy


def replay(target: Path, level: str, scratch: Path) -> str | None:
    """A scenario's `expect` lines hold at any level, and would be scored as that level's catch."""
    files = corpus_files()
    if level != "all":
        files = [without_expectations(f, scratch) if f.suffix == ".ic" else f for f in files]
    return failure(target, level, list(map(str, files)), scratch)


def fuzz(target: Path, level: str, sanitizer: str, scratch: Path) -> str | None:
    seeds = [CORPUS / "sequential", CORPUS / "interleaved"]
    runs = FUZZ_RUNS[sanitizer] + sum(len(list(folder.iterdir())) for folder in seeds)
    flags = ["-seed=1", f"-runs={runs}", "-reload=0", tempfile.mkdtemp(dir=scratch)]
    (scratch / "finding").unlink(missing_ok=True)
    signature = failure(target, level, [*flags, *map(str, seeds)], scratch)
    if signature and (scratch / "finding").exists():
        if failure(BUILD / program(sanitizer), level, ["finding"], scratch):
            kept = BUILD / "mutants" / "finding"
            kept.write_bytes((scratch / "finding").read_bytes())
            raise BrokenControl(f"{program(sanitizer)} fails on {kept} at the level {level}")
    return signature


def first_finding(targets: dict[str, Path], level: str, scratch: Path) -> Catch | None:
    for sanitizer, target in targets.items():
        if signature := replay(target, level, scratch):
            return Catch(f"corpus, {sanitizer}", signature)
        if signature := fuzz(target, level, sanitizer, scratch):
            return Catch(f"fuzz, {sanitizer}", signature)
    return None


def attempt(file: str, text: str, sanitizers: list[str], levels: list[str]) -> Catches | None:
    """Runs impl_fast with this text for one of its files. None if that does not compile.

    Each level includes the next, so what one misses is not run at the next."""
    with tempfile.TemporaryDirectory(dir=BUILD / "mutants") as folder:
        scratch = Path(folder)
        source = scratch / Path(file).name
        source.write_text(text)
        targets = {sanitizer: scratch / sanitizer for sanitizer in sanitizers}
        if not all(build(source, sanitizer, target) for sanitizer, target in targets.items()):
            return None
        catches: Catches = {}
        for level in levels:
            if not (catch := first_finding(targets, level, scratch)):
                break
            catches[level] = catch
        return catches
