"""Measures how soon each planted bug is shown to do harm, from an empty corpus, beside three
baselines, and how many bugs each oracle level finds.

Times are CPU seconds. Each search is saved as it ends, and a later run goes on from there unless
the patch or the build has changed. docs/evidence.md gives the method."""

import argparse
import functools
import hashlib
import os
import sys
import tempfile
from pathlib import Path

from bugs_catalogue import Bug, read_catalogue
from bugs_plot import plot
from bugs_results import Results, Trial, is_decided, summarise
from bugs_run import HARM, LEVELS, METHODS, Failure, Method, Outcome, applies, build, search
from bugs_table import (EVERY_FINDING_SECONDS, EVERY_HARM_SECONDS, Measured, harm_table,
                        levels_table, origins, targets_table, times_table)

EXIT_WRONG_CALL, EXIT_FAILED, EXIT_INTERRUPTED = 2, 3, 130
SOURCE = Path(os.environ.get("ICFUZZ_SOURCE", Path(__file__).parent.parent)).resolve()
BUILD = Path(os.environ.get("ICFUZZ_BUILD", SOURCE / "build")).resolve()


def positive(word: str) -> int:
    if int(word) < 1:
        raise ValueError(word)
    return int(word)


def parse_arguments(catalogue: dict[str, Bug]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./build.sh bugs", description=__doc__)
    add = parser.add_argument
    add("bugs", nargs="*", metavar="BUG", help="names of patches in bugs/ (default: all)")
    add("--method", action="append", choices=[method.name for method in METHODS],
        help="run only this search; may be repeated")
    add("--seeds", type=positive, default=5, metavar="N", help="use seeds 1 to N (default: 5)")
    for name, what, default in [("finding", "each level above safety", EVERY_FINDING_SECONDS),
                                ("harm", "harm", EVERY_HARM_SECONDS),
                                ("baseline", "a baseline", 60)]:
        add(f"--{name}-cap", type=positive, default=default, metavar="SECONDS",
            help=f"the limit for {what} (default: {default})")
    add("--sanitizer", choices=["address", "none"], default="address",
        help="for every bug that does not need ThreadSanitizer (default: address)")
    add("--out", type=Path, default=BUILD / "bugs", metavar="DIR",
        help="for results.jsonl, bugs.md and bugs.svg (default: bugs/ in the build tree)")
    add("--report", action="store_true", help="run nothing, and report what --out holds")
    options = parser.parse_args()
    options.bugs = [Path(name).stem for name in options.bugs] or list(catalogue)
    for name in options.bugs:
        if name not in catalogue:
            parser.error(f"there is no bug '{name}'; choose from {', '.join(catalogue)}")
    return options


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.results = Results(options.out / "results.jsonl")

    def sanitizer(self, bug: Bug) -> str:
        return "thread" if bug.needs_tsan else str(self.options.sanitizer)

    def cap(self, method: Method) -> int:
        caps = dict.fromkeys(LEVELS, self.options.finding_cap) | {HARM: self.options.harm_cap}
        return int(caps.get(method, self.options.baseline_cap))

    def current_build(self, bug: Bug) -> str:
        target = BUILD / f"libfuzzer-{self.sanitizer(bug)}" / "fuzz_interleaved"
        return hashlib.sha256(bug.patch.read_bytes() + target.read_bytes()).hexdigest()[:16]

    def last_build(self, bug: Bug) -> str:
        builds = [trial.build for trial in self.results.outcomes
                  if (trial.bug, trial.sanitizer) == (bug.name, self.sanitizer(bug))]
        return builds[-1] if builds else ""

    def trials(self, bug: Bug, method: Method, digest: str) -> list[Trial]:
        return [Trial(bug.name, method.name, seed, self.sanitizer(bug), digest)
                for seed in range(1, self.options.seeds + 1)]

    def next_trial(self, bug: Bug, method: Method, digest: str) -> Trial | None:
        settled = {trial: self.results.settled(trial, self.cap(method))
                   for trial in self.trials(bug, method, digest)}
        if is_decided([outcome for outcome in settled.values() if outcome], self.options.seeds):
            return None
        return next(trial for trial, outcome in settled.items() if outcome is None)

    def measure(self, bug: Bug, digest: str) -> None:
        wanted = self.options.method or [method.name for method in METHODS]
        with tempfile.TemporaryDirectory(prefix="icfuzz-") as scratch:
            targets = functools.cache(
                lambda: build(bug, SOURCE, BUILD, self.sanitizer(bug), Path(scratch)))
            for method in (m for m in METHODS if m.name in wanted and applies(m, bug)):
                while trial := self.next_trial(bug, method, digest):
                    outcome = search(method, bug, targets(), SOURCE, trial.seed, self.cap(method))
                    self.results.add(trial, outcome)
                    print_progress(trial, outcome)

    def summaries(self, digests: dict[Bug, str]) -> Measured:
        measured: Measured = {bug: {} for bug in digests}
        for bug, digest in digests.items():
            for method in METHODS:
                trials = self.trials(bug, method, digest)
                outcomes = [self.results.outcomes[t] for t in trials if t in self.results.outcomes]
                if is_decided(outcomes, len(trials)):
                    measured[bug][method] = summarise(outcomes, len(trials))
        return measured


def print_progress(trial: Trial, outcome: Outcome) -> None:
    print(f"{trial.bug}, {trial.method}, seed {trial.seed}: {outcome.signature or 'nothing'} after "
          f"{outcome.seconds:.2f} s and {outcome.inputs:,} inputs", file=sys.stderr)


def report(measured: Measured, catalogue_size: int, options: argparse.Namespace) -> None:
    count = sum(bool(row) for row in measured.values())
    if count == 0:
        raise ValueError(f"{options.out} holds no results for these bugs, seeds and sanitizer")
    page = f"""\
Time to harm: CPU seconds from an empty corpus to a finding at --oracle safety, with no reference.
A bug's time is the median of {options.seeds} seeds; > marks a search that reached its cap.

{harm_table(measured)}
Bugs found at each level, on most seeds. One that is known to do no harm is not run at safety.

{levels_table(measured)}
{count} of {catalogue_size} bugs, under the sanitizer {options.sanitizer}.
By origin, {origins(measured)}.
Each cell is the median / the worst in CPU seconds (the median in inputs).

{times_table(measured)}
{targets_table(measured)}"""
    (options.out / "bugs.md").write_text(page)
    (options.out / "bugs.svg").write_text(plot(measured))
    print(f"{page}\nwritten to {options.out}: bugs.md, bugs.svg and results.jsonl")


def main() -> None:
    catalogue = read_catalogue(SOURCE)
    options = parse_arguments(catalogue)
    benchmark = Benchmark(options)
    digests = {}
    for bug in (catalogue[name] for name in options.bugs):
        if options.report:
            digests[bug] = benchmark.last_build(bug)
        else:
            options.out.mkdir(parents=True, exist_ok=True)
            digests[bug] = benchmark.current_build(bug)
            benchmark.measure(bug, digests[bug])
    report(benchmark.summaries(digests), len(catalogue), options)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        print("\ninterrupted; the same command resumes", file=sys.stderr)
        sys.exit(EXIT_INTERRUPTED)
    except (ValueError, OSError, Failure) as error:
        print(f"bugs: {error}", file=sys.stderr)
        sys.exit(EXIT_WRONG_CALL if isinstance(error, ValueError) else EXIT_FAILED)
