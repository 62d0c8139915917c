"""Runs files of snippets, with whichever `pyspark` is at hand.

A snippet starts with `>>>` and goes on with `...`. The lines below it are its answer: what it printed, and the value
of its last expression. A DataFrame gives its names and types, and then its rows, which are sorted unless that
expression sorts them. All snippets start with the variables of `fixtures.py`.
"""

from __future__ import annotations

import ast
import io
import re
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, Row, SparkSession

SNIPPET = re.compile(r"^(?P<code>>>> .*\n(?:\.\.\. .*\n)*)(?P<answer>(?:(?!>>> ).+\n)*)", re.MULTILINE)
#: Sums of doubles differ in their last digits with the order of the rows.
DIGITS = 12


def kind_of(error: Exception) -> str:
    """Anything but one of PySpark's exceptions is a bug, and must not pass for a refusal."""
    if not isinstance(error, PySparkException):
        return repr(error)
    return "AnalysisException" if isinstance(error, AnalysisException) else "error"


class Runner:
    def __init__(self, spark: SparkSession, describe_error: Callable[[Exception], str] = kind_of) -> None:
        self.describe_error = describe_error
        self.last_error = ""
        self.variables: dict[str, Any] = {"spark": spark}
        exec(Path("fixtures.py").read_text(encoding="utf-8"), self.variables)

    def answer(self, snippet: str) -> str:
        code = re.sub(r"(?m)^(>>>|\.\.\.) ", "", snippet)
        *statements, last = ast.parse(code).body
        variables, self.last_error = dict(self.variables), ""
        with redirect_stdout(io.StringIO()) as printed:
            try:
                exec(compile(ast.Module(statements, []), "<snippet>", "exec"), variables)
                value = eval(compile(ast.Expression(last.value), "<snippet>", "eval"), variables)
                if isinstance(value, DataFrame):
                    print(_table(value, keep_order=_sorts(last.value)))
                elif value is not None:
                    print(_text(value))
            except Exception as error:
                self.last_error = f"{error}\n"
                print(self.describe_error(error))
        return "".join(f"{line.rstrip()}\n" for line in printed.getvalue().splitlines() if line.strip())

    def rewrite(self, path: Path) -> None:
        text = SNIPPET.sub(lambda it: it["code"] + self.answer(it["code"]), path.read_text(encoding="utf-8"))
        path.write_text(text, encoding="utf-8")


def _sorts(chain: ast.expr) -> bool:
    if not (isinstance(chain, ast.Call) and isinstance(chain.func, ast.Attribute)) or chain.func.attr == "union":
        return False
    return chain.func.attr in ("orderBy", "sort") or _sorts(chain.func.value)


def _table(frame: DataFrame, keep_order: bool) -> str:
    rows = [", ".join(map(_text, row)) for row in frame.collect()]
    header = ", ".join(f"{name} {kind}" for name, kind in frame.dtypes)
    return "\n".join([f"[{header}]", *(rows if keep_order else sorted(rows))])


def _text(value: object) -> str:
    if isinstance(value, float):
        return repr(float(f"{value:.{DIGITS}g}"))
    if isinstance(value, Row) and hasattr(value, "__fields__"):
        return f"Row({', '.join(f'{name}={_text(it)}' for name, it in zip(value.__fields__, value))})"
    if isinstance(value, dict):
        return "{" + ", ".join(sorted(f"{_text(key)}: {_text(it)}" for key, it in value.items())) + "}"
    if type(value) in (list, tuple):
        return f"[{', '.join(map(_text, value))}]"
    return repr(value).replace("datetime.", "")
