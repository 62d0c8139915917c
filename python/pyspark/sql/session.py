"""`spark`, where DataFrames start. There is one session, as there is one engine."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from ..errors import PySparkTypeError
from . import _arrow, _engine, _local, _outline, _pandas, _parameters, _settings
from ._context import Context
from ._fields import Field, Reach
from ._hints import Helpful
from ._inference import Inference
from ._plan import Plan, Query, Table
from ._rdd import RDD
from ._select import with_steps
from ._text import a_type, quote
from ._values import Json, to_schema, to_type
from ._variables import filled
from ._views import Views, with_views
from .catalog import Catalog
from .conf import RuntimeConfig, SparkConf
from .dataframe import DataFrame
from .datasource import DataSourceRegistration
from .observation import Observation
from .reader import DataFrameReader, DataStreamReader
from .streaming import StreamingQueryManager
from .types import DataType, StructType, _as_type
from .udf import UDFRegistration

#: The release of Spark whose answers the tests record.
VERSION = "4.3.0"


class SparkContext(Helpful):
    """Scripts often begin with these calls."""

    version = VERSION
    appName = "Lakeloom"
    master = "local"
    defaultParallelism = 1

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> SparkContext:
        return SparkSession.builder.config(conf=conf).getOrCreate().sparkContext

    def parallelize(self, c: Iterable[Any], numSlices: int | None = None) -> RDD:
        return RDD(list(c).copy)

    def textFile(self, name: str, minPartitions: int | None = None) -> RDD:
        return _session.read.text(name).rdd.keys()

    def broadcast(self, value: object) -> SimpleNamespace:
        return SimpleNamespace(value=value, unpersist=self._no_cluster, destroy=self._no_cluster)

    def _no_cluster(self, *args: object) -> None:
        """There are no logs, jobs or checkpoints to set up."""

    setLogLevel = setJobDescription = setCheckpointDir = stop = _no_cluster


class Builder(Helpful):
    def __init__(self, settings: Mapping[str, Any] | None = None) -> None:
        self._settings = dict(settings or {})

    def config(
        self,
        key: str | None = None,
        value: object = None,
        conf: SparkConf | None = None,
        *,
        map: Mapping[str, Any] | None = None,
    ) -> Builder:
        given = [*(conf.getAll() if conf else ()), *(map or {}).items(), *([(key, value)] if key else ())]
        return Builder(self._settings | dict(given))

    def _no_cluster(self, *args: object) -> Builder:
        return self

    appName = master = enableHiveSupport = _no_cluster

    def getOrCreate(self) -> SparkSession:
        for key, value in self._settings.items():
            _session.conf.set(key, value)
        return _session


class SparkSession(Helpful):
    builder = Builder()
    conf = RuntimeConfig()
    sparkContext = SparkContext()
    udf = UDFRegistration()
    version = VERSION

    def __init__(self) -> None:
        self.catalog = Catalog(self)
        self.dataSource = DataSourceRegistration()
        self.streams = StreamingQueryManager()
        self._views = Views(self._query)
        #: The groups of streams that pandas functions get whole, which only a pipeline can refresh.
        self._over_groups: set[Plan] = set()
        #: For each checkpoint's relation, the query that filled it.
        self._snapshots: dict[str, str] = {}
        #: The observations that wait for an action, by the plans that they watch.
        self._observations: dict[Plan, Observation] = {}
        #: Is told the name of each action before it runs, and may refuse it.
        self._before_action: Callable[[str], None] = lambda action: None
        #: A notebook may alter a table that it has read, and the DataFrame then keeps the columns that it had.
        self._tables_may_change = False

    @classmethod
    def _reset(cls) -> None:
        """Forgets what earlier code did."""
        _session._views = Views(_session._query)
        _session.dataSource = DataSourceRegistration()
        _session.streams = StreamingQueryManager()
        _engine.before_reading = _session.streams._catch_up
        _session._over_groups.clear()
        _session._snapshots.clear()
        _session._observations.clear()
        _session.catalog = Catalog(_session)
        _session._tables_may_change = not _engine.in_pipeline()

    @classmethod
    def active(cls) -> SparkSession:
        return _session

    getActiveSession = active

    def stop(self) -> None:
        """The session ends with the command."""

    @property
    def read(self) -> DataFrameReader:
        return DataFrameReader(self)

    @property
    def readStream(self) -> DataStreamReader:
        return DataStreamReader(self)

    def table(self, tableName: str) -> DataFrame:
        return self.read.table(tableName)

    def range(self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None) -> DataFrame:
        bounds = [0, start] if end is None else [start, end]
        frame = self._from(f"range({', '.join(str(operator.index(it)) for it in bounds + [step] * (step != 1))})")
        frame._fields[0].nullable = False
        frame._plan.context = Context()  # It reads no table.
        return frame if numPartitions is None else frame.repartition(numPartitions)

    def sql(
        self, sqlQuery: str, args: Mapping[str, object] | Sequence[object] | None = None, **kwargs: object
    ) -> DataFrame:
        if not isinstance(sqlQuery, str):
            raise PySparkTypeError("type", f"`spark.sql` takes a string, and this is {a_type(sqlQuery)}")
        statement, frames = _parameters.format(sqlQuery, kwargs) if kwargs else (sqlQuery, {})
        return self._query(filled(statement), frames, **_parameters.for_markers(args or {}))

    def _query(self, statement: str, frames: Mapping[str, DataFrame] | None = None, **arguments: object) -> DataFrame:
        """`frames` are views that only this statement has, and `arguments` fill its markers."""
        outline = _outline.statement(statement, **arguments)
        if "command" in outline:
            return self._command(outline["command"])
        _engine.before_reading()
        views = {name: self._views.frame(name, definition) for name, definition in outline["views"].items()}
        query, steps = with_views(_outline.seeded(outline), {**views, **(frames or {})})
        answer = _engine.ask("describe", sql=with_steps(steps, query))
        is_pinned = self._tables_may_change and outline["selects_star"] and not answer["streaming"]
        return DataFrame(self, Query(query, _fields(answer["columns"]), steps, is_pinned), answer["streaming"])

    def _command(self, statement: str) -> DataFrame:
        """Runs a statement now, and gives the rows of its result."""
        result = _engine.ask("execute", sql=statement, utc=True)
        return self._of_rows(_engine.read_rows(result), to_schema(result["columns"]))

    def createDataFrame(
        self,
        data: Iterable[Any] | RDD,
        schema: DataType | str | Sequence[str] | None = None,
        samplingRatio: float | None = None,
        verifySchema: bool = True,
    ) -> DataFrame:
        if isinstance(data, RDD):
            data = data.collect()
        if isinstance(data, (DataFrame, Mapping, str)) or not (isinstance(data, Iterable) or _arrow.is_table(data)):
            raise PySparkTypeError("type", f"`createDataFrame` takes a list of rows, and this is {a_type(data)}")
        kind = _as_type(schema) if isinstance(schema, (DataType, str)) else None
        names = [] if isinstance(schema, (DataType, str)) else list(schema or [])
        if _pandas.is_frame(data):
            declared = kind if isinstance(kind, StructType) else None
            rows, found = _pandas.local_rows(data, declared)
        elif _arrow.is_table(data):
            rows, found = _arrow.local_rows(data)
            found = kind if isinstance(kind, StructType) else found
        elif kind is None:
            rows = list(data)
            dicts_are_structs = _settings.flag("spark.sql.pyspark.inferNestedDictAsStruct.enabled")
            found = Inference(dicts_are_structs).schema(rows, names)
        elif isinstance(kind, StructType):
            rows, found = list(data), kind
        else:
            rows, found = [(value,) for value in data], StructType().add("value", kind)
        frame = self._of_rows(rows, found)
        names += frame.columns[len(names) :]
        return frame if names == frame.columns else frame.toDF(*names)

    def _of_rows(self, rows: Sequence[Any], schema: StructType) -> DataFrame:
        text = _local.query(rows, schema)
        is_large = len(rows) >= _arrow.MANY_ROWS and not _engine.in_pipeline()
        if is_large and _arrow.suits(schema) and (encoded := _arrow.encode(rows, schema)):
            text = self._keep(*encoded, schema.names, text)
        plan = Query(text, map(Field.declared, schema), {})
        plan.context = plan.context._replace(schema=())  # It reads no table.
        return DataFrame(self, plan, streaming=False)

    def _keep(self, arrow: str, values: list[str], names: list[str], query: str) -> str:
        """Hands rows to the engine once, and gives a query for them. A lake view gets the `query` that spells them."""
        kept = _engine.ask("keep", arrow=arrow)
        numbered = ", ".join(f"column_{number}" for number in range(len(names)))
        self._snapshots[kept] = f"SELECT * FROM (\n{query}\n) AS spelt({numbered})"
        listed = ", ".join(f"{value} AS {quote(name)}" for value, name in zip(values, names))
        return f"SELECT {listed}\nFROM {kept} AS kept"

    def _from(self, source: str, qualifier: tuple[str, ...] = ()) -> DataFrame:
        _engine.before_reading()  # A stream may give the table a column.
        answer = _engine.ask("describe", sql=f"SELECT * FROM {source}")
        fields = _fields(answer["columns"], qualifier) + _fields(answer["hidden"], qualifier, Reach.HIDDEN)
        pinned = self._tables_may_change and not answer["streaming"]
        return DataFrame(self, Table(source, fields, pinned), answer["streaming"])


def _fields(columns: list[Json], qualifier: tuple[str, ...] = (), reach: Reach = Reach.VISIBLE) -> list[Field]:
    fields = []
    for column in columns:
        field = Field(column["name"], to_type(column["type"]), qualifier or tuple(column.get("qualifier", ())), reach)
        field.nullable = column.get("nullable", True)
        field.metadata = {"comment": column["comment"]} if column.get("comment") else {}
        fields.append(field)
    return fields


_session = SparkSession()
