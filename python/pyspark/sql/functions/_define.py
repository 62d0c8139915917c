"""The shapes that functions come in."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import dropwhile
from types import FunctionType
from typing import Protocol, TypeVar, Union

from ...errors import PySparkTypeError
from .. import _expressions
from .._expressions import Expr, Name, Star, listed, sql
from .._seeds import new_seed
from .._text import a_type, quote
from ..column import Column, as_column, as_value, unpacked

#: A column or its name, or a constant that is no string.
Arg = Union[Column, str, float, bytes]
Args = Union[Arg, Sequence[Arg]]
Function = TypeVar("Function", bound=Callable[..., Column])


class Variadic(Protocol):
    def __call__(self, *cols: Args) -> Column: ...


def argument(arg: Arg | None) -> Expr:
    if arg is None or (callable(arg) and not isinstance(arg, Column)):
        raise PySparkTypeError("type", f"a column is needed here, and this is {a_type(arg)}", ["NULL is `lit(None)`"])
    return as_column(arg)._expr if isinstance(arg, (Column, str)) else as_value(arg)


def call(function: str, *args: Arg, optional: Sequence[Arg | None] = ()) -> Column:
    """Optional arguments at the end are left out if they are None."""
    given = [*args, *reversed(list(dropwhile(lambda arg: arg is None, reversed(optional))))]
    return Column(_expressions.call(function, *map(argument, given)))


def random_call(function: str, *args: Arg, seed: Column | int | None) -> Column:
    """As in Spark, the Column keeps its seed wherever it is used."""
    if seed is not None:
        return call(function, *args, seed)
    return Column(sql(f"{function}(", listed(map(argument, args)), new_seed(", {}" if args else "{}"), ")"))


def value(given: object) -> Column:
    return given if isinstance(given, Column) else Column(as_value(given))


def maybe(given: object) -> Column | None:
    return None if given is None else value(given)


def labelled(arg: Arg) -> Column:
    """An argument whose name becomes the name of a field."""
    column = as_column(arg)
    only = column._expr.only
    if column._aliases:
        return Column(sql(column._expr, f" AS {quote(column._aliases[0])}"))
    return Column(sql(only._replace(labels=True))) if isinstance(only, (Name, Star)) else column


def named(name: str, function: Function, *keywords: str) -> Function:
    """Python's own messages about arguments then name the function."""
    function.__name__ = function.__qualname__ = name
    if keywords:
        function.__code__ = function.__code__.replace(co_varnames=keywords)
    return function


def nullary(name: str) -> Callable[[], Column]:
    return named(name, lambda: call(name))


def unary(name: str, keyword: str = "col") -> Callable[[Arg], Column]:
    return named(name, lambda a: call(name, a), keyword)


def binary(first: str, second: str) -> Callable[[str], Callable[[Arg, Arg], Column]]:
    """Takes the keywords of the two parameters."""
    return lambda name: named(name, lambda a, b: call(name, a, b), first, second)


def with_value(keyword: str) -> Callable[[str], Callable[[Arg, object], Column]]:
    """A column, and a constant in which a string is text."""
    return lambda name: named(name, lambda a, b: call(name, a, value(b)), "col", keyword)


def variadic(name: str) -> Variadic:
    def function(*cols: Args) -> Column:
        return call(name, *unpacked(cols))

    return named(name, function)


def is_function(member: object) -> bool:
    """Whether `import *` is to give it. The helpers here are the only functions of the package that it is not."""
    is_ours = isinstance(member, FunctionType) and member.__module__.startswith(__package__ or "")
    return is_ours and member not in globals().values()
