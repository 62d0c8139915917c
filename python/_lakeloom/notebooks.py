"""A running notebook: the one that the engine started, or one that `dbutils.notebook.run` did.

All of them share the interpreter and the session. Each has its own variables and parameters, and is known by the
variables of the code that is running, so that threads can run several at once.
"""

from __future__ import annotations

import ast
import time
from typing import Any

from pyspark.sql import SparkSession
from pyspark.sql._engine import ask

from . import notebook, places
from .cells import Cell, Scope
from .notebook import parameters
from .notebook.parameters import Parameters
from .problems import Problem

MAX_DEPTH = 20


class Notebook(Scope):
    def __init__(self, given: Parameters, depth: int = 0) -> None:
        super().__init__()
        self._parameters, self._depth, self._path = given, depth, ""
        self.variables.update(given.variables, __notebook__=self, __parameters__=given)

    def run_cell(self, cell: Cell, interactive: bool) -> None:
        statements = self._parameters.applied_to(cell.parse())
        last = statements[-1] if statements and interactive else None
        self._path = cell.path
        SparkSession.active().streams._catch_up()
        self.enter(cell.path)
        if isinstance(last, ast.Expr):
            self.run(cell.compile(statements[:-1]))
            notebook.display(self.evaluate(cell, last.value))
        else:
            self.run(cell.compile(statements))

    def run_child(self, name: str, given: Parameters, seconds: float, per_cell: bool) -> str | None:
        """The value that it exits with. No cell can be interrupted, so the time is checked after each."""
        if self._depth == MAX_DEPTH:
            help = ["a notebook that runs itself needs a condition that ends it"]
            raise Problem("limit", f"notebooks run each other more than {MAX_DEPTH} deep", help)
        opened, child = ask("notebook", name=name, **{"from": self._path}), Notebook(given, self._depth + 1)
        started = time.monotonic()
        try:
            for cell in opened["cells"]:
                child._step(cell, opened["interactive"])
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
        return None

    def _step(self, cell: int | dict[str, Any], interactive: bool) -> None:
        if isinstance(cell, int):
            ask("cell", id=cell, parameters=self._parameters.values())
        else:
            self.run_cell(Cell(**cell), interactive)


main: Notebook


def reset() -> None:
    global main
    main = Notebook(parameters.main)


def current() -> Notebook:
    return places.global_variable("__notebook__") or main
