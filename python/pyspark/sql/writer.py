"""`df.write`. A table is written with SQL statements, as Delta Lake would write it, and files by the engine."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING

from _lakeloom.problems import suggest

from ..errors import AnalysisException, IllegalArgumentException
from . import _engine, _settings
from ._hints import unsupported
from ._options import Configured, Options, fabric_table
from ._text import literal, quote, table_name
from ._variables import filled, warn_if_unfilled
from .column import unpacked
from .types import ArrayType, DataType, MapType, StructField, StructType

if TYPE_CHECKING:
    from .dataframe import DataFrame
    from .reader import Path

_MODES = {"append": "append", "overwrite": "overwrite", "ignore": "ignore"}
_MODES |= dict.fromkeys(["error", "errorifexists", "default"], "error")
#: They change how a table's files are laid out, or mean nothing to Delta Lake.
_NO_EFFECT = ("compression", "header", "inferSchema", "maxRecordsPerFile", "optimizeWrite", "parquet.vorder.enabled")
#: Only a stream's writer reads these.
_OF_STREAMS = ("checkpointLocation", "queryName")


class DataFrameWriter(Configured):
    def __init__(self, frame: DataFrame) -> None:
        super().__init__()
        self._frame = frame
        self._mode = "error"
        self._partitions: list[str] = []
        self._clustering: list[str] = []

    def mode(self, saveMode: str | None) -> DataFrameWriter:
        if saveMode is not None:
            if saveMode.lower() not in _MODES:
                help = ["the modes are append, overwrite, ignore and error"]
                raise IllegalArgumentException("invalid", f"there is no mode '{saveMode}'", help)
            self._mode = _MODES[saveMode.lower()]
        return self

    def partitionBy(self, *cols: str | Sequence[str]) -> DataFrameWriter:
        self._partitions = [field.name for field in self._frame._named(unpacked(cols))]
        return self

    def clusterBy(self, *cols: str | Sequence[str]) -> DataFrameWriter:
        """Sorts this write. A table that `saveAsTable` creates or redefines gets CLUSTER BY, and sorts all writes."""
        self._clustering = [field.name for field in self._frame._named(unpacked(cols))]
        return self

    def _configure(
        self, format: str | None, mode: str | None, partitionBy: str | Sequence[str] | None, options: dict[str, object]
    ) -> Options:
        if format is not None:
            self.format(format)
        if partitionBy is not None:
            self.partitionBy(partitionBy)
        return self.mode(mode).options(**options)._batch_options()

    def _batch_options(self) -> Options:
        options = Options(*self._options)
        for name in _OF_STREAMS:
            options.take(name)
        return options

    def save(
        self,
        path: Path | None = None,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        **options: object,
    ) -> None:
        given = self._configure(format, mode, partitionBy, options)
        warn_if_unfilled(path)
        as_option = given.take("path")
        if not (path := path or as_option):
            raise IllegalArgumentException("invalid", "`save` needs a path", ["for a table, use `saveAsTable(name)`"])
        source = self._format or self._frame.sparkSession.conf.get("spark.sql.sources.default")
        if source == "delta" and (table := fabric_table(os.fspath(path))):
            self.option("path", None).saveAsTable(table)
            return
        if source == "delta" and _takes_new_columns(given):
            given.set("mergeSchema", True)
        _engine.ask(
            "save",
            sql=self._sorted()._action("save"),
            path=os.fspath(path),
            format=source,
            mode=self._mode,
            options=dict(given),
            partition_by=self._partitions,
        )

    def csv(self, path: Path, mode: str | None = None, **options: object) -> None:
        self.format("csv").save(path, None, mode, None, **options)

    def json(self, path: Path, mode: str | None = None, **options: object) -> None:
        self.format("json").save(path, None, mode, None, **options)

    def text(self, path: Path, **options: object) -> None:
        self.format("text").save(path, None, None, None, **options)

    def parquet(
        self, path: Path, mode: str | None = None, partitionBy: str | Sequence[str] | None = None, **options: object
    ) -> None:
        self.save(path, "parquet", mode, partitionBy, **options)

    def insertInto(self, tableName: str, overwrite: bool | None = None) -> None:
        if self._partitions:
            raise AnalysisException("invalid", "`insertInto` uses the table's partitions", ["leave out `partitionBy`"])
        query = self._sorted()._action("insertInto")
        table = table_name(filled(tableName))
        self._check_clustering(table)
        options = self._batch_options()
        replaces = self._mode == "overwrite" if overwrite is None else overwrite
        _run(f"INSERT {_target(table, replaces, options, '')}\n{query}", options)

    def saveAsTable(
        self,
        name: str,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        **options: object,
    ) -> None:
        given = self._configure(format, mode, partitionBy, options)
        query, table = self._frame._action("saveAsTable"), table_name(filled(name))
        merges = _takes_new_columns(given)
        redefines = given.take_flag("overwriteSchema")
        layout, properties = self._layout(given), _take_properties(given)
        # A pipeline writes no table, whether it exists or not.
        present = None if _engine.in_pipeline() else _engine.table_schema(table)
        if present is None:
            given.take("replaceWhere"), given.take("partitionOverwriteMode")
            _run(f"CREATE TABLE {table}{layout}{_with_properties(properties)} AS\n{query}", given)
        elif self._mode == "error":
            help = ['add `.mode("append")` or `.mode("overwrite")`']
            raise AnalysisException("duplicate", f"the table `{name}` already exists", help)
        elif self._mode == "overwrite" and redefines:
            properties = {row.key: row.value for row in _engine.rows(f"SHOW TBLPROPERTIES {table}")} | properties
            _run(f"CREATE OR REPLACE TABLE {table}{layout}{_with_properties(properties)} AS\n{query}", given)
        elif self._mode != "ignore":
            target = _target(table, self._mode == "overwrite", given, " BY NAME")
            self._check_layout(table)
            self._check_clustering(table)
            self._check_types(table, present)
            new = _new_fields(self._frame.schema, present)
            if new and not merges:
                option = "overwriteSchema" if self._mode == "overwrite" else "mergeSchema"
                help = [*suggest(new[0], present.names), f'to add it, write with `.option("{option}", "true")`']
                raise AnalysisException("invalid", f"the table `{table}` has no column `{new[0]}`", help)
            query = self._sorted()._action("saveAsTable")
            _run(f"INSERT {'WITH SCHEMA EVOLUTION ' if new else ''}{target}\n{query}", given)

    def _sorted(self) -> DataFrame:
        """The rows in the order of `clusterBy`, for a destination that may have no CLUSTER BY to sort them."""
        if not self._clustering:
            return self._frame
        return self._frame.orderBy(*map(quote, self._clustering))

    def _layout(self, options: Options) -> str:
        clauses = [f" USING {quote(self._format)}"] if self._format else []
        if self._partitions:
            clauses.append(f" PARTITIONED BY ({', '.join(map(quote, self._partitions))})")
        if self._clustering:
            clauses.append(f" CLUSTER BY ({', '.join(map(quote, self._clustering))})")
        if path := options.take("path"):
            clauses.append(f" LOCATION {literal(path)}")
        return "".join(clauses)

    def _check_layout(self, table: str) -> None:
        """A write to a table that exists may only repeat its format and its partitions."""
        if self._format not in (None, "delta"):
            raise AnalysisException("invalid", f"`{table}` is a Delta table, and this writes {self._format}")
        kept = _engine.partition_columns(table) if self._partitions else []
        if [name.lower() for name in self._partitions] != [name.lower() for name in kept]:
            message = (
                f"`{table}` is partitioned by {', '.join(kept) or 'nothing'}, and not by {', '.join(self._partitions)}"
            )
            help = ['leave out `partitionBy`, or overwrite with `.option("overwriteSchema", "true")`']
            raise AnalysisException("invalid", message, help)

    def _check_clustering(self, table: str) -> None:
        """A table with CLUSTER BY would put the rows in its own order again."""
        if not self._clustering or _engine.in_pipeline():
            return
        kept = _engine.clustering_columns(table)
        if kept and [name.lower() for name in self._clustering] != [name.lower() for name in kept]:
            message = f"`{table}` is clustered by {', '.join(kept)}, and not by {', '.join(self._clustering)}"
            help = ['leave out `clusterBy`, or overwrite with `.option("overwriteSchema", "true")`']
            raise AnalysisException("invalid", message, help)

    def _check_types(self, table: str, present: StructType) -> None:
        """INSERT would cast the values, and Delta Lake's writer refuses them."""
        for given, kept in _namesakes(self._frame.schema, present):
            if not _fits(given.dataType, kept.dataType):
                theirs, ours = kept.dataType.simpleString(), given.dataType.simpleString()
                help = [f'convert it with `.cast("{theirs}")`, or overwrite with `.option("overwriteSchema", "true")`']
                raise AnalysisException("type", f"`{kept.name}` is {theirs} in `{table}`, and {ours} here", help)


