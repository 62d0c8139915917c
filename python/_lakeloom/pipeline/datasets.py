"""Tables, views and append flows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Callable, NoReturn, Union

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql._seeds import without_seeds
from pyspark.sql._text import a_type, literal, quote, split_name
from pyspark.sql.reader import DataStreamReader
from pyspark.sql.streaming._sinks import Sink
from pyspark.sql.types import StructType

from ..problems import Problem
from . import clauses, declarations, expectations
from .arguments import Arguments
from .declarations import Declaration
from .expectations import Condition, Decorator, Function, Rule
from .queries import Query
from .statement import Part, Statement, clause, in_parentheses

Schema = Union[str, StructType]


def table(
    query_function: Function | None = None,
    name: str | None = None,
    comment: str | None = None,
    spark_conf: dict[str, str] | None = None,
    table_properties: dict[str, str] | None = None,
    partition_cols: Sequence[str] | None = None,
    path: str | None = None,
    schema: Schema | None = None,
    temporary: bool = False,
    cluster_by: Sequence[str] | None = None,
    row_filter: str | None = None,
    *,
    private: bool = False,
    cluster_by_auto: bool = False,
    format: str | None = None,
    refresh_policy: str | None = None,
    replace_where: str | Column | None = None,
    replace_using: Sequence[str] | None = None,
    sequence_by: str | Column | None = None,
) -> Function:
    """A streaming table if the function returns a stream, and otherwise a materialized view."""
    return _dataset(Arguments(locals()), None)


def materialized_view(
    query_function: Function | None = None,
    *,
    name: str | None = None,
    comment: str | None = None,
    schema: Schema | None = None,
    private: bool = False,
    temporary: bool = False,
    refresh_policy: str | None = None,
    partition_cols: Sequence[str] | None = None,
    cluster_by: Sequence[str] | None = None,
    cluster_by_auto: bool = False,
    table_properties: dict[str, str] | None = None,
    spark_conf: dict[str, str] | None = None,
    path: str | None = None,
    format: str | None = None,
    row_filter: str | None = None,
) -> Function:
    return _dataset(Arguments(locals()), "MATERIALIZED VIEW")


def temporary_view(
    query_function: Function | None = None,
    name: str | None = None,
    comment: str | None = None,
    spark_conf: dict[str, str] | None = None,
) -> Function:
    return _dataset(Arguments(locals()), "TEMPORARY VIEW")


def create_streaming_table(
    name: str,
    comment: str | None = None,
    spark_conf: dict[str, str] | None = None,
    table_properties: dict[str, str] | None = None,
    partition_cols: Sequence[str] | None = None,
    path: str | None = None,
    schema: Schema | None = None,
    expect_all: dict[str, Condition] | None = None,
    expect_all_or_drop: dict[str, Condition] | None = None,
    expect_all_or_fail: dict[str, Condition] | None = None,
    cluster_by: Sequence[str] | None = None,
    row_filter: str | None = None,
    *,
    private: bool = False,
    temporary: bool = False,
    cluster_by_auto: bool = False,
    format: str | None = None,
) -> None:
    """A table for flows to write."""
    arguments = Arguments(locals())
    target, is_private = arguments.table("name"), _is_private(arguments)
    rules = [
        *expectations.rules_in(arguments, "expect_all", expectations.WARN),
        *expectations.rules_in(arguments, "expect_all_or_drop", expectations.DROP),
        *expectations.rules_in(arguments, "expect_all_or_fail", expectations.FAIL),
    ]
    items = [*clauses.columns(arguments), *(rule.part(without_seeds(rule.condition.plain())) for rule in rules)]
    statement = [_create("STREAMING TABLE", is_private), target, *in_parentheses(items), *clauses.storage(arguments)]
    declarations.add(_declaration("dataset", target, arguments, lambda: statement)._replace(local=is_private))


def append_flow(
    name: str | None = None,
    target: str | None = None,
    comment: str | None = None,
    spark_conf: dict[str, str] | None = None,
    once: bool = False,
) -> Decorator:
    """Adds the function's rows to a streaming table."""
    return _flow(Arguments(locals()))


def replace_flow(
    target: str,
    replace_using: Sequence[str],
    sequence_by: str | Column,
    name: str | None = None,
    comment: str | None = None,
    spark_conf: dict[str, str] | None = None,
) -> Decorator:
    """Replaces all rows of each key that the function's stream brings."""
    arguments = Arguments(locals())
    arguments.require("replace_using")
    return _flow(arguments)


def update_flow(*arguments: object, **keywords: object) -> NoReturn:
    help = ['in a notebook, use `writeStream.outputMode("update")`']
    raise Problem("unsupported", "update flows are not supported", help)


def read(name: str) -> DataFrame:
    return SparkSession.active().table(name)


def read_stream(name: str) -> DataFrame:
    return DataStreamReader(SparkSession.active()).table(name)


