"""AUTO CDC, from a stream of changes or from snapshots."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Callable, Optional, Union

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql._definition import define
from pyspark.sql._text import a_type, literal
from pyspark.sql._values import to_python

from .. import places, problems
from ..problems import Problem
from . import declarations
from .arguments import Arguments
from .declarations import Declaration
from .expectations import Condition
from .statement import Part, Statement, clause

Columns = Sequence[Union[str, Column]]
# Gets the last version, and gives the next snapshot with its version.
NextSnapshot = Callable[[Any], Optional[tuple[DataFrame, Any]]]

MAX_SNAPSHOTS = 1000


def create_auto_cdc_flow(
    target: str,
    source: str,
    keys: Columns,
    sequence_by: str | Column,
    # The vendors' modules disagree on the order from here on.
    *,
    where: Condition | None = None,
    ignore_null_updates: bool | None = None,
    ignore_null_updates_column_list: Columns | None = None,
    ignore_null_updates_except_column_list: Columns | None = None,
    apply_as_deletes: Condition | None = None,
    apply_as_truncates: Condition | None = None,
    column_list: Columns | None = None,
    except_column_list: Columns | None = None,
    stored_as_scd_type: str | int | None = None,
    track_history_column_list: Columns | None = None,
    track_history_except_column_list: Columns | None = None,
    name: str | None = None,
    flow_name: str | None = None,
    once: bool = False,
    spark_conf: dict[str, str] | None = None,
    columns_to_update: str | Column | None = None,
    system_sequence_by: str | Column | None = None,
) -> None:
    """Applies a stream of changes to a streaming table."""
    _declare_changes(Arguments(locals()))


def create_auto_cdc_from_snapshot_flow(
    target: str,
    source: str | NextSnapshot | None = None,
    keys: Columns | None = None,
    stored_as_scd_type: str | int | None = None,
    *,
    snapshot_and_version: NextSnapshot | None = None,
    track_history_column_list: Columns | None = None,
    track_history_except_column_list: Columns | None = None,
    name: str | None = None,
    once: bool = False,
    depends_on: Sequence[str] | None = None,
) -> None:
    """Compares whole snapshots with a streaming table. `source` is a table's name, or a function that gives them."""
    _declare_snapshots(Arguments(locals()))


def _declare_changes(arguments: Arguments) -> None:
    arguments.require("keys", "sequence_by")
    arguments.refuse("system_sequence_by")
    arguments.refuse("columns_to_update", "`ignore_null_updates=True` keeps the values that an event leaves NULL")
    if arguments["apply_as_truncates"] is not None and _keeps_history(arguments):
        raise arguments.error("apply_as_truncates", "`apply_as_truncates` works only with SCD type 1")
    once, source, hint = arguments.flag("once"), arguments.table("source"), arguments.expression("where")
    ignored_nulls = _column_set(arguments, "ignore_null_updates_column_list", "ignore_null_updates_except_column_list")
    heading = _heading(arguments, once)
    clauses = [
        *clause("\nKEYS {}", arguments.columns("keys")),
        *[Part("\nIGNORE NULL UPDATES")] * bool(arguments.flag("ignore_null_updates") or ignored_nulls),
        *clause(" ON {}", ignored_nulls),
        *clause("\nAPPLY AS DELETE WHEN {}", arguments.expression("apply_as_deletes")),
        *clause("\nAPPLY AS TRUNCATE WHEN {}", arguments.expression("apply_as_truncates")),
        *clause("\nSEQUENCE BY {}", arguments.expression("sequence_by")),
        *clause("\nCOLUMNS {}", _column_set(arguments, "column_list", "except_column_list")),
        *_history(arguments),
    ]

    def lower(_: object) -> list[Statement]:
        events = clause("{}" if once and _can_read_whole(source) else "STREAM({})", source)
        if hint:
            # Databricks only prunes by it, and a row that it would leave out is an error there too.
            check = " WHERE if({}, true, raise_error('a change does not meet the `where` of its flow')))"
            events = [Part("(SELECT * FROM "), *events, *clause(check, hint)]
        return [[*heading, Part("\nFROM "), *events, *clauses]]

    conf = arguments.settings("spark_conf")
    declarations.add(Declaration("flow", arguments.table("target"), arguments.place, lower, conf))


def _can_read_whole(source: Part) -> bool:
    """Any dataset can, except a streaming view."""
    with suppress(AnalysisException):
        return not SparkSession.active().read.table(source.text).isStreaming
    return False


