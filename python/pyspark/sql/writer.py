"""`df.write` and `df.writeTo`. They only gather what they are told, and the engine decides what that means."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

from ..errors import AnalysisException, IllegalArgumentException
from . import _engine
from ._changes import in_sql
from ._expressions import Name
from ._hints import unsupported
from ._options import Configured, Options, fabric_table
from ._text import table_name
from ._values import Json
from ._variables import filled, warn_if_unfilled
from .column import Column, ColumnOrName, as_column, unpacked

if TYPE_CHECKING:
    from .dataframe import DataFrame
    from .reader import Path

Self = TypeVar("Self", bound="FormatWriter")

_MODES = {"append": "append", "overwrite": "overwrite", "ignore": "ignore"}
_MODES |= dict.fromkeys(["error", "errorifexists", "default"], "error")
#: Only a stream's writer reads these.
_OF_STREAMS = ("checkpointLocation", "queryName")


class Writer(Configured):
    def __init__(self, frame: DataFrame) -> None:
        super().__init__()
        self._frame = frame
        self._partitions: list[str] = []
        self._clustering: list[str] = []
        self._properties: dict[str, str] = {}

    def _names(self, cols: Sequence[str | Sequence[str]]) -> list[str]:
        return [field.name for field in self._frame._named(unpacked(tuple(cols)))]

    def _sink_options(self) -> Options:
        options = Options(*self._options)
        for name in _OF_STREAMS:
            options.take(name)
        return options

    def _destination(self, method: str, target: str, mode: str, **more_options: str) -> Json:
        options = Options(*self._sink_options(), *more_options.items())
        if condition := options.take("replaceWhere"):
            options.set("replaceWhere", filled(condition))
        return {
            "method": method,
            "target": target,
            "format": self._format,
            "mode": mode,
            "options": dict(options),
            "partition_by": self._partitions,
            "cluster_by": self._clustering,
            "properties": self._properties,
        }

    def _send(self, method: str, target: str, mode: str, **more_options: str) -> None:
        destination = self._destination(method, target, mode, **more_options)
        _engine.ask("save", sql=self._frame._action(method), **destination)


class FormatWriter(Writer):
    """What `df.write` and `df.writeStream` share, and `df.writeTo` lacks."""

    def partitionBy(self: Self, *cols: str | Sequence[str]) -> Self:
        self._partitions = self._names(cols)
        return self

    def clusterBy(self: Self, *cols: str | Sequence[str]) -> Self:
        """Sorts this write. A table that `saveAsTable` creates or redefines gets CLUSTER BY, and sorts all writes."""
        self._clustering = self._names(cols)
        return self

    def _configure(
        self, format: str | None, partitionBy: str | Sequence[str] | None, options: dict[str, object]
    ) -> None:
        if format is not None:
            self.format(format)
        if partitionBy is not None:
            self.partitionBy(partitionBy)
        self.options(**options)

    def _table_at(self, path: Path) -> str | None:
        """Settles the format, and gives the table that the path stands for on Fabric."""
        self.format(self._format or str(self._frame.sparkSession.conf.get("spark.sql.sources.default")))
        return fabric_table(os.fspath(path)) if self._format == "delta" else None


class DataFrameWriter(FormatWriter):
    _mode = "error"

    def mode(self, saveMode: str | None) -> DataFrameWriter:
        if saveMode is not None:
            if saveMode.lower() not in _MODES:
                help = ["the modes are append, overwrite, ignore and error"]
                raise IllegalArgumentException("invalid", f"there is no mode '{saveMode}'", help)
            self._mode = _MODES[saveMode.lower()]
        return self

    def save(
        self,
        path: Path | None = None,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        **options: object,
    ) -> None:
        self.mode(mode)._configure(format, partitionBy, options)
        warn_if_unfilled(path)
        if not (path := path or Options(*self._options).take("path")):
            raise IllegalArgumentException("invalid", "`save` needs a path", ["for a table, use `saveAsTable(name)`"])
        if table := self._table_at(path):
            self.option("path", None).saveAsTable(table)
        else:
            self._send("save", os.fspath(path), self._mode)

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
        replaces = self._mode == "overwrite" if overwrite is None else overwrite
        self._send("insertInto", table_name(filled(tableName)), "overwrite" if replaces else "append")

    def saveAsTable(
        self,
        name: str,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        **options: object,
    ) -> None:
        self.mode(mode)._configure(format, partitionBy, options)
        self._send("saveAsTable", table_name(filled(name)), self._mode)


class DataFrameWriterV2(Writer):
    def __init__(self, df: DataFrame, table: str) -> None:
        super().__init__(df)
        self._table = table_name(filled(table))

    def using(self, provider: str) -> DataFrameWriterV2:
        return self.format(provider)

    def tableProperty(self, property: str, value: str) -> DataFrameWriterV2:
        self._properties[property] = value
        return self

    def partitionedBy(self, col: ColumnOrName, *cols: ColumnOrName) -> DataFrameWriterV2:
        names = []
        for column in (col, *cols):
            name = as_column(column)._expr.only
            if not isinstance(name, Name) or len(name.parts) > 1:
                raise unsupported("partitioning by an expression", "add it as a column, and partition by that")
            names.append(name.parts[0])
        self._partitions = self._names(names)
        return self

    def clusterBy(self, col: str, *cols: str) -> DataFrameWriterV2:
        self._clustering = self._names([col, *cols])
        return self

    def create(self) -> None:
        self._send("writeTo", self._table, "error")

    def replace(self) -> None:
        self._send("writeTo", self._table, "replace")

    def createOrReplace(self) -> None:
        self._send("writeTo", self._table, "createOrReplace")

    def append(self) -> None:
        self._send("writeTo", self._table, "append")

    def overwrite(self, condition: Column) -> None:
        self._send("writeTo", self._table, "overwrite", replaceWhere=in_sql(condition, {}))

    def overwritePartitions(self) -> None:
        self._send("writeTo", self._table, "overwrite", partitionOverwriteMode="dynamic")
