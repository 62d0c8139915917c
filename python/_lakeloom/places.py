"""Positions in the user's code: of running frames, and of the calls, functions and strings around them."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from itertools import islice
from types import CodeType, FrameType
from typing import Any, NamedTuple

from . import sources
from .sources import Source


class Place(NamedTuple):
    path: str
    cell: int | None
    line: int
    end_line: int
    column: int | None = None
    end_column: int | None = None

    @property
    def source(self) -> Source:
        return Source(self.path, self.cell)

    def of(self, node: ast.expr | ast.stmt | ast.keyword) -> Place:
        """The place of a node of the same source."""
        return Place(*self.source, node.lineno, node.end_lineno or node.lineno, node.col_offset, node.end_col_offset)

    def whole_line(self, line: int) -> Place:
        return Place(*self.source, line, line)

    def call(self) -> ast.Call | None:
        """The call that is made here. Before Python 3.11 there are no columns, and it is the line's outermost."""
        calls = sources.outline(self.source).calls.get(self.line, [])
        end = (self.end_line, self.end_column)
        return next((it for it in calls if self.column is None or (it.end_lineno, it.end_col_offset) == end), None)

    def last_method(self) -> Place:
        """Of `a.b().c(d)`, only `c(d)`."""
        call = self.call()
        if self.column is None or call is None or not isinstance(call.func, ast.Attribute):
            return self
        method = self.of(call.func)
        is_chain = any(isinstance(node, ast.Call) for node in ast.walk(call.func))
        start = (method.end_column or 0) - len(call.func.attr.encode())
        return self._replace(line=method.end_line, column=start) if is_chain else self

    def string_with(self, word: str) -> Place:
        """The one string literal in this place that holds `word`, or else all of the place."""
        pattern = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")
        call = self.call() if self.column is None else None
        whole = self.of(call) if call else self
        found = [it for it in self._strings() if whole._holds(it) and pattern.search(str(it.value))]
        return self.of(found[0]) if len(found) == 1 and found[0].lineno == found[0].end_lineno else self

    def string_equal_to(self, text: str) -> Place:
        """Where `text` is spelt: in this place, or else once in the rest of its source."""
        found = [it for it in self._strings() if it.value == text]
        found = [it for it in found if self._holds(it)] or found
        return self.of(found[0]) if len(found) == 1 else self

    def _strings(self) -> list[ast.Constant]:
        return sources.outline(self.source).strings

    def _holds(self, node: ast.expr) -> bool:
        end = (self.end_line, self.end_column or sys.maxsize)
        return (self.line, self.column or 0) <= (node.lineno, node.col_offset) < end


def of_instruction(code: CodeType, offset: int, line: int | None) -> Place | None:
    source = sources.of(code.co_filename)
    if source is None:
        return None
    if sys.version_info >= (3, 11):
        start, end, column, end_column = next(islice(code.co_positions(), max(offset, 0) // 2, None))
        if start and end:
            return Place(*source, start, end, column, end_column)
    return Place(*source, line or code.co_firstlineno, line or code.co_firstlineno)


def stack() -> Iterator[tuple[FrameType, Place]]:
    """The user's running frames, from the innermost."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if place := of_instruction(frame.f_code, frame.f_lasti, frame.f_lineno):
            yield frame, place
        frame = frame.f_back


def here() -> Place | None:
    """Where the user's code called ours."""
    return next((place for _, place in stack()), None)


def global_variable(name: str) -> Any:
    """As the innermost of the user's running code that has it sees it, or else None."""
    return next((frame.f_globals[name] for frame, _ in stack() if name in frame.f_globals), None)


def of_function(function: object) -> tuple[Place, ast.FunctionDef] | None:
    """The `def` line and the syntax of one of the user's functions."""
    code = getattr(function, "__code__", None)
    source = sources.of(code.co_filename) if code else None
    node = sources.outline(source).functions.get(code.co_firstlineno) if code and source else None
    return (Place(*source, node.lineno, node.lineno), node) if source and node else None
