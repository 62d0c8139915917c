"""Compares DataFrames and schemas, and shows what differs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import Decimal
from difflib import ndiff
from itertools import zip_longest
from typing import Any

from ..errors import PySparkAssertionError, PySparkTypeError
from ..sql import Column, DataFrame, Row, SparkSession, _pandas
from ..sql import functions as F
from ..sql._text import a_type
from ..sql.types import StructField, StructType, VariantVal


def assertSchemaEqual(
    actual: StructType,
    expected: StructType,
    ignoreNullable: bool = True,
    ignoreColumnOrder: bool = False,
    ignoreColumnName: bool = False,
) -> None:
    __tracebackhide__ = True
    schemas = []
    for schema in (actual, expected):
        if not isinstance(schema, StructType):
            raise PySparkTypeError("type", f"`assertSchemaEqual` takes schemas, and this is {a_type(schema)}")
        fields = sorted(schema, key=lambda field: field.name) if ignoreColumnOrder else list(schema)
        if ignoreColumnName:
            fields = [StructField(str(at), field.dataType, field.nullable) for at, field in enumerate(fields)]
        schemas.append(fields)
    # A type's short form has no word on NULL.
    lines = [[field.simpleString() if ignoreNullable else _in_full(field) for field in it] for it in schemas]
    if lines[0] != lines[1]:
        raise _failure("DIFFERENT_SCHEMA", "Schemas do not match.", list(ndiff(lines[0], lines[1])))


def _in_full(field: StructField) -> str:
    return f"{field!r} {field.metadata or ''}".strip()


def assertDataFrameEqual(
    actual: Any,
    expected: Any,
    checkRowOrder: bool = False,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    ignoreNullable: bool = True,
    ignoreColumnOrder: bool = False,
    ignoreColumnName: bool = False,
    ignoreColumnType: bool = False,
    maxErrors: int | None = None,
    showOnlyDiff: bool = False,
    includeDiffRows: bool = False,
) -> None:
    """Each side is a DataFrame, one of pandas, or a list of rows."""
    __tracebackhide__ = True
    if actual is None and expected is None:
        return
    sides = [_prepared(side, ignoreColumnOrder, ignoreColumnName, ignoreColumnType) for side in (actual, expected)]
    frames = [side for side in sides if isinstance(side, DataFrame)]
    if len(frames) == 2:
        assertSchemaEqual(frames[0].schema, frames[1].schema, ignoreNullable)
    found, wanted = (side.collect() if isinstance(side, DataFrame) else side for side in sides)

    tolerance = _Tolerance(rtol, atol)
    pairs = list(zip_longest(found, wanted)) if checkRowOrder else tolerance.paired(found, wanted)
    different = [pair for pair in pairs if not tolerance.is_same(*pair)]
    if not different:
        return
    shown = different[:maxErrors] if showOnlyDiff or maxErrors is not None else pairs
    lines = []
    for one, other in shown:
        marked = [("  ", one)] if tolerance.is_same(one, other) else [("- ", one), ("+ ", other)]
        lines += [f"{mark}{row!r}" for mark, row in marked if row is not None]
    error = _failure("DIFFERENT_ROWS", f"Results do not match: {len(different)} of {len(pairs)} rows differ.", lines)
    error.data = different[:maxErrors] if includeDiffRows else None
    raise error


def _prepared(side: Any, sorts_columns: bool, numbers_columns: bool, as_text: bool) -> DataFrame | list[Any]:
    if isinstance(side, list):
        return side
    frame = SparkSession.active().createDataFrame(side) if _pandas.is_frame(side) else side
    if not isinstance(frame, DataFrame):
        raise PySparkAssertionError("type", f"`assertDataFrameEqual` takes DataFrames or rows, not {a_type(side)}")
    columns = list(zip(frame.columns, frame))
    if sorts_columns:
        columns.sort(key=lambda column: column[0])
    if not (sorts_columns or numbers_columns or as_text):
        return frame
    names = [str(at) if numbers_columns else name for at, (name, _) in enumerate(columns)]
    return frame.select([_as_text(column) if as_text else column for _, column in columns]).toDF(*names)


def _as_text(column: Column) -> Column:
    """A whole number is the same text in every type."""
    return F.regexp_replace(column.cast("string"), r"^(-?\d+)\.0*$", "$1")


class _Tolerance:
    def __init__(self, relative: float, absolute: float) -> None:
        self._relative = relative
        self._absolute = absolute

    def is_same(self, one: Any, other: Any) -> bool:
        if isinstance(one, VariantVal) and isinstance(other, VariantVal):
            return self.is_same(one.toPython(), other.toPython())
        if isinstance(one, (list, tuple)) and isinstance(other, (list, tuple)):
            return len(one) == len(other) and all(map(self.is_same, one, other))
        if isinstance(one, dict) and isinstance(other, dict):
            return one.keys() == other.keys() and all(self.is_same(one[key], other[key]) for key in one)
        if isinstance(one, (float, Decimal)) and type(one) is type(other) and one != other:
            if math.isnan(one) or math.isnan(other):
                return math.isnan(one) and math.isnan(other)
            distance = abs(float(one) - float(other))
            return math.isfinite(other) and distance <= self._absolute + self._relative * abs(float(other))
        return bool(one == other)

    def paired(self, found: Sequence[Row], wanted: Sequence[Row]) -> list[tuple[Any, Any]]:
        """Each row with its like on the other side, or else with None."""
        left = sorted(found, key=lambda row: repr(tuple(row)))
        right = sorted(wanted, key=lambda row: repr(tuple(row)))
        pairs: list[tuple[Any, Any]] = []
        # Rows that are nearly equal may sort apart, so each looks among all that are left.
        right.reverse()
        for row in left:
            partner = next((at for at in reversed(range(len(right))) if self.is_same(row, right[at])), None)
            pairs.append((row, None if partner is None else right.pop(partner)))
        return pairs + [(None, row) for row in reversed(right)]


def _failure(condition: str, summary: str, lines: list[str]) -> PySparkAssertionError:
    listing = "\n".join(line.rstrip("\n") for line in lines)
    return PySparkAssertionError("violation", f"[{condition}] {summary}\n--- actual\n+++ expected\n{listing}")
