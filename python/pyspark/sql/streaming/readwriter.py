"""`df.writeStream`."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Sequence
from typing import Any

from ...errors import AnalysisException, IllegalArgumentException, PySparkValueError
from .. import _engine
from .._hints import unsupported
from .._options import Options
from .._plan import below
from .._text import quote, table_name
from .._variables import filled, warn_if_unfilled
from ..reader import DataStreamReader, Path
from ..writer import FormatWriter
from . import _sinks
from ._sinks import BatchFunction, Sink
from .query import Plan, StreamingQuery, Trigger

__all__ = ["DataStreamReader", "DataStreamWriter"]

_MODES = ("append", "update", "complete")
_INTERVAL = re.compile(r"(interval)?(\s*[\d.]+\s*((micro|milli)?second|minute|hour|day|week)s?)+\s*", re.IGNORECASE)


class DataStreamWriter(FormatWriter):
    _mode = "append"
    _trigger = Trigger()
    _function: Sink | None = None

    def outputMode(self, outputMode: str) -> DataStreamWriter:
        if str(outputMode).lower() not in _MODES:
            help = ["the modes are append, update and complete"]
            raise IllegalArgumentException("invalid", f"there is no output mode '{outputMode}'", help)
        self._mode = outputMode.lower()
        return self

    def queryName(self, queryName: str) -> DataStreamWriter:
        return self.option("queryName", queryName)

    def trigger(
        self,
        *,
        processingTime: str | None = None,
        once: bool | None = None,
        continuous: str | None = None,
        availableNow: bool | None = None,
        realTime: str | None = None,
    ) -> DataStreamWriter:
        """No interval is waited for: a running stream catches up whenever its rows may be looked at."""
        given = [it for it in (processingTime, once, continuous, availableNow, realTime) if it is not None]
        if len(given) != 1 or not given[0]:
            help = ['write `availableNow=True`, or `processingTime="5 seconds"`']
            raise PySparkValueError("invalid", "a stream takes exactly one trigger", help)
        if not (once or availableNow or _INTERVAL.fullmatch(str(given[0]).strip())):
            raise IllegalArgumentException("invalid", f"{given[0]!r} is no interval", ['write it as "5 seconds"'])
        self._trigger = Trigger(ends=bool(once or availableNow), is_once=bool(once))
        return self

    def foreach(self, f: Any) -> DataStreamWriter:
        self._function = _sinks.foreach(f)
        return self

    def foreachBatch(self, func: BatchFunction) -> DataStreamWriter:
        self._function = _sinks.foreach_batch(func)
        return self

    def start(
        self,
        path: Path | None = None,
        format: str | None = None,
        outputMode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        queryName: str | None = None,
        **options: object,
    ) -> StreamingQuery:
        self._configure_stream(format, outputMode, partitionBy, {**options, "queryName": queryName})
        if self._function:
            return self._start(self._function)
        if self._format == "memory":
            return self._start_in_memory()
        if self._format == "console":
            return self._start(_sinks.console(self._sink_options()))
        if self._format == "noop":
            return self._start(_sinks.noop())
        if self._format == "kafka":
            return self._start(_sinks.kafka(self._sink_options()))
        warn_if_unfilled(path)
        path = path or self._sink_options().take("path")
        if not path:
            raise IllegalArgumentException("invalid", "`start` needs a path", ["for a table, use `toTable(name)`"])
        if table := self._table_at(path):
            return self.option("path", None).toTable(table)
        return self._start(self._saving("save", os.fspath(path)))

    def toTable(
        self,
        tableName: str,
        format: str | None = None,
        outputMode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        queryName: str | None = None,
        **options: object,
    ) -> StreamingQuery:
        self._configure_stream(format, outputMode, partitionBy, {**options, "queryName": queryName})
        if self._function:
            raise AnalysisException("invalid", "a stream goes to a function or to a table", ["end it with `.start()`"])
        return self._start(self._saving("saveAsTable", table_name(filled(tableName))))

    table = toTable

    def _configure_stream(
        self, format: str | None, mode: str | None, partitionBy: str | Sequence[str] | None, options: dict[str, object]
    ) -> None:
        if mode is not None:
            self.outputMode(mode)
        self._configure(format, partitionBy, options)

    def _saving(self, method: str, target: str) -> Sink:
        destination = self._destination(method, target, "overwrite" if self._mode == "complete" else "append")
        kind = "DeltaSink" if self._format in (None, "delta") else "FileSink"
        return Sink(f"{kind}[{target}]", {"kind": "save", "is_stream": True, **destination})

    def _start_in_memory(self) -> StreamingQuery:
        name = Options(*self._options).take("queryName")
        if not name:
            raise AnalysisException("invalid", "a stream in memory needs a name", ['add `.queryName("name")`'])
        relation = f"__memory_{uuid.uuid4().hex[:8]}"
        query = self._start(_sinks.memory(relation))
        if query.id:
            self._frame.sparkSession.sql(f"CREATE OR REPLACE TEMPORARY VIEW {quote(name)} AS SELECT * FROM {relation}")
        return query

    def _start(self, sink: Sink) -> StreamingQuery:
        session = self._frame.sparkSession
        if _engine.in_pipeline():
            help = ["return the stream from a function under `@dp.table`"]
            raise AnalysisException("invalid", "a pipeline starts its streams itself", help)
        if any(plan in session._over_groups for plan in below(self._frame._plan)):
            instead = "use it in a pipeline's table, or call `applyInPandas` inside `foreachBatch`"
            raise unsupported("`writeStream` after a pandas function of groups", instead)
        options = Options(*self._options)
        name = options.take("queryName")
        checkpoint = options.take("checkpointLocation")
        common_folder = session.conf.get("spark.sql.streaming.checkpointLocation", None)
        if not checkpoint and common_folder:
            checkpoint = f"{common_folder.rstrip('/')}/{name or uuid.uuid4()}"
        return session.streams._start(Plan(self._frame, sink, self._mode, self._trigger, checkpoint, name))
