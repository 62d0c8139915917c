"""The operations of a DataFrame. Each adds itself to its input's SELECT if that is sound, or starts a step."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple

from . import _context
from ._context import Context
from ._expressions import Expr, Level, Loose, Ref, reference
from ._fields import Field, Reach, visible
from ._outline import Trait, is_nullable, traits
from ._seeds import has_seeds
from ._select import Select, Value
from ._text import literal
from .types import NullType

Needed = frozenset[Field]
#: From so many columns or operands on, an operation is described by a sketch.
_MANY = 20


class Plan:
    #: The visible fields in order, and then the others.
    fields: list[Field]
    #: The operations whose rows this one reads.
    inputs: tuple[Plan, ...] = ()
    #: Rises when the text of a step with random values changes, which outdates the SELECTs that read it.
    _generation: ClassVar[int] = 0

    def __init__(self, fields: Iterable[Field], exprs: Iterable[Expr] = ()) -> None:
        self.fields = list(fields)
        #: What this operation computes.
        self.computed = [expr for expr in exprs if not _whole_column(expr)]
        self.does = traits(*self.computed)
        #: What it needs of the session as it was when it was made.
        self.context = Context(settings=_context.current().settings) if self.computed else Context()
        self._lowered: dict[tuple[int, Needed, Context], Select] = {}
        self._ever_needed: Needed = frozenset()

    def sketch(self) -> Select | None:
        """A short SELECT that tells the types of just the columns that this operation may change.

        Describing the whole result at each step of a loop would take the square of its length.
        """
        return None

    def lower(self, needed: Iterable[Field] = (), present: Context | None = None) -> Select:
        """A SELECT of the visible fields, and of those others that are needed."""
        extra = frozenset(field for field in needed if not field.is_visible)
        present = present or _context.current()
        key = Plan._generation, extra, present
        if key not in self._lowered:
            self._lowered[key] = self._lower_in(present, extra)
        return self._lowered[key]

    def _lower_in(self, present: Context, extra: Needed) -> Select:
        if not self.context.holds_in(present):
            with _context.restored(self.context):
                return self.lower(extra).through_view(_context.new_view)
        # A column without a name is only there to be described.
        if self.does & Trait.VOLATILE and all(field.name for field in self.fields):
            return self._lower_as_step(extra)
        return self._lower(self._wanted(extra))

    def _wanted(self, extra: Needed) -> list[Field]:
        return [field for field in self.fields if field.is_visible or field in extra]

    def _lower_as_step(self, extra: Needed) -> Select:
        """All that read random values must read them from one step, so it has each column that any of them needs."""
        if not extra <= self._ever_needed:
            self._ever_needed |= extra
            Plan._generation += 1
        select = self._lower(self._wanted(self._ever_needed)).closed()
        return select._replace(columns={field: select.columns[field] for field in self._wanted(extra)})

    def _lower(self, wanted: list[Field]) -> Select:
        raise NotImplementedError


def _read_by(*exprs: Expr) -> list[Field]:
    return [ref.field for expr in exprs for ref in expr.refs]


def parents(fields: Iterable[Field]) -> list[Field]:
    return [field.parent for field in fields if field.parent]


def inherited(select: Select, fields: Iterable[Field]) -> dict[Field, Value]:
    return {field: select.columns[field.parent] for field in fields if field.parent}


class Table(Plan):
    """Anything that can follow FROM."""

    def __init__(self, source: str, fields: Iterable[Field], pinned: bool) -> None:
        super().__init__(fields)
        self.source, self.pinned = source, pinned
        self.context = Context(schema=_context.current().schema)

    def _lower(self, wanted: list[Field]) -> Select:
        return Select.of_table(self.source, wanted)._replace(pinned=self.pinned)


class Query(Plan):
    def __init__(self, text: str, fields: Iterable[Field], steps: Mapping[str, str], pinned: bool = False) -> None:
        super().__init__(fields)
        self.context = _context.current()
        self.text = text
        self.steps = steps
        self.pinned = pinned

    def _lower(self, wanted: list[Field]) -> Select:
        return Select.of_query(self.text, wanted, self.steps)._replace(pinned=self.pinned)


class Same(Plan):
    """The columns of the input. Subclasses change the rows."""

    def __init__(self, input: Plan, reads: Sequence[Expr] = (), reach: Reach = Reach.DROPPED) -> None:
        super().__init__([field.child() for field in input.fields if field.reach.value <= reach.value], reads)
        self.input, self.reads = input, reads
        self.inputs = (input,)

    def _lower(self, wanted: list[Field]) -> Select:
        select = self._apply(self.input.lower(parents(wanted) + _read_by(*self.reads)))
        return select._replace(columns=inherited(select, wanted))

    def _apply(self, select: Select) -> Select:
        return select


class OwnStep(Same):
    """The input as a WITH query, which no later operation adds to."""

    def _apply(self, select: Select) -> Select:
        return select.closed()


class Alias(Same):
    def __init__(self, input: Plan, name: str) -> None:
        super().__init__(input, reach=Reach.HIDDEN)
        for field in self.fields:
            field.qualifier = (name,)


class Filter(Same):
    def _apply(self, select: Select) -> Select:
        (condition,) = self.reads
        # A seed's values go to the rows that earlier conditions have left.
        draws_for_fewer_rows = select.where and self.does & Trait.VOLATILE
        if not select.is_open or select.windowed or draws_for_fewer_rows or not select.can_spell(condition):
            select = select.closed()
        return select._replace(where=(*select.where, (select.spell(condition), condition.level < Level.AND)))


class Sort(Same):
    def __init__(self, input: Plan, keys: Sequence[Expr], directions: Sequence[str]) -> None:
        super().__init__(input, keys)
        self.directions = directions

    def _apply(self, select: Select) -> Select:
        select = select._replace(order=select.order if select.is_cut else ())
        computed = self.computed
        # Which rows DISTINCT ON keeps must not depend on a later sort.
        fixed = select.is_cut or select.distinct.startswith("DISTINCT ON")
        generates = any(value.shared for value in select.columns.values())
        if fixed or generates or (computed and (select.sealed or not select.can_spell(*computed))):
            select = select.closed()
        keys = zip((_value(select, expr) for expr in self.reads), self.directions)
        order = tuple((value, direction) for value, direction in keys if not _is_position(value.sql))
        return select._replace(order=order).sortable()


class Limit(Same):
    def __init__(self, input: Plan, limit: int | None = None, offset: int = 0) -> None:
        super().__init__(input)
        self.limit, self.offset = limit, offset

    def _apply(self, select: Select) -> Select:
        if select.limit is not None or (select.offset and self.offset):
            select = select.closed()
        return select._replace(limit=self.limit, offset=select.offset or self.offset)


def below(plan: Plan) -> Iterator[Plan]:
    """The plan, and each that it reads, once."""
    seen = set()
    pending = [plan]
    while pending:
        step = pending.pop()
        if step not in seen:
            seen.add(step)
            pending += step.inputs
            yield step


class Distinct(Same):
    """One row for each value of the keys, or without keys, of all columns."""

    def __init__(self, input: Plan, keys: Sequence[Expr] = (), within_watermark: bool = False) -> None:
        super().__init__(input, keys or list(map(reference, visible(input.fields))))
        self.within_watermark = within_watermark

    def _apply(self, select: Select) -> Select:
        is_of_all = set(select.columns) == set(_read_by(*self.reads))
        if is_of_all and all(field.is_visible for field in select.columns) and not self.within_watermark:
            select = select if select.is_open else select.closed()
            return select._replace(distinct="DISTINCT", order=(), sealed=True)
        aliased = any(value.name is None for value in select.columns.values())
        if not select.is_open or select.order or aliased:
            select = select.closed(sort=True)
        keys = ", ".join(map(select.spell, self.reads))
        within = " WITHIN WATERMARK" if self.within_watermark else ""
        return select._replace(distinct=f"DISTINCT ON ({keys}){within}", order=(), sealed=True)


class Watermark(Same):
    def __init__(self, input: Plan, time: Expr, delay: str) -> None:
        super().__init__(input, [time])
        self.delay = delay

    def _apply(self, select: Select) -> Select:
        if not select.is_bare or select.tables or " WATERMARK " in select.source:
            select = select.closed()
        clause = f"WATERMARK {select.spell(self.reads[0])} DELAY OF INTERVAL {literal(self.delay)}"
        return select._replace(source=f"{select.source} {clause}")


class Item(NamedTuple):
    """An entry of a select list. Only a generator has several fields."""

    expr: Expr
    fields: tuple[Field, ...]


def _whole_column(expr: Expr) -> Field | None:
    only = expr.only
    return only.field if isinstance(only, Ref) and len(only.parts) == 1 else None


def _value(select: Select, expr: Expr) -> Value:
    field = _whole_column(expr)
    return select.columns[field] if field else Value(select.spell(expr))


def _is_position(key: str) -> bool:
    """ORDER BY and GROUP BY take a whole number for a position in the list."""
    return re.fullmatch(r"\(*-?\d+\)*", key) is not None


def _describe(items: Iterable[Item]) -> None:
    """Gives the fields what the engine does not tell of them."""
    for expr, fields in items:
        source = _whole_column(expr)
        if source:
            fields[0].type = source.type
            fields[0].nullable = source.nullable
            fields[0].metadata = fields[0].metadata or source.metadata
        elif len(fields) == 1 and fields[0].nullable:
            fields[0].nullable = is_nullable(expr)


def _outputs(select: Select, items: Iterable[Item]) -> dict[Field, Value]:
    columns = {}
    for expr, fields in items:
        value, source = _value(select, expr), _whole_column(expr)
        if not (source and source.is_named(fields[0].name)):
            value = Value(value.sql, shared=len(fields) > 1)
        columns.update(dict.fromkeys(fields, value))
    return columns


class Project(Plan):
    def __init__(self, input: Plan, items: Sequence[Item], open_ended: bool) -> None:
        shown = [field for item in items for field in item.fields]
        kept = set(parents(shown))
        lost = [field for field in input.fields if field not in kept]
        unseen = [field.child(Reach.DROPPED if field.is_visible else None) for field in lost]
        super().__init__(shown + unseen, (item.expr for item in items))
        _describe(items)
        self.input, self.items, self.open_ended = input, items, open_ended
        self.inputs = (input,)

    def sketch(self) -> Select | None:
        new = [item for item in self.items if not _whole_column(item.expr)]
        kept = [item.fields[0] for item in self.items if _whole_column(item.expr)]
        # Text may name any column.
        has_text = any(isinstance(piece, Loose) for item in new for piece in item.expr.pieces)
        if len(kept) < _MANY or not new or has_text or any(isinstance(it.type, NullType) for it in kept):
            return None
        read = [self.input.fields[0], *_read_by(*self.computed)]
        select = Select.standing_in_for(list(dict.fromkeys(read)))
        return select and select._replace(columns=_outputs(select, new), open_ended=False)

    def _lower(self, wanted: list[Field]) -> Select:
        carried = [field for field in wanted if not field.is_visible]
        exprs = [item.expr for item in self.items]
        computed = self.computed
        does = self.does
        select = self.input.lower(parents(carried) + _read_by(*exprs))
        if not all(field.name for field in wanted):  # Only the engine's name for a column is asked for.
            select = select._replace(order=())

        # Columns that are only passed on may have been computed in this SELECT, unless that would compute one twice.
        passed = [it for it in [*map(_whole_column, exprs), *parents(carried)] if it and not select.columns[it].name]
        numbers_sorted_rows = bool(select.order and does & Trait.VOLATILE)
        fits = select.is_open and select.can_spell(*computed) and len(passed) == len(set(passed))
        if not fits or numbers_sorted_rows or (select.windowed and does & Trait.GENERATOR):
            select = select.closed(sort=numbers_sorted_rows)

        aliases = {field.name.lower() for field in visible(wanted)}
        lateral = any(isinstance(it, Loose) and it.word in aliases for expr in computed for it in expr.pieces)
        return select._replace(
            columns=_outputs(select, self.items) | inherited(select, carried),
            open_ended=select.open_ended and self.open_ended,
            windowed=select.windowed or bool(does & (Trait.WINDOW | Trait.VOLATILE)),
            sealed=lateral or bool(does & Trait.GENERATOR),
        ).sortable()


class Aggregate(Plan):
    """`grouping` is empty, `ROLLUP` or `CUBE`."""

    def __init__(self, input: Plan, keys: Sequence[Item], values: Sequence[Item], grouping: str = "") -> None:
        items = [*keys, *values]
        super().__init__([field for item in items for field in item.fields], (item.expr for item in items))
        _describe(items)
        for key in keys if grouping else ():
            key.fields[0].nullable = True
        self.input, self.keys, self.values, self.grouping = input, keys, values, grouping
        self.inputs = (input,)

    def _lower(self, wanted: list[Field]) -> Select:
        items = [*self.keys, *self.values]
        exprs = [item.expr for item in items]
        select = self.input.lower(_read_by(*exprs))
        in_order = bool(select.order and self.does & Trait.SEES_ORDER)
        if in_order or not select.is_open or not select.can_spell(*exprs):
            select = select.closed(sort=in_order)
        columns = _outputs(select, items)
        spelt = [columns[key.fields[0]].sql for key in self.keys]
        # Without its seed, a random key that is spelt twice would be two values.
        by_position = [_is_position(key) or has_seeds(key) for key in spelt]
        keys = ", ".join(str(index + 1) if by_position[index] else key for index, key in enumerate(spelt))
        group_by = f"{self.grouping} ({keys})" if self.grouping and keys else keys
        return select._replace(columns=columns, group_by=group_by, order=(), open_ended=False, sealed=True)


class SetOperation(Plan):
    def __init__(self, left: Plan, operator: str, right: Plan) -> None:
        super().__init__(field.child() for field in visible(left.fields))
        for field, other in zip(self.fields, visible(right.fields)):
            if operator == "UNION ALL":
                field.nullable |= other.nullable
            elif operator.startswith("INTERSECT"):
                field.nullable &= other.nullable
            if field.type != other.type:
                field.type = NullType()
        self.operator: str = operator
        self.left = left
        self.inputs = (left, right)
        if isinstance(left, SetOperation) and left.operator == operator == "UNION ALL":
            self.inputs = (*left.inputs, right)

    def sketch(self) -> Select | None:
        earlier = Select.standing_in_for(visible(self.left.fields))
        if len(self.inputs) < _MANY or not earlier:
            return None
        return self._combined([earlier, self.inputs[-1].lower()], self.fields)

    def _lower(self, wanted: list[Field]) -> Select:
        present = _context.current()
        return self._combined([input.lower(present=present) for input in self.inputs], wanted)

    def _combined(self, selects: list[Select], wanted: list[Field]) -> Select:
        steps: dict[str, str] = {}
        operands = []
        for select in selects:
            if select.order or select.is_cut:
                select = select.closed(sort=True)._replace(order=())
            steps |= select.steps
            operands.append(select.own_text())
        return Select.of_query(f"\n{self.operator}\n".join(operands), wanted, steps)
