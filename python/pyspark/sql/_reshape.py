"""PIVOT and UNPIVOT."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..errors import AnalysisException
from ._expressions import Expr, Ref, listed, sql
from ._fields import Field, visible
from ._plan import Item, Plan, Query
from ._projection import column_of, items_of, project
from ._select import unique
from ._text import quote
from .column import Column


class _Operand:
    """What a PIVOT or UNPIVOT reads. SQL keeps the columns that the clause does not name, so it names only copies."""

    def __init__(self, input: Plan, keys: Sequence[Item]) -> None:
        self.input, self.keys, self.items = input, keys, list(keys)

    def copy(self, expr: Expr, name: str) -> Expr:
        for item in self.items[len(self.keys) :]:
            if item.expr == expr:
                return sql(quote(item.fields[0].name))
        name = unique(name, {field.name.lower() for item in self.items for field in item.fields}, "#")
        self.items.append(Item(expr, (Field(name),)))
        return sql(quote(name))

    def over_copies(self, expr: Expr) -> Expr:
        return sql(*(self.copy(sql(it), it.parts[-1]) if isinstance(it, Ref) else it for it in expr.pieces))

    def followed_by(self, clause: Expr, added: Iterable[str]) -> Plan:
        select = project(self.input, self.items).lower()
        if select.order:  # Its keys must not come along as columns.
            select = select.closed(sort=True)._replace(order=())
        select = select.closed()
        fields = [field.child() for key in self.keys for field in key.fields] + list(map(Field, added))
        return Query(f"SELECT *\nFROM {select.source}\n{clause.plain()}", fields, select.steps)


def _aliased(expr: Expr, name: str) -> Expr:
    return expr if expr.plain() == quote(name) else sql(expr, f" AS {quote(name)}")


def pivot(
    input: Plan, keys: Sequence[Item], by: Item, values: Sequence[tuple[str, Expr]], cells: Sequence[Item]
) -> Plan:
    """`values` have the names that their columns get."""
    operand = _Operand(input, keys)
    column = operand.copy(by.expr, by.fields[0].name)
    labels = [cell.fields[0].name for cell in cells]
    aggregates = listed(_aliased(operand.over_copies(cell.expr), label) for cell, label in zip(cells, labels))
    clause = sql(
        "PIVOT (", aggregates, " FOR ", column, " IN (", listed(_aliased(it, name) for name, it in values), "))"
    )
    names = [name if len(cells) == 1 else f"{name}_{label}" for name, _ in values for label in labels]
    return operand.followed_by(clause, names)


def unpivot(input: Plan, ids: Sequence[Column], values: Sequence[Column] | None, variable: str, value: str) -> Plan:
    keys = items_of(input, ids, lambda items: project(input, items))
    if values is None:
        read = {ref.field for key in keys for ref in key.expr.refs}
        values = [column_of(field) for field in visible(input.fields) if field not in read]
    cells = items_of(input, values, lambda items: project(input, items))
    if not cells:
        raise AnalysisException("invalid", "`unpivot` needs at least one column of values")
    operand = _Operand(input, keys)
    columns = listed(_aliased(operand.copy(it.expr, it.fields[0].name), it.fields[0].name) for it in cells)
    clause = sql(f"UNPIVOT INCLUDE NULLS ({quote(value)} FOR {quote(variable)} IN (", columns, "))")
    return operand.followed_by(clause, [variable, value])
