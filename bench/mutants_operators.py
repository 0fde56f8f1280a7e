"""The five mutation operators, and every place in a source file where one applies."""

import hashlib
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from mutants_source import Function, Span, Statement, functions_in

OPERATORS = ("delete", "negate", "swap", "unlock", "weaken")
JUMPS = ("return", "break", "continue", "goto")
UNLOCKS = {"ic_lock_acquire": "ic_lock_release", "nmethod_lock_sites": "nmethod_unlock_sites"}
ORDER = re.compile(r"(__ATOMIC_)?(ACQUIRE|RELEASE|ACQ_REL|SEQ_CST)")

Edit = tuple[Span, str]


@dataclass(frozen=True)
class Mutant:
    name: str  # holds no line number, so that it outlives edits elsewhere
    operator: str
    file: str
    edits: tuple[Edit, ...]

    def apply(self, source: str) -> str:
        for span, text in sorted(self.edits, reverse=True):
            source = source[: span.start] + text + source[span.end :]
        return source


def does_something(statement: Statement) -> bool:
    """ic_pass is only a place to park at. A declaration does something if it holds a call."""
    if statement.is_declaration:
        return re.search(r"\w \(", " ".join(statement.words)) is not None
    return statement.words[0] != "ic_pass"


def deletions(function: Function) -> Iterator[list[Edit]]:
    for statement in function.statements:
        if does_something(statement) and not statement.is_declaration:
            yield [(statement.span, ";")]


def negations(function: Function) -> Iterator[list[Edit]]:
    points = [each.span for each in function.statements if each.words[0] == "ic_pass"]
    for condition in function.conditions:
        if not any(point.start < condition.start < point.end for point in points):
            yield [(condition, f"!({condition.text})")]


def swaps(function: Function) -> Iterator[list[Edit]]:
    for run in function.runs:
        for first, second in itertools.pairwise(filter(does_something, run)):
            # Behind a jump, the first would merely be deleted.
            if second.words[0] not in JUMPS:
                yield [(first.span, second.span.text), (second.span, first.span.text)]


def releases(statement: Statement, acquire: Statement) -> bool:
    lock = acquire.words[acquire.words.index(",") + 1 :]
    return statement.words[0] == UNLOCKS[acquire.words[0]] and statement.words[-len(lock) :] == lock


def lock_pairs(function: Function, later: list[Function]) -> Iterator[list[Edit]]:
    """The partner is the next release; an earlier one, around a wait; or a later function's."""
    own = function.statements
    for at, acquire in enumerate(own):
        if acquire.words[0] in UNLOCKS:
            candidates = own[at:] + own[:at] + [s for other in later for s in other.statements]
            release = next(each for each in candidates if releases(each, acquire))
            yield [(acquire.span, ";"), (release.span, ";")]


def weakenings(function: Function) -> Iterator[list[Edit]]:
    for token in function.tokens:
        if order := ORDER.fullmatch(token.text):
            yield [(token, f"{order[1] or ''}RELAXED")]


def mutants_of(file: str, source: str, flags: list[str]) -> Iterator[Mutant]:
    functions = functions_in(file, source, flags)
    for at, function in enumerate(functions):
        sites = (
            deletions(function),
            negations(function),
            swaps(function),
            lock_pairs(function, functions[at + 1 :]),
            weakenings(function),
        )
        for operator, choices in zip(OPERATORS, sites):
            seen: Counter[str] = Counter()
            for edits in choices:
                old = "".join("".join(span.text for span, _ in edits).split())
                seen[old] += 1
                digest = hashlib.sha256(f"{seen[old]} {old}".encode()).hexdigest()[:6]
                name = f"{file}:{function.name}:{operator}:{digest}"
                yield Mutant(name, operator, file, tuple(edits))


def shuffled(mutants: list[Mutant], seed: int) -> list[Mutant]:
    """By a hash of each name, so that an edit to the source leaves the rest of a sample alone."""
    return sorted(mutants, key=lambda one: hashlib.sha256(f"{seed} {one.name}".encode()).digest())
