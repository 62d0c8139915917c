"""What `applyInPandasWithState` remembers of one group."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from ...errors import PySparkValueError
from .._hints import Helpful


class GroupStateTimeout:
    NoTimeout = "NoTimeout"
    ProcessingTimeTimeout = "ProcessingTimeTimeout"
    EventTimeTimeout = "EventTimeTimeout"


class GroupState(Helpful):
    def __init__(self, width: int, timeout: str, zone: str) -> None:
        self._width, self._timeout, self._zone = width, timeout, zone
        self._value: tuple[Any, ...] | None = None
        self._now = 0
        self._watermark: int | None = None
        self._deadline: int | None = None
        self.hasTimedOut = False

    def _begin(self, now: int, watermark: int | None, timed_out: bool = False) -> GroupState:
        """Each call of the function must set the timeout anew."""
        self._now, self._watermark, self._deadline, self.hasTimedOut = now, watermark, None, timed_out
        return self

    def _timed_out(self, before: int, now: int, watermark: int | None) -> GroupState | None:
        """The state for one more call, if its timeout has passed between the batch at `before` and that at `now`."""
        by_events = self._timeout == GroupStateTimeout.EventTimeTimeout
        if self._deadline is None or self._deadline >= ((watermark or 0) if by_events else now):
            return None
        return self._begin(before if by_events else self._deadline, watermark, timed_out=True)

    def _is_late(self, event_time: int | None, watermark: int | None) -> bool:
        """Spark drops late rows only where timeouts go by event time."""
        by_events = self._timeout == GroupStateTimeout.EventTimeTimeout
        return by_events and event_time is not None and event_time <= (watermark or 0)

    @property
    def exists(self) -> bool:
        return self._value is not None

    @property
    def get(self) -> tuple[Any, ...]:
        if self._value is None:
            raise PySparkValueError("invalid", "this group has no state", ["check `state.exists` first"])
        return self._value

    @property
    def getOption(self) -> tuple[Any, ...] | None:
        return self._value

    def update(self, newValue: Sequence[Any]) -> None:
        if len(newValue) != self._width:
            raise PySparkValueError("invalid", f"the state has {self._width} fields, and this has {len(newValue)}")
        self._value = tuple(newValue)

    def remove(self) -> None:
        self._value = None

    def setTimeoutDuration(self, durationMs: int) -> None:
        if self._timeout != GroupStateTimeout.ProcessingTimeTimeout or durationMs <= 0:
            raise PySparkValueError("invalid", "a timeout needs `ProcessingTimeTimeout`, and a positive duration")
        self._deadline = self._now + durationMs

    def setTimeoutTimestamp(self, timestampMs: int | datetime.datetime) -> None:
        if isinstance(timestampMs, datetime.datetime):
            time = import_module("pandas").Timestamp(timestampMs)
            time = time if time.tzinfo else time.tz_localize(self._zone, ambiguous=True, nonexistent="shift_forward")
            timestampMs = round(time.timestamp() * 1000)
        if self._timeout != GroupStateTimeout.EventTimeTimeout or timestampMs <= 0:
            raise PySparkValueError("invalid", "a timeout at a time needs `EventTimeTimeout`, and a time after 1970")
        if timestampMs < self.getCurrentWatermarkMs():
            message = f"the timeout {timestampMs} lies before the watermark {self._watermark}"
            raise PySparkValueError("invalid", message, ["give at least `state.getCurrentWatermarkMs()`"])
        self._deadline = timestampMs

    def getCurrentWatermarkMs(self) -> int:
        if self._watermark is None:
            raise PySparkValueError("invalid", "this stream has no watermark", ["add `withWatermark` before `groupBy`"])
        return self._watermark

    def getCurrentProcessingTimeMs(self) -> int:
        return self._now
