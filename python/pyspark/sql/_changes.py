"""The MERGE statement behind `DeltaTable.merge` and `mergeInto`, and the parts of UPDATE and DELETE."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Union

from ..errors import AnalysisException, PySparkTypeError
from ._expressions import Name, Ref, sql
from ._fields import Field
from ._outline import parse
from ._scope import Scope
from ._text import a_type, join_name, quote, split_name
from .column import Column, required

if TYPE_CHECKING:
    from .dataframe import DataFrame

#: Here a string is SQL.
Expression = Union[Column, str]
Assignments = Mapping[str, Expression]
#: The columns that an expression may read, each with the name that its table has in the statement.
Sides = Mapping[Field, tuple[str, ...]]


def in_sql(expression: Expression, sides: Sides) -> str:
    """A name that is none of the columns stays as it is, for the engine to judge."""
    expr = parse(expression)[0] if isinstance(expression, str) else required(expression, "this method")._expr
    scope = Scope(list(sides))
    known = (sql(it).plain() if isinstance(it, Name) and not scope.find(it) else it for it in expr.pieces)
    pieces = scope.resolve(sql(*known)).pieces
    return sql(*(join_name([*sides[it.field], *it.parts]) if isinstance(it, Ref) else it for it in pieces)).plain()


def assigned(assignments: Assignments | None, sides: Sides) -> dict[str, str]:
    """The name of each column, and its new value, in SQL."""
    if not isinstance(assignments, Mapping):
        raise PySparkTypeError("type", f"the new values go in a dict, and this is {a_type(assignments)}")
    names = (name._sql if isinstance(name, Column) else join_name(split_name(name)) for name in assignments)
    return {name: in_sql(value, sides) for name, value in zip(names, assignments.values())}


def set_clause(values: Mapping[str, str]) -> str:
    return "SET " + ", ".join(f"{name} = {value}" for name, value in values.items())


def _alias_of(frame: DataFrame) -> str | None:
    """The name that all of its columns can be qualified with."""
    qualifiers = {field.qualifier[-1:] for field in frame._fields}
    return next(iter(qualifiers.pop()), None) if len(qualifiers) == 1 else None


class Merge:
    """A MERGE while its clauses are added."""

    def __init__(self, table: str, target: DataFrame, source: DataFrame, on: Expression) -> None:
        if not hasattr(type(source), "createTempView"):
            raise PySparkTypeError("type", f"the source of a merge is a DataFrame, and this is {a_type(source)}")
        self.table = table
        self.source = source
        self.target_alias = _alias_of(target) or "target"
        self.source_alias = _alias_of(source) or "source"
        if self.source_alias.lower() == self.target_alias.lower():
            self.source_alias += "_source"
        self.of_target = dict.fromkeys(target._fields, (self.target_alias,))
        self.of_source = dict.fromkeys(source._fields, (self.source_alias,))
        self.on = in_sql(on, self._sides("MATCHED"))
        self.clauses: tuple[str, ...] = ()
        self.evolves = False

    def _sides(self, when: str) -> Sides:
        if when == "MATCHED":
            return self.of_target | self.of_source
        return self.of_source if when == "NOT MATCHED" else self.of_target

    def clause(self, when: str, condition: Expression | None, action: str) -> str:
        test = "" if condition is None else f" AND ({in_sql(condition, self._sides(when))})"
        return f"WHEN {when}{test} THEN {action}"

    def update(self, when: str, assignments: Assignments | None) -> str:
        values = assigned(assignments, self._sides(when))
        if not values:  # As in Delta Lake, this still counts as an update.
            first = quote(next(iter(self.of_target)).name)
            values = {first: f"{quote(self.target_alias)}.{first}"}
        return f"UPDATE {set_clause(values)}"

    def insert(self, assignments: Assignments | None) -> str:
        values = assigned(assignments, self.of_source) or {quote(next(iter(self.of_target)).name): "DEFAULT"}
        return f"INSERT ({', '.join(values)}) VALUES ({', '.join(values.values())})"

    def run(self) -> DataFrame:
        if not self.clauses:
            raise AnalysisException("invalid", "a merge needs a clause, such as for the rows that match")
        lines = [
            f"MERGE {'WITH SCHEMA EVOLUTION ' * self.evolves}INTO {self.table} AS {quote(self.target_alias)}",
            f"USING (\n{self.source._action('merge')}\n) AS {quote(self.source_alias)}",
            f"ON {self.on}",
            *self.clauses,
        ]
        return self.source.sparkSession._command("\n".join(lines))