def _takes_new_columns(options: Options) -> bool:
    if "mergeSchema" in options:
        return options.take_flag("mergeSchema")
    return _settings.flag("spark.databricks.delta.schema.autoMerge.enabled")


def _new_fields(given: DataType, kept: DataType) -> list[str]:
    """The paths of those that the table lacks, at any depth."""
    if isinstance(given, ArrayType) and isinstance(kept, ArrayType):
        return _new_fields(given.elementType, kept.elementType)
    if isinstance(given, MapType) and isinstance(kept, MapType):
        return _new_fields(given.keyType, kept.keyType) + _new_fields(given.valueType, kept.valueType)
    if not (isinstance(given, StructType) and isinstance(kept, StructType)):
        return []
    known = {name.lower() for name in kept.names}
    paths = [name for name in given.names if name.lower() not in known]
    for ours, theirs in _namesakes(given, kept):
        paths += [f"{ours.name}.{path}" for path in _new_fields(ours.dataType, theirs.dataType)]
    return paths


def _namesakes(given: StructType, kept: StructType) -> list[tuple[StructField, StructField]]:
    return [(a, b) for a in given for b in kept if a.name.lower() == b.name.lower()]


def _fits(given: DataType, kept: DataType) -> bool:
    if isinstance(given, StructType) and isinstance(kept, StructType):
        return all(_fits(a.dataType, b.dataType) for a, b in _namesakes(given, kept))
    if isinstance(given, ArrayType) and isinstance(kept, ArrayType):
        return _fits(given.elementType, kept.elementType)
    if isinstance(given, MapType) and isinstance(kept, MapType):
        return _fits(given.keyType, kept.keyType) and _fits(given.valueType, kept.valueType)
    names = given.simpleString(), kept.simpleString()
    return names[0] in ("void", names[1]) or names in combinations(("tinyint", "smallint", "int", "bigint"), 2)


