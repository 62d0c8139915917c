"""The rows of `createDataFrame`, as a VALUES list."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from ..errors import AnalysisException, PySparkTypeError, PySparkValueError
from . import types as T
from ._inference import check_is_row, plain_type
from ._text import literal, quote
from ._values import members

_SUFFIXES = {"tinyint": "Y", "smallint": "S", "int": "", "bigint": "L"}


def query(rows: Sequence[Any], schema: T.StructType) -> str:
    if not rows:
        return f"SELECT {', '.join(f'{_sql(None, it.dataType, it.name)} AS {quote(it.name)}' for it in schema)} LIMIT 0"
    listed = ",\n".join(f"  ({', '.join(_cells(row, schema))})" for row in rows)
    return f"SELECT *\nFROM VALUES\n{listed}\n  AS t({', '.join(map(quote, schema.names))})"


def check(rows: Sequence[Any], schema: T.StructType) -> None:
    """Fails where `query` would."""
    for row in rows:
        _cells(row, schema)


def _cells(row: Any, schema: T.StructType) -> list[str]:
    check_is_row(row)
    values = members(row, schema)
    if len(values) != len(schema):
        raise PySparkValueError("invalid", f"the row {row!r} has {len(values)} values for {len(schema)} columns")
    for value, field in zip(values, schema):
        if value is None and not field.nullable:
            raise PySparkValueError("invalid", f"`{field.name}` is not nullable, and the row {row!r} has None for it")
    return [_sql(value, field.dataType, field.name) for value, field in zip(values, schema)]


def _sql(value: Any, kind: T.DataType, name: str) -> str:
    """A literal of exactly this type."""
    if value is None:
        return f"CAST(NULL AS {kind._ddl()})"
    if isinstance(kind, T.StructType):
        return (
            f"named_struct({', '.join(f'{literal(it)}, {cell}' for it, cell in zip(kind.names, _cells(value, kind)))})"
        )
    if isinstance(kind, T.ArrayType) and isinstance(value, (list, tuple)):
        if not kind.containsNull and any(item is None for item in value):
            raise PySparkValueError("invalid", f"the elements of `{name}` are not nullable, and {value!r} has None")
        return _collection("array", [_sql(item, kind.elementType, name) for item in value], kind)
    if isinstance(kind, T.MapType) and isinstance(value, Mapping):
        if not kind.valueContainsNull and any(item is None for item in value.values()):
            raise PySparkValueError("invalid", f"the values of `{name}` are not nullable, and {value!r} has None")
        pairs = [f"{_sql(key, kind.keyType, name)}, {_sql(item, kind.valueType, name)}" for key, item in value.items()]
        return _collection("map", pairs, kind)
    text = _plain_sql(value, kind)
    if text is None:
        help = ["write `1.0` for `1`"] if type(value) is int and isinstance(kind, (T.FloatType, T.DoubleType)) else []
        raise PySparkTypeError("type", f"`{name}` is {kind.simpleString()}, and cannot hold {value!r}", help)
    return text


def _collection(function: str, items: list[str], kind: T.DataType) -> str:
    return f"{function}({', '.join(items)})" if items else f"CAST({function}() AS {kind._ddl()})"


def _plain_sql(value: Any, kind: T.DataType) -> str | None:
    if isinstance(kind, (T.CharType, T.VarcharType)):
        raise AnalysisException("type", f"only a table's column can be {kind.simpleString()}", ["declare a string"])
    if isinstance(kind, T.StringType):
        return literal(str(value).lower() if isinstance(value, bool) else str(value))
    if isinstance(kind, T.IntegralType):
        return f"{value}{_SUFFIXES[kind.simpleString()]}" if type(value) is int and kind._holds(value) else None
    if isinstance(value, datetime.datetime) and isinstance(kind, (T.DateType, T.TimestampNTZType)):
        return f"CAST('{value.replace(tzinfo=None)}' AS {kind._ddl()})"
    if isinstance(value, Decimal) and isinstance(kind, T.DecimalType):
        return _decimal_sql(value, kind)
    if isinstance(value, float) and isinstance(kind, T.FloatType):
        return f"CAST({literal(value)} AS FLOAT)"
    if isinstance(value, datetime.timedelta) and isinstance(kind, T.DayTimeIntervalType):
        return literal(value) if kind == T.DayTimeIntervalType() else f"CAST({literal(value)} AS {kind._ddl()})"
    if isinstance(value, T.VariantVal) and isinstance(kind, T.VariantType):
        return f"parse_json({literal(value.toJson())})"
    return literal(value) if plain_type(value) == kind else None


def _decimal_sql(value: Decimal, kind: T.DecimalType) -> str | None:
    try:
        kind._rounded(value, ROUND_HALF_UP)
    except ArithmeticError:
        return None
    return f"CAST('{value:f}' AS {kind._ddl()})"