def _dataset(arguments: Arguments, kind: str | None) -> Function:
    function = arguments["query_function"]
    if function is not None and not callable(function):
        help = [f'write: name="{function}"'] if isinstance(function, str) else []
        raise arguments.error(
            "query_function", f"this takes a function, and not {a_type(function)}", *help, kind="type"
        )
    columns, storage, is_private = clauses.columns(arguments), clauses.storage(arguments), _is_private(arguments)

    replacement = clauses.replacement(arguments)

    def declare(function: Function) -> Function:
        query, rules = Query(function, arguments.place), expectations.claim(function)
        target = arguments.table("name") if arguments["name"] is not None else _own_name(query)

        def lower() -> Statement:
            rows, constraints, is_stream = query.run_in_pipeline(rules)
            if is_stream and kind == "MATERIALIZED VIEW":
                help = ["read with `spark.read`, or make it a streaming table with `@dp.table`"]
                raise Problem("invalid", f"the materialized view `{target.text}` reads a stream", help).at(rows.place)
            create = _create(
                kind or ("STREAMING TABLE" if is_stream or replacement else "MATERIALIZED VIEW"), is_private
            )
            heading = [create, target, *in_parentheses([*columns, *constraints]), *storage]
            if replacement:
                return [*heading, Part("\nFLOW"), *replacement, *clause(" BY NAME\n{}", rows)]
            return [*heading, *clause("\nAS {}", rows)]

        def add_rules(above: list[Rule]) -> None:
            rules[:0] = above

        is_local = is_private or kind == "TEMPORARY VIEW"
        declarations.add(_declaration("dataset", target, arguments, lower)._replace(local=is_local))
        return expectations.marked(function, _add_rules=add_rules)

    return declare(function) if function else _must_be_applied(declare, arguments)


def _flow(arguments: Arguments) -> Decorator:
    target, once = arguments.table("target"), arguments.flag("once")
    sink = declarations.sinks.get(target.text.lower(), target.text)
    replacement = clauses.replacement(arguments)
    if isinstance(sink, str):
        target = target._replace(text=sink)
    elif once or replacement:
        raise arguments.error("target", "this sink takes only a stream that is appended", kind="unsupported")

    def refuse_rules(rules: list[Rule]) -> NoReturn:
        help = ["give them to its target, as `expect_all`, `expect_all_or_drop` or `expect_all_or_fail`"]
        raise Problem("invalid", "a flow takes no expectations", help).at(rules[0].place if rules else None)

    def declare(function: Function) -> Function:
        if rules := expectations.claim(function):
            refuse_rules(rules)
        query = Query(function, arguments.place)
        name = arguments.identifier("name") or _own_name(query)
        comment = clause("\nCOMMENT {}", arguments.string("comment"))
        if isinstance(sink, Sink):
            view = name._replace(text=_view_of_flow(name, target, sink))
            marked = Part(f"\nTBLPROPERTIES ('lakeloom.sink' = {literal(target.text)})\nAS")
            heading = [*clause("CREATE TEMPORARY VIEW {}", view), *comment, marked]
        else:
            verb = clause(f"\nAS INSERT INTO {'ONCE ' * once}{{}} BY NAME", target)
            heading = [*clause("CREATE FLOW {}", name), *comment, *verb, *replacement]

        def lower() -> Statement:
            rows, _, is_stream = query.run_in_pipeline()
            if is_stream == once:
                raise _wrong_delivery(query, once).at(rows.place)
            return [*heading, *clause("\n{}", rows)]

        if isinstance(sink, Sink):
            declarations.add(_declaration("dataset", view, arguments, lower)._replace(local=True))
        else:
            declarations.add(_declaration("flow", target, arguments, lower))
        return expectations.marked(function, _add_rules=refuse_rules)

    return _must_be_applied(declare, arguments)


def _view_of_flow(name: Part, target: Part, sink: Sink) -> str:
    """The name of the view that stands for a flow into a sink. The flow's progress is kept under it."""
    view = f"{split_name(name.text)[-1]}_to_{split_name(target.text)[-1]}".lower()
    declarations.feeds[view] = sink
    return quote(view)


def _wrong_delivery(query: Query, once: bool) -> Problem:
    if once:
        return Problem("invalid", f"`{query.name}` runs once, so it cannot read a stream", ["read with `spark.read`"])
    help = ["read with `spark.readStream`, or add `once=True` for a backfill"]
    return Problem("invalid", f"`{query.name}` is an append flow, so it must read a stream", help)


def _declaration(kind: str, target: Part, arguments: Arguments, lower: Callable[[], Statement]) -> Declaration:
    return Declaration(kind, target, arguments.place, lambda _: [lower()], arguments.settings("spark_conf"))


def _must_be_applied(declare: Decorator, arguments: Arguments) -> Decorator:
    help = ["put `@` before it, and a `def` below it"]
    problem = Problem("invalid", "this decorator has no function, so it declares nothing", help).at(arguments.place)
    declarations.unclaimed[declare] = problem

    def decorate(function: Function) -> Function:
        declarations.unclaimed.pop(declare, None)
        if not callable(function):
            raise Problem("type", f"this decorator takes a function, and not {a_type(function)}", help)
        return declare(function)

    return decorate


def _own_name(query: Query) -> Part:
    if not query.name.isidentifier():
        raise Problem("invalid", "this function has no name to pass on", ['give one, as in `name="orders"`'])
    return Part(quote(query.name), query.place)


def _is_private(arguments: Arguments) -> bool:
    return arguments.flag("private") or arguments.flag("temporary")


def _create(kind: str, is_private: bool) -> Part:
    return Part(f"CREATE {'' if kind == 'TEMPORARY VIEW' else 'OR REFRESH '}{'PRIVATE ' * is_private}{kind} ")
