"""Temporary views, of DataFrames and from `spark.sql`.

A query gets the views that it reads as WITH queries. So replacing a view leaves earlier DataFrames as they were, and
views work in a pipeline, where the engine runs no commands.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from ..errors import AnalysisException
from . import _context, _engine
from ._select import prepend
from ._text import quote, split_name
from ._tokens import Tokens

if TYPE_CHECKING:
    from .dataframe import DataFrame


class _Written(NamedTuple):
    """A view that `spark.sql` has created. As in Spark, its text is read anew for each DataFrame that uses it."""

    query: str
    #: Empty if the query names the columns.
    columns: list[str]
    context: _context.Context


class Views:
    def __init__(self, run_query: Callable[[str], DataFrame]) -> None:
        self._run_query = run_query
        self._views: dict[str, DataFrame | _Written] = {}
        #: How the engine shows its copy of a view, which is there for SQL cells and for commands such as MERGE.
        self._copies: dict[str, object] = {}

    def add(self, name: str, frame: DataFrame, replace: bool) -> None:
        key, *rest = split_name(name.lower())
        if rest:
            raise AnalysisException("invalid", f"a temporary view has no schema, so it cannot be called `{name}`")
        if not replace and self.get(name):
            raise AnalysisException("duplicate", f"the view `{name}` already exists", ["use `createOrReplaceTempView`"])
        self._copies.pop(key, None)
        if not _engine.in_pipeline():
            _engine.ask("execute", sql=f"CREATE {'OR REPLACE ' * replace}TEMPORARY VIEW {quote(key)} AS\n{frame._sql}")
            self._copies[key] = _definition(key)
        self._views[key] = frame.alias(key)

    def notice(self, command: str) -> None:
        """Is told of each command that `spark.sql` has run."""
        tokens = Tokens(command)
        words = [token.word for token in tokens]
        view = 4 if words[1:3] == ["or", "replace"] else 2
        is_temporary_view = tokens.at(view - 1).word in ("temp", "temporary") and tokens.at(view).word == "view"
        if words[0] != "create" or not is_temporary_view or words[view + 1] == "if":
            return
        if "as" not in words:  # The engine alone has a view of files.
            return
        has_columns = words[view + 2] == "("
        columns = [split_name(tokens[item.start].text)[0] for item in tokens.items(view + 2)] if has_columns else []
        keyword = tokens[words.index("as", view + 2)]
        key = words[view + 1].strip("`")
        self._views[key] = _Written(command[keyword.end :], columns, _context.current())
        if not _engine.in_pipeline():
            self._copies[key] = _definition(key)

    def get(self, name: str) -> DataFrame | None:
        key = name.strip().strip("`").lower()
        if key in self._copies and self._copies[key] != _definition(key):  # SQL has replaced or dropped it.
            del self._views[key], self._copies[key]
        view = self._views.get(key)
        if not isinstance(view, _Written):
            return view
        with _context.restored(view.context):
            frame = self._run_query(view.query)
            return (frame.toDF(*view.columns) if view.columns else frame).alias(key)

    def drop(self, name: str) -> bool:
        existed = self._views.pop(name.lower(), None) is not None
        self._copies.pop(name.lower(), None)
        listed = [] if _engine.in_pipeline() else _engine.rows("SHOW VIEWS")
        if any(is_temporary and view == name.lower() for _, view, is_temporary, *_ in listed):
            _engine.ask("execute", sql=f"DROP VIEW {quote(name)}")
            return True
        return existed

    def mentioned(self, query: str) -> dict[str, DataFrame]:
        """Those that the query may read. One that it defines itself, with WITH, does not count."""
        tokens = Tokens(query if self._views else "")
        if tokens.at(0).word not in ("select", "with", "values", "table", "from", "("):
            return {}
        names = {at: token.word.strip("`") for at, token in enumerate(tokens) if token.kind == "name"}
        own = {name for at, name in names.items() if tokens.at(at + 1).word == "as" and tokens.at(at + 2).text == "("}
        read = (name for at, name in names.items() if tokens.at(at - 1).word in ("from", "join", "table", ",", "("))
        return {name: view for name in dict.fromkeys(read) if name not in own and (view := self.get(name))}


def _definition(view: str) -> object:
    try:
        return _engine.rows(f"SHOW CREATE TABLE {quote(view)}")
    except AnalysisException:
        return None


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
