"""Answers each line of a lesson, in the same way on Apache Spark and in Lakeloom.

A line that starts with a capital letter is SQL, and any other is Python. `<here>` is an empty folder.
"""

from __future__ import annotations

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import col

ARROW = "  ==>  "
IMPORTS = "from delta.tables import *; from pyspark.sql import Observation, functions as F, types as T"


def spelled(frame: DataFrame, is_ordered: bool) -> str:
    if not frame.columns:
        return "ok"
    names = [f"c{index}" for index in range(len(frame.columns))]
    found = frame.toDF(*names).select([col(name).cast("string") for name in names]).collect()
    rows = [", ".join("NULL" if value is None else value for value in row) for row in found]
    columns = ", ".join(f"{name} {kind}" for name, kind in frame.dtypes)
    return f"{columns}: [{'; '.join(rows if is_ordered else sorted(rows))}]"


def run(line: str, names: dict[str, object]) -> object:
    if line[0].isupper() and line.split()[0].isupper():
        line = f"sql({line!r})"
    try:
        expression = compile(line, "line", "eval")
    except SyntaxError:
        exec(line, names)
        return None
    return eval(expression, names)


def answer(line: str, names: dict[str, object]) -> str:
    try:
        value = run(line, names)
        if isinstance(value, DataFrame):
            return spelled(value, "ORDER BY" in line or line.startswith("DESCRIBE"))
    except (AttributeError, NameError, SyntaxError) as slip:
        return f"slip {slip}"
    except Exception as error:
        return f"error {str(error).strip().splitlines()[0][:160]}"
    return "ok" if value is None else repr(value)


def play(spark: SparkSession, lesson: str, here: str) -> list[str]:
    """The lesson's lines, each with its answer."""
    names: dict[str, object] = {"spark": spark, "sql": spark.sql}
    exec(IMPORTS, names)
    lines = []
    for line in lesson.splitlines():
        question = line.split(ARROW)[0]
        if question and not question.startswith("#"):
            found = answer(question.replace("<here>", here), names)
            line = question + ARROW + found.replace(here, "<here>").replace("\n", "\\n")
        lines.append(line)
    return lines
