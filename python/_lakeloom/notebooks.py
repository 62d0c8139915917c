"""A running notebook: the one that the engine started, or one that `dbutils.notebook.run` did.

All of them share the interpreter and the session. Each has its own variables and parameters, and is known by the
variables of the code that is running, so that threads can run several at once.
"""

from __future__ import annotations

import ast
import sys
import time
from typing import Any, Union

from pyspark.sql import SparkSession
from pyspark.sql._engine import ask

from . import magics, notebook, places
from .cells import Cell, Scope
from .notebook import figures, parameters
from .notebook.parameters import Parameters
from .problems import Problem

MAX_DEPTH = 20
#: Databricks' name for the rows of the last SQL cell.
LAST_ROWS = "_sqldf"

#: A cell in Python as the engine sends it, or the number by which the engine runs another.
Step = Union[dict[str, Any], int]


class Notebook(Scope):
    def __init__(self, given: Parameters, depth: int = 0, variables: dict[str, Any] | None = None) -> None:
        super().__init__(variables)
        self._parameters = given
        self._depth = depth
        self._path = ""
        self.variables.update(given.variables, __notebook__=self, __parameters__=given)

    def step(self, step: Step) -> None:
        if isinstance(step, int):
            ask("cell", id=step, parameters=self._parameters.values())
            return
        cell = Cell.of(step)
        with self._parameters.passing(**step["arguments"], variables=self.variables), magics.timed(cell.code):
            self._run_cell(cell, step["interactive"])

    def _run_cell(self, cell: Cell, interactive: bool) -> None:
        statements = self._parameters.applied_to(cell.parse())
        self._path = cell.path
        SparkSession.active().streams._catch_up()
        self.enter(cell.path)
        if LAST_ROWS in cell.code:
            fetch_last_rows(self.variables)
        if not interactive:
            self.run(cell.compile(statements))
            return
        figures.become_backend()
        last = statements[-1] if statements else None
        if isinstance(last, ast.Expr) and not cell.code.rstrip().endswith(";"):
            self.run(cell.compile(statements[:-1]))
            notebook.display(self.evaluate(cell, last.value))
        else:
            self.run(cell.compile(statements))
        figures.show()

    def run_child(self, name: str, given: Parameters, seconds: float, per_cell: bool) -> str | None:
        """The value that it exits with. The time is checked after each cell."""
        if self._depth == MAX_DEPTH:
            help = ["a notebook that runs itself needs a condition that ends it"]
            raise Problem("limit", f"notebooks run each other more than {MAX_DEPTH} deep", help)
        opened = ask("notebook", name=name, **{"from": self._path or "notebook"})
        child = Notebook(given, self._depth + 1)
        main_module = sys.modules["__main__"]
        started = time.monotonic()
        try:
            for step in opened["cells"]:
                child.step(step)
                if 0 < seconds < time.monotonic() - started:
                    help = ["give it more time, or 0 for no limit"]
                    raise Problem("limit", f"{opened['path']} timed out after {seconds} seconds", help)
                started = time.monotonic() if per_cell else started
        except notebook.Exit as exit:
            return str(exit)
        except SystemExit as exit:
            if exit.code:
                raise Problem("python", f"{opened['path']} failed with `sys.exit({exit.code!r})`") from exit
        finally:
            self.enter(self._path)
            sys.modules["__main__"] = main_module
        return None


def fetch_last_rows(variables: dict[str, Any]) -> None:
    """Sets `_sqldf`, if a SQL cell has given rows."""
    try:
        variables[LAST_ROWS] = SparkSession.active()._from(ask("last_rows"))
    except Problem as problem:
        if LAST_ROWS not in problem.message:
            raise


main: Notebook


def reset() -> None:
    global main
    main = Notebook(parameters.main)


def current() -> Notebook:
    return places.global_variable("__notebook__") or main
