"""The measurements as Markdown, and each target as met or missed."""

from collections import Counter
from statistics import geometric_mean

from bugs_catalogue import FIDELITIES, Bug
from bugs_results import Figure, Summary
from bugs_run import (BASELINES, FINDING, GENERATOR, HARM, LEVELS, METHODS, STOCK, STRESS, Method,
                      applies)

Measured = dict[Bug, dict[Method, Summary]]
Verdict = tuple[bool | None, str]  # None if the measurements do not decide it

EVERY_FINDING_SECONDS = 60
MEDIAN_FINDING_SECONDS = 5
EVERY_HARM_SECONDS = 300
RACE_SPEEDUP = 10
SLOW_GENERATOR_SECONDS = 10
NOT_MEASURED: Verdict = (None, "not measured")


def seconds(figure: Figure) -> str:
    digits = 2 if figure.value < 10 else 0
    return f"{'>' if figure.capped else ''}{figure.value:.{digits}f}"


def cell(bug: Bug, method: Method, measured: Measured) -> str:
    summary = measured[bug].get(method)
    if summary is None:
        return "not run" if applies(method, bug) else "no harm"
    inputs = f"{'>' if summary.inputs.capped else ''}{summary.inputs.value:,.0f}"
    return f"{seconds(summary.median)} / {seconds(summary.worst)} ({inputs})"


def markdown(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)


def times_table(measured: Measured) -> str:
    rows = [["bug", "race", *(method.title for method in METHODS)]]
    for bug in measured:
        cells = [cell(bug, method, measured) for method in METHODS]
        rows.append([bug.name, "yes" if bug.race else "no", *cells])
    return markdown(rows)


def column(measured: Measured, method: Method) -> dict[Bug, Summary]:
    """Empty unless every bug that the method applies to was measured."""
    bugs = [bug for bug in measured if applies(method, bug)]
    complete = all(method in measured[bug] for bug in bugs)
    return {bug: measured[bug][method] for bug in bugs} if complete else {}


def median_bug(summaries: list[Summary]) -> Figure:
    """Of an even number, the slower of the middle two."""
    return sorted(summary.median for summary in summaries)[len(summaries) // 2]


def found(summaries: list[Summary]) -> int:
    return sum(not summary.median.capped for summary in summaries)


def origins(measured: Measured) -> str:
    counts = Counter(bug.fidelity for bug in measured)
    return ", ".join(f"{plural}: {counts[fidelity]}" for fidelity, plural in FIDELITIES.items())


def harm_table(measured: Measured) -> str:
    rows = [["search", "the median bug", "bugs found", "the median race", "races found"]]
    for method in HARM, *BASELINES:
        if summaries := column(measured, method):
            row = ["icfuzz" if method == HARM else method.title]
            for group in list(summaries.values()), [s for b, s in summaries.items() if b.race]:
                row.append(f"{seconds(median_bug(group))} s" if group else "none")
                row.append(f"{found(group)} of {len(group)}")
            rows.append(row)
    return markdown(rows)


def levels_table(measured: Measured) -> str:
    rows = [["--oracle", "bugs found", "not found"]]
    for method in LEVELS:
        if summaries := column(measured, method):
            missed = [b.name for b in measured if b not in summaries or summaries[b].median.capped]
            count = f"{len(measured) - len(missed)} of {len(measured)}"
            rows.append([method.oracle, count, ", ".join(missed)])
    return markdown(rows)


def within(figure: Figure, limit: float) -> bool:
    return not figure.capped and figure.value <= limit


def every_run_within(measured: Measured, method: Method, limit: float) -> Verdict:
    worst = {bug.name: summary.worst for bug, summary in column(measured, method).items()}
    if not worst:
        return NOT_MEASURED
    late = [name for name, figure in worst.items() if not within(figure, limit)]
    evidence = f"{len(worst) - len(late)} of {len(worst)}; worst {seconds(max(worst.values()))} s"
    # A search that was capped short of the limit might yet have met it.
    met = None if late and all(worst[name].value < limit for name in late) else not late
    return met, evidence + (f"; not {', '.join(late)}" if late else "")


def median_bug_within(measured: Measured, limit: float) -> Verdict:
    summaries = list(column(measured, FINDING).values())
    if not summaries:
        return NOT_MEASURED
    middle = median_bug(summaries)
    return within(middle, limit), f"{seconds(middle)} s"


def contests(measured: Measured, baseline: Method) -> dict[Bug, tuple[Summary, Summary]]:
    """For each bug, icfuzz's summary and then the baseline's."""
    ours, theirs = column(measured, HARM), column(measured, baseline)
    return {bug: (ours[bug], theirs[bug]) for bug in theirs if ours}


def speedup_on_races(measured: Measured, baseline: Method) -> Verdict:
    pairs = [pair for bug, pair in contests(measured, baseline).items() if bug.race]
    if not pairs:
        return NOT_MEASURED
    in_time = geometric_mean(theirs.median.value / ours.median.value for ours, theirs in pairs)
    in_inputs = geometric_mean(theirs.inputs.value / ours.inputs.value for ours, theirs in pairs)
    ours_capped = sum(ours.median.capped for ours, _ in pairs)
    theirs_capped = sum(theirs.median.capped for _, theirs in pairs)
    # A capped search of our own would flatter the ratio.
    return in_time >= RACE_SPEEDUP and ours_capped == 0, (
        f"{in_time:.1f} times in seconds, {in_inputs:.1f} in inputs; of {len(pairs)} races, the "
        f"baseline reached its cap on {theirs_capped} and icfuzz on {ours_capped}"
    )


def beats_slow_generator(measured: Measured) -> Verdict:
    pairs = contests(measured, GENERATOR)
    if not pairs:
        return NOT_MEASURED
    slow = {
        bug.name: within(ours.median, theirs.median.value)
        for bug, (ours, theirs) in pairs.items()
        if not within(theirs.median, SLOW_GENERATOR_SECONDS)
    }
    lost = [name for name, sooner in slow.items() if not sooner]
    evidence = f"{len(slow) - len(lost)} of {len(slow)}"
    return not lost, evidence + (f"; not {', '.join(lost)}" if lost else "")


def targets_table(measured: Measured) -> str:
    verdicts = {
        f"all harm shown within {EVERY_HARM_SECONDS} s, on every seed":
            every_run_within(measured, HARM, EVERY_HARM_SECONDS),
        f"races {RACE_SPEEDUP} times sooner than {STRESS.title}":
            speedup_on_races(measured, STRESS),
        f"races {RACE_SPEEDUP} times sooner than {STOCK.title}":
            speedup_on_races(measured, STOCK),
        f"sooner wherever the generator takes over {SLOW_GENERATOR_SECONDS} s":
            beats_slow_generator(measured),
        f"at all, every bug found within {EVERY_FINDING_SECONDS} s, on every seed":
            every_run_within(measured, FINDING, EVERY_FINDING_SECONDS),
        f"at all, the median bug found within {MEDIAN_FINDING_SECONDS} s":
            median_bug_within(measured, MEDIAN_FINDING_SECONDS),
    }
    words = {True: "met", False: "MISSED", None: "open"}
    rows = [[target, words[met], evidence] for target, (met, evidence) in verdicts.items()]
    return markdown([["target", "result", "measured"], *rows])
