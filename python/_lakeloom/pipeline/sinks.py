"""Sinks: the targets of append flows that are not the pipeline's own datasets.

A Delta sink whose table does not exist yet is a streaming table that no full refresh clears. A flow into any other sink
is a view, which is streamed into the sink when the datasets have been refreshed.
"""

from __future__ import annotations

from pyspark.sql import SparkSession, _engine
from pyspark.sql._options import Options
from pyspark.sql._text import backticks, literal, quote, table_name
from pyspark.sql.streaming import _sinks
from pyspark.sql.streaming._sinks import BatchFunction, Sink
from pyspark.sql.streaming.query import Plan

from .. import engine
from . import declarations
from .arguments import Arguments
from .expectations import Function
from .statement import Part, clause


def create_sink(name: str, format: str, options: dict[str, str] | None = None) -> None:
    arguments = Arguments(locals())
    given = Options(*arguments.settings("options").items())
    kind = (arguments.text("format") or "").lower()
    if kind == "kafka":
        _declare(arguments.table("name").text, _sinks.kafka(given))
    elif kind == "delta":
        _create_delta_sink(arguments, given)
    else:
        raise arguments.error("format", "a sink's format is delta or kafka", kind="unsupported")


def foreach_batch_sink(function: BatchFunction | str | None = None, *, name: str | None = None) -> Function:
    """The function gets each batch of the flows into the sink, and the batch's number."""

    def declare(handler: Function) -> Function:
        own_name = function if isinstance(function, str) else name
        _declare(table_name(own_name or handler.__name__), _sinks.foreach_batch(handler))
        return handler

    return declare(function) if callable(function) else declare


def feed(view: str) -> int:
    """Streams what is new in the view of a flow into its sink, and gives the number of rows."""
    engine.mode = "notebook"  # A sink's function may write.
    spark = SparkSession.active()
    rows = spark._from(f"STREAM {quote(view)}")
    query = spark.streams._start(Plan(rows, declarations.feeds[view]), run=view)
    query._raise_failure()
    return query._rows_written


def _declare(name: str, sink: Sink | str) -> None:
    declarations.sinks[name.lower()] = sink


def _create_delta_sink(arguments: Arguments, given: Options) -> None:
    name = arguments.table("name")
    table = given.take("tableName")
    path = given.take("path")
    merges_schema = given.take_flag("mergeSchema")
    if bool(table) == bool(path) or list(given):
        raise arguments.error("options", "a Delta sink takes one option: `tableName` or `path`")
    source = table_name(table) if table else f"delta.{backticks(path or '')}"
    if _engine.in_pipeline() and _engine.ask("is_foreign", sql=f"SELECT * FROM {source}"):
        writer = SparkSession.active().range(0).write.format("delta").option("mergeSchema", merges_schema or None)
        destination = writer._destination("saveAsTable" if table else "save", path or source, "append")
        _declare(name.text, Sink("DeltaSink", {"kind": "save", "is_stream": True, **destination}))
        return
    target = Part(source, arguments.place_of("options")) if table else name
    statement = [
        *clause("CREATE OR REFRESH STREAMING TABLE {}", target),
        *clause("\nLOCATION {}", arguments.part("options", path and literal(path))),
        Part("\nTBLPROPERTIES ('pipelines.reset.allowed' = 'false')"),
    ]
    _declare(name.text, target.text)
    declarations.add(declarations.Declaration("dataset", target, arguments.place, lambda _: [statement]))
