"""PySpark's exceptions. Each is a `Problem`, so that one that nobody catches is shown as the engine's errors are."""

from __future__ import annotations

from typing import Any

from _lakeloom.problems import Problem


class PySparkException(Problem):
    def getMessage(self) -> str:
        return self.message

    def getCondition(self) -> str | None:
        """Spark's name for the error, where code is known to test for it."""
        name, closed, _ = str(self).partition("]")
        return name[1:] if closed and name.startswith("[") else None

    getErrorClass = getCondition


class AnalysisException(PySparkException):
    """A query is wrong, whatever the rows."""

    def __str__(self) -> str:
        # Notebooks look for these words to tell a missing table from other failures.
        for start, condition in _CONDITIONS.items():
            if self.message.startswith(start):
                return f"[{condition}] {self.message}"
        return self.message


_CONDITIONS = {
    "there is no table": "TABLE_OR_VIEW_NOT_FOUND",
    "there is no column": "UNRESOLVED_COLUMN.WITH_SUGGESTION",
    "there is no schema": "SCHEMA_NOT_FOUND",
    "there is no file": "PATH_NOT_FOUND",
}


class ParseException(AnalysisException):
    pass


class QueryExecutionException(PySparkException):
    pass


class PythonException(PySparkException):
    """A UDF failed."""


class IllegalArgumentException(PySparkException):
    pass


class StreamingQueryException(PySparkException):
    pass


class SparkRuntimeException(PySparkException):
    pass


class UnsupportedOperationException(PySparkException):
    pass


class PySparkTypeError(PySparkException, TypeError):
    pass


class PySparkValueError(PySparkException, ValueError):
    pass


class PySparkAttributeError(PySparkException, AttributeError):
    pass


class PySparkAssertionError(PySparkException, AssertionError):
    #: The pairs of rows that differ, if they were asked for.
    data: list[tuple[Any, Any]] | None = None


class PySparkKeyError(PySparkException, KeyError):
    def __str__(self) -> str:
        return self.message
