"""Rows in groups, waiting for their aggregates."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from ..errors import AnalysisException, PySparkValueError
from . import _engine, _pandas, _reshape, _settings, _stateful
from ._expressions import Expr, call, sql
from ._hints import Helpful, unsupported
from ._plan import Aggregate, Item
from ._projection import column_of, items_of, kept, project
from ._text import literal, quote
from .column import Column, ColumnOrName, as_column, as_value, required, unpacked
from .types import NumericType, StructType, _as_schema

if TYPE_CHECKING:
    from .dataframe import DataFrame

_SPELLINGS = {"mean": "avg", "average": "avg", "std": "stddev", "size": "count"}


def _of_numbers(function: str) -> Callable[..., DataFrame]:
    def aggregate(self: GroupedData, *cols: str) -> DataFrame:
        fields = self._frame._named(unpacked(cols)) if cols else self._frame._fields
        numbers = [field for field in fields if isinstance(field.type, NumericType)]
        if cols and len(numbers) < len(fields):
            name = next(field.name for field in fields if field not in numbers)
            raise AnalysisException("type", f"`{name}` is no number", [f'write `agg({function}("{name}"))`'])
        return self._aggregate([Column(call(function, column_of(field)._expr)) for field in numbers])

    return aggregate


class GroupedData(Helpful):
    def __init__(self, frame: DataFrame, keys: Sequence[Column], grouping: str = "") -> None:
        self._frame, self._columns, self._grouping = frame, keys, grouping
        self._keys = self._items(keys)
        self._pivot: tuple[Item, list[tuple[str, Expr]]] | None = None

    def show(self, *args: object, **keywords: object) -> NoReturn:
        raise AnalysisException("invalid", "groups have no rows yet", ["finish them with `.agg(...)` or `.count()`"])

    display = collect = select = filter = orderBy = withColumn = show

    def _items(self, columns: Sequence[Column]) -> list[Item]:
        plan = self._frame._plan
        return items_of(plan, columns, lambda items: project(plan, items))

    def _aggregate(self, columns: Sequence[Column]) -> DataFrame:
        plan = self._frame._plan
        values = items_of(plan, columns, lambda items: Aggregate(plan, self._keys, items, self._grouping))
        if self._pivot:
            return self._frame._then(_reshape.pivot(plan, self._keys, *self._pivot, values))
        groups = self._grouped(values)
        if self._keys and not _settings.flag("spark.sql.retainGroupColumns"):
            return groups._then(project(groups._plan, [kept(field) for field in groups._fields[len(self._keys) :]]))
        return groups

    def _grouped(self, values: Sequence[Item]) -> DataFrame:
        return self._frame._then(Aggregate(self._frame._plan, self._keys, values, self._grouping))

    def agg(self, *exprs: Column | Mapping[str, str]) -> DataFrame:
        if not exprs:
            raise PySparkValueError("invalid", "`agg` needs an aggregate", ['such as `count("*")`'])
        if len(exprs) == 1 and isinstance(exprs[0], Mapping):
            return self._aggregate([_by_name(function.lower(), name) for name, function in exprs[0].items()])
        return self._aggregate([required(expr, "agg") for expr in exprs])

    def count(self) -> DataFrame:
        return self._aggregate([Column(sql("count(*)")).alias("count")])

    sum, min, max = _of_numbers("sum"), _of_numbers("min"), _of_numbers("max")
    avg = mean = _of_numbers("avg")

    def pivot(self, pivot_col: ColumnOrName, values: Sequence[object] | None = None) -> GroupedData:
        if self._grouping or self._pivot:
            raise AnalysisException("invalid", "`pivot` can only come right after `groupBy`")
        column = as_column(pivot_col)
        pivoted = GroupedData(self._frame, self._columns)
        labelled = self._found_values(column) if values is None else [(_label(it), as_value(it)) for it in values]
        if not labelled:
            raise unsupported("a pivot without values", "list them, as in `pivot(name, [1, 2])`")
        pivoted._pivot = self._items([column])[0], labelled
        return pivoted

    def _found_values(self, column: Column) -> list[tuple[str, Expr]]:
        if _engine.in_pipeline():
            help = ["list them, as in `pivot(name, [1, 2])`"]
            raise AnalysisException("invalid", "a pipeline must know the values of a pivot before it runs", help)
        found = self._frame.select(column.alias("value")).distinct().orderBy("value")
        most = _settings.number("spark.sql.pivotMaxValues")
        rows = found.select(found.value.cast("string"), "value")._rows("pivot", most + 1)
        if len(rows) > most:
            help = ["list the values, or raise `spark.sql.pivotMaxValues`"]
            raise AnalysisException("invalid", f"the pivot's column has more than {most} values", help)
        return [("null" if text is None else text, sql(literal(value))) for text, value in rows]

    def applyInPandas(self, func: Callable[..., Any], schema: StructType | str) -> DataFrame:
        groups = self._grouped(self._items([_gathered(self._frame)]))
        *keys, gathered = (column._expr for column in groups)
        return _over_groups(groups, _pandas.over_groups(func, gathered, keys, schema))

    def applyInPandasWithState(
        self,
        func: Callable[..., Any],
        outputStructType: StructType | str,
        stateStructType: StructType | str,
        outputMode: str,
        timeoutConf: str,
    ) -> DataFrame:
        if outputMode.lower() not in ("append", "update"):
            raise PySparkValueError("invalid", f"`outputMode` is append or update, and not {outputMode!r}")
        frame = self._frame
        watermark = _engine.ask("describe", sql=frame._sql)["watermark"]
        now = Column(sql("unix_millis(current_timestamp())" if frame.isStreaming else "0L"))
        time = column_of(frame._named([watermark["column"]])[0]) if watermark else Column(sql("NULL"))
        millis = Column(call("unix_millis", time.cast("timestamp")._expr))
        members = [Column(_struct(frame)), now, millis, *self._columns]
        arrivals = frame.select(*(member.alias(f"_{at}") for at, member in enumerate(members)))
        gathered = arrivals.select(_gathered(arrivals))
        zone = str(frame.sparkSession.conf.get("spark.sql.session.timeZone"))
        timing = _stateful.Timing(timeoutConf, watermark and watermark["delay"] // 1000, zone)
        result, state = _as_schema(outputStructType), _as_schema(stateStructType)
        outputs = _stateful.replayed(func, [now._expr, gathered[0]._expr], result, state, timing)
        return _over_groups(gathered, outputs)


def _over_groups(groups: DataFrame, results: Expr) -> DataFrame:
    """The rows of the array that a pandas function gives for each group."""
    if groups.isStreaming:
        groups.sparkSession._over_groups.add(groups._plan)
    return groups.select(Column(call("inline", results)))


def _struct(frame: DataFrame) -> Expr:
    return call("struct", *(column._expr for column in frame))


def _gathered(frame: DataFrame) -> Column:
    return Column(call("collect_list", _struct(frame))).alias("rows")


def _by_name(function: str, name: str) -> Column:
    argument = sql("*") if name == "*" else as_column(name)._expr
    return Column(call(quote(_SPELLINGS.get(function, function)), argument))


def _label(value: object) -> str:
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
