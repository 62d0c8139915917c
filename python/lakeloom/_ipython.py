"""What `%load_ext lakeloom` adds to Jupyter: a notebook's names, and the commands of Databricks' cells."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from _lakeloom import magics, notebook, notebooks, sources
from _lakeloom.notebook import parameters, showing
from _lakeloom.problems import Problem
from pyspark.sql import DataFrame
from pyspark.sql._engine import ask

from . import _connection

# Databricks starts a cell in another language with one percent sign, and Jupyter with two.
_FIRST_LINE = re.compile(r"\s*%%?(sql|fs|sh|md|md-sandbox|python|pyspark)(\s.*)?", re.DOTALL)


class CellError(Exception):
    """An error in SQL, which Jupyter shows as the engine has drawn it, and without Python's frames."""

    def _render_traceback_(self) -> list[str]:
        return str(self).splitlines()


def adapt_jupyter() -> None:
    """Has DataFrames shown as tables, and the platforms' paths opened."""
    shell = import_module("IPython").get_ipython()
    if shell is None:
        return
    shell.display_formatter.ipython_display_formatter.for_type(DataFrame, DataFrame.display)
    # IPython gives cells an `open` of its own, which knows nothing of `/Volumes`.
    shell.user_ns["open"] = open


def extend(shell: Any) -> None:
    variables = shell.user_ns
    variables.update(notebook.predefined(), display=_display)
    adapt_jupyter()
    commands = {"sql": _sql, "fs": partial(magics.run, "fs"), "sh": partial(magics.run, "sh"), "md": _markdown}
    for name, command in commands.items():
        shell.register_magic_function(partial(_on_whole_cell, command), "line_cell", name)
    shell.register_magic_function(partial(_run, shell, shell.find_line_magic("run")), "line", "run")
    shell.input_transformers_cleanup.append(_in_jupyters_spelling)

    def before_cell(cell: Any) -> None:
        if notebooks.LAST_ROWS in (cell.raw_cell or ""):
            notebooks.fetch_last_rows(variables)

    shell.events.register("pre_run_cell", before_cell)


def _in_jupyters_spelling(lines: list[str]) -> list[str]:
    match = _FIRST_LINE.fullmatch("".join(lines))
    if match is None:
        return lines
    command = match[1].removesuffix("-sandbox")
    rest = match[2] or ""
    if command in ("python", "pyspark"):
        return rest.lstrip(" ").splitlines(keepends=True)
    return [f"get_ipython().run_cell_magic({command!r}, '', {rest or ' '!r})\n"]


def _on_whole_cell(command: Any, line: str, cell: str = "") -> None:
    with _as_cell():
        command(f"{line}\n{cell}".strip())


@contextmanager
def _as_cell() -> Iterator[None]:
    _connection.shows_messages = True
    try:
        yield
    except Problem as problem:
        raise CellError(problem.excerpt or "\n".join([problem.message, *problem.help])) from None
    finally:
        _connection.shows_messages = False


def _sql(text: str) -> None:
    ask("script", sql=text, parameters=parameters.main.values())


def _markdown(text: str) -> None:
    import_module("IPython.display").display({"text/markdown": text, "text/plain": text}, raw=True)


def _run(shell: Any, jupyters_own: Any, line: str) -> Any:
    """Jupyter runs a file, and Databricks a notebook by its name alone."""
    if line.startswith("-") or re.search(r"\.(py|ipy)\b", line):
        return jupyters_own(line)
    here = os.path.relpath("notebook", sources.root).replace(os.sep, "/")
    included = notebooks.Notebook(parameters.main, variables=shell.user_ns)
    with _as_cell():
        for step in ask("include", text=line, **{"from": here}):
            included.step(step)
    return None


def _display(*values: object, **options: Any) -> None:
    """Jupyter knows better how to show anything but rows."""
    if values and showing.has_rows(values[0]):
        notebook.display(*values, **options)
    else:
        import_module("IPython.display").display(*values, **options)
