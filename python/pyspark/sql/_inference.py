"""The types of Python's values, for `createDataFrame` without a schema."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import reduce
from typing import Any, NamedTuple

from ..errors import PySparkTypeError, PySparkValueError
from . import types as T
from ._hints import unsupported
from ._text import a_type

#: A bool is also an int, and a datetime also a date, so the order matters.
_PLAIN: list[tuple[Any, T.DataType]] = [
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
    (T.VariantVal, T.VariantType()),
]
_GIVE_A_SCHEMA = ['pass a schema too, such as "id INT, name STRING"']


def plain_type(value: object) -> T.DataType | None:
    """None for a collection or a row."""
    if isinstance(value, datetime.time):
        raise unsupported("the type TIME", "use a `datetime`, or a string")
    return next((kind for plain, kind in _PLAIN if isinstance(value, plain)), None)


def check_is_row(row: object) -> None:
    if not isinstance(row, (tuple, list, Mapping)) and not hasattr(row, "__dict__"):
        help = ["put each value in a tuple, as in `[(1,), (2,)]`"]
        raise PySparkTypeError("type", f"a row is a tuple, a list, a dict or a Row, and this is {a_type(row)}", help)


class Inference(NamedTuple):
    #: Whether a dict inside a row is a struct, and not a map.
    dicts_are_structs: bool

    def schema(self, rows: Sequence[Any], names: Sequence[str] = ()) -> T.StructType:
        if not rows:
            raise PySparkValueError("invalid", "there are no rows to tell the columns' types from", _GIVE_A_SCHEMA)
        kinds: list[T.DataType] = [self._of_row(row, names) for row in rows]
        schema = T._as_schema(reduce(_merge, kinds))
        if len(names) > len(schema):
            raise PySparkValueError("invalid", f"there are {len(names)} names, and the rows have {len(schema)} values")
        for field in schema:
            if "void" in field.dataType.simpleString().replace("void:", ""):
                raise PySparkValueError("type", f"no value of `{field.name}` tells its type", _GIVE_A_SCHEMA)
        return schema

    def _of_row(self, row: Any, given: Sequence[str] = ()) -> T.StructType:
        check_is_row(row)
        if isinstance(row, (tuple, list)):
            unnamed = [*given, *(f"_{at + 1}" for at in range(len(given), len(row)))]
            return self._of_fields(zip(getattr(row, "__fields__", None) or getattr(row, "_fields", unnamed), row))
        return self._of_fields(sorted((row if isinstance(row, Mapping) else vars(row)).items()))

    def _of_fields(self, pairs: Iterable[tuple[str, Any]]) -> T.StructType:
        return T.StructType([T.StructField(name, self._of_value(value)) for name, value in pairs])

    def _of_value(self, value: Any) -> T.DataType:
        kind = plain_type(value)
        if kind is not None:
            return kind
        if isinstance(value, Mapping) and self.dicts_are_structs:
            return self._of_fields((name, item) for name, item in value.items() if item is not None)
        if isinstance(value, Mapping):
            return T.MapType(self.common_type(value), self.common_type(value.values()))
        return T.ArrayType(self.common_type(value)) if isinstance(value, list) else self._of_row(value)

    def common_type(self, values: Iterable[Any]) -> T.DataType:
        return reduce(_merge, map(self._of_value, values), self._of_value(None))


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
