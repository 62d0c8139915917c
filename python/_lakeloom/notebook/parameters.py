"""The values that the user or a calling notebook gives, which take the place of a notebook's variables and widgets."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pyspark.sql import SparkSession

from .. import engine, places, remedies
from ..problems import Problem, suggest
from .utility import Utility


class Parameters:
    def __init__(self, given: Mapping[str, Any], sets_variables: bool = True) -> None:
        self.given = {name: str(value) for name, value in given.items()}
        self.variables = dict(given) if sets_variables else {}
        # Each widget's value, unless the engine has them.
        self.widgets: dict[str, str] = {}
        # The names of widgets and of variables that the notebook has mentioned so far.
        self.widget_names: set[str] = set()
        self._variable_names: set[str] = set()
        # What `%run` has passed to the last cell.
        self._passed: Mapping[str, Any] = {}

    @contextmanager
    def passing(self, values: Mapping[str, Any], sets_variables: bool, variables: dict[str, Any]) -> Iterator[None]:
        """Adds what `%run` has passed, for one cell. The first of those cells gets the `variables` too."""
        own_given = self.given
        own_variables = self.variables
        self.given = self.given | {name: str(value) for name, value in values.items()}
        if sets_variables:
            self.variables = self.variables | dict(values)
            if values != self._passed:
                variables.update(values)
        self._passed = values
        try:
            yield
        finally:
            self.given = own_given
            self.variables = own_variables

    def values(self) -> dict[str, str]:
        return self.widgets | self.given

    def applied_to(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        """A cell, with the given values in place of those that its outermost statements assign."""
        if not self.variables:
            return statements
        for node in (node for statement in statements for node in ast.walk(statement)):
            if isinstance(node, ast.Name):
                self._variable_names.add(node.id)
            elif isinstance(node, ast.Call) and (
                "widgets." in (called := ast.unparse(node.func)) or "getArgument" in called
            ):
                self.widget_names.update(str(it.value) for it in node.args[:1] if isinstance(it, ast.Constant))
        return [new for statement in statements for new in self._overridden(statement)]

    def _overridden(self, statement: ast.stmt) -> Iterator[ast.stmt]:
        """`n = int(n)` and `n = int(dbutils.widgets.get("n"))` get the value anyway, and must still convert it."""
        if not isinstance(statement, (ast.Assign, ast.AnnAssign)):
            yield statement
            return
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        written = {it.id for it in names if isinstance(it.ctx, ast.Store)}
        read = {it.id for it in names if isinstance(it.ctx, ast.Load)}
        replaced = written & self.variables.keys() - read - self.widget_names
        if not replaced or replaced != written:
            yield statement
        for name in sorted(replaced):
            assignment = ast.Assign([ast.Name(name, ast.Store())], ast.Constant(self.variables[name]))
            yield ast.fix_missing_locations(ast.copy_location(assignment, statement))

    def check_all_used(self, used_by_sql: Iterable[str]) -> None:
        known = self._variable_names.union(self.widget_names, used_by_sql)
        for name in sorted(self.given.keys() - known):
            message = f"the value for `{name}` had no effect: the notebook has no variable or widget of that name"
            raise Problem("not_found", message, suggest(name, known))


#: Of the notebook that the engine started, or of the pipeline.
main = Parameters({})


def reset(values: dict[str, str]) -> None:
    global main
    main = Parameters(values)


def current() -> Parameters:
    return places.global_variable("__parameters__") or main


def _setting(name: str) -> str | None:
    """A notebook that another one runs does not see its caller's widgets, but only what the project has for them."""
    session = engine.ask("conf")
    is_callers = current() is not main and name in session["widgets"]
    value: str | None = session["widgets"][name] if is_callers else session["conf"].get(name)
    return value


class Widgets(Utility):
    """A widget's value is the given one, or else that of the configuration, or else the default.

    The engine has those of the main notebook, whose values are settings.
    """

    def text(self, name: str, defaultValue: str, label: str | None = None) -> None:
        self._add("text", name, defaultValue, (), label)

    def dropdown(self, name: str, defaultValue: str, choices: Sequence[str], label: str | None = None) -> None:
        self._add("dropdown", name, defaultValue, choices, label)

    def combobox(self, name: str, defaultValue: str, choices: Sequence[str], label: str | None = None) -> None:
        self._add("combobox", name, defaultValue, choices, label)

    def multiselect(self, name: str, defaultValue: str, choices: Sequence[str], label: str | None = None) -> None:
        self._add("multiselect", name, defaultValue, choices, label)

    def _add(self, kind: str, name: str, default: str, choices: Sequence[str], label: str | None) -> None:
        if not isinstance(default, str):
            raise Problem("type", "a widget's default must be a string", [f'write: "{default}"'])
        own = current()
        own.widget_names.add(name)
        if own is not main:
            own.widgets[name] = self.getArgument(name, default)
            return
        engine.ask("add_widget", name=name, kind=kind, label=label, default=default, choices=list(map(str, choices)))
        if name in own.given:
            SparkSession.active().conf.set(name, own.given[name])

    def get(self, name: str) -> str:
        own = current()
        own.widget_names.add(name)
        value = own.values().get(name, _setting(name))
        if value is None:
            message = f"there is no widget `{name}`"
            if close := suggest(name, _names()):
                raise Problem("not_found", message, close)
            help = [f'give it a default with `dbutils.widgets.text("{name}", "...")`']
            raise Problem("not_found", message, help, [remedies.set_parameter("or give it a value", name)])
        return value

    def getArgument(self, name: str, defaultValue: str | None = None) -> str:
        try:
            return self.get(name)
        except Problem:
            if defaultValue is None:
                raise
            return defaultValue

    def getAll(self) -> dict[str, str]:
        return {name: self.get(name) for name in _names()}

    def remove(self, name: str) -> None:
        current().widgets.pop(name, None)
        if current() is main:
            engine.ask("remove_widget", name=name)

    def removeAll(self) -> None:
        for name in _names():
            self.remove(name)


def _names() -> list[str]:
    """Those of the running notebook's widgets, and of the values that it was given."""
    in_engine = engine.ask("conf")["widgets"] if current() is main else []
    return list(dict.fromkeys([*in_engine, *current().values()]))
