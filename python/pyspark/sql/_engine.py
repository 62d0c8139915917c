"""Questions to the engine, with its errors as the exceptions that PySpark raises."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from _lakeloom import engine
from _lakeloom.problems import Problem

from .. import errors
from . import _arrow
from ._seeds import with_seeds, without_seeds
from ._select import Select
from ._values import Json, reader, to_schema
from .types import Row, StructType

_FEW_STEPS = 3
_RAISED: dict[str, type[errors.PySparkException]] = {
    "syntax": errors.ParseException,
    "python": errors.PythonException,
    **dict.fromkeys(["not_found", "duplicate", "type", "invalid", "unsupported"], errors.AnalysisException),
}


#: The questions whose answers depend on what streams have written.
_READS = ("execute", "display", "save", "snapshot", "script", "update")

#: Lets the running streams catch up.
before_reading: Callable[[], None] = lambda: None  # noqa: E731


def ask(question: str, **fields: Any) -> Any:
    if question in _READS:
        before_reading()
    if "sql" in fields:
        # A seed would show in a column's default name.
        fields["sql"] = without_seeds(fields["sql"]) if question == "describe" else with_seeds(fields["sql"])
    try:
        return engine.ask(question, **fields)
    except Problem as problem:
        # Changing the class keeps all else that the problem carries, such as the place inside a UDF.
        if type(problem) is Problem:
            problem.__class__ = _RAISED.get(problem.kind, errors.QueryExecutionException)
        raise


def columns(select: Select) -> list[Json]:
    """Earlier steps have been checked, and reading them again for each operation would make long chains slow."""
    if len(select.steps) > _FEW_STEPS:
        with suppress(errors.PySparkException):  # Only the whole query can tell, as with a stream's watermark.
            return list(ask("describe", sql=select.outline())["columns"])
    return list(ask("describe", sql=select.text())["columns"])


def rows(sql: str, schema: StructType | None = None) -> list[Row]:
    """Timestamps are in UTC, as a cluster's Python has them. With the `schema`, many rows can come as Arrow."""
    arrow_from = _arrow.MANY_ROWS if schema and _arrow.suits(schema) else None
    answer = ask("execute", sql=sql, utc=True, arrow_from=arrow_from)
    return _arrow.to_rows(_arrow.decode(answer["arrow"])) if "arrow" in answer else read_rows(answer)


def read_rows(answer: Json) -> list[Row]:
    return list(map(reader(to_schema(answer["columns"])), answer["rows"]))


def table_schema(table: str) -> StructType | None:
    """None if there is no such table."""
    try:
        return to_schema(ask("describe", sql=f"SELECT * FROM {table}")["columns"])
    except errors.AnalysisException as error:
        if error.kind != "not_found":
            raise
        return None


def in_pipeline() -> bool:
    return engine.mode == "pipeline"
