"""Reads files as `read_files` and Auto Loader do, with Spark's own readers.

Those take a CSV file's columns by position, and turn a value that does not fit into NULL without a word. So the files
are read as text here, and then matched by name and typed.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

#: How many values beyond its header a CSV row can have rescued.
SURPLUS = 32
#: For each decimal point, the marks between thousands that go with it.
GROUP_MARKS = {".": "[,'\u2019]", ",": "[. \u00a0\u202f]"}


class Parsed(NamedTuple):
    rows: DataFrame
    #: Each column's value.
    values: dict[str, Column]
    #: A JSON object of all that has found no column, or does not fit its own.
    leftovers: Column
    #: Whether that would be lost without a column to rescue it into.
    loses_values: Column
    #: Whether the row as a whole has the wrong form.
    is_malformed: Column


class Files(NamedTuple):
    folder: str
    #: The folder as the pipeline spells it, which is how `_metadata` gives it.
    shown: str
    format: str
    columns: Mapping[str, str]
    file: str = ""
    glob: str = ""
    #: A glob for the files' own names.
    names: str | None = None
    #: Whether folders that are no partitions are left out.
    partitions_only: bool = False
    #: In microseconds.
    modified_from: int | None = None
    modified_before: int | None = None
    #: The columns that `key=value` folders give.
    partitions: Mapping[str, str] = {}
    #: How values of the types `date` and `timestamp` are written.
    patterns: Mapping[str, str] = {}
    rescued: str | None = None
    mode: str | None = None
    metadata: bool = False
    #: Of CSV files: their columns' `names`, the `cells` that spell those, and which `files` have them unless all do.
    headers: Sequence[Mapping[str, list[str]]] = ()
    #: Of CSV columns that are spelt as in some country: the point of numbers, or the pattern of times.
    spellings: Mapping[str, str] = {}
    keeps_empty_rows: bool = False
    #: The options that say what JSON may be like.
    liberties: Mapping[str, str] = {}
    options: Mapping[str, Any] = {}

    def read(self, reader: Any) -> DataFrame:
        # A stream would pass over a file that is a week older than the newest.
        reader = reader.options(**self.options, recursiveFileLookup=True, maxFileAge="36500d")
        if self.names:
            reader = reader.option("pathGlobFilter", self.names)
        parsed = {"csv": self._csv, "json": self._json}.get(self.format, self._typed)(reader)
        columns = [value.alias(name) for name, value in parsed.values.items()]
        columns += [self._partition(name).cast(kind).alias(name) for name, kind in self.partitions.items()]
        if self.rescued:
            path = F.substring(F.to_json(F.struct(self._path().alias("_file_path"))), 2, 1 << 20)
            rescued = F.concat(F.regexp_replace(parsed.leftovers, r"\}$", ","), path)
            columns.append(F.when(parsed.leftovers != "{}", rescued).alias(self.rescued))
        if self.metadata:
            metadata = F.col("_metadata").withField("file_path", self._path())
            columns.append(metadata.withField("file_name", F.substring_index(self._name(), "/", -1)).alias("_metadata"))
        return parsed.rows.where(self._keeps(parsed)).select(*columns)

    def _load(self, reader: Any, format: str, schema: Mapping[str, str]) -> DataFrame:
        def literal(text: str) -> str:
            return re.sub(r"[][{}*?\\,]", r"\\\g<0>", text)

        # A stream takes a single file only as a glob.
        path = f"{literal(self.folder)}/{'{' + literal(self.file) + '}' if self.file else self.glob}"
        rows = reader.load(path, format=format, schema=_ddl(schema)).select("*", "_metadata")
        if self.partitions_only:
            named_levels = len(self.glob.split("/")) if self.glob else 0
            rows = rows.where(self._name().rlike(f"^([^/]*/){{0,{named_levels}}}([^/]*=[^/]*/)*[^/]*$"))
        modified = F.unix_micros("_metadata.file_modification_time")
        if self.modified_from is not None:
            rows = rows.where(modified >= self.modified_from)
        return rows if self.modified_before is None else rows.where(modified < self.modified_before)

    def _name(self) -> Column:
        """The file's path below the folder."""
        folder = urlsplit(self.folder.replace("#", "%23").replace("?", "%3F")).path
        start = F.lit(folder.replace("%23", "#").replace("%3F", "?").rstrip("/") + "/")
        path = F.url_decode(F.replace("_metadata.file_path", F.lit("+"), F.lit("%2B")))
        return F.substr(path, F.position(start, path) + F.length(start))

    def _path(self) -> Column:
        return F.concat(F.lit(self.shown and f"{self.shown}/"), self._name())

    def _partition(self, name: str) -> Column:
        value = F.regexp_extract(self._name(), f"(?i)(?:^|/){re.escape(name)}=([^/]*)/", 1)
        decoded = F.url_decode(F.replace(value, F.lit("+"), F.lit("%2B")))
        return F.when(~value.isin("", "__HIVE_DEFAULT_PARTITION__"), decoded)

    def _keeps(self, parsed: Parsed) -> Column:
        loses_values = parsed.loses_values & F.lit(not self.rescued)
        if self.mode == "PERMISSIVE":
            return F.lit(True)
        if self.mode == "DROPMALFORMED":
            return ~(loses_values | parsed.is_malformed)
        is_wrong = loses_values | parsed.is_malformed if self.mode == "FAILFAST" else loses_values
        message = F.concat(self._path(), F.lit(" has a row that does not fit its schema: "), parsed.leftovers)
        return F.when(is_wrong, F.raise_error(message)).otherwise(True)

    def _convert(self, text: Column, kind: str) -> Column:
        if kind in self.patterns:
            return F.try_to_timestamp(F.trim(text), F.lit(self.patterns[kind])).cast(kind)
        if self.format == "json" and kind in ("double", "float"):
            # Spark puts quotes around these when it reads them as text.
            text = F.regexp_replace(text, '^"(NaN|-?Infinity)"$', "$1")
        return F.from_json(text, kind) if kind.endswith(">") else text.try_cast(kind)

    def _respelt(self, column: str, text: Column) -> Column:
        """A value that is not spelt as its column is stays as it is."""
        spelling = self.spellings.get(column)
        if spelling is None:
            return text
        if spelling not in GROUP_MARKS:
            return F.coalesce(F.try_to_timestamp(F.trim(text), F.lit(spelling)).cast("string"), text)
        marks = GROUP_MARKS[spelling]
        whole = rf"(\d+|[1-9]\d?\d?({marks}\d\d\d?)*{marks}\d\d\d)"
        is_number = F.trim(text).rlike(rf"^[-+]?{whole}([{spelling}]\d+([eE][-+]?\d+)?)?$")
        return F.when(is_number, F.translate(F.regexp_replace(text, marks, ""), spelling, ".")).otherwise(text)

    def _typed(self, reader: Any) -> Parsed:
        """Parquet and text files say themselves what they hold."""
        values = {name: _column(name) for name in self.columns}
        return Parsed(self._load(reader, self.format, self.columns), values, F.lit("{}"), F.lit(False), F.lit(False))

    def _csv(self, reader: Any) -> Parsed:
        first, width = self.headers[0], max(len(header["names"]) for header in self.headers)
        is_uniform = "files" not in first
        names = first.get("cells", first["names"]) if is_uniform else [f"_c{index}" for index in range(width)]
        reader = reader.options(multiLine=True, enforceSchema=not is_uniform, columnNameOfCorruptRecord="__ragged")
        rows = self._load(reader, "csv", dict.fromkeys([*names, "__ragged"], "string"))
        wide = _ddl({f"_c{index}": "string" for index in range(width + SURPLUS)})
        dialect = {key: self.options[key] for key in ("sep", "quote", "escape") if key in self.options}
        rows = rows.select("*", F.from_csv("__ragged", wide, dialect).alias("__all"), self._header().alias("__header"))
        cells = [*map(_column, names), *(F.col(f"__all._c{index}") for index in range(width, width + SURPLUS))]

        def cell(positions: Iterable[int | None]) -> Column:
            """The cell at a position for each header."""
            found = [
                cells[at] if is_uniform else F.when(F.col("__header") == index, cells[at])
                for index, at in enumerate(positions)
                if at is not None
            ]
            return F.coalesce(*found, F.lit(None).cast("string"))

        def named(name: str) -> Column:
            return cell(it["names"].index(name) if name in it["names"] else None for it in self.headers)

        texts = {name: named(name) for header in self.headers for name in header["names"]}
        values: dict[str, Column] = {}
        misfits: dict[str, Column] = {}
        for column, kind in self.columns.items():
            spellings = [name for name in texts if name.lower() == column.lower()]
            text = F.coalesce(*map(texts.get, spellings), cell([]))
            values[column] = self._convert(self._respelt(column, text), kind)
            misfits |= {it: F.when(values[column].isNull() & _is_filled(texts[it]), texts[it]) for it in spellings}
        taken = {name.lower() for name in [*self.columns, *self.partitions]}
        unknown = {name: text for name, text in texts.items() if name.lower() not in taken}
        surplus = {
            f"_corrupt_record_{at}": cell(at if at >= len(header["names"]) else None for header in self.headers)
            for at in range(min(len(header["names"]) for header in self.headers), len(cells))
        }
        leftovers = F.to_json(F.struct(*(it.alias(name) for name, it in {**misfits, **unknown, **surplus}.items())))
        loses_values = _any(it.isNotNull() for it in [*misfits.values(), *surplus.values()])
        has_leftovers = loses_values | _any(it.isNotNull() for it in unknown.values())
        is_kept = F.lit(True) if self.keeps_empty_rows else _any(map(_is_filled, cells[:width]))
        rows = rows.where(F.col("__header").isNotNull() & is_kept)
        is_ragged = F.col("__ragged").isNotNull()
        return Parsed(rows, values, F.when(has_leftovers, leftovers).otherwise("{}"), loses_values, is_ragged)

    def _header(self) -> Column:
        """Which of the headers a row's file has."""
        if "files" not in self.headers[0]:
            return F.lit(0)
        known = [F.when(self._name().isin(header["files"]), index) for index, header in enumerate(self.headers)]
        problem = F.lit(" is newer than this export, and the files have several headers; export again")
        return F.coalesce(*known, F.raise_error(F.concat(self._path(), problem)))

    def _json(self, reader: Any) -> Parsed:
        rows = self._load(reader, "text", {"value": "string"}).where(_is_filled(F.col("value")))
        text = F.regexp_replace("value", "^\ufeff", "")
        array = F.when(text.rlike(r"^\s*\["), text).otherwise(F.concat(F.lit("["), text, F.lit("]")))
        # As text, a value keeps its spelling. As a variant, it keeps its JSON type for when it is rescued.
        liberties = dict(self.liberties) or None
        texts = F.from_json(array, "array<map<string,string>>", liberties)
        variants = F.from_json(array, "array<map<string,variant>>", liberties)
        rows = rows.select("*", F.posexplode_outer(texts).alias("__index", "__object"))
        is_malformed = F.col("__object").isNull()
        rows = rows.where(~is_malformed | texts.isNull())
        members = F.transform_keys("__object", lambda key, _: F.lower(key))
        found = {name: F.try_element_at(members, F.lit(name.lower())) for name in self.columns}
        values = {name: self._convert(found[name], kind) for name, kind in self.columns.items()}
        misfits = {name.lower(): self._is_misfit(found[name], values[name], it) for name, it in self.columns.items()}
        taken = [name.lower() for name in [*self.columns, *self.partitions]]

        def is_left(key: Column, value: Column) -> Column:
            is_misfit = _any((F.lower(key) == name) & misfit for name, misfit in misfits.items())
            return is_misfit | (~F.lower(key).isin(taken) & value.isNotNull())

        def member(key: Column) -> Column:
            value = F.to_json(F.element_at(F.get(variants, "__index"), key))
            # A variant would sort the keys of a nested value.
            value = F.when(value.rlike(r"^[\[{]"), F.element_at("__object", key)).otherwise(value)
            name = F.regexp_replace(F.to_json(F.array(key)), r"^\[|\]$", "")
            return F.concat(name, F.lit(":"), value)

        keys = F.map_keys(F.map_filter("__object", is_left))
        left = F.concat(F.lit("{"), F.array_join(F.transform(keys, member), ","), F.lit("}"))
        whole = F.to_json(F.struct(F.rtrim("value").alias("_corrupt_record_text")))
        leftovers = F.when(is_malformed, whole).otherwise(left)
        return Parsed(rows, values, leftovers, is_malformed | _any(misfits.values()), is_malformed)

    def _is_misfit(self, text: Column, value: Column, kind: str) -> Column:
        """Whether a value of JSON, or a part of it, has found no place in its type."""
        is_lost = value.isNull()
        if kind.endswith(">"):
            # Spark tells only of a whole record that a part does not fit, and leaves unread what is not used.
            record = F.concat(F.lit('{"value":'), text, F.lit("}"))
            parsed = F.from_json(record, f"value {kind}, broken string", {"columnNameOfCorruptRecord": "broken"})
            is_lost |= F.get_json_object(F.to_json(parsed), "$.broken").isNotNull()
        if kind.endswith(">") and self.rescued:
            kept = F.to_json(value, {"ignoreNullFields": "false"})
            is_lost |= F.size(F.array_except(_keys(text), _keys(kept))) > 0
        return is_lost & _is_filled(text)


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _column(name: str) -> Column:
    return F.col(_quoted(name))


def _ddl(columns: Mapping[str, str]) -> str:
    return ", ".join(f"{_quoted(name)} {kind}" for name, kind in columns.items())


def _is_filled(text: Column) -> Column:
    return text.isNotNull() & text.rlike(r"\S")


def _keys(text: Column) -> Column:
    """The keys at every depth of a text of JSON."""
    return F.regexp_extract_all(text, F.lit(r'([^"\\]+)\\*"\s*:'))


def _any(conditions: Iterable[Column]) -> Column:
    """Nested as a balanced tree, because Spark Connect limits the depth of an expression."""
    conditions = list(conditions)
    if len(conditions) <= 2:
        return reduce(operator.or_, conditions, F.lit(False))
    return _any(conditions[: len(conditions) // 2]) | _any(conditions[len(conditions) // 2 :])
