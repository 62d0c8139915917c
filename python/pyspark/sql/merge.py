"""`df.mergeInto`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._changes import Assignments, Merge
from ._hints import Helpful
from ._text import table_name
from ._variables import filled
from .column import Column

if TYPE_CHECKING:
    from .dataframe import DataFrame


class MergeIntoWriter(Helpful):
    def __init__(self, df: DataFrame, table: str, condition: Column) -> None:
        self._merge = Merge(table_name(filled(table)), df.sparkSession.table(table), df, condition)

    def whenMatched(self, condition: Column | None = None) -> WhenMatched:
        return WhenMatched(self, "MATCHED", condition)

    def whenNotMatched(self, condition: Column | None = None) -> WhenNotMatched:
        return WhenNotMatched(self, "NOT MATCHED", condition)

    def whenNotMatchedBySource(self, condition: Column | None = None) -> WhenMatched:
        return WhenMatched(self, "NOT MATCHED BY SOURCE", condition)

    def withSchemaEvolution(self) -> MergeIntoWriter:
        self._merge.evolves = True
        return self

    def merge(self) -> None:
        self._merge.run()


class _When(Helpful):
    """A clause that still lacks its action."""

    def __init__(self, writer: MergeIntoWriter, when: str, condition: Column | None) -> None:
        self._writer = writer
        self._when = when
        self._condition = condition

    def _then(self, action: str) -> MergeIntoWriter:
        merge = self._writer._merge
        merge.clauses += (merge.clause(self._when, self._condition, action),)
        return self._writer


class WhenMatched(_When):
    def updateAll(self) -> MergeIntoWriter:
        return self._then("UPDATE SET *")

    def update(self, assignments: Assignments) -> MergeIntoWriter:
        return self._then(self._writer._merge.update(self._when, assignments))

    def delete(self) -> MergeIntoWriter:
        return self._then("DELETE")


class WhenNotMatched(_When):
    def insertAll(self) -> MergeIntoWriter:
        return self._then("INSERT *")

    def insert(self, assignments: Assignments) -> MergeIntoWriter:
        return self._then(self._writer._merge.insert(assignments))
