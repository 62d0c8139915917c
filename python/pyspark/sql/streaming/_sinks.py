"""Where a stream's batches go: to a place that the engine writes, or to a function."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ...errors import IllegalArgumentException, PySparkTypeError
from .._options import Options
from .._text import a_type
from .._values import Json

if TYPE_CHECKING:
    from ..dataframe import DataFrame

BatchFunction = Callable[["DataFrame", int], object]

_RULE = "-" * 43


class Sink(NamedTuple):
    #: For a stream's progress.
    description: str
    #: What the engine is told.
    target: Json
    #: Gets each batch, and its number.
    function: BatchFunction | None = None


def foreach_batch(function: BatchFunction, description: str = "ForeachBatchSink") -> Sink:
    if not callable(function):
        raise PySparkTypeError("type", f"`foreachBatch` takes a function, and this is {a_type(function)}")
    return Sink(description, {"kind": "python"}, function)


def foreach(writer: Any) -> Sink:
    """`writer` is a function of a row, or an object with `process`, and perhaps `open` and `close`."""
    if callable(writer):
        return foreach_batch(lambda batch, _: batch.foreach(writer), "ForeachSink")
    if not callable(getattr(writer, "process", None)):
        message = f"`foreach` takes a function or an object with `process`, and this is {a_type(writer)}"
        raise PySparkTypeError("type", message)

    def write(batch: DataFrame, number: int) -> None:
        failure = None
        try:
            if not hasattr(writer, "open") or writer.open(0, number):
                batch.foreach(writer.process)
        except Exception as error:
            failure = error
            raise
        finally:
            if hasattr(writer, "close"):
                writer.close(failure)

    return foreach_batch(write, "ForeachSink")


def console(options: Options) -> Sink:
    rows = options.take("numRows") or "20"
    if not rows.isdigit():
        raise IllegalArgumentException("invalid", f"the option `numRows` is a number, and not {rows!r}")
    truncates = "truncate" not in options or options.take_flag("truncate")

    def show(batch: DataFrame, number: int) -> None:
        print(_RULE, f"Batch: {number}", _RULE, sep="\n")
        batch.show(int(rows), truncates)

    return foreach_batch(show, "ConsoleSink")


def noop() -> Sink:
    return foreach_batch(lambda batch, number: None, "NoopSink")


def kafka(options: Options) -> Sink:
    return Sink("KafkaSink", {"kind": "kafka", "options": dict(options)})


def memory(relation: str) -> Sink:
    return Sink("MemorySink", {"kind": "memory", "name": relation})
