"""./build.sh coverage: what the checked-in corpus covers of each implementation."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from toolchain import BUILD, SOURCE, llvm_tool

FOLDER = BUILD / "coverage"
PROFILE = FOLDER / "corpus.profdata"
IMPLEMENTATIONS = ["impl_reference", "impl_fast"]
CORPORA = {
    "fuzz_sequential": ["sequential"],
    "fuzz_interleaved": ["scenarios", "regressions", "interleaved"],
}
LEVELS = ["all", "outcomes"]  # each uses parts of the reference that the other does not
BATCH = 500  # files to a command line


def run_corpus(raw: Path) -> int:
    """Leaves raw profiles in the folder, and returns how many inputs ran."""
    environment = {**os.environ, "LLVM_PROFILE_FILE": str(raw / "%p.profraw")}
    count = 0
    for target, corpora in CORPORA.items():
        files = sorted(
            path
            for corpus in corpora
            for path in (SOURCE / "corpus" / corpus).rglob("*")
            if path.is_file()
        )
        for level, start in itertools.product(LEVELS, range(0, len(files), BATCH)):
            environment["ICFUZZ_ORACLE"] = level
            command = [FOLDER / target, *files[start : start + BATCH]]
            done = subprocess.run(
                command, env=environment, cwd=raw, capture_output=True, text=True, errors="replace"
            )
            if done.returncode != 0:
                sys.exit(f"a corpus file fails:\n{done.stderr[done.stderr.rfind('Running: '):]}")
        count += len(files)
    return count


def llvm_cov(action: str, options: str, *folders: str) -> bytes:
    first, second = (str(FOLDER / target) for target in CORPORA)
    command = [str(llvm_tool("llvm-cov")), action, *options.split(), f"-instr-profile={PROFILE}"]
    command += [first, "-object", second, "-sources", *(str(SOURCE / name) for name in folders)]
    return subprocess.check_output(command, cwd=FOLDER)


def describe(total: dict[str, float]) -> str:
    return f"{total['percent']:6.2f}% ({total['covered']} of {total['count']})"


def main() -> None:
    raw = FOLDER / "raw"
    for stale in raw, FOLDER / "html":
        shutil.rmtree(stale, ignore_errors=True)
    raw.mkdir()
    print(f"{run_corpus(raw)} inputs")
    merge = [llvm_tool("llvm-profdata"), "merge", "-sparse", "-o", PROFILE, *raw.glob("*.profraw")]
    subprocess.run([str(word) for word in merge], check=True)

    for name in IMPLEMENTATIONS:
        totals = json.loads(llvm_cov("export", "-summary-only", name))["data"][0]["totals"]
        lines, branches = describe(totals["lines"]), describe(totals["branches"])
        print(f"{name:15} lines {lines:24} branches {branches}")
    llvm_cov("show", "-format=html -show-branches=count -output-dir=html", *IMPLEMENTATIONS)
    print(f"report: {FOLDER / 'html' / 'index.html'}")


if __name__ == "__main__":
    main()
