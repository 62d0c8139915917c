"""`df.to(schema)`: columns and fields go by name, and values are converted as on their way into a table."""

from __future__ import annotations

from collections.abc import Sequence

from ..errors import AnalysisException
from . import types as T
from ._expressions import Expr, Level, call, constant, named_struct, sql
from ._text import quote

_DATETIMES = (T.DateType, T.TimestampType, T.TimestampNTZType)
#: A value can be converted to another type of its family.
_FAMILIES = (T.NumericType, _DATETIMES, T.DayTimeIntervalType, T.YearMonthIntervalType)


def members(given: Sequence[tuple[T.StructField, Expr]], wanted: T.StructType, depth: int = 0) -> list[Expr]:
    """A value for each wanted field. `depth` counts the lambdas around them."""
    values = []
    for field in wanted:
        found = [(it, value) for it, value in given if it.name.lower() == field.name.lower()]
        if len(found) > 1:
            raise AnalysisException("duplicate", f"the column `{field.name}` is ambiguous")
        if not found and not field.nullable:
            raise AnalysisException("not_found", f"there is no column `{field.name}`, and it is not nullable")
        own, value = found[0] if found else (T.StructField(field.name, T.NullType()), constant(None))
        if depth == 0 and own.nullable and not field.nullable:
            raise AnalysisException("type", f"`{field.name}` is nullable, and the schema says that it is not")
        values.append(_converted(value, own.dataType, field.dataType, field.name, depth))
    return values


def _converted(value: Expr, given: T.DataType, wanted: T.DataType, name: str, depth: int) -> Expr:
    if given.simpleString() == wanted.simpleString():
        return value
    key = sql(f"key_{depth}")
    item = sql(f"item_{depth}")
    if isinstance(given, T.StructType) and isinstance(wanted, T.StructType):
        fields = [(field, sql(value, f".{quote(field.name)}")) for field in given]
        rebuilt = named_struct(zip(wanted.names, members(fields, wanted, depth + 1)))
        return sql("CASE WHEN ", value, " IS NOT NULL THEN ", rebuilt, " END")
    if isinstance(given, T.ArrayType) and isinstance(wanted, T.ArrayType):
        element = _converted(item, given.elementType, wanted.elementType, name, depth + 1)
        return call("transform", value, sql(item, " -> ", element))
    if isinstance(given, T.MapType) and isinstance(wanted, T.MapType):
        parameters = sql("(", key, ", ", item, ") -> ")
        new_key = _converted(key, given.keyType, wanted.keyType, name, depth + 1)
        new_item = _converted(item, given.valueType, wanted.valueType, name, depth + 1)
        with_new_keys = call("transform_keys", value, sql(parameters, new_key))
        return call("transform_values", with_new_keys, sql(parameters, new_item))
    return _cast(value, given, wanted, name)


def _cast(value: Expr, given: T.DataType, wanted: T.DataType, name: str) -> Expr:
    becomes_text = isinstance(given, T.AtomicType) and isinstance(wanted, T.StringType)
    if becomes_text or isinstance(given, T.NullType):
        return sql("CAST(", value, f" AS {wanted._ddl()})")
    if not any(isinstance(given, family) and isinstance(wanted, family) for family in _FAMILIES):
        message = f"`{name}` is {given.simpleString()}, which `to` does not convert to {wanted.simpleString()}"
        raise AnalysisException("type", message, [f'convert it first, with `.cast("{wanted.simpleString()}")`'])
    overflow = call("raise_error", constant(f"a value of `{name}` does not fit {wanted.simpleString()}"))
    checked = call("coalesce", sql("TRY_CAST(", value, f" AS {wanted._ddl()})"), overflow)
    return sql("CASE WHEN ", value.within(Level.ATOM), " IS NOT NULL THEN ", checked, " END")
