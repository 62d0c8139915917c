"""`applyInPandasWithState`. No state is stored: the engine keeps the rows, and the function sees them again."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from ..errors import AnalysisException, PySparkValueError
from . import types as T
from ._closures import frozen
from ._expressions import Expr
from ._pandas import result_rows, to_frame
from .streaming.state import GroupState, GroupStateTimeout
from .udf import invoke

_TIMEOUTS = [GroupStateTimeout.NoTimeout, GroupStateTimeout.ProcessingTimeTimeout, GroupStateTimeout.EventTimeTimeout]


class Arrival(NamedTuple):
    """A row, with the time of the update that read it. Times are in milliseconds."""

    row: Any
    arrived: int
    event_time: int | None
    key: tuple[Any, ...]


class Timing(NamedTuple):
    timeout: str
    #: None without a watermark.
    delay: int | None
    zone: str


def replayed(
    function: Callable[..., Any], args: list[Expr], result: T.StructType, state: T.StructType, timing: Timing
) -> Expr:
    """`args` are the time now, and an array of all arrivals: one group's rows move the watermark of every other."""
    if timing.timeout not in _TIMEOUTS:
        raise PySparkValueError("invalid", f"there is no timeout {timing.timeout!r}", [f"use: {', '.join(_TIMEOUTS)}"])
    if timing.timeout == GroupStateTimeout.EventTimeTimeout and timing.delay is None:
        help = ['add `.withWatermark("time", "10 minutes")` before `groupBy`, and keep that column']
        raise AnalysisException("invalid", "a timeout by event time needs a watermark", help)
    function = frozen(function)

    def replay(now: int, arrivals: list[Arrival], given: T.StructType) -> Iterator[Any]:
        batches = [(time, list(batch)) for time, batch in groupby(arrivals, attrgetter("arrived"))]
        watermarks = _watermarks([batch for _, batch in batches], timing.delay)
        times = [time for time, _ in batches]
        for key, rows in _by_key(arrivals):
            kept = GroupState(len(state), timing.timeout, timing.zone)
            # After the last batch comes one without rows, in which only timeouts fire.
            for before, time, watermark in zip([0, *times], [*times, now], watermarks):
                if timed_out := kept._timed_out(before, time, watermark):
                    yield from function(key, iter([to_frame([], given)]), timed_out)
                if new := [it.row for it in rows.pop(time, ()) if not kept._is_late(it.event_time, watermark)]:
                    yield from function(key, iter([to_frame(new, given)]), kept._begin(time, watermark))

    def batch(kinds: list[Any], columns: list[list[Any]], rows: int) -> list[Any]:
        def outputs(now: int, members: list[Any]) -> list[Any]:
            arrivals = [Arrival(row, arrived, time, tuple(key)) for row, arrived, time, *key in members]
            frames = replay(now, sorted(arrivals, key=attrgetter("arrived")), kinds[1].elementType[0].dataType)
            return [row for frame in frames for row in result_rows(frame, result)]

        return list(map(outputs, *columns))

    return invoke(function, batch, T.ArrayType(result), args, list(map(str, timing)), utc=False)


def _watermarks(batches: list[list[Arrival]], delay: int | None) -> list[int | None]:
    """The one that each batch begins with, and the one that the last leaves."""
    if delay is None:
        return [None] * (len(batches) + 1)
    marks = [0]
    for batch in batches:
        marks.append(max([marks[-1], *(it.event_time - delay for it in batch if it.event_time is not None)]))
    return [*marks]


def _by_key(arrivals: list[Arrival]) -> list[tuple[tuple[Any, ...], dict[int, list[Arrival]]]]:
    """Each group's key, and its batches by their times. A key may hold a list or NaN, so its text stands for it."""
    groups: dict[str, tuple[tuple[Any, ...], dict[int, list[Arrival]]]] = {}
    for it in arrivals:
        groups.setdefault(repr(it.key), (it.key, {}))[1].setdefault(it.arrived, []).append(it)
    return list(groups.values())
