"""Runs a notebook again, up to the lake view that it once created, and lets it change nothing."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Callable

from pyspark.sql import SparkSession

from . import bytecode, engine, output, udfs
from .cells import Cell, Scope
from .pipeline import declarations, lake_views
from .pipeline.declarations import Declaration
from .pipeline.statement import Part, Statement
from .places import Place
from .problems import Problem

_EFFECTS = ("display", "show", "save", "write", "copy", "remove")
_COMMAND = re.compile(r"\s*(alter|create|delete|drop|insert|merge|refresh|replace|truncate|update)\b", re.IGNORECASE)
_TEMPORARY_VIEW = re.compile(r"\s*create\s+(or\s+replace\s+)?temp(orary)?\s+view\b", re.IGNORECASE)


class Replay:
    def __init__(self, view: str, path: str, cells: list[Cell]) -> None:
        self._view, self._path = view, path
        self._steps = [(cell, statement) for cell in cells for statement in cell.parse()]
        # Of several definitions, the last is the one in the catalog.
        self._last = max((at for at, (_, it) in enumerate(self._steps) if _spells_out(it, view)), default=0)
        # Why each variable has no value, if its statement failed.
        self._lost: dict[str, Exception] = {}

    def declare(self) -> None:
        places = [Place(*cell.source, it.lineno, it.lineno) for cell, it in self._steps]
        place = places[self._last] if places else Place(self._path, None, 1, 1)
        declarations.add(Declaration("dataset", Part(self._view), place, lambda _: [self._lower()]))

    def _lower(self) -> Statement:
        # The view must get the SQL that it got in the notebook.
        SparkSession.active()._tables_may_change = True
        try:
            with _without_effects():
                lower = self._run_to_view()
            udfs.register_again()
            return lower()
        except NameError as error:
            raise self._cause(error) from None
        finally:
            SparkSession.active()._tables_may_change = False

    def _run_to_view(self) -> Callable[[], Statement]:
        scope = Scope()
        scope.enter(self._path)
        for index, (cell, statement) in enumerate(self._steps):
            code = cell.compile([statement])
            try:
                with lake_views.looking_for(self._view if index >= self._last else None):
                    scope.run(code)
            except lake_views.Found as found:
                return found.lower
            except Exception as error:
                if index == self._last and _spells_out(statement, self._view):
                    raise
                # It may load a file that is long gone, which matters only if the view needs what it sets.
                for name in bytecode.globals_written(code):
                    scope.variables.pop(name, None)
                    self._lost[name] = self._cause(error)
        help = ["run the notebook that now declares it, or drop the view"]
        raise Problem("not_found", f"{self._path} no longer declares the lake view `{self._view}`", help)

    def _cause(self, error: Exception) -> Exception:
        causes = (it for name, it in self._lost.items() if str(error).startswith(f"name '{name}' is not defined"))
        return next(causes, error)


def _spells_out(statement: ast.stmt, view: str) -> bool:
    calls = (it for it in ast.walk(statement) if isinstance(it, ast.Call))
    decorators = (it for it in calls if ast.unparse(it.func).endswith("materialized_lake_view"))
    arguments = (it for call in decorators for it in [*call.args, *(keyword.value for keyword in call.keywords)])
    return any(isinstance(it, ast.Constant) and lake_views.is_named(view, str(it.value)) for it in arguments)


def _changes_lakehouse(statement: str) -> bool:
    return bool(_COMMAND.match(statement)) and not _TEMPORARY_VIEW.match(statement)


@contextmanager
def _without_effects() -> Iterator[None]:
    def exchange(text: str) -> str:
        question = json.loads(text)
        if question["type"] in _EFFECTS:
            return json.dumps({"type": "answer"})
        if question["type"] == "execute" and _changes_lakehouse(question["sql"]):
            return json.dumps({"type": "answer", "value": {"columns": [], "rows": []}})
        assert to_engine is not None
        return to_engine(text)

    try:
        with engine.connected(exchange) as to_engine:
            yield
    finally:
        output.discard()
