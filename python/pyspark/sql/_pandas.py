"""Rows to and from pandas, for those who have it installed."""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import partial
from importlib import import_module
from typing import Any

from ..errors import PySparkTypeError, PySparkValueError
from . import _results, _settings
from . import types as T
from ._closures import frozen
from ._expressions import Expr, Star, sql
from ._hints import unsupported
from ._inference import Inference
from ._text import SessionTime, a_type
from ._values import members
from .udf import Batch, UserDefinedFunction, invoke

_DTYPES = {"tinyint": "int8", "smallint": "int16", "int": "int32", "bigint": "int64", "boolean": "bool"}
_NULLABLE_DTYPES = {"float": "float32", "double": "float64", "timestamp": "datetime64[ns]"}
_MOST_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"


def _signature(function: Callable[..., Any]) -> Any:
    return import_module("inspect").signature(function)  # It is slow to import, and few need it.


def is_frame(value: object) -> bool:
    return type(value).__module__.startswith("pandas") and hasattr(value, "itertuples")


def uses_arrow() -> bool:
    """Whether PySpark would pass a whole DataFrame through Arrow. A function's rows always go that way."""
    return _settings.flag("spark.sql.execution.arrow.pyspark.enabled", "spark.sql.execution.arrow.enabled")


def to_series(values: Sequence[Any], kind: T.DataType, by_arrow: bool = True) -> Any:
    cells = [_from_arrow(value, kind) for value in values] if by_arrow else values
    return import_module("pandas").Series(cells, dtype=_dtype(values, kind))


def _dtype(values: Sequence[Any], kind: T.DataType) -> str:
    name = kind.simpleString().removesuffix("_ntz")
    if name in _DTYPES and any(value is None for value in values):
        return "object" if name == "boolean" else "float64"
    return _NULLABLE_DTYPES.get(name) or _DTYPES.get(name, "object")


def _from_arrow(value: Any, kind: T.DataType) -> Any:
    """Arrow gives a struct as a dict, and an array as NumPy's."""
    if value is None:
        return None
    if isinstance(kind, T.StructType):
        return {field.name: _from_arrow(item, field.dataType) for item, field in zip(value, kind)}
    if isinstance(kind, T.MapType):
        return {key: _from_arrow(item, kind.valueType) for key, item in value.items()}
    return to_series(value, kind.elementType).to_numpy() if isinstance(kind, T.ArrayType) else value


def to_frame(rows: Sequence[Sequence[Any]], schema: T.StructType, by_arrow: bool = True) -> Any:
    columns = {at: to_series([row[at] for row in rows], field.dataType, by_arrow) for at, field in enumerate(schema)}
    return import_module("pandas").DataFrame(columns).set_axis(schema.names, axis=1)


def of_arrow(table: Any, schema: T.StructType) -> Any:
    """The same DataFrame as `to_frame` gives, without a Python object for each number."""
    columns = {}
    for at, (column, field) in enumerate(zip(table.columns, schema)):
        dtype = _dtype([None] * bool(column.null_count), field.dataType)
        values = column.to_pylist() if dtype == "object" else column.to_numpy()
        columns[at] = import_module("pandas").Series(values, dtype=dtype, copy=True)
    return import_module("pandas").DataFrame(columns).set_axis(schema.names, axis=1)


def from_series(series: Any) -> list[Any]:
    """NaN and NaT are NULL."""
    return [None if missing else _plain(value) for value, missing in zip(series.tolist(), series.isna())]


