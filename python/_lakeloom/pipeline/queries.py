"""A dataset's function: calls it, and explains why what it gave is no query."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from types import FunctionType
from typing import Any, Callable, NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql._definition import define
from pyspark.sql._text import a_type

from .. import bytecode, places, problems
from ..places import Place
from ..problems import Problem
from .expectations import Rule
from .statement import Part

_UNFINISHED = {
    "GroupedData": "finish it with `.agg(...)` or `.count()`",
    "DataFrameReader": "finish it with `.table(name)` or `.load(path)`",
    "DataStreamReader": "finish it with `.table(name)` or `.load(path)`",
    "DataFrameWriter": "leave out `.write`: the pipeline writes the DataFrame that the function returns",
    "DataFrame": "turn it into Spark's with `spark.createDataFrame(...)`",
    "list": "make the rows a DataFrame with `spark.createDataFrame(...)`",
    "str": "run SQL with `spark.sql(...)`",
    "method": "call it, by adding `()`",
}


class Lowered(NamedTuple):
    rows: Part
    rules: list[Part]
    is_stream: bool


class Query:
    def __init__(self, function: Callable[..., object], declared_at: Place) -> None:
        self._function = function
        self._inner = _unwrapped(function)
        self.name: str = getattr(function, "__name__", "<lambda>")
        found = places.of_function(self._inner)
        self.place = found[0] if found else declared_at
        self._syntax = found[1] if found else None
        self._captured = self._variables()

    def run(self, rules: Sequence[Rule]) -> Lowered:
        self._warn_of_rebinding()
        rows = self._call()
        if not isinstance(rows, DataFrame):
            raise self._no_dataframe(rows)
        definition = define(rows, [rule.condition for rule in rules])
        spelt = [rule.part(condition) for rule, condition in zip(rules, definition.conditions)]
        return Lowered(Part(definition.query, self._end()), spelt, rows.isStreaming)

    def run_in_pipeline(self, rules: Sequence[Rule] = ()) -> Lowered:
        spark = SparkSession.active()
        before, spark._before_action = spark._before_action, self._warn_of_action
        try:
            return self.run(rules)
        finally:
            spark._before_action = before

    def _warn_of_action(self, action: str) -> None:
        message = (
            f"`{action}` runs whenever `{self.name}` is defined; Databricks advises against that, and Spark refuses it"
        )
        problems.warn("portability", message, ["a dataset's function should only describe its rows"])

    def _end(self) -> Place:
        return self.place.whole_line(self._syntax.body[-1].lineno) if self._syntax else self.place

    def _call(self) -> object:
        try:
            return self._function()
        except TypeError as error:
            missing = re.search(rf"\b{re.escape(self.name)}\(\) missing \d+ required [\w -]+: '(\w+)'", str(error))
            if missing is None:
                raise
            message = f"`{self.name}` is called without arguments, but needs `{missing[1]}`"
            help = [f"give it a default, as in `def {self.name}({missing[1]}={missing[1]}):`"]
            raise Problem("type", message, help).at(self.place) from None

    def _no_dataframe(self, result: object) -> Problem:
        if result is not None:
            message = f"`{self.name}` must return a Spark DataFrame, and this is {a_type(result)}"
            return Problem("type", message, filter(None, [_UNFINISHED.get(type(result).__name__)])).at(self._end())
        last = self._syntax.body[-1] if self._syntax else None
        if isinstance(last, ast.Assign) and isinstance(last.targets[0], ast.Name):
            help = f"end it with: return {last.targets[0].id}"
        elif isinstance(last, ast.Expr):
            help = "put `return` before its DataFrame"
        elif isinstance(last, ast.Return) and last.value:
            help = "`show`, `display` and the writers give None, so return the DataFrame itself"
        else:
            help = "end every path through it with `return` and a DataFrame"
        return Problem("type", f"`{self.name}` returns nothing, and a dataset needs a DataFrame", [help]).at(
            self._end()
        )

    def _variables(self) -> dict[str, object]:
        return bytecode.captured(self._inner) if isinstance(self._inner, FunctionType) else {}

    def _warn_of_rebinding(self) -> None:
        """The function runs after its file has ended, as on Databricks, so every table of a loop sees the last item."""
        for name, now in self._variables().items():
            then = self._captured.get(name, now)
            if now is not then and not (isinstance(now, (str, int, float)) and type(now) is type(then) and now == then):
                message = (
                    f"`{name}` changed after `{self.name}` was declared, and the function sees only its last value"
                )
                help = [f"keep the value of that moment with a default: def {self.name}({name}={name}):"]
                problems.warn("python", message, help, self.place)


def _unwrapped(function: Any) -> Any:
    return _unwrapped(function.__wrapped__) if hasattr(function, "__wrapped__") else function