def _declare_snapshots(arguments: Arguments) -> None:
    parameter = arguments.one_of("source", "snapshot_and_version")
    arguments.require(parameter, "keys")
    arguments.refuse("depends_on", "a flow waits for the datasets that it reads")
    once, source, target = arguments.flag("once"), arguments[parameter], arguments.table("target")
    headings = {is_once: _heading(arguments, is_once) for is_once in (False, True)}
    clauses = [*clause("\nKEYS {}", arguments.columns("keys")), *_history(arguments)]

    def statement(rows: Part, is_once: bool, version: object = None) -> Statement:
        sequence = arguments.part(parameter, None if version is None else literal(version))
        return [
            *headings[is_once],
            *clause("\nFROM SNAPSHOT {}", rows),
            *clauses,
            *clause("\nSEQUENCE BY {}", sequence),
        ]

    def lower(latest: dict[str, Any] | None) -> list[Statement]:
        last = latest and to_python(latest["value"], latest["type"])
        new = [] if once and latest else _new_snapshots(source, last, arguments.place_of(parameter))
        if not new and not latest:
            message = f"there is no first snapshot, so the columns of `{target.text}` are not known"
            raise arguments.error(parameter, message, "the function gets None at first, and must then give a snapshot")
        return [statement(rows, False, version) for rows, version in new] or [statement(Part("(SELECT NULL)"), True)]

    if callable(source):
        declarations.add(Declaration("snapshots", target, arguments.place, lower))
    else:
        whole = statement(arguments.table(parameter), once)
        declarations.add(Declaration("flow", target, arguments.place, lambda _: [whole]))


def _new_snapshots(source: NextSnapshot, last: object, given_at: places.Place) -> list[tuple[Part, object]]:
    place = (places.of_function(source) or [given_at])[0]
    try:
        snapshots = islice(_snapshots(source, last), MAX_SNAPSHOTS)
        new = [(Part(f"(\n{define(rows).query}\n)", place), version) for rows, version in snapshots]
    except Problem as problem:
        raise problem.at(place if problem.kind == "python" else None) from None
    if len(new) == MAX_SNAPSHOTS:
        help = ["the function must return None when there is no later snapshot"]
        problems.warn(
            "limit", f"an update takes {MAX_SNAPSHOTS} snapshots, and leaves the rest to the next", help, place
        )
    return new


def _snapshots(source: NextSnapshot, last: Any) -> Iterator[tuple[DataFrame, object]]:
    while (result := source(last)) is not None:
        if not (isinstance(result, (tuple, list)) and len(result) == 2 and isinstance(result[0], DataFrame)):
            help = ["return `(df, version)`, or None when there is no later snapshot"]
            raise Problem("python", f"this must give a snapshot and its version, and not {a_type(result)}", help)
        rows, version = result
        if version is None or not (last is None or version > last):
            help = ["return None when there is no snapshot after the version that the function gets"]
            raise Problem("python", f"a snapshot's version must rise, but {version!r} follows {last!r}", help)
        yield rows, version
        last = version


def _heading(arguments: Arguments, once: bool) -> Statement:
    name = arguments.identifier(arguments.one_of("name", "flow_name"))
    return [*clause("CREATE FLOW {} AS ", name), Part(f"AUTO CDC {'ONCE ' * once}INTO "), arguments.table("target")]


def _keeps_history(arguments: Arguments) -> bool:
    if str(arguments["stored_as_scd_type"]).lower() == "bitemporal":
        raise arguments.error("stored_as_scd_type", "bitemporal tables are not supported", kind="unsupported")
    return arguments.choice("stored_as_scd_type", ("1", "2")) == "2"


def _history(arguments: Arguments) -> Statement:
    tracked = _column_set(arguments, "track_history_column_list", "track_history_except_column_list")
    if _keeps_history(arguments):
        return [Part("\nSTORED AS SCD TYPE 2"), *clause("\nTRACK HISTORY ON {}", tracked)]
    if tracked:
        raise Problem("invalid", "only SCD type 2 has a history to track", ["add `stored_as_scd_type=2`"]).at(
            tracked.place
        )
    return [Part("\nSTORED AS SCD TYPE 1")]


def _column_set(arguments: Arguments, only: str, all_but: str) -> Part | None:
    name = arguments.one_of(only, all_but)
    listed = arguments.columns(name)
    return listed._replace(text=f"* EXCEPT {listed.text}") if listed and name == all_but else listed