def _plain(value: Any) -> Any:
    """Without the types of pandas and NumPy."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if getattr(value, "ndim", 0):
        # As an object, a time of NumPy's would be a bare count of nanoseconds.
        are_times = value.dtype.kind in "mM"
        return from_series(import_module("pandas").Series(list(value), dtype=None if are_times else object))
    if isinstance(value, datetime.datetime):
        # A missing time is a datetime too, and alone differs from itself.
        return None if value != value else SessionTime.combine(value.date(), value.timetz())
    convert = next((it for it in ("to_pytimedelta", "item") if hasattr(type(value), it)), None)
    return getattr(value, convert)() if convert else value


def from_frame(frame: Any, names: Sequence[str] = ()) -> list[tuple[Any, ...]]:
    """With `names`, the columns are taken by name if they have names."""
    if not is_frame(frame):
        raise PySparkTypeError("type", f"the function must give a pandas DataFrame, and gave {a_type(frame)}")
    if names and not frame.empty and all(isinstance(name, str) for name in frame.columns):
        if set(frame.columns) != set(names):
            message = f"the function gave the columns {list(frame.columns)}, and its schema has {list(names)}"
            raise PySparkValueError("invalid", message)
        frame = frame[list(names)]
    return list(zip(*(from_series(series) for _, series in frame.items())))


def result_rows(frame: Any, schema: T.StructType) -> list[Any]:
    """The rows of a DataFrame that a function gave."""
    return [_results.from_pandas(row, schema) for row in from_frame(frame, schema.names)]


def local_rows(frame: Any, declared: T.StructType | None) -> tuple[list[Any], T.StructType]:
    """For `createDataFrame`."""
    rows: list[Any] = from_frame(frame)
    names = list(map(str, frame.columns))
    if not uses_arrow():
        are_floats = [str(dtype).startswith("float") for dtype in frame.dtypes]
        rows = [[math.nan if it is None and is_float else it for it, is_float in zip(row, are_floats)] for row in rows]
        inference = Inference(_settings.flag("spark.sql.pyspark.inferNestedDictAsStruct.enabled"))
        return rows, declared or inference.schema(rows, names)
    inference = Inference(not _settings.flag("spark.sql.execution.pandas.inferPandasDictAsMap"))
    schema = declared or T.StructType(
        [T.StructField(name, _column_type(series, inference)) for name, (_, series) in zip(names, frame.items())]
    )
    return [_coerced(row, schema) for row in rows], schema


def _column_type(series: Any, inference: Inference) -> T.DataType:
    for name, dtype in (_DTYPES | _NULLABLE_DTYPES).items():
        if str(series.dtype).lower() == dtype:
            return T.DataType.fromDDL(name)
    values = [value for value in from_series(series) if value is not None]
    if values and all(isinstance(value, Decimal) for value in values):
        scale = max(0, *(-value.as_tuple().exponent for value in values))
        whole_digits = max(0, *(value.adjusted() + 1 for value in values))
        return T.DecimalType(max(1, whole_digits + scale), scale)
    return inference.common_type(values)


def _coerced(value: Any, kind: T.DataType) -> Any:
    """pandas holds whole numbers as floats if one is missing, and Arrow converts a number that loses nothing by it."""
    if isinstance(kind, T.StructType) and isinstance(value, (tuple, dict)) and len(members(value, kind)) == len(kind):
        return tuple(_coerced(item, field.dataType) for item, field in zip(members(value, kind), kind))
    if isinstance(kind, T.ArrayType) and isinstance(value, list):
        return [_coerced(item, kind.elementType) for item in value]
    if isinstance(kind, T.IntegralType) and isinstance(value, float) and value.is_integer():
        return int(value)
    return float(value) if isinstance(kind, (T.FloatType, T.DoubleType)) and type(value) is int else value


def _parts(rows: int, most: int) -> list[slice]:
    """A function gets at most `most` rows at a time, if that is positive."""
    size = most if most > 0 else max(rows, 1)
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


class SeriesFunction(UserDefinedFunction):
    """A `pandas_udf`."""

    _utc = False

    def _batch(self, function: Callable[..., Any]) -> Batch:
        returns, gives = self.returnType, str(_signature(self.func).return_annotation)
        iterates = "Iterator" in gives
        if not any(word in gives for word in ("Series", "DataFrame", "empty")):
            raise unsupported("a `pandas_udf` that aggregates", "use `groupBy(...).applyInPandas`")

        most = _settings.number(_MOST_ROWS)

        def batch(kinds: list[T.DataType], columns: list[list[Any]], rows: int) -> list[Any]:
            calls = [tuple(map(_argument, [column[it] for column in columns], kinds)) for it in _parts(rows, most)]
            if iterates:
                parts = function(args if len(args) > 1 else args[0] for args in calls)
            else:
                parts = [function(*args) for args in calls]
            read = partial(from_frame, names=returns.names) if isinstance(returns, T.StructType) else from_series
            results = [result for part in parts for result in read(part)]
            if len(results) != rows:
                raise PySparkValueError("invalid", f"the function gave {len(results)} values for {rows} rows")
            return [_results.from_pandas(result, returns) for result in results]

        return batch


def _argument(values: list[Any], kind: T.DataType) -> Any:
    if isinstance(kind, T.StructType):
        return to_frame([value or [None] * len(kind) for value in values], kind)
    return to_series(values, kind)


def over_batches(function: Callable[..., Iterable[Any]], given: T.StructType, schema: T.StructType | str) -> Expr:
    """For `mapInPandas`. The first row of a batch gets an array of all that the batch gives, and the others none."""
    function, result = frozen(function), T._as_schema(schema)
    most = _settings.number(_MOST_ROWS)

    def batch(kinds: list[T.DataType], columns: list[list[Any]], rows: int) -> list[Any]:
        records = list(zip(*columns))
        frames = function(to_frame(records[part], given) for part in _parts(rows, most))
        return [[row for frame in frames for row in result_rows(frame, result)], *[None] * rows][:rows]

    return invoke(function, batch, T.ArrayType(result), [sql(Star())], given.names, utc=False)


def over_groups(function: Callable[..., Any], gathered: Expr, keys: list[Expr], schema: T.StructType | str) -> Expr:
    """For `applyInPandas`. `gathered` is an array of a group's rows."""
    function, result = frozen(function), T._as_schema(schema)
    takes_key = len(_signature(function).parameters) == 2

    def batch(kinds: list[Any], columns: list[list[Any]], rows: int) -> list[Any]:
        groups = ((tuple(key), to_frame(members, kinds[0].elementType)) for members, *key in zip(*columns))
        return [result_rows(function(key, frame) if takes_key else function(frame), result) for key, frame in groups]

    return invoke(function, batch, T.ArrayType(result), [gathered, *keys], utc=False)
