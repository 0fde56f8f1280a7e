"""The functions of a C file, with their statements and conditions, as libclang finds them."""

import ctypes
import sys
from collections.abc import Iterator
from dataclasses import dataclass

# Debian installs the bindings for its own Python alone, but they work in any.
sys.path.append("/usr/lib/python3/dist-packages")
from clang.cindex import Cursor, CursorKind, Diagnostic, Index, SourceLocation, conf  # type: ignore

LABELS = (CursorKind.CASE_STMT, CursorKind.DEFAULT_STMT, CursorKind.LABEL_STMT)


@dataclass(frozen=True, order=True)
class Span:
    start: int
    end: int
    text: str


@dataclass(frozen=True, order=True)
class Statement:
    span: Span
    words: list[str]
    is_declaration: bool


class Function:
    """What is written in its body. The insides of macros are not there to be edited."""

    def __init__(self, definition: Cursor, source: str) -> None:
        self.name: str = definition.spelling
        self._source = source
        *_, body = definition.get_children()
        self.tokens = [
            Span(token.extent.start.offset, token.extent.end.offset, token.spelling)
            for token in body.get_tokens()
            if token.kind.name != "COMMENT"
        ]
        # Each is a run of neighbours: a block, an unbraced body, or what lies between two labels.
        self.runs: list[list[Statement]] = []
        self._conditions: list[Span] = []
        self._add_body(body)
        self.statements = sorted(statement for run in self.runs for statement in run)
        self.conditions = sorted(self._conditions) + sorted(set(self._selectors(body)))

    def _span(self, start: int, end: int) -> Span:
        return Span(start, end, self._source[start:end])

    def _word_after(self, offset: int) -> Span:
        return next(token for token in self.tokens if token.start >= offset)

    def _word_before(self, offset: int) -> str:
        return next(token.text for token in reversed(self.tokens) if token.end <= offset)

    def _written(self, cursor: Cursor) -> Span:
        return self._span(written_at(cursor.extent.start), written_at(cursor.extent.end))

    def _add_body(self, body: Cursor) -> None:
        is_block = body.kind == CursorKind.COMPOUND_STMT
        run: list[Statement] = []
        for child in body.get_children() if is_block else [body]:
            while child.kind in LABELS:
                self.runs.append(run)
                run, child = [], list(child.get_children())[-1]
            run.append(self._add_statement(child))
        self.runs.append(run)

    def _add_statement(self, cursor: Cursor) -> Statement:
        start, end = cursor.extent.start.offset, cursor.extent.end.offset
        if (after := self._word_after(end)).text == ";":
            end = after.end
        words = [token.text for token in self.tokens if start <= token.start < end]
        parts, bodies = list(cursor.get_children()), []
        if words[0] == "{":
            bodies = [cursor]
        elif words[0] == "if":
            self._conditions.append(self._written(parts[0]))
            bodies = parts[1:]
        elif words[0] == "do":
            self._conditions.append(self._written(parts[1]))
            bodies = parts[:1]
        elif words[0] in ("while", "for", "switch"):
            self._conditions += [s for s in map(self._written, parts[:-1]) if self._tests(s, words)]
            bodies = parts[-1:]
        for body in bodies:
            self._add_body(body)
        return Statement(self._span(start, end), words, cursor.kind == CursorKind.DECL_STMT)

    def _tests(self, part: Span, loop: list[str]) -> bool:
        """libclang leaves out the empty parts of a `for`, so their order does not tell."""
        around = self._word_before(part.start), self._word_after(part.end).text
        return loop[0] == "while" or around == (";", ";")

    def _selectors(self, body: Cursor) -> Iterator[Span]:
        for cursor in body.walk_preorder():
            if cursor.kind == CursorKind.CONDITIONAL_OPERATOR:
                condition = self._written(next(cursor.get_children()))
                if self._word_after(condition.end).text == "?":
                    yield condition


def written_at(location: SourceLocation) -> int:
    """Unlike location.offset, this goes into a macro's arguments. The bindings lack it."""
    offset = ctypes.c_uint()
    conf.lib.clang_getFileLocation(location, None, None, None, ctypes.byref(offset))
    return offset.value


def functions_in(file: str, source: str, flags: list[str]) -> list[Function]:
    # libclang counts in bytes, so it gets one byte for each character.
    unit = Index.create().parse(file, flags, [(file, source.encode("ascii", "replace"))])
    for diagnostic in unit.diagnostics:
        if diagnostic.severity >= Diagnostic.Error:
            raise ValueError(diagnostic.format())
    return [
        Function(cursor, source)
        for cursor in unit.cursor.get_children()
        if cursor.kind == CursorKind.FUNCTION_DECL
        and cursor.is_definition()
        and cursor.location.file.name == file
    ]
