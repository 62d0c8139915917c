"""A DataFrame as the query of a dataset, which outlasts the session and has rules beside it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ..errors import AnalysisException
from ._expressions import Expr, Name, Piece, Ref, reference, sql
from ._fields import Field, Reach, visible
from ._plan import Item, OwnStep, Plan, Project
from ._projection import kept
from ._scope import Scope
from ._seeds import without_seeds
from ._select import unique
from ._text import join_name

if TYPE_CHECKING:
    from .dataframe import DataFrame


class Definition(NamedTuple):
    query: str
    #: The rules' conditions, in terms of that query.
    conditions: list[str]


def define(frame: DataFrame, conditions: Sequence[Expr] = ()) -> Definition:
    """As in a filter, a condition may name a column by a DataFrame's alias, or one that was left out or renamed."""
    reach = _Reach(frame._plan)
    spelt = [without_seeds(sql(*map(reach.spell, condition.pieces)).plain()) for condition in conditions]
    query = reach.plan().lower().text() if reach.carried else frame._sql
    for name, source in frame.sparkSession._snapshots.items():
        query = query.replace(f"FROM {name} AS", f"FROM (\n{source}\n) AS")
    return Definition(without_seeds(query), spelt)


class _Reach:
    """The columns that conditions name. The engine finds those that a query lacks in the step that it reads."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        #: Those that the DataFrame does not show, each with its name in that step.
        self.carried: dict[Field, str] = {}

    def spell(self, piece: Piece) -> Piece:
        ref = self._find(piece)
        if ref is None:
            return piece
        if ref.field.is_visible:
            return ref.written or join_name(ref.parts)
        if ref.field not in self.carried:
            taken = [*(field.name for field in visible(self._plan.fields)), *self.carried.values()]
            self.carried[ref.field] = unique(ref.parts[0], [name.lower() for name in taken], "#")
        return join_name([self.carried[ref.field], *ref.parts[1:]])

    def _find(self, piece: Piece) -> Ref | None:
        """The engine judges all else: a name may be that of a generated column, or lie inside `spark.sql`."""
        with suppress(AnalysisException):
            return Scope(self._plan.fields, Reach.DROPPED).find(piece) if isinstance(piece, Name) else None
        return None

    def plan(self) -> Plan:
        shown = [kept(field) for field in visible(self._plan.fields)]
        carried = [Item(reference(field), (Field(name),)) for field, name in self.carried.items()]
        step = OwnStep(Project(self._plan, shown + carried, open_ended=True))
        # This tells the steps with random values of the carried columns, so that the next lowering can share them.
        step.lower()
        return Project(step, [kept(field) for field in step.fields[: len(shown)]], open_ended=True)
