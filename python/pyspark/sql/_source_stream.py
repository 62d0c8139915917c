"""A Python data source as a stream: a function that the engine calls with a flow's offset when it refreshes the flow.

Nothing is remembered here. The engine commits the next offset with the rows, so a failed update reads them again.
"""

from __future__ import annotations

import inspect
import json
from collections.abc import Iterable
from typing import Any, Union

from _lakeloom import fingerprint

from ..errors import PySparkTypeError, PySparkValueError
from . import _local, udf
from . import types as T
from ._hints import unsupported
from ._text import a_type, literal
from .datasource import DataSource, DataSourceStreamReader, SimpleDataSourceStreamReader
from .streaming.datasource import ReadAllAvailable, SupportsTriggerAvailableNow

Reader = Union[DataSourceStreamReader, SimpleDataSourceStreamReader]

_MOST_BATCHES = 10_000


def lowered(source: DataSource, schema: T.StructType) -> str:
    """What follows FROM."""
    kind = type(source)
    is_simple = kind.streamReader is DataSource.streamReader
    if is_simple and kind.simpleStreamReader is DataSource.simpleStreamReader:
        help = "define `simpleStreamReader(self, schema)` or `streamReader(self, schema)`, or use `spark.read`"
        raise unsupported(f"a stream from `{source.name()}` without a stream reader", help)

    def batch(kinds: list[T.DataType], columns: list[list[Any]], count: int) -> list[Any]:
        reader = source.simpleStreamReader(schema) if is_simple else source.streamReader(schema)
        try:
            end, rows = _update(reader, columns[0][0])
        finally:
            reader.stop()
        # The engine would take a value that does not fit for NULL, and the offset would move past it for good.
        _local.check(rows, schema)
        return [(end, rows)]

    returns = T.StructType().add("offset", T.StringType()).add("rows", T.ArrayType(schema))
    identity = kind, sorted(source.options.items())
    function = f"source_{fingerprint.of((identity, returns._ddl()))[:8]}"
    udf.register(function, batch, returns, identity, f"the data source `{source.name()}`", utc=True)
    return f"STREAM python_source({literal(source.name().lower())}, {literal(function)})"


def _update(reader: Reader, stored: str | None) -> tuple[str, list[Any]]:
    """As Spark's `availableNow`: one batch, unless the reader can tell where to stop."""
    if isinstance(reader, SupportsTriggerAvailableNow):
        reader.prepareForTriggerAvailableNow()
    start = stored or _text(reader.initialOffset())
    rows: list[Any] = []
    for _ in range(_MOST_BATCHES if isinstance(reader, SupportsTriggerAvailableNow) else 1):
        new, end = _batch(reader, start)
        if _is_same(start, end):
            break
        # A source may discard what it is told of, so it hears only of an offset that is already stored.
        if start == stored:
            reader.commit(json.loads(start))
        rows += new
        start = end
    return start, rows


def _batch(reader: Reader, start: str) -> tuple[Iterable[Any], str]:
    """Each call gets an offset of its own, because readers change them in place."""
    if isinstance(reader, SimpleDataSourceStreamReader):
        return _simple_batch(reader, start)
    limit = reader.getDefaultReadLimit() if isinstance(reader, SupportsTriggerAvailableNow) else ReadAllAvailable()
    # Before Spark 4.2 it had no parameters.
    arguments = (json.loads(start), limit) if inspect.signature(reader.latestOffset).parameters else ()
    end = _text(reader.latestOffset(*arguments))
    partitions = [] if _is_same(start, end) else reader.partitions(json.loads(start), json.loads(end))
    return (row for partition in partitions for row in reader.read(partition)), end


def _simple_batch(reader: SimpleDataSourceStreamReader, start: str) -> tuple[list[Any], str]:
    name, result = f"`{type(reader).__name__}.read`", reader.read(json.loads(start))
    if not (isinstance(result, (tuple, list)) and len(result) == 2 and isinstance(result[0], Iterable)):
        help = ["end it with: return iter(rows), next_offset"]
        raise PySparkTypeError("type", f"{name} must give rows and an offset, and gave {a_type(result)}", help)
    end = _text(result[1])
    rows = list(result[0])
    if rows and _is_same(start, end):
        help = ["return the offset that follows the last row, or every update would add these rows again"]
        raise PySparkValueError("invalid", f"{name} gave rows, and its offset stayed at {start}", help)
    return rows, end


def _text(offset: object) -> str:
    help = ['give a dict of strings, numbers and booleans, such as {"offset": 0}']
    if offset is None:
        raise PySparkTypeError("type", "an offset cannot be None", help)
    try:
        return json.dumps(offset)
    except (TypeError, ValueError):
        raise PySparkTypeError("type", f"the offset {offset!r} cannot be stored as JSON", help) from None


def _is_same(a: str, b: str) -> bool:
    return bool(json.loads(a) == json.loads(b))
