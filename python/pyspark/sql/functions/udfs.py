"""The decorators that make UDFs."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn, Union

from .._hints import Refused, unsupported
from .._pandas import SeriesFunction
from ..types import DataType
from ..udf import UserDefinedFunction

_Type = Union[DataType, str]


class PandasUDFType:
    SCALAR, GROUPED_MAP, GROUPED_AGG, SCALAR_ITER = "scalar", "grouped_map", "grouped_agg", "scalar_iter"


def _decorate(
    kind: Callable[..., UserDefinedFunction], first: Callable[..., Any] | _Type | None, returns: _Type
) -> Any:
    """As a decorator with arguments, it gets the type first, and the function later."""
    if first is None or isinstance(first, (DataType, str)):
        return partial(kind, returnType=returns if first is None else first)
    return kind(first, returns)


def udf(
    f: Callable[..., Any] | _Type | None = None, returnType: _Type = "string", *, useArrow: bool | None = None
) -> Any:
    return _decorate(partial(UserDefinedFunction, useArrow=useArrow), f, returnType)


def pandas_udf(
    f: Callable[..., Any] | _Type | None = None, returnType: _Type = "string", functionType: str | None = None
) -> Any:
    if {"grouped_map", "grouped_agg", "scalar_iter"} & {returnType, functionType}:
        raise unsupported("this kind of `pandas_udf`", "take and return a Series, or use `groupBy(...).applyInPandas`")
    return _decorate(SeriesFunction, f, returnType)


def udtf(*args: object, **keywords: object) -> NoReturn:
    Refused("udtf")()
