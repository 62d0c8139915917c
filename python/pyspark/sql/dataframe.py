"""A query under construction. The engine describes each one as it is made, so a mistake shows at its own line."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn, Union

from _lakeloom import problems

from ..errors import AnalysisException, IllegalArgumentException, PySparkTypeError, PySparkValueError
from . import _arrow, _by_name, _conform, _engine, _pandas, _projection, _reshape, _show
from ._definition import define
from ._expressions import PARTITION_ID, Expr, Name, Star, call, reference, sql
from ._fields import Field, Reach, visible
from ._hints import no_attribute, unsupported
from ._joins import Join
from ._outline import parse
from ._plan import Alias, Distinct, Filter, Item, Limit, Plan, Query, SetOperation, Sort, Watermark
from ._rdd import RDD
from ._scope import Scope
from ._seeds import without_seeds
from ._text import a_type, quote, split_name
from ._values import Json, to_type
from .column import Column, ColumnOrName, as_column, required, unpacked
from .group import GroupedData
from .merge import MergeIntoWriter
from .na import DataFrameNaFunctions, Subset
from .observation import Observation, take_observations
from .stat import DataFrameStatFunctions, random_number, summary
from .streaming import DataStreamWriter
from .types import Row, StructType
from .udf import changing_udf_in
from .writer import DataFrameWriter, DataFrameWriterV2

if TYPE_CHECKING:
    from .session import SparkSession

Columns = Union[ColumnOrName, Sequence[ColumnOrName]]
#: A number is a column's position, from 1.
Keys = Union[Columns, int]


class DataFrame:
    def __init__(self, session: SparkSession, plan: Plan, streaming: bool, is_split: bool = False) -> None:
        self.sparkSession = session
        self.isStreaming = streaming
        self._plan = plan
        #: Whether the code has asked for several partitions.
        self._is_split = is_split
        #: The plan that `cache` has put aside, if it has kept the rows.
        self._uncached: Plan | None = None
        self.is_cached = False

    @property
    def _sql(self) -> str:
        # A command such as CREATE TABLE gives no columns, which SQL cannot spell.
        return self._plan.lower().text() if self._fields else "SELECT NULL WHERE false"

    def _then(self, plan: Plan, other: DataFrame | None = None) -> DataFrame:
        if self._is_split and any(PARTITION_ID in expr.pieces for expr in plan.computed):
            help = "all rows are in one partition here, whatever `repartition` or `numPartitions` asks for"
            raise unsupported("`spark_partition_id` of several partitions", help)
        is_streaming = self.isStreaming or bool(other and other.isStreaming)
        select = plan.lower()
        # Only the whole query tells what a stream allows.
        if not is_streaming:
            select = plan.sketch() or select
        fields = visible(select.columns)
        columns = _engine.columns(select)
        _check_unchanged(fields, columns)
        for field, column in zip(fields, columns):
            described = to_type(column["type"])
            # The engine's type lacks what a declared one says of nullable fields.
            if described.simpleString() != field.type.simpleString():
                field.type = described
        return DataFrame(self.sparkSession, plan, is_streaming, self._is_split)

    # Columns

    @property
    def _fields(self) -> list[Field]:
        return visible(self._plan.fields)

    @property
    def columns(self) -> list[str]:
        return [field.name for field in self._fields]

    @property
    def schema(self) -> StructType:
        return StructType([field.in_schema() for field in self._fields])

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        return [(field.name, field.type.simpleString()) for field in self._fields]

    def printSchema(self, level: int | None = None) -> None:
        print(self.schema.treeString(level) if level else self.schema.treeString())

    def __getitem__(self, item: str | int | Column | Sequence[ColumnOrName]) -> Any:
        if isinstance(item, int):
            return _projection.column_of(self._fields[item])
        if not isinstance(item, str):
            return self.filter(item) if isinstance(item, Column) else self.select(item)
        if item == "*":
            return Column(sql(Star(fields=tuple(self._fields))))
        if item.endswith(".*"):
            return as_column(item)
        found = Scope(self._plan.fields).get(Name(split_name(item)))
        return Column(sql(Name(found.parts, found.field)))

    def __getattr__(self, name: str) -> Column:
        columns = self.columns if "_plan" in vars(self) else []
        if name not in columns:
            raise no_attribute("DataFrame", name, [*columns, *dir(DataFrame)], "column or method")
        return Column(sql(Name((name,), self._named([name])[0])))

    def __setitem__(self, name: str, value: object) -> NoReturn:
        raise PySparkTypeError("invalid", "a DataFrame cannot be changed", [f'write `df.withColumn("{name}", ...)`'])

    def __iter__(self) -> Iterator[Column]:
        return map(_projection.column_of, self._fields)

    def __repr__(self) -> str:
        return f"DataFrame[{', '.join(f'{name}: {kind}' for name, kind in self.dtypes)}]"

    def colRegex(self, colName: str) -> Column:
        if not colName.startswith("`"):
            return as_column(colName)
        matching = tuple(it for it in self._fields if re.fullmatch(colName[1:-1], it.name, re.IGNORECASE))
        return Column(sql(Star(fields=matching)))

    def _named(self, names: str | Sequence[str]) -> list[Field]:
        """A dot in these names is only a dot."""
        scope = Scope(self._plan.fields, Reach.VISIBLE)
        return [scope.get(Name((_text(name).strip("`"),))).field for name in unpacked((names,))]

    def _keys(self, cols: tuple[Keys, ...]) -> list[Column]:
        def at(position: int) -> Column:
            if not 1 <= abs(position) <= len(self._fields):
                raise PySparkValueError("not_found", f"there is no column {position}; positions count from 1")
            column = _projection.column_of(self._fields[abs(position) - 1])
            return column if position > 0 else column.desc()

        return [at(col) if isinstance(col, int) else as_column(col) for col in unpacked(cols)]

    # Choosing and computing columns

    def select(self, *cols: Columns) -> DataFrame:
        return self._then(_projection.select(self._plan, [as_column(col) for col in unpacked(cols)]))

    def selectExpr(self, *expr: str | Sequence[str]) -> DataFrame:
        return self.select([Column(parsed).alias(*names) for parsed, names in map(parse, unpacked(expr))])

    def withColumn(self, colName: str, col: Column) -> DataFrame:
        return self.withColumns({colName: required(col, "withColumn")})

    def withColumns(self, colsMap: Mapping[str, Column]) -> DataFrame:
        columns = {_text(name): required(col, "withColumns") for name, col in colsMap.items()}
        return self._then(_projection.with_columns(self._plan, columns))

    def withColumnRenamed(self, existing: str, new: str) -> DataFrame:
        return self.withColumnsRenamed({existing: new})

    def withColumnsRenamed(self, colsMap: Mapping[str, str]) -> DataFrame:
        names = self.columns
        for old, new in colsMap.items():
            names = [_text(new) if name.lower() == _text(old).lower() else name for name in names]
        return self._then(_projection.rename(self._plan, names))

    def toDF(self, *cols: str) -> DataFrame:
        if len(cols) != len(self._fields):
            raise AnalysisException("invalid", f"`toDF` got {len(cols)} names for {len(self._fields)} columns")
        return self._then(_projection.rename(self._plan, list(map(_text, cols))))

    def drop(self, *cols: ColumnOrName) -> DataFrame:
        return self._then(_projection.drop(self._plan, cols))

    def to(self, schema: StructType) -> DataFrame:
        values = _conform.members([(field.in_schema(), reference(field)) for field in self._fields], schema)
        items = [Item(value, (Field.declared(column),)) for value, column in zip(values, schema)]
        return self._then(_projection.project(self._plan, items))

    def withMetadata(self, columnName: str, metadata: dict[str, Any]) -> DataFrame:
        if not isinstance(metadata, dict):
            raise PySparkTypeError("type", f"`withMetadata` takes a dict, and this is {a_type(metadata)}")
        return self.withColumn(columnName, self[columnName].alias(columnName, metadata=metadata))

    def alias(self, alias: str) -> DataFrame:
        return DataFrame(self.sparkSession, Alias(self._plan, _text(alias)), self.isStreaming, self._is_split)

    def transform(self, func: Callable[..., DataFrame], *args: object, **kwargs: object) -> DataFrame:
        return _frame(func(self, *args, **kwargs), "the function of `transform` must return")

    def mapInPandas(
        self, func: Callable[..., Any], schema: StructType | str, barrier: bool = False, profile: object = None
    ) -> DataFrame:
        """`barrier` and `profile` only schedule a cluster's tasks."""
        return self.select(Column(call("inline", _pandas.over_batches(func, self.schema, schema))))

    # Choosing and ordering rows

    def filter(self, condition: Column | str) -> DataFrame:
        expr = parse(condition)[0] if isinstance(condition, str) else required(condition, "filter")._expr
        return self._then(_projection.reading(self._plan, [expr], Filter))

    where = filter

    def orderBy(self, *cols: Keys, ascending: bool | Sequence[bool] = True) -> DataFrame:
        # Spark takes `lit(2)` for a position too.
        given = (int(it._sql) if isinstance(it, Column) and it._sql.isdigit() else it for it in unpacked(cols))
        keys = self._keys(tuple(given))
        flags = ascending if isinstance(ascending, Sequence) else [ascending] * len(keys)
        if not keys or len(flags) != len(keys):
            raise PySparkValueError("invalid", "sorting needs columns, and one `ascending` for all or for each")
        directions = [key._direction if flag else " DESC" for key, flag in zip(keys, flags)]
        sort = partial(Sort, directions=directions)
        return self._then(_projection.reading(self._plan, [key._expr for key in keys], sort))

    # There is one partition.
    sort = sortWithinPartitions = orderBy

    def limit(self, num: int) -> DataFrame:
        return self._then(Limit(self._plan, limit=_count(num)))

    def offset(self, num: int) -> DataFrame:
        return self._then(Limit(self._plan, offset=_count(num)))

    def distinct(self) -> DataFrame:
        return self._then(Distinct(self._plan))

    def dropDuplicates(self, subset: Sequence[str] | None = None) -> DataFrame:
        return self._then(Distinct(self._plan, self._duplicate_keys(subset)))

    drop_duplicates = dropDuplicates

    def dropDuplicatesWithinWatermark(self, subset: Sequence[str] | None = None) -> DataFrame:
        return self._then(Distinct(self._plan, self._duplicate_keys(subset), within_watermark=self.isStreaming))

    def _duplicate_keys(self, subset: Sequence[str] | None) -> list[Expr]:
        if subset is None:
            return []
        if isinstance(subset, str) or not subset:
            raise PySparkTypeError("type", "`dropDuplicates` takes a list of names", ['write it as `["id"]`'])
        return [_projection.kept(field).expr for field in self._named(subset)]

    def withWatermark(self, eventTime: str, delayThreshold: str) -> DataFrame:
        time = Scope(self._plan.fields).resolve(as_column(eventTime)._expr)
        delay = re.sub(r"(?i)^\s*interval\s+", "", _text(delayThreshold))
        return self._then(Watermark(self._plan, time, delay)) if self.isStreaming else self

    def sample(
        self, withReplacement: float | None = None, fraction: float | None = None, seed: float | None = None
    ) -> DataFrame:
        if isinstance(withReplacement, float):  # As in `sample(0.1, 42)`.
            withReplacement, fraction, seed = False, withReplacement, seed if fraction is None else fraction
        if withReplacement:
            raise unsupported("a sample with replacement")
        if fraction is None or not 0 <= fraction <= 1:
            raise PySparkValueError("invalid", "`sample` needs a fraction from 0.0 to 1.0")
        return self.filter(random_number(seed) < fraction)

    def sampleBy(self, col: ColumnOrName, fractions: Mapping[Any, float], seed: int | None = None) -> DataFrame:
        return self.stat.sampleBy(col, fractions, seed)

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> list[DataFrame]:
        if any(weight < 0 for weight in weights) or sum(weights) <= 0:
            raise PySparkValueError("invalid", "the weights of `randomSplit` are not negative, and not all zero")
        # As in Spark, sorting gives each row the same number in each part.
        sortable = [column for column, (_, kind) in zip(self, self.dtypes) if not re.search("map<|variant", kind)]
        drawn = (self.orderBy(sortable) if sortable else self).withColumn("__draw", random_number(seed))
        bounds = [0.0, *(total / sum(weights) for total in accumulate(weights))]
        draw = drawn["__draw"]
        return [drawn.filter((draw >= low) & (draw < high)).drop(draw) for low, high in zip(bounds, bounds[1:])]

    # Several DataFrames

    def join(self, other: DataFrame, on: Columns | None = None, how: str | None = None) -> DataFrame:
        right = _frame(other, "`join` takes")._plan
        keys = [] if on is None else unpacked((on,))
        if all(isinstance(key, str) for key in keys):
            return self._then(Join(self._plan, right, how or "inner", keys), other)
        condition = required(keys[0], "join")
        for key in keys[1:]:
            condition &= required(key, "join")
        return self._then(Join(self._plan, right, how or "inner", condition._expr), other)

    def crossJoin(self, other: DataFrame) -> DataFrame:
        return self.join(other, how="cross")

    def _combine(self, operator: str, other: DataFrame) -> DataFrame:
        return self._then(SetOperation(self._plan, operator, _frame(other, "this method takes")._plan), other)

    def union(self, other: DataFrame) -> DataFrame:
        return self._combine("UNION ALL", other)

    unionAll = union

    def unionByName(self, other: DataFrame, allowMissingColumns: bool = False) -> DataFrame:
        left, right = _by_name.aligned(self._plan, _frame(other, "`unionByName` takes")._plan, allowMissingColumns)
        return self._then(SetOperation(left, "UNION ALL", right), other)

    def intersect(self, other: DataFrame) -> DataFrame:
        return self._combine("INTERSECT", other)

    def intersectAll(self, other: DataFrame) -> DataFrame:
        return self._combine("INTERSECT ALL", other)

    def subtract(self, other: DataFrame) -> DataFrame:
        return self._combine("EXCEPT", other)

    def exceptAll(self, other: DataFrame) -> DataFrame:
        return self._combine("EXCEPT ALL", other)

    # Groups and statistics

    def groupBy(self, *cols: Keys) -> GroupedData:
        return GroupedData(self, self._keys(cols))

    groupby = groupBy

    def rollup(self, *cols: Keys) -> GroupedData:
        return GroupedData(self, self._keys(cols), "ROLLUP")

    def cube(self, *cols: Keys) -> GroupedData:
        return GroupedData(self, self._keys(cols), "CUBE")

    def agg(self, *exprs: Column | Mapping[str, str]) -> DataFrame:
        return self.groupBy().agg(*exprs)

    def unpivot(self, ids: Columns, values: Columns | None, variableColumnName: str, valueColumnName: str) -> DataFrame:
        kept, cells = self._keys((ids,)), None if values is None else self._keys((values,))
        return self._then(_reshape.unpivot(self._plan, kept, cells, variableColumnName, valueColumnName))

    melt = unpivot

    def describe(self, *cols: str | Sequence[str]) -> DataFrame:
        return (self.select(*cols) if cols else self).summary("count", "mean", "stddev", "min", "max")

    def summary(self, *statistics: str) -> DataFrame:
        return summary(self, unpacked(statistics))

    @property
    def stat(self) -> DataFrameStatFunctions:
        return DataFrameStatFunctions(self)

    def approxQuantile(self, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float) -> Any:
        return self.stat.approxQuantile(col, probabilities, relativeError)

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        return self.stat.corr(col1, col2, method)

    def cov(self, col1: str, col2: str) -> float:
        return self.stat.cov(col1, col2)

    def crosstab(self, col1: str, col2: str) -> DataFrame:
        return self.stat.crosstab(col1, col2)

    # Missing values

    @property
    def na(self) -> DataFrameNaFunctions:
        return DataFrameNaFunctions(self)

    def fillna(self, value: object, subset: Subset = None) -> DataFrame:
        return self.na.fill(value, subset)

    def dropna(self, how: str = "any", thresh: int | None = None, subset: Subset = None) -> DataFrame:
        return self.na.drop(how, thresh, subset)

    def replace(self, to_replace: object, value: object = ..., subset: Subset = None) -> DataFrame:
        return self.na.replace(to_replace, value, subset)

    # Actions

    def _action(self, name: str) -> str:
        """The SQL for an action to run."""
        self.sparkSession._before_action(name)
        if self.isStreaming:
            help = ["read with `spark.read` instead of `spark.readStream`, or start the stream with `writeStream`"]
            raise AnalysisException("invalid", f"`{name}` cannot be used on a stream", help)
        take_observations(self._plan, self.sparkSession._observations)
        return self._sql

    def _rows(self, action: str, limit: int | None = None) -> list[Row]:
        plan = self._plan if limit is None else Limit(self._plan, _count(limit))
        return _engine.rows(DataFrame(self.sparkSession, plan, self.isStreaming)._action(action), self.schema)

    def collect(self) -> list[Row]:
        return self._rows("collect")

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Row]:
        return iter(self._rows("toLocalIterator"))

    def take(self, num: int) -> list[Row]:
        return self._rows("take", num)

    def tail(self, num: int) -> list[Row]:
        return self._rows("tail")[-num:] if _count(num) else []

    def first(self) -> Row | None:
        return next(iter(self._rows("first", 1)), None)

    def head(self, n: int | None = None) -> Row | list[Row] | None:
        return self.first() if n is None else self._rows("head", n)

    def isEmpty(self) -> bool:
        return not self._rows("isEmpty", 1)

    def count(self) -> int:
        counted = _projection.select(self._plan, [Column(sql("count(*)")).alias("count")])
        return int(DataFrame(self.sparkSession, counted, self.isStreaming)._rows("count")[0][0])

    def foreach(self, f: Callable[[Row], object]) -> None:
        for row in self._rows("foreach"):
            f(row)

    def toJSON(self, use_unicode: bool = True) -> RDD:
        strings = self.selectExpr("to_json(struct(*)) AS value")
        return RDD(strings.collect).keys()

    @property
    def rdd(self) -> RDD:
        if self._is_split:
            problems.warn("portability", "all rows are in one partition here, whatever `repartition` asks for")
        return RDD(self.collect)

    def observe(self, observation: Observation | str, *exprs: Column) -> DataFrame:
        if not isinstance(observation, Observation):
            raise unsupported("metrics that only a listener could read", "pass an `Observation`, and read its `get`")
        observed = self.select("*")
        observation._watch(observed, exprs)
        return observed

    def toPandas(self) -> Any:
        by_arrow = _pandas.uses_arrow()
        arrow_from = _arrow.MANY_ROWS if by_arrow and _arrow.suits(self.schema) else None
        answer = _engine.ask("execute", sql=self._action("toPandas"), arrow_from=arrow_from)
        if "arrow" in answer:
            return _pandas.of_arrow(_arrow.decode(answer["arrow"]), self.schema)
        return _pandas.to_frame(_engine.read_rows(answer), self.schema, by_arrow)

    def toArrow(self) -> Any:
        answer = _engine.ask("execute", sql=self._action("toArrow"), utc=True, arrow_from=0)
        if "arrow" not in answer:
            raise unsupported("`toArrow` of an interval or a variant", "cast the column to a string")
        return _arrow.decode(answer["arrow"])

    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        if isinstance(n, bool):
            raise PySparkTypeError("type", "`show` takes a number of rows first", [f"write `show(truncate={n})`"])
        # While a pipeline is defined, a stream shows the rows that it has so far.
        is_refused = self.isStreaming and not _engine.in_pipeline()
        shown = DataFrame(self.sparkSession, Limit(_show.printable(self._plan), _count(n) + 1), is_refused)
        answer = _engine.ask("execute", sql=shown._action("show"), peek=True)
        _check_unchanged(self._fields, answer["columns"])
        print(_show.table(self.schema, answer["rows"], n, 20 if truncate is True else int(truncate), vertical))

    def display(self) -> None:
        """A stream shows the rows that it has so far."""
        if self._fields:
            _engine.ask("display", sql=self._sql if self.isStreaming else self._action("display"))

    def explain(self, extended: bool | str | None = None, mode: str | None = None) -> None:
        print(without_seeds(self._sql))

    @property
    def write(self) -> DataFrameWriter:
        return DataFrameWriter(self)

    @property
    def writeStream(self) -> DataStreamWriter:
        if not self.isStreaming:
            help = ["read with `spark.readStream`, or use `write`"]
            raise AnalysisException("invalid", "`writeStream` needs a stream", help)
        return DataStreamWriter(self)

    @property
    def _jdf(self) -> SimpleNamespace:
        """Older courses reach a batch's session as `_jdf.sparkSession()`."""
        return SimpleNamespace(sparkSession=lambda: self.sparkSession)

    def writeTo(self, table: str) -> DataFrameWriterV2:
        return DataFrameWriterV2(self, table)

    def mergeInto(self, table: str, condition: Column) -> MergeIntoWriter:
        return MergeIntoWriter(self, table, condition)

    def createGlobalTempView(self, name: str) -> None:
        self._create_global_view("CREATE", name)

    def createOrReplaceGlobalTempView(self, name: str) -> None:
        self._create_global_view("CREATE OR REPLACE", name)

    def _create_global_view(self, keywords: str, name: str) -> None:
        query = self._action("createGlobalTempView")
        _engine.ask("execute", sql=f"{keywords} GLOBAL TEMPORARY VIEW {quote(_text(name))} AS\n{query}")

    def createTempView(self, name: str) -> None:
        self.sparkSession._views.add(name, self, replace=False)

    def createOrReplaceTempView(self, name: str) -> None:
        self.sparkSession._views.add(name, self, replace=True)

    registerTempTable = createOrReplaceTempView

    # Storage and partitions

    def checkpoint(self, eager: bool = True) -> DataFrame:
        """The rows as they are now. Spark too settles which files it reads at once, however `eager`."""
        if _engine.in_pipeline() or not self._fields:  # No table changes while a dataset is computed.
            return self
        positions = [f"column_{number}" for number in range(len(self._fields))]
        numbered = self.toDF(*positions)
        name = _engine.ask("snapshot", sql=numbered._action("checkpoint"))
        self.sparkSession._snapshots[name] = define(numbered).query
        listed = ", ".join(f"{position} AS {quote(column)}" for position, column in zip(positions, self.columns))
        plan = Query(f"SELECT {listed}\nFROM {name} AS kept", [field.child() for field in self._fields], {})
        return DataFrame(self.sparkSession, plan, streaming=False, is_split=self._is_split)

    def localCheckpoint(self, eager: bool = True, storageLevel: object = None) -> DataFrame:
        return self.checkpoint(eager)

    def persist(self, storageLevel: object = None) -> DataFrame:
        """Computing the rows again gives the same, and follows the tables as Spark's cache does, but for some UDFs."""
        udf = None if _engine.in_pipeline() or self.isStreaming else changing_udf_in(self._sql)
        if udf:
            message = f"`{udf}` may give other values each time, so the cache keeps the rows as they are now"
            problems.warn("portability", message, ["unlike Spark's, it follows no later change to a table"])
            kept = self.checkpoint()._plan
            self._uncached = self._plan
            self._plan = kept
        self.is_cached = True
        return self

    cache = persist

    def unpersist(self, blocking: bool = False) -> DataFrame:
        self._plan = self._uncached or self._plan
        self._uncached = None
        self.is_cached = False
        return self

    def hint(self, name: str, *parameters: object) -> DataFrame:
        """A hint tunes a cluster's work, and changes no rows."""
        return self

    def repartition(self, numPartitions: int | ColumnOrName, *cols: Columns) -> DataFrame:
        if isinstance(numPartitions, int) and numPartitions < 1:
            raise IllegalArgumentException("invalid", f"there must be at least one partition, and not {numPartitions}")
        for key in unpacked(cols) if isinstance(numPartitions, int) else unpacked((numPartitions, *cols)):
            Scope(self._plan.fields, Reach.DROPPED).resolve(as_column(key)._expr)
        # How many partitions keys make is up to Spark, which makes one of few rows.
        is_split = isinstance(numPartitions, int) and numPartitions > 1
        return DataFrame(self.sparkSession, self._plan, self.isStreaming, is_split)

    repartitionByRange = repartition

    def coalesce(self, numPartitions: int) -> DataFrame:
        return self.repartition(numPartitions) if self._is_split or numPartitions < 1 else self


def _check_unchanged(fields: list[Field], columns: list[Json]) -> None:
    """A `*` in the text of `spark.sql` follows its table."""
    if fields and len(fields) != len(columns):
        raise AnalysisException("invalid", "a table's columns have changed since it was read", ["read it again"])


def _frame(value: object, needs: str) -> DataFrame:
    if not isinstance(value, DataFrame):
        help = ["finish the grouping with `.agg(...)` or `.count()`"] if isinstance(value, GroupedData) else []
        raise PySparkTypeError("type", f"{needs} a DataFrame, and this is {a_type(value)}", help)
    return value


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise PySparkTypeError("type", f"a string is needed here, and this is {a_type(value)}")
    return value


def _count(value: object) -> int:
    if not isinstance(value, int) or value < 0:
        raise PySparkValueError("invalid", f"a number of rows is needed here, and this is {value!r}")
    return value
