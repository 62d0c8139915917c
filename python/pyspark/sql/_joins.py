"""Joins. The two sides may be one DataFrame, so the join has fields of its own for each."""

from __future__ import annotations

from collections.abc import Sequence

from ..errors import AnalysisException
from ._expressions import Expr, Name, Ref
from ._fields import Field, Reach, visible
from ._plan import Plan, inherited, parents
from ._scope import Scope
from ._select import Select, Value
from ._text import quote

_KINDS = {
    "inner": "JOIN",
    "cross": "CROSS JOIN",
    **dict.fromkeys(["left", "leftouter"], "LEFT JOIN"),
    **dict.fromkeys(["right", "rightouter"], "RIGHT JOIN"),
    **dict.fromkeys(["outer", "full", "fullouter"], "FULL JOIN"),
    **dict.fromkeys(["semi", "leftsemi"], "LEFT SEMI JOIN"),
    **dict.fromkeys(["anti", "leftanti"], "LEFT ANTI JOIN"),
}


class Join(Plan):
    """`on` is a condition, or the names of columns that both sides have."""

    def __init__(self, left: Plan, right: Plan, how: str, on: Expr | Sequence[str]) -> None:
        kind = _KINDS.get(str(how).lower().replace("_", ""))
        if kind is None:
            help = ["the kinds are inner, cross, left, right, full, semi and anti"]
            raise AnalysisException("invalid", f"there is no kind of join '{how}'", help)
        self.kind = "JOIN" if on and kind == "CROSS JOIN" else kind
        self.inputs = left, right
        self.sides = _side(left), _side(right)
        self.condition = self._resolve(on) if isinstance(on, Expr) else None
        #: For each key: the result's field, and the two sides' own.
        self.keys = [] if isinstance(on, Expr) else [self._key(name) for name in on]
        left_may_lack = kind in ("RIGHT JOIN", "FULL JOIN")
        right_may_lack = kind in ("LEFT JOIN", "FULL JOIN")
        for side, may_lack in zip(self.sides, (left_may_lack, right_may_lack)):
            for field in side:
                field.nullable |= may_lack
        self.filters = kind in ("LEFT SEMI JOIN", "LEFT ANTI JOIN")

        merged = [key for key, _, _ in self.keys]
        rest = [field for field in self.sides[0] + ([] if self.filters else self.sides[1]) if field not in merged]
        super().__init__(merged + visible(rest) + [field for field in rest if not field.is_visible])

    def _resolve(self, condition: Expr) -> Expr:
        """`df.k == df.k` in a self-join compares the two sides."""
        scope = Scope(self.sides[0] + self.sides[1])
        pieces = list(condition.pieces)
        for at, (first, operator, second) in enumerate(zip(pieces, pieces[1:], pieces[2:])):
            if isinstance(first, Name) and isinstance(second, Name) and operator in (" = ", " <=> "):
                found = scope.matching(first.field) if first.field and first.field is second.field else []
                found = found and [it for side in self.sides for it in Scope(side).matching(found[0].root)[:1]]
                if len(found) == 2:
                    pieces[at], pieces[at + 2] = Ref(found[0], first.parts), Ref(found[1], second.parts)
        return scope.resolve(condition._replace(pieces=tuple(pieces)))

    def _key(self, name: str) -> tuple[Field, Field, Field]:
        left, right = (Scope(side, Reach.VISIBLE).get(Name((name,))).field for side in self.sides)
        left.reach = right.reach = Reach.SIDE
        key = {"RIGHT JOIN": right, "FULL JOIN": Field(left.name)}.get(self.kind, left)
        key.reach = Reach.VISIBLE
        return key, left, right

    def _lower(self, wanted: list[Field]) -> Select:
        read = [ref.field for ref in self.condition.refs] if self.condition else []
        needed = {*wanted, *read, *(field for key in self.keys for field in key)}
        left_fields, right_fields = ([field for field in side if field in needed] for side in self.sides)
        left = _as_table(self.inputs[0], left_fields, ())
        right = _as_table(self.inputs[1], right_fields, left.tables)
        columns = inherited(left, left_fields) | inherited(right, right_fields)
        both = Select({**left.steps, **right.steps}, "", left.star + right.star, columns, left.tables + right.tables)

        for key, *own in self.keys:
            columns.setdefault(key, Value(f"coalesce({', '.join(columns[field].sql for field in own)})"))
        own_keys = {columns[field] for _, *own in self.keys for field in own}
        rest = [value for value in (left if self.filters else both).star if value not in own_keys]
        source = f"{left.source}\n{self.kind} {right.source}"
        if self.condition:
            source += f" ON {both.spell(self.condition)}"
        elif self.keys:
            source += f" USING ({', '.join(quote(key.name) for key, _, _ in self.keys)})"
        star = (*(columns[key] for key, _, _ in self.keys), *rest)
        chosen = {field: columns[field] for field in wanted}
        return both._replace(source=source, star=star, columns=chosen, pinned=left.pinned or right.pinned)


def _side(plan: Plan) -> list[Field]:
    fields = [field.child() for field in plan.fields if field.reach is not Reach.DROPPED]
    for field in fields:
        field.joined = True
    return fields


def _as_table(plan: Plan, fields: list[Field], taken: tuple[str, ...]) -> Select:
    """A side with aliases for its tables. `taken` is empty for the left, which alone may be a join itself."""
    select = plan.lower(parents(fields))
    if not select.is_bare or (select.tables and taken):
        select = select.closed()
    if select.tables:
        return select
    qualifier = next((field.qualifier for field in fields if field.qualifier), ())
    return select.aliased(qualifier[-1] if qualifier else f"t{len(taken) + 1}", taken)
