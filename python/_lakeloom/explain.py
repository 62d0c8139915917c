"""Turns any exception into a problem at the user's line."""

from __future__ import annotations

import ast
import re
from types import FrameType

from . import advice, places, sources
from .places import Place
from .problems import Problem

MAX_CALLERS = 3

_UNKNOWN_KEYWORD = re.compile(r"(?P<function>[\w.<>]+)\(\) got an unexpected keyword argument '(?P<keyword>\w+)'")
# Where a module is installed differs from one host to the next.
_VARYING_TAIL = re.compile(r" \((/.*\.py|[A-Z]:\\.*\.py|unknown location)\)$")


def problem(error: BaseException) -> Problem:
    trail = frames(error)
    if isinstance(error, Problem):
        found = error
    elif isinstance(error, KeyboardInterrupt):
        found = Problem("interrupted", "the work was interrupted", ["what was committed before is kept"])
    elif isinstance(error, SyntaxError) and (place := _of_syntax_error(error)):
        found = Problem("syntax", error.msg, advice.for_syntax_error(error)).at(place)
    elif trail and isinstance(error, TypeError) and (match := _UNKNOWN_KEYWORD.match(str(error))):
        found = _of_keyword(match["function"], match["keyword"], trail[-1][1])
    else:
        found = Problem("python", _describe(error), advice.for_error(error, trail[-1][0] if trail else None))
        if error.__cause__ and (causes := frames(error.__cause__)):
            found.related.append((causes[-1][1].last_method(), f"caused by {_describe(error.__cause__)}"))
    lines = list(dict.fromkeys(place.last_method() for _, place in reversed(trail)))
    if lines and found.place is None:
        found.place = _narrow(lines[0], found)
    # Our own errors are placed inside the innermost line. One from a UDF or another file lies elsewhere.
    callers = [line for line in lines if found.place and not _overlap(line, found.place)]
    found.related += [(line, "reached from here") for line in callers[:MAX_CALLERS]]
    return found


def frames(error: BaseException) -> list[tuple[FrameType, Place]]:
    """The user's part of the traceback, from the outermost frame."""
    found, step = [], error.__traceback__
    while step is not None:
        if place := places.of_instruction(step.tb_frame.f_code, step.tb_lasti, step.tb_lineno):
            found.append((step.tb_frame, place))
        step = step.tb_next
    return found


def _describe(error: BaseException) -> str:
    return ": ".join(filter(None, [type(error).__name__, _VARYING_TAIL.sub("", str(error))]))


def _overlap(a: Place, b: Place) -> bool:
    return a.source == b.source and a.line <= b.end_line and b.line <= a.end_line


def _narrow(place: Place, problem: Problem) -> Place:
    """A misspelt name is shown in the string that spells it."""
    name = re.search("`([^`]+)`", problem.message)
    return place.string_with(name[1].rpartition(".")[2]) if name and problem.kind == "not_found" else place


def _of_keyword(function: str, keyword: str, place: Place) -> Problem:
    """The function is named as the call spells it, which may be an older name."""
    call = place.call()
    node = next((it for it in call.keywords if it.arg == keyword), None) if call else None
    spelt = ast.unparse(call.func).rpartition(".")[2] if call and node else function
    problem = Problem("python", f"`{spelt}` has no parameter `{keyword}`", advice.for_keyword(function, keyword))
    return problem.at(place.of(node) if node else None)


def _of_syntax_error(error: SyntaxError) -> Place | None:
    source = sources.of(error.filename or "")
    if source is None:
        return None
    line, text = error.lineno or 1, error.text or ""
    if not error.offset or not 0 < error.offset <= len(text.rstrip()):
        return Place(*source, line, line)
    end = getattr(error, "end_offset", None) if getattr(error, "end_lineno", None) == line else None
    start, end = error.offset - 1, max((end or 0) - 1, error.offset)
    return Place(*source, line, line, len(text[:start].encode()), len(text[:end].encode()))
