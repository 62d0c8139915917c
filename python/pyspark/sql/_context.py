"""The parts of the session that decide what a query means: the time zone, ANSI mode and the current schema.

Spark settles them when a DataFrame is made. Here a DataFrame is SQL that is read anew at each action, so one that was
made in another context goes into a temporary view, which keeps the context of its creation.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Any, NamedTuple

from _lakeloom import engine

from . import _engine
from ._settings import DEFAULTS
from ._text import quote

#: How the names of those views begin.
VIEW_PREFIX = "__frame_"
_SETTINGS = ("spark.sql.session.timeZone", "spark.sql.ansi.enabled")
_view_numbers = count(1)


class Context(NamedTuple):
    """A part that is empty does not matter."""

    settings: tuple[tuple[str, str], ...] = ()
    #: The catalog and the schema.
    schema: tuple[str, ...] = ()

    def holds_in(self, present: Context) -> bool:
        return self.settings in ((), present.settings) and self.schema in ((), present.schema)


def current() -> Context:
    """A dataset has one context for its whole query."""
    if _engine.in_pipeline():
        return Context()
    session = _engine.ask("conf")
    settings = tuple((key, session["conf"].get(key, DEFAULTS[key])) for key in _SETTINGS)
    return Context(settings, (session["catalog"], session["schema"]))


def of_view(definition: dict[str, Any]) -> Context:
    """The context in which a view was made. The engine gives its settings only if they are not the present ones."""
    if _engine.in_pipeline():
        return Context()
    return Context(tuple(map(tuple, definition["settings"] or ())), tuple(definition["schema"]))


@contextmanager
def restored(context: Context) -> Iterator[None]:
    """Puts the session back into an earlier context, for a moment that no other thread sees."""
    with engine.turn, ExitStack() as undo:
        session = _engine.ask("conf")
        for key, value in context.settings:
            undo.callback(_engine.ask, "set", key=key, value=session["conf"].get(key))
            _engine.ask("set", key=key, value=value)
        if context.schema not in ((), (session["catalog"], session["schema"])):
            undo.callback(_use, session["catalog"], session["schema"])
            _use(*context.schema)
        yield


def _use(catalog: str, schema: str) -> None:
    _engine.ask("execute", sql=f"USE CATALOG {quote(catalog)}")
    # A catalog's default schema need not exist.
    if _engine.ask("conf")["schema"] != schema:
        _engine.ask("execute", sql=f"USE SCHEMA {quote(schema)}")


def new_view(query: str) -> str:
    """Gives its name."""
    name = f"{VIEW_PREFIX}{next(_view_numbers)}"
    _engine.ask("execute", sql=f"CREATE TEMPORARY VIEW {name} AS\n{query}")
    return name
