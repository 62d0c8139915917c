"""Types and values between the protocol and Python."""

from __future__ import annotations

import datetime
import struct
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from . import types as T
from ._row import named_row
from ._text import double_text, microseconds, timestamp_text

Json = Any


def to_type(kind: Json) -> T.DataType:
    if isinstance(kind, T.DataType):
        return kind
    if isinstance(kind, str):
        return T.DataType.fromDDL(kind)
    if "array" in kind:
        return T.ArrayType(to_type(kind["array"]))
    return T.MapType(to_type(kind["map"][0]), to_type(kind["map"][1])) if "map" in kind else to_schema(kind["struct"])


def to_schema(columns: list[Json]) -> T.StructType:
    return T.StructType([T.StructField(column["name"], to_type(column["type"])) for column in columns])


def _timestamp(text: str) -> datetime.datetime:
    # Before Python 3.11, a fraction must have three or six digits.
    return datetime.datetime.fromisoformat(text.ljust(26, "0") if "." in text else text)


_READERS: list[tuple[Any, Callable[[str], Any]]] = [
    (T.IntegralType, int),
    (T.DoubleType, float),
    (T.FloatType, lambda text: struct.unpack("f", struct.pack("f", float(text)))[0]),
    (T.DecimalType, Decimal),
    (T.BooleanType, "true".__eq__),
    (T.BinaryType, bytes.fromhex),
    (T.DateType, datetime.date.fromisoformat),
    ((T.TimestampType, T.TimestampNTZType), _timestamp),
    (T.DayTimeIntervalType, lambda text: datetime.timedelta(microseconds=int(text))),
    (T.YearMonthIntervalType, int),
    (T.VariantType, T.VariantVal),
]


def reader(kind: T.DataType) -> Callable[[Json], Any]:
    """What turns the protocol's values of this type into Python's. It is made once for a whole column."""
    read = _present_reader(kind)
    return lambda value: None if value is None else read(value)


def _present_reader(kind: T.DataType) -> Callable[[Json], Any]:
    if isinstance(kind, T.ArrayType):
        item = reader(kind.elementType)
        return lambda values: [item(value) for value in values]
    if isinstance(kind, T.MapType):
        key, item = reader(kind.keyType), reader(kind.valueType)
        return lambda pairs: {key(pair[0]): item(pair[1]) for pair in pairs}
    if isinstance(kind, T.StructType):
        names, fields = kind.names, [reader(field.dataType) for field in kind]
        return lambda values: named_row(names, [field(value) for field, value in zip(fields, values)])
    return next((read for kinds, read in _READERS if isinstance(kind, kinds)), str)


def to_python(value: Json, type: Json) -> Any:
    return reader(to_type(type))(value)


def members(value: Any, kind: T.StructType) -> list[Any]:
    """The values of a struct's fields. Tuples and rows go by position, and dicts and other objects by name."""
    if isinstance(value, (tuple, list)):
        return list(value)
    named = value if isinstance(value, Mapping) else vars(value)
    return [named.get(name) for name in kind.names]


def to_protocol(value: Any, kind: T.DataType) -> Json:
    """A UDF's result. The engine casts the text to the type, so one that does not fit becomes NULL."""
    if value is None:
        return None
    if isinstance(kind, T.ArrayType):
        return [to_protocol(item, kind.elementType) for item in value]
    if isinstance(kind, T.MapType):
        return [[to_protocol(key, kind.keyType), to_protocol(item, kind.valueType)] for key, item in value.items()]
    if isinstance(kind, T.StructType):
        return [to_protocol(item, field.dataType) for item, field in zip(members(value, kind), kind)]
    if isinstance(value, bool):
        return str(int(value)) if isinstance(kind, T.NumericType) else str(value).lower()
    if isinstance(value, float):
        return double_text(float(value))
    if isinstance(value, datetime.datetime):
        return timestamp_text(value)
    if isinstance(kind, T.DayTimeIntervalType):
        return str(microseconds(value))
    if isinstance(kind, T.BinaryType):
        return (value.encode() if isinstance(value, str) else bytes(value)).hex()
    return str(value)
