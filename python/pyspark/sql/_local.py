"""The rows of `createDataFrame`: their types, and the VALUES list that holds them."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import reduce
from typing import Any

from ..errors import PySparkTypeError, PySparkValueError
from . import types as T
from ._text import a_type, literal, quote
from ._values import members

#: A bool is also an int, and a datetime also a date, so the order matters.
_INFERRED: list[tuple[Any, T.DataType]] = [
    (type(None), T.NullType()),
    (bool, T.BooleanType()),
    (int, T.LongType()),
    (float, T.DoubleType()),
    (str, T.StringType()),
    ((bytes, bytearray), T.BinaryType()),
    (Decimal, T.DecimalType(38, 18)),
    (datetime.datetime, T.TimestampType()),
    (datetime.date, T.DateType()),
    (datetime.timedelta, T.DayTimeIntervalType()),
]
_WHOLE_NUMBERS = {"tinyint": ("Y", 7), "smallint": ("S", 15), "int": ("", 31), "bigint": ("L", 63)}
_GIVE_A_SCHEMA = ['pass a schema too, such as "id INT, name STRING"']


def infer_schema(rows: Sequence[Any], names: Sequence[str] = ()) -> T.StructType:
    if not rows:
        raise PySparkValueError("invalid", "there are no rows to tell the columns' types from", _GIVE_A_SCHEMA)
    kinds: list[T.DataType] = [_row_type(row, names) for row in rows]
    schema = T._as_schema(reduce(_merge, kinds))
    if len(names) > len(schema):
        raise PySparkValueError("invalid", f"there are {len(names)} names, and the rows have {len(schema)} values")
    for field in schema:
        if "void" in field.dataType.simpleString().replace("void:", ""):
            raise PySparkValueError("type", f"no value of `{field.name}` tells its type", _GIVE_A_SCHEMA)
    return schema


def _row_type(row: Any, given: Sequence[str] = ()) -> T.StructType:
    if isinstance(row, (tuple, list)):
        unnamed = [*given, *(f"_{at + 1}" for at in range(len(given), len(row)))]
        pairs = list(zip(getattr(row, "__fields__", None) or getattr(row, "_fields", unnamed), row))
    elif isinstance(row, Mapping) or hasattr(row, "__dict__"):
        pairs = sorted((row if isinstance(row, Mapping) else vars(row)).items())
    else:
        help = ["put each value in a tuple, as in `[(1,), (2,)]`"]
        raise PySparkTypeError("type", f"a row is a tuple, a list, a dict or a Row, and this is {a_type(row)}", help)
    return T.StructType([T.StructField(name, _type_of(value)) for name, value in pairs])


def _type_of(value: Any) -> T.DataType:
    for plain, kind in _INFERRED:
        if isinstance(value, plain):
            return kind
    if isinstance(value, Mapping):
        return T.MapType(_common_type(list(value)), _common_type(list(value.values())))
    return T.ArrayType(_common_type(value)) if isinstance(value, list) else _row_type(value)


def _common_type(values: Sequence[Any]) -> T.DataType:
    return reduce(_merge, map(_type_of, values), _type_of(None))


def _merge(a: T.DataType, b: T.DataType, name: str = "") -> T.DataType:
    if a == b or isinstance(b, T.NullType):
        return a
    if isinstance(a, T.NullType):
        return b
    if isinstance(a, T.StructType) and isinstance(b, T.StructType):
        kinds = {field.name: field.dataType for field in b}
        merged = [T.StructField(it.name, _merge(it.dataType, kinds.get(it.name, it.dataType), it.name)) for it in a]
        return T.StructType(merged + [field for field in b if field.name not in a.names])
    if isinstance(a, T.ArrayType) and isinstance(b, T.ArrayType):
        return T.ArrayType(_merge(a.elementType, b.elementType, name))
    if isinstance(a, T.MapType) and isinstance(b, T.MapType):
        return T.MapType(_merge(a.keyType, b.keyType, name), _merge(a.valueType, b.valueType, name))
    if T.StringType() in (a, b) and isinstance(a, T.AtomicType) and isinstance(b, T.AtomicType):
        return T.StringType()
    message = f"{f'`{name}`' if name else 'a collection'} has both {a.simpleString()} and {b.simpleString()} values"
    raise PySparkTypeError("type", message, ["give them all one type, as in `1.0` for `1`"])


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
    if not isinstance(row, (tuple, list, Mapping)) and not hasattr(row, "__dict__"):
        _row_type(row)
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
        return _collection("array", [_sql(item, kind.elementType, name) for item in value], kind)
    if isinstance(kind, T.MapType) and isinstance(value, Mapping):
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
    if isinstance(kind, (T.StringType, T.CharType, T.VarcharType)):
        return literal(str(value).lower() if isinstance(value, bool) else str(value))
    if isinstance(kind, T.IntegralType):
        suffix, bits = _WHOLE_NUMBERS[kind.simpleString()]
        return f"{value}{suffix}" if type(value) is int and -(2**bits) <= value < 2**bits else None
    if isinstance(value, datetime.datetime) and isinstance(kind, (T.DateType, T.TimestampNTZType)):
        return f"CAST('{value.replace(tzinfo=None)}' AS {kind._ddl()})"
    if isinstance(value, Decimal) and isinstance(kind, T.DecimalType):
        return f"CAST('{value:f}' AS {kind._ddl()})"
    if isinstance(value, float) and isinstance(kind, T.FloatType):
        return f"CAST({literal(value)} AS FLOAT)"
    return literal(value) if _type_of(value) == kind else None
