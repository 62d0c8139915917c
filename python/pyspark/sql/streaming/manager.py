"""`spark.streams`, which gives each running stream its turn."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable

from _lakeloom import engine, problems

from ...errors import IllegalArgumentException
from .._hints import Helpful, unsupported
from .listener import StreamingQueryListener
from .query import Plan, StreamingQuery

#: How often the sources are looked at while the code waits for a stream.
_POLL_SECONDS = 0.5


class StreamingQueryManager(Helpful):
    def __init__(self) -> None:
        self._started: list[StreamingQuery] = []
        #: Those that have ended since `resetTerminated`.
        self._ended: list[StreamingQuery] = []
        self._listeners: list[StreamingQueryListener] = []
        #: Whether a batch is under way. What its function reads must not start another.
        self._is_busy = False

    @property
    def active(self) -> list[StreamingQuery]:
        return [query for query in self._started if query.isActive]

    def get(self, id: str) -> StreamingQuery | None:
        return next((query for query in self.active if query.id == str(id)), None)

    def awaitAnyTermination(self, timeout: float | None = None) -> bool | None:
        has_ended = self._wait_until(lambda: bool(self._ended), timeout)
        for query in self._ended:
            query._raise_failure()
        return None if timeout is None else has_ended

    def resetTerminated(self) -> None:
        self._ended.clear()

    def addListener(self, listener: StreamingQueryListener) -> None:
        self._listeners.append(listener)

    def removeListener(self, listener: StreamingQueryListener) -> None:
        self._listeners = [other for other in self._listeners if other is not listener]

    def _start(self, plan: Plan, run: str | None = None) -> StreamingQuery:
        for other in self._started:
            # As in Spark, a cell that is run again takes the place of its earlier stream.
            if plan.checkpoint and other._plan.checkpoint == plan.checkpoint:
                other.stop()
                other._is_failure_seen = True
            elif other.isActive and plan.name and other.name == plan.name:
                message = f"a stream called `{plan.name}` is running already"
                raise IllegalArgumentException("duplicate", message, ["stop it first, or give this another name"])
        self._catch_up()
        query = StreamingQuery(plan, run)
        self._started.append(query)
        self._take_turn(query)
        return query

    def _catch_up(self) -> None:
        """One stream may read what a later one writes, so there are as many rounds as such a chain can need."""
        if self._is_busy:
            return
        for _ in self.active:
            had_batches = [self._take_turn(query) for query in self.active]
            if not any(had_batches[1:]):
                break

    def _take_turn(self, query: StreamingQuery) -> bool:
        with engine.turn:
            was_busy = self._is_busy
            self._is_busy = True
            try:
                return query._catch_up()
            finally:
                self._is_busy = was_busy

    def _wait_until(self, is_over: Callable[[], bool], timeout: float | None) -> bool:
        started = time.monotonic()
        self._catch_up()
        while not is_over():
            if timeout is None and sys.platform == "emscripten":
                help = "leave it out: a stream catches up before each later cell"
                raise unsupported("waiting in the page for a stream that never ends", help)
            left = _POLL_SECONDS if timeout is None else started + timeout - time.monotonic()
            if left <= 0:
                return False
            engine.flush()
            time.sleep(min(left, _POLL_SECONDS))
            self._catch_up()
        return True

    def _finish(self) -> None:
        """Ends the notebook's streams, and fails if one has failed unnoticed."""
        self._catch_up()
        for query in self._started:
            query._end()
        for query in self._started:
            if not query._is_failure_seen:
                query._raise_failure()

    def _tell(self, method: str, event: object) -> None:
        for listener in self._listeners:
            try:
                getattr(listener, method)(event)
            except Exception as error:  # As in Spark, a listener cannot stop a stream.
                problems.warn("python", f"a listener's `{method}` failed: {error}")
