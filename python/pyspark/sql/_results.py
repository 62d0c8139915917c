"""What becomes of a Python function's result that is not quite of the declared type. Spark has three rules."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Mapping
from decimal import ROUND_HALF_EVEN, Decimal
from typing import Any

from ..errors import PythonException
from . import types as T
from ._values import members

Rule = Callable[[Any, T.DataType], Any]

_EPOCH = datetime.date(1970, 1, 1)
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
#: The values that need no conversion. A datetime is also a date.
_OWN_VALUES: list[tuple[Any, Any]] = [
    (T.BooleanType, bool),
    (T.IntegralType, int),
    (T.DecimalType, Decimal),
    (T.FractionalType, float),
    (T.DateType, datetime.date),
    ((T.TimestampType, T.TimestampNTZType), datetime.datetime),
    (T.DayTimeIntervalType, datetime.timedelta),
    (T.BinaryType, (bytes, bytearray)),
    (T.ArrayType, (list, tuple)),
    (T.MapType, Mapping),
]


def pickled(value: Any, kind: T.DataType) -> Any:
    """Without Arrow: a value of another type is NULL, and a large integer wraps around."""
    if isinstance(kind, T.BinaryType) and isinstance(value, str):
        return value
    if value is None or not _is_own(value, kind):
        return None
    if isinstance(kind, T.IntegralType):
        half = 2 ** (kind._bits - 1)
        return (value + half) % (2 * half) - half
    return _with_parts(value, kind, pickled)


def by_arrow(value: Any, kind: T.DataType) -> Any:
    """With Arrow: numbers and their texts are converted, a fraction is cut off, and any other misfit is an error."""
    return _checked(value, kind, by_arrow)


def from_pandas(value: Any, kind: T.DataType) -> Any:
    """The same, but no fraction may be lost, and only text is a string."""
    if isinstance(kind, T.IntegralType) and isinstance(value, (float, Decimal)) and not float(value).is_integer():
        raise _misfit(value, kind)
    if isinstance(kind, T.StringType) and value is not None and not isinstance(value, str):
        raise _misfit(value, kind)
    return _checked(value, kind, from_pandas)


def _checked(value: Any, kind: T.DataType, rule: Rule) -> Any:
    if value is None or (isinstance(value, Decimal) and value.is_nan()):
        return None
    try:
        converted = _converted(value.tolist() if type(value).__module__ == "numpy" else value, kind)
    except (ArithmeticError, KeyError, TypeError, ValueError):
        raise _misfit(value, kind) from None
    if not _is_own(converted, kind):
        raise _misfit(value, kind)
    if isinstance(kind, T.IntegralType) and not kind._holds(converted):
        raise _misfit(value, kind)
    return _with_parts(converted, kind, rule)


def _converted(value: Any, kind: T.DataType) -> Any:
    if isinstance(kind, T.IntegralType) and not isinstance(value, bool):
        return int(value)
    if isinstance(kind, (T.FloatType, T.DoubleType)):
        return float(value)
    if isinstance(kind, T.BooleanType):
        return value != 0 if isinstance(value, (int, float)) else _TRUTHS[str(value).lower()]
    if isinstance(kind, T.DateType) and type(value) is int:
        return _EPOCH + datetime.timedelta(days=value)
    if isinstance(kind, T.DecimalType) and isinstance(value, Decimal):
        return kind._rounded(value, ROUND_HALF_EVEN)
    return value


def _is_own(value: Any, kind: T.DataType) -> bool:
    if isinstance(kind, T.StructType):
        is_row = isinstance(value, (tuple, list, Mapping)) or hasattr(value, "__dict__")
        return is_row and len(members(value, kind)) == len(kind)
    wanted = next((plain for kinds, plain in _OWN_VALUES if isinstance(kind, kinds)), object)
    return isinstance(value, wanted) and not (wanted is int and isinstance(value, bool))


def _with_parts(value: Any, kind: T.DataType, rule: Rule) -> Any:
    """A collection or a struct, after the rule has seen each of its parts."""
    if isinstance(kind, T.ArrayType):
        return [rule(item, kind.elementType) for item in value]
    if isinstance(kind, T.MapType):
        return {rule(key, kind.keyType): rule(item, kind.valueType) for key, item in value.items()}
    if isinstance(kind, T.StructType):
        return [rule(item, field.dataType) for item, field in zip(members(value, kind), kind)]
    return value


def _misfit(value: object, kind: T.DataType) -> PythonException:
    message = f"a Python function gave {value!r:.80}, which does not fit its declared type {kind.simpleString()}"
    return PythonException("python", message, ["convert the value in the function, or declare another type"])
