"""The values that the user or a calling notebook gives, which take the place of a notebook's variables and widgets."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pyspark.sql import SparkSession

from .. import places, remedies
from ..problems import Problem, suggest
from .utility import Utility


class Parameters:
    def __init__(self, given: Mapping[str, Any], sets_variables: bool = True) -> None:
        self.given = {name: str(value) for name, value in given.items()}
        self.variables = dict(given) if sets_variables else {}
        # Each widget's value.
        self.widgets: dict[str, str] = {}
        # The names of widgets and of variables that the notebook has mentioned so far.
        self.widget_names: set[str] = set()
        self._variable_names: set[str] = set()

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

    def check_all_used(self) -> None:
        known = self._variable_names | self.widget_names
        for name in sorted(self.given.keys() - known):
            message = f"the value for `{name}` had no effect: the notebook has no variable or widget of that name"
            raise Problem("not_found", message, suggest(name, known))


#: Of the notebook that the engine started, or of the pipeline.
main = Parameters({})
# Its widgets are settings too, so that they fill `${name}` in SQL cells. This has what each setting was before.
_configured: dict[str, str | None] = {}


def reset(values: dict[str, str]) -> None:
    global main
    main = Parameters(values)
    _configured.clear()


def current() -> Parameters:
    return places.global_variable("__parameters__") or main


def _setting(name: str) -> str | None:
    return _configured[name] if name in _configured else SparkSession.active().conf.get(name, None)


class Widgets(Utility):
    """A widget's value is the given one, or else that of the configuration, or else the default."""

    def text(self, name: str, defaultValue: str, label: str | None = None) -> None:
        if not isinstance(defaultValue, str):
            raise Problem("type", "a widget's default must be a string", [f'write: "{defaultValue}"'])
        value = current().widgets[name] = self.getArgument(name, defaultValue)
        if current() is main:
            _configured[name] = _setting(name)
            SparkSession.active().conf.set(name, value)

    def dropdown(self, name: str, defaultValue: str, choices: Sequence[str], label: str | None = None) -> None:
        self.text(name, defaultValue)

    combobox = multiselect = dropdown

    def get(self, name: str) -> str:
        own = current()
        own.widget_names.add(name)
        value = own.values().get(name, _setting(name))
        if value is None:
            message = f"there is no widget `{name}`"
            if close := suggest(name, own.values()):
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
        return {name: self.get(name) for name in current().values()}

    def remove(self, name: str) -> None:
        if current().widgets.pop(name, None) is not None and current() is main:
            del _configured[name]
            SparkSession.active().conf.unset(name)

    def removeAll(self) -> None:
        for name in list(current().widgets):
            self.remove(name)
