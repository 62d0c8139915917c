"""Functions that take a function. It is called once, with columns for its parameters, and gives the lambda's body."""

from __future__ import annotations

import re
from collections.abc import Callable

from ...errors import PySparkTypeError
from .._expressions import sql
from .._select import unique
from .._text import a_type, quote
from ..column import Column, required
from ._define import Arg, call

_Lambda = Callable[..., Column]


def _lambda(function: _Lambda) -> Column:
    from inspect import signature  # It is slow to import, and few need it.

    if not callable(function) or isinstance(function, Column):
        raise PySparkTypeError("type", f"a function is needed here, and this is {a_type(function)}")
    # The parameters get their names last, so that they hide no column and no parameter of an outer lambda.
    wanted = list(signature(function).parameters)
    holes = {f"\0{id(wanted)}_{name}\0": name for name in wanted}
    body = required(function(*(Column(sql(hole)) for hole in holes)), "a lambda's result")._expr
    taken = set(re.findall(r"\w+", body.plain().lower()))
    names = {hole: quote(unique(name, taken, "_")) for hole, name in holes.items()}
    parameters = ", ".join(names.values())
    pieces = (names.get(piece, piece) if isinstance(piece, str) else piece for piece in body.pieces)
    return Column(sql(parameters if len(names) == 1 else f"({parameters})", " -> ", *pieces))


def transform(col: Arg, f: _Lambda) -> Column:
    return call("transform", col, _lambda(f))


def filter(col: Arg, f: _Lambda) -> Column:
    return call("filter", col, _lambda(f))


def exists(col: Arg, f: _Lambda) -> Column:
    return call("exists", col, _lambda(f))


def forall(col: Arg, f: _Lambda) -> Column:
    return call("forall", col, _lambda(f))


def aggregate(col: Arg, initialValue: Arg, merge: _Lambda, finish: _Lambda | None = None) -> Column:
    return call("aggregate", col, initialValue, _lambda(merge), optional=[None if finish is None else _lambda(finish)])


reduce = aggregate


def array_sort(col: Arg, comparator: _Lambda | None = None) -> Column:
    return call("array_sort", col, optional=[None if comparator is None else _lambda(comparator)])


def zip_with(left: Arg, right: Arg, f: _Lambda) -> Column:
    return call("zip_with", left, right, _lambda(f))


def map_filter(col: Arg, f: _Lambda) -> Column:
    return call("map_filter", col, _lambda(f))


def map_zip_with(col1: Arg, col2: Arg, f: _Lambda) -> Column:
    return call("map_zip_with", col1, col2, _lambda(f))


def transform_keys(col: Arg, f: _Lambda) -> Column:
    return call("transform_keys", col, _lambda(f))


def transform_values(col: Arg, f: _Lambda) -> Column:
    return call("transform_values", col, _lambda(f))