def _take_properties(options: Options) -> dict[str, str]:
    return {key: options.take(key) or "" for key, _ in options if key.lower().startswith("delta.")}


def _with_properties(properties: dict[str, str]) -> str:
    listed = ", ".join(f"{literal(key)} = {literal(value)}" for key, value in properties.items())
    return f" TBLPROPERTIES ({listed})" if listed else ""


def _target(table: str, overwrite: bool, options: Options, matching: str) -> str:
    """What stands between INSERT and the query."""
    condition, partitions = options.take("replaceWhere"), options.take("partitionOverwriteMode") or "static"
    if overwrite and partitions.lower() != "static":
        raise unsupported("overwriting only some partitions", "delete their rows with `spark.sql`, and append")
    if overwrite and condition:
        return f"INTO {table}{matching} REPLACE WHERE {filled(condition)}"
    return f"{'OVERWRITE' if overwrite else 'INTO'} {table}{matching}"


def _run(statement: str, unused: Options) -> None:
    for key, _ in unused:
        if key.lower() not in map(str.lower, _NO_EFFECT):
            help = suggest(key, ["mergeSchema", "overwriteSchema", "path", "replaceWhere"])
            raise unsupported(f"the option `{key}` for writing a table", *help or ["leave it out"])
    _engine.ask("execute", sql=statement)
