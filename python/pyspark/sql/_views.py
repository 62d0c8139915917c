"""Temporary views. The engine has them, and says which of them a query reads.

A query gets those as WITH queries. So replacing a view leaves earlier DataFrames as they were, and a dataset's query
needs nothing but its own text.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from ..errors import AnalysisException
from . import _context, _engine, _outline
from ._select import prepend
from ._text import quote, split_name
from ._values import Json

if TYPE_CHECKING:
    from .dataframe import DataFrame


class Views:
    def __init__(self, run_query: Callable[[str], DataFrame]) -> None:
        self._run_query = run_query
        #: The DataFrame behind a view knows more of its columns than the view's text does. Each has that text.
        self._frames: dict[str, tuple[str, DataFrame]] = {}

    def add(self, name: str, frame: DataFrame, replace: bool) -> None:
        key, *rest = split_name(name.lower())
        if rest:
            raise AnalysisException("invalid", f"a temporary view has no schema, so it cannot be called `{name}`")
        if not replace and _definition(key):
            raise AnalysisException("duplicate", f"the view `{name}` already exists", ["use `createOrReplaceTempView`"])
        _engine.ask("execute", sql=f"CREATE OR REPLACE TEMPORARY VIEW {quote(key)} AS\n{frame._sql}")
        self._frames[key] = _definition(key)["query"], frame.alias(key)

    def get(self, name: str) -> DataFrame | None:
        key, *rest = split_name(name.strip().lower())
        definition = None if rest else _definition(key)
        return self.frame(key, definition) if definition else None

    def frame(self, name: str, definition: Json) -> DataFrame:
        """As in Spark, the text of a view that SQL has made is read anew for each DataFrame that uses it."""
        text, frame = self._frames.get(name, (None, None))
        if frame is not None and text == definition["query"]:
            return frame
        with _context.restored(_context.of_view(definition)):
            frame = self._run_query(definition["query"])
            return (frame.toDF(*definition["columns"]) if definition["columns"] else frame).alias(name)

    def drop(self, name: str) -> bool:
        key = name.lower()
        self._frames.pop(key, None)
        listed = [] if _engine.in_pipeline() else _engine.rows("SHOW VIEWS")
        exists = any(is_temporary and view == key for _, view, is_temporary, *_ in listed) or bool(_definition(key))
        if exists:
            _engine.ask("execute", sql=f"DROP VIEW {quote(key)}")
        return exists


def _definition(view: str) -> Json:
    return _outline.statement(f"SELECT 1 FROM {quote(view)}")["views"].get(view)


def with_views(query: str, views: Mapping[str, DataFrame]) -> tuple[str, dict[str, str]]:
    """The query after its views, and the steps that those need."""
    steps: dict[str, str] = {}
    definitions: dict[str, str] = {}
    for name, frame in views.items():
        select = frame._plan.lower()
        # A view may read a table that has the name of another view. In a step of its own, it still finds the table.
        if any(other in select.own_text().lower() for other in definitions):
            select = select.closed()
        steps |= select.steps
        definitions[name] = select.own_text()
    return prepend({quote(name): text for name, text in definitions.items()}, query), steps
