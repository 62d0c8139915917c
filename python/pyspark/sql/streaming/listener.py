"""What a stream tells of itself."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from .._hints import no_attribute


class Report(dict[str, Any]):
    """As in PySpark, each key is an attribute too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise no_attribute(type(self).__name__, name, self)
        return self[name]

    @property
    def json(self) -> str:
        return json.dumps(self)

    @property
    def prettyJson(self) -> str:
        return json.dumps(self, indent=2)


class StreamingQueryProgress(Report):
    pass


class QueryStartedEvent(NamedTuple):
    id: str
    runId: str
    name: str | None
    timestamp: str


class QueryProgressEvent(NamedTuple):
    progress: StreamingQueryProgress


class QueryIdleEvent(NamedTuple):
    id: str
    runId: str
    timestamp: str


class QueryTerminatedEvent(NamedTuple):
    id: str
    runId: str
    exception: str | None


class StreamingQueryListener:
    """A base class, for `spark.streams.addListener`."""

    def onQueryStarted(self, event: QueryStartedEvent) -> None:
        pass

    def onQueryProgress(self, event: QueryProgressEvent) -> None:
        pass

    def onQueryIdle(self, event: QueryIdleEvent) -> None:
        pass

    def onQueryTerminated(self, event: QueryTerminatedEvent) -> None:
        pass
