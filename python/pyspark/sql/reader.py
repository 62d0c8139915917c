"""`spark.read` and `spark.readStream`, which come down to what follows FROM."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Union

from _lakeloom.problems import suggest

from ..errors import AnalysisException, PySparkTypeError
from ._hints import unsupported
from ._options import Configured, Options, fabric_table
from ._text import a_type, backticks, literal, quote, split_name, table_name
from ._variables import filled, warn_if_unfilled
from .datasource import CaseInsensitiveDict
from .types import StructType, _as_schema

if TYPE_CHECKING:
    from .dataframe import DataFrame
    from .session import SparkSession

Path = Union[str, "os.PathLike[str]"]
Paths = Union[Path, Sequence[Path]]

#: Where Spark's readers and Auto Loader differ from `read_files`.
_SPARK_DEFAULTS = {"defaults": "spark"}
_DEFAULTS = {
    "csv": {"mode": "PERMISSIVE", **_SPARK_DEFAULTS},
    "json": {"mode": "PERMISSIVE", **_SPARK_DEFAULTS},
    "parquet": _SPARK_DEFAULTS,
    "text": _SPARK_DEFAULTS,
    "binaryfile": _SPARK_DEFAULTS,
    "xml": _SPARK_DEFAULTS,
    "excel": _SPARK_DEFAULTS,
    "cloudfiles": {"inferColumnTypes": "false", "useStrictGlobber": "false"},
}
#: They tune the work on a Delta table, and change no rows.
_NO_EFFECT = ("mergeSchema", "header", "inferSchema")
#: Only a stream has batches.
_LIMITS = ("maxFilesPerTrigger", "maxBytesPerTrigger")
#: The formats that have no path, and their functions.
_FUNCTIONS = {"kafka": "read_kafka", "rate": "read_rate", "rate-micro-batch": "read_rate"}


class DataFrameReader(Configured):
    _stream = ""

    def __init__(self, session: SparkSession) -> None:
        super().__init__()
        self._session = session
        self._schema: StructType | None = None

    def schema(self, schema: StructType | str) -> DataFrameReader:
        self._schema = _as_schema(schema)
        return self

    def table(self, tableName: str) -> DataFrame:
        tableName = filled(tableName)
        view = self._session._views.get(tableName)
        if view is not None:
            if self._stream and not view.isStreaming:
                raise AnalysisException("invalid", f"the view `{tableName}` is no stream", ["use `spark.read`"])
            return view
        return self._session._from(self._table(table_name(tableName)), split_name(tableName.strip()))

    def load(
        self,
        path: Paths | None = None,
        format: str | None = None,
        schema: StructType | str | None = None,
        **options: object,
    ) -> DataFrame:
        self.options(**options)
        if format is not None:
            self.format(format)
        if schema is not None:
            self.schema(schema)
        source = self._format or str(self._session.conf.get("spark.sql.sources.default"))
        if source in self._session.dataSource._sources:
            return self._custom(source, path)
        if source in _FUNCTIONS:
            return self._session._from(self._function(source))
        if source != "delta" and source not in _DEFAULTS:
            help = suggest(source, ["cloudFiles", "delta", *_DEFAULTS][:-1])
            raise unsupported(f"the format `{source}`", *help or ["save the data as csv, json, parquet, text or delta"])
        place = _one_path(Options(*self._options).take("path") if path is None else path)
        if source != "delta":
            return self._session._from(self._files(source, place))
        return self._session._from(self._table(fabric_table(place) or f"delta.{backticks(place)}"))

    def csv(
        self, path: Paths, schema: StructType | str | None = None, sep: str | None = None, **options: object
    ) -> DataFrame:
        return self.load(path, "csv", schema, sep=sep, **options)

    def json(self, path: Paths, schema: StructType | str | None = None, **options: object) -> DataFrame:
        return self.load(path, "json", schema, **options)

    def parquet(self, *paths: Path, **options: object) -> DataFrame:
        return self.load(paths, "parquet", None, **options)

    def text(self, paths: Paths, wholetext: bool = False, **options: object) -> DataFrame:
        return self.load(paths, "text", None, wholeText=wholetext or None, **options)

    def xml(
        self, path: Paths, rowTag: str | None = None, schema: StructType | str | None = None, **options: object
    ) -> DataFrame:
        return self.load(path, "xml", schema, rowTag=rowTag, **options)

    def excel(self, path: Paths, schema: StructType | str | None = None, **options: object) -> DataFrame:
        return self.load(path, "excel", schema, **options)

    def _custom(self, format: str, path: Paths | None) -> DataFrame:
        options = [*self._options, *([] if path is None else [("path", _one_path(path))])]
        source = self._session.dataSource._sources[format](CaseInsensitiveDict(dict(options)))
        schema = self._schema or _as_schema(source.schema())
        if self._stream:
            from . import _source_stream  # Few need it, and its own imports are slow.

            return self._session._from(_source_stream.lowered(source, schema))
        reader = source.reader(schema)
        rows = [row for partition in reader.partitions() or [None] for row in reader.read(partition)]
        return self._session._of_rows(rows, schema)

    def _function(self, source: str) -> str:
        if self._schema is not None:
            raise AnalysisException("invalid", f"`{source}` has its own schema", ["leave out `.schema(...)`"])
        if source == "rate-micro-batch" and "rowsPerBatch" not in self._options:
            raise AnalysisException("invalid", "`rate-micro-batch` needs the option `rowsPerBatch`")
        named = ", ".join(f"{quote(key)} => {literal(value)}" for key, value in self._options)
        return f"{self._stream}{_FUNCTIONS[source]}({named})"

    def _table(self, name: str) -> str:
        if self._schema is not None:
            raise AnalysisException("invalid", "a table has its own schema", ["leave out `.schema(...)`"])
        options = Options(*self._options)
        for ignored in ("path", *_NO_EFFECT, *(() if self._stream else _LIMITS)):
            options.take(ignored)
        source = f"STREAM {name}" if self._stream else _at_version(name, options)
        listed = ", ".join(f"{quote(key)} = {literal(value)}" for key, value in options)
        return f"{source} WITH ({listed})" if listed else source

    def _files(self, source: str, path: str) -> str:
        options = Options(*((_unprefixed(key), value) for key, value in self._options))
        options.take("path")
        if source == "cloudfiles" and not self._stream:
            raise AnalysisException("invalid", "`cloudFiles` is a stream", ["read it with `spark.readStream`"])
        if source == "cloudfiles" and "format" not in options:
            help = ['add `.option("cloudFiles.format", "csv")`, or json, parquet or text']
            raise AnalysisException("invalid", "Auto Loader needs the files' format", help)
        format = options.take("format") if source == "cloudfiles" else source
        if self._schema is not None:
            options.set("schema", ", ".join(field._ddl() for field in self._schema))
        infers = "inferSchema" in options or "inferColumnTypes" in options
        for key, value in _DEFAULTS[source].items():
            if key not in options and not (infers and key.startswith("infer")):
                options.set(key, value)
        named = (f"{quote(key)} => {literal(value)}" for key, value in [("format", format), *options])
        return f"{self._stream}read_files(\n  " + ",\n  ".join([literal(path), *named]) + "\n)"


class DataStreamReader(DataFrameReader):
    _stream = "STREAM "


def _unprefixed(key: str) -> str:
    return key[len("cloudFiles.") :] if key.lower().startswith("cloudfiles.") else key


def _one_path(given: Paths | None) -> str:
    """Several paths become one glob, so that their files share a schema."""
    if isinstance(given, (str, os.PathLike)):
        warn_if_unfilled(given)
        return os.fspath(given)
    if hasattr(type(given), "createTempView"):
        raise unsupported("reading the strings of a DataFrame as a file", "use `from_json` or `from_csv`")
    if not isinstance(given, (list, tuple)) or not given:
        raise PySparkTypeError("type", f"a path is needed here, and this is {a_type(given)}")
    paths = list(map(_one_path, given))
    folder = paths[0][: paths[0].rstrip("/").rfind("/") + 1]
    while not all(path.startswith(folder) for path in paths):
        folder = folder[: folder.rfind("/", 0, -1) + 1]
    return paths[0] if len(paths) == 1 else f"{folder}{{{','.join(it[len(folder) :].rstrip('/') for it in paths)}}}"


def _at_version(table: str, options: Options) -> str:
    def bound(start: str) -> str | None:
        version, time = options.take(start.format("version")), options.take(start.format("timestamp"))
        return version if version and version.isdigit() else (version or time) and literal(version or time)

    if options.take_flag("readChangeFeed") or options.take_flag("readChangeData"):
        first, last = bound("starting{}"), bound("ending{}")
        if first is None:
            raise AnalysisException("invalid", "a change feed needs a start", ['add `.option("startingVersion", 0)`'])
        return f"table_changes({', '.join(filter(None, [literal(table), first, last]))})"
    kind = "VERSION" if "versionAsOf" in options else "TIMESTAMP"
    point = bound("{}AsOf")
    return f"{table} {kind} AS OF {point}" if point else table
