"""Fabric's `fmlv`. In a notebook its decorator creates a view, and in an update it declares that view again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Callable, NoReturn

from pyspark.sql._engine import ask

from .. import engine, places, problems, remedies
from ..notebook import parameters
from ..problems import Problem
from . import clauses, expectations
from .arguments import Arguments
from .expectations import Condition, Decorator, Function, Rule
from .queries import Query
from .statement import Part, Statement, clause, in_parentheses

_is_replay = False
_wanted: str | None = None


class Found(BaseException):
    """Stops the notebook, so that the view's function sees the variables as they were when it first ran."""

    def __init__(self, lower: Callable[[], Statement]) -> None:
        self.lower = lower


@contextmanager
def looking_for(view: str | None) -> Iterator[None]:
    """The view with that full name raises `Found`, and all others do nothing."""
    global _is_replay, _wanted
    _is_replay, _wanted = True, view
    try:
        yield
    finally:
        _is_replay = False


def is_named(view: str, name: str) -> bool:
    """Whether `name` is the full name `view`, or an end of it. A workspace before it does not count."""
    view, name = (".".join(it.replace("`", "").lower().split(".")[-3:]) for it in (view, name))
    return f".{view}".endswith(f".{name}")


def materialized_lake_view(
    name: str,
    comment: str | None = None,
    partition_cols: Sequence[str] | None = None,
    table_properties: dict[str, str] | None = None,
    replace: bool = False,
) -> Decorator:
    """Creates the view and fills it. An update refreshes it by running this notebook again."""
    return _view(Arguments(locals()))


def check(name: str, condition: Condition, action: str = "fail") -> Decorator:
    """A rule for the view's rows. `action` is `drop` or `fail`."""
    arguments = Arguments(locals())
    on_mismatch = f" ON MISMATCH {(arguments.choice('action', ('drop', 'fail')) or 'fail').upper()}"
    rule = expectations.rule(name, condition, "CHECK", on_mismatch, arguments.place_of("condition"))
    return expectations.attach([rule], arguments)


def _view(arguments: Arguments) -> Decorator:
    if callable(arguments["name"]):
        raise Problem(
            "invalid", "a lake view needs a name", ['write: @fmlv.materialized_lake_view(name="schema.view")']
        )
    target = arguments.table("name")
    notebook = _running_notebook()
    create = Part(f"CREATE {'OR REPLACE ' * arguments.flag('replace')}MATERIALIZED LAKE VIEW ")
    storage = clauses.storage(arguments, **{"lakeloom.notebook": notebook})

    def decorate(function: Function) -> Function:
        query, rules = Query(function, arguments.place), expectations.claim(function)

        def lower() -> Statement:
            lowered = query.run(rules)
            return [create, target, *in_parentheses(lowered.rules), *storage, *clause("\nAS {}", lowered.rows)]

        if engine.mode == "notebook":
            _create(lower())
        elif not _is_replay:
            remedy = remedies.execute("move the file out of the pipeline's sources, and run it by itself")
            raise Problem("invalid", "a lake view is created by a notebook, and not by a pipeline", remedies=[remedy])
        elif _wanted and is_named(_wanted, target.text):
            raise Found(lower)
        return expectations.marked(function, _add_rules=_refuse_rules)

    return decorate


def _running_notebook() -> str:
    """Its outermost frame: a helper from another file may make the view, and another notebook may have run this one."""
    frames, own = list(places.stack()), parameters.current()
    return ([it for it in frames if it[0].f_globals.get("__parameters__") is own] or frames)[-1][1].path


def _create(statement: Statement) -> None:
    try:
        ask("execute", sql="".join(part.text for part in statement))
    except Problem as problem:
        problem.help = ["add `replace=True`" if "OR REPLACE" in line else line for line in problem.help]
        raise
    if parameters.current().given:
        given = "the values that it was given" if parameters.current() is parameters.main else "its arguments"
        problems.warn("portability", f"a refresh of this view runs the notebook without {given}")


def _refuse_rules(rules: list[Rule]) -> NoReturn:
    help = ["move it below `@fmlv.materialized_lake_view`, and create the view again"]
    raise Problem("invalid", "this rule comes too late: the view was created without it", help).at(rules[0].place)
