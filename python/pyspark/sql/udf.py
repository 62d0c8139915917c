"""Python functions that queries call."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from types import FunctionType
from typing import Any

from _lakeloom import bytecode, udfs

from ..errors import PySparkTypeError
from . import _results, _settings
from ._closures import distinctive, frozen
from ._expressions import Expr, Shown, listed, sql
from ._hints import Helpful
from ._text import a_type
from ._values import Json, reader, to_protocol, to_type
from .column import Column, ColumnOrName, as_column
from .types import DataType, _as_type

#: Takes the arguments' types, their columns and the number of rows, and gives a result for each row.
Batch = Callable[[list[DataType], list[list[Any]], int], Sequence[Any]]

#: A function that uses one of these names gives other results each time, as a rule.
_CHANGING_NAMES = frozenset(["random", "randint", "secrets", "uuid1", "uuid4", "now", "utcnow", "urandom", "Faker"])
#: The UDFs that do, or that are declared to, by their names in SQL and in Python.
_changing: dict[str, str] = {}


def register(
    name: str, batch: Batch, returns: DataType, source: object, title: str | None = None, *, utc: bool
) -> None:
    """`source` is all that decides the results. A dataset is refreshed when it changes.

    Timestamps come and go in UTC, or as pandas has them, in the session's time zone.
    """

    def run(types: list[Json], columns: list[list[Json]], rows: int) -> list[Json]:
        kinds = list(map(to_type, types))
        results = batch(kinds, [list(map(reader(kind), column)) for kind, column in zip(kinds, columns)], rows)
        return [to_protocol(result, returns) for result in results]

    vars(run)["__wrapped__"] = source
    udfs.register(name, run, returns._ddl(), title, utc=utc)


def invoke(
    function: object, batch: Batch, returns: DataType, args: Sequence[Expr], keywords: Sequence[str] = (), *, utc: bool
) -> Expr:
    """A call of a function that has no name in SQL. It gets one that no other has, and the same in every process."""
    from _lakeloom import fingerprint

    shown = getattr(function, "__name__", type(function).__name__)
    source = function, distinctive(function), list(keywords), batch.__qualname__
    name = f"udf_{re.sub('[^a-z0-9_]', '', shown.lower())}_{fingerprint.of((source, returns._ddl()))[:8]}"
    register(name, batch, returns, source, utc=utc)
    return sql(Shown(name, shown), "(", listed(args), ")")


def changing_udf_in(query: str) -> str | None:
    """The name of a UDF that the query calls, and that may give other values each time."""
    return next((shown for name, shown in _changing.items() if f"{name}(" in query.lower()), None)


def _looks_changing(function: object) -> bool:
    if not isinstance(function, FunctionType):
        return False
    return any(_CHANGING_NAMES.intersection(code.co_names) for code, _ in bytecode.instructions(function.__code__))


def _with_keywords(function: Callable[..., Any], keywords: Sequence[str]) -> Callable[..., Any]:
    """The function, with its last arguments passed under these names."""
    count = len(keywords)
    return (lambda *args: function(*args[:-count], **dict(zip(keywords, args[-count:])))) if count else function


class UserDefinedFunction:
    _utc = True

    def __init__(
        self, func: Callable[..., Any], returnType: DataType | str = "string", useArrow: bool | None = None
    ) -> None:
        if not callable(func):
            raise PySparkTypeError("type", f"a UDF is made from a function, and this is {a_type(func)}")
        functools.update_wrapper(self, func, updated=())
        self.func, self.returnType = func, _as_type(returnType)
        self.deterministic = True
        self._uses_arrow = (
            _settings.flag("spark.sql.execution.pythonUDF.arrow.enabled") if useArrow is None else useArrow
        )

    def __call__(self, *args: ColumnOrName, **kwargs: ColumnOrName) -> Column:
        values = [as_column(arg)._expr for arg in (*args, *kwargs.values())]
        batch = self._batch(_with_keywords(self._frozen, list(kwargs)))
        call = invoke(self._frozen, batch, self.returnType, values, list(kwargs), utc=self._utc)
        name = call.pieces[0]
        if isinstance(name, Shown) and self._may_change:
            _changing[name.sql] = name.shown
        return Column(call)

    @property
    def _may_change(self) -> bool:
        return not self.deterministic or _looks_changing(self.func)

    @functools.cached_property
    def _frozen(self) -> Callable[..., Any]:
        return frozen(self.func)

    def _batch(self, function: Callable[..., Any]) -> Batch:
        returns = self.returnType

        def results(columns: list[list[Any]], rows: int) -> Iterable[Any]:
            return map(function, *columns) if columns else (function() for _ in range(rows))

        def by_arrow(kinds: list[DataType], columns: list[list[Any]], rows: int) -> list[Any]:
            return [_results.by_arrow(result, returns) for result in results(columns, rows)]

        def pickled(kinds: list[DataType], columns: list[list[Any]], rows: int) -> list[Any]:
            return [_results.pickled(result, returns) for result in results(columns, rows)]

        # The function's name goes into the fingerprint, so a dataset is refreshed when the rule changes.
        return by_arrow if self._uses_arrow else pickled

    def asNondeterministic(self) -> UserDefinedFunction:
        self.deterministic = False
        return self


class UDFRegistration(Helpful):
    def register(
        self, name: str, f: Callable[..., Any], returnType: DataType | str | None = None
    ) -> UserDefinedFunction:
        if isinstance(f, UserDefinedFunction) and returnType is not None:
            raise PySparkTypeError("invalid", "this UDF has its type already", ["leave out `returnType`"])
        function = f if isinstance(f, UserDefinedFunction) else UserDefinedFunction(f, returnType or "string")
        register(name, function._batch(function.func), function.returnType, function.func, utc=function._utc)
        _changing.pop(name.lower(), None)
        if function._may_change:
            _changing[name.lower()] = name
        return function
