"""Rows as Arrow, which is quicker than JSON and SQL text, for those who have pyarrow."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ..errors import PySparkTypeError
from . import types as T
from ._row import named_row
from ._text import SessionTime
from ._values import members

#: Fewer rows do not repay the import of pyarrow.
MANY_ROWS = 1000
#: Arrow's names for the types without parts, by Spark's.
_PLAIN_TYPES = {
    "tinyint": "int8",
    "smallint": "int16",
    "int": "int32",
    "bigint": "int64",
    "float": "float",
    "double": "double",
    "boolean": "bool",
    "string": "string",
    "binary": "binary",
    "date": "date32[day]",
    "timestamp_ntz": "timestamp[us]",
}
_OTHER_SPELLINGS = {"large_string": "string", "string_view": "string", "large_binary": "binary", "null": "void"}


@cache
def is_installed() -> bool:
    return find_spec("pyarrow") is not None


def _pyarrow() -> Any:
    return import_module("pyarrow")


def suits(schema: T.StructType) -> bool:
    """Whether pyarrow gives each value as PySpark does."""
    return is_installed() and all(_is_plain(field.dataType) for field in schema)


def _is_plain(kind: T.DataType) -> bool:
    return kind.simpleString() in _PLAIN_TYPES or isinstance(kind, (T.DecimalType, T.TimestampType))


def is_table(value: object) -> bool:
    return type(value).__module__.startswith("pyarrow") and type(value).__name__ == "Table"


def decode(encoded: str) -> Any:
    return _pyarrow().ipc.open_stream(base64.b64decode(encoded)).read_all()


def to_rows(table: Any) -> list[T.Row]:
    """Timestamps are in UTC, and have no zone."""
    columns = []
    for column in table.columns:
        is_time = _pyarrow().types.is_timestamp(column.type)
        columns.append((column.cast("timestamp[us]") if is_time else column).to_pylist())
    names = table.column_names
    return [named_row(names, values) for values in zip(*columns)]


def encode(rows: Sequence[Any], schema: T.StructType) -> tuple[str, list[str]] | None:
    """The rows with SQL for each column, unless pyarrow would read one of their values in another way than Spark."""
    pyarrow = _pyarrow()
    arrays, selected = [], []
    for number, (values, field) in enumerate(zip(zip(*(members(row, schema) for row in rows)), schema)):
        kind = _to_arrow_type(field.dataType, values)
        if kind is None:
            return None
        try:
            arrays.append(pyarrow.array(values, kind))
        except (pyarrow.ArrowException, OverflowError):
            return None
        selected.append(f"CAST(column_{number} AS {field.dataType._ddl()})")
    table = pyarrow.table(arrays, [f"column_{number}" for number in range(len(arrays))])
    sink = pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=8192)
    return base64.b64encode(sink.getvalue()).decode(), selected


def _to_arrow_type(kind: T.DataType, values: Sequence[Any]) -> Any:
    pyarrow = _pyarrow()
    present = [value for value in values if value is not None]
    if isinstance(kind, T.DecimalType):
        return pyarrow.decimal128(kind.precision, kind.scale)
    if isinstance(kind, T.TimestampType):
        are_local = {isinstance(value, SessionTime) and not value.tzinfo for value in present}
        return None if len(are_local) > 1 else pyarrow.timestamp("us", None if True in are_local else "UTC")
    if isinstance(kind, (T.TimestampNTZType, T.DateType)) and any(getattr(it, "tzinfo", None) for it in present):
        return None
    if isinstance(kind, T.StringType) and not all(isinstance(value, str) for value in present):
        return None
    return pyarrow.type_for_alias(_PLAIN_TYPES[kind.simpleString()])


def local_rows(table: Any) -> tuple[list[Any], T.StructType]:
    """For `createDataFrame`."""
    columns = [column.to_pylist(maps_as_pydicts="strict") for column in table.columns]
    return list(zip(*columns)), _to_struct(table.schema)


def _to_struct(fields: Any) -> T.StructType:
    return T.StructType([T.StructField(field.name, _to_type(field.type), field.nullable) for field in fields])


def _to_type(kind: Any) -> T.DataType:
    tests = _pyarrow().types
    if tests.is_timestamp(kind):
        return T.TimestampType()
    if tests.is_decimal(kind):
        return T.DecimalType(kind.precision, kind.scale)
    if tests.is_duration(kind):
        return T.DayTimeIntervalType()
    if tests.is_struct(kind):
        return _to_struct(kind)
    if tests.is_map(kind):
        return T.MapType(_to_type(kind.key_type), _to_type(kind.item_type))
    if tests.is_dictionary(kind):
        return _to_type(kind.value_type)
    if hasattr(kind, "value_type"):
        return T.ArrayType(_to_type(kind.value_type))
    names = {arrow: spark for spark, arrow in _PLAIN_TYPES.items()} | _OTHER_SPELLINGS
    if str(kind) not in names:
        raise PySparkTypeError("type", f"Spark has no type for Arrow's {kind}", ["cast the column first"])
    return T.DataType.fromDDL(names[str(kind)])
