"""A stream that has been started."""

from __future__ import annotations

import datetime
import time
import uuid
from collections import deque
from typing import TYPE_CHECKING, NamedTuple

from _lakeloom import places, problems
from _lakeloom.problems import Problem

from ...errors import AnalysisException, StreamingQueryException
from .. import _engine
from .._hints import Helpful
from .._values import Json
from . import listener
from ._sinks import Sink
from .listener import Report, StreamingQueryProgress

if TYPE_CHECKING:
    from ..dataframe import DataFrame

#: As many as Spark keeps.
_KEPT_REPORTS = 100
#: An idle stream that is asked for its progress reports after so many seconds.
_IDLE_SECONDS = 1.0


class Trigger(NamedTuple):
    #: Whether the stream ends when it has caught up.
    ends: bool = False
    #: Whether all that is new is one batch, whatever the sources' limits.
    is_once: bool = False


class Plan(NamedTuple):
    rows: DataFrame
    sink: Sink
    mode: str = "append"
    trigger: Trigger = Trigger(ends=True)
    checkpoint: str | None = None
    name: str | None = None


class StreamingQuery(Helpful):
    def __init__(self, plan: Plan, run: str | None = None) -> None:
        self.id = ""
        self.runId = run or str(uuid.uuid4())
        self.name = plan.name
        self.isActive = True
        self._plan = plan
        self._place = places.here()
        self._streams = plan.rows.sparkSession.streams
        self._reports: deque[StreamingQueryProgress] = deque(maxlen=_KEPT_REPORTS)
        self._reported_at = time.monotonic()
        self._next_batch = 0
        self._rows_written = 0
        self._failure: StreamingQueryException | None = None
        self._is_failure_seen = False

    @property
    def recentProgress(self) -> list[StreamingQueryProgress]:
        """Lessons wait for this to grow, so asking makes progress."""
        self._streams._catch_up()
        if self.isActive and time.monotonic() - self._reported_at >= _IDLE_SECONDS:
            self._report({"batch": None, "sources": [], "rows_written": 0, "watermark": None}, time.monotonic())
        return list(self._reports)

    @property
    def lastProgress(self) -> StreamingQueryProgress | None:
        reports = self.recentProgress
        return reports[-1] if reports else None

    @property
    def status(self) -> dict[str, object]:
        self._streams._catch_up()
        message = "Waiting for data to arrive" if self.isActive else "Stopped"
        if self._failure:
            message = f"Terminated with exception: {self._failure}"
        return {"message": message, "isDataAvailable": False, "isTriggerActive": False}

    def processAllAvailable(self) -> None:
        self._streams._catch_up()
        self._raise_failure()

    def awaitTermination(self, timeout: float | None = None) -> bool | None:
        has_ended = self._streams._wait_until(lambda: not self.isActive, timeout)
        self._raise_failure()
        return None if timeout is None else has_ended

    def stop(self) -> None:
        """What has arrived by now is taken first, as a stream in the background would have done."""
        if self.isActive:
            self._streams._catch_up()
        self._end()

    def exception(self) -> StreamingQueryException | None:
        self._streams._catch_up()
        self._is_failure_seen = self._failure is not None
        return self._failure

    def explain(self, extended: bool = False) -> None:
        self._plan.rows.explain()

    def _catch_up(self) -> bool:
        """Whether there was a batch. A failure ends the stream, and waits for someone to ask, as in Spark."""
        before = self._next_batch
        try:
            self._run_batches()
        except Exception as error:
            # Spark checks the query and its sink in `start`.
            if not self.id and isinstance(error, AnalysisException):
                self.isActive = False
                raise
            self._fail(error)
        if self._plan.trigger.ends:
            self._end()
        return self._next_batch != before

    def _run_batches(self) -> None:
        plan = self._plan
        stream = {
            "run": self.runId,
            "checkpoint": plan.checkpoint,
            "mode": plan.mode,
            "is_once": plan.trigger.is_once,
            "sink": plan.sink.target,
        }
        has_more = True
        while has_more and self.isActive:
            started = time.monotonic()
            known = {"width": len(plan.rows.columns), "batches": self._next_batch} if self.id else None
            step = _engine.ask("stream", sql=plan.rows._sql, stream={**stream, "known": known})
            if step["is_orphaned"]:
                problems.warn("invalid", "a stream has stopped, since its checkpoint is gone", place=self._place)
                self._end()
                return
            self._next_batch = step["batches"]
            if not self.id:
                self.id = step["id"]
                self._streams._tell(
                    "onQueryStarted", listener.QueryStartedEvent(self.id, self.runId, self.name, _now())
                )
            if step["handed_over"] and plan.sink.function:
                relation, token = step["handed_over"]
                batch = plan.rows.sparkSession._from(relation).toDF(*plan.rows.columns)
                plan.sink.function(batch, step["batch"])
                _engine.ask("stream_commit", run=self.runId, token=token)
            if step["batch"] is not None or not self._reports:
                self._report(step, started)
            has_more = step["has_more"]

    def _report(self, step: Json, started: float) -> None:
        self._reported_at = time.monotonic()
        seconds = self._reported_at - started
        rows = sum(count for _, count in step["sources"])
        progress = StreamingQueryProgress(
            id=self.id,
            runId=self.runId,
            name=self.name,
            timestamp=_now(),
            batchId=self._next_batch if step["batch"] is None else step["batch"],
            batchDuration=round(seconds * 1000),
            durationMs={"triggerExecution": round(seconds * 1000)},
            numInputRows=rows,
            processedRowsPerSecond=rows / seconds if seconds else 0.0,
            eventTime={} if step["watermark"] is None else {"watermark": _spelt(step["watermark"] / 1e6)},
            sources=[Report(description=name, numInputRows=count) for name, count in step["sources"]],
            sink=Report(description=self._plan.sink.description, numOutputRows=step["rows_written"]),
        )
        self._reports.append(progress)
        self._rows_written += step["rows_written"]
        if step["batch"] is None:
            self._streams._tell("onQueryIdle", listener.QueryIdleEvent(self.id, self.runId, progress.timestamp))
        else:
            self._streams._tell("onQueryProgress", listener.QueryProgressEvent(progress))

    def _fail(self, error: Exception) -> None:
        from _lakeloom import explain  # Only errors pay for this import.

        cause: Problem = explain.problem(error)
        failure = StreamingQueryException(cause.kind, cause.message, cause.help, cause.remedies)
        failure.__cause__ = error
        failure.at(cause.place or self._place)
        self._failure = failure
        if not self._plan.trigger.ends:
            problems.warn(cause.kind, f"a stream has stopped: {cause.message}", cause.help, failure.place)
        self._end()

    def _end(self) -> None:
        if self.isActive:
            self.isActive = False
            reason = str(self._failure) if self._failure else None
            self._streams._ended.append(self)
            self._streams._tell("onQueryTerminated", listener.QueryTerminatedEvent(self.id, self.runId, reason))

    def _raise_failure(self) -> None:
        if self._failure:
            self._is_failure_seen = True
            raise self._failure


def _now() -> str:
    return _spelt(time.time())


def _spelt(seconds: float) -> str:
    instant = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds)
    return instant.isoformat(timespec="milliseconds") + "Z"
