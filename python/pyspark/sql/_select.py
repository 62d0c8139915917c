"""One SELECT that operations are still being added to, after the WITH steps that are finished."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from ._expressions import Expr, Loose, Piece, Ref, sql
from ._fields import Field, Reach, visible
from ._seeds import has_seeds
from ._text import indent, join_name, quote
from .types import NullType

_LINE = 100
#: Until the whole query is known, a step goes by a key between two NULs.
_KEY = re.compile("\0[^\0]*\0")


class Value(NamedTuple):
    """What a column is, in terms of the FROM clause."""

    sql: str
    #: The name in the FROM clause, if the column is taken from there as it is.
    name: str | None = None
    #: Whether neighbours with this value are the columns of one generator.
    shared: bool = False


def stored(name: str) -> Value:
    return Value(quote(name), name)


class Step(str):
    """The text of a WITH step, and the names that its columns have."""

    names: Mapping[Field, str]

    def stand_in(self) -> str | None:
        """A query with the same columns that reads nothing, if all their types are known."""
        if any(isinstance(field.type, NullType) for field in self.names):
            return None
        return "SELECT " + ", ".join(f"CAST(NULL AS {it.type._ddl()}) AS {quote(n)}" for it, n in self.names.items())


class Select(NamedTuple):
    steps: Mapping[str, str]
    source: str
    #: What `*` gives.
    star: tuple[Value, ...]
    #: The visible fields in order, and the others that later operations need.
    columns: Mapping[Field, Value]
    #: The aliases in `source`, if it is a join.
    tables: tuple[str, ...] = ()
    #: Conditions, each with whether it needs parentheses beside another.
    where: tuple[tuple[str, bool], ...] = ()
    distinct: str = ""
    group_by: str = ""
    order: tuple[tuple[Value, str], ...] = ()
    limit: int | None = None
    offset: int = 0
    #: Whether a column that the source gains belongs in the result, so that `*` may be written.
    open_ended: bool = True
    #: Whether the source's columns may change before the query runs, so that `*` must not be written.
    pinned: bool = False
    #: Whether values depend on other rows, so that WHERE cannot be added.
    windowed: bool = False
    #: Whether the list decides which rows there are, so that it cannot be changed.
    sealed: bool = False

    @staticmethod
    def of_table(source: str, fields: Iterable[Field]) -> Select:
        columns = {field: stored(field.name) for field in fields}
        return Select({}, source, tuple(columns[field] for field in visible(columns)), columns)

    @staticmethod
    def of_query(text: str, fields: Sequence[Field], steps: Mapping[str, str]) -> Select:
        names = _unique_names(fields)
        select = _reading(text, steps, names)
        # A seed changes the default name of a column such as `rand()`.
        is_named_otherwise = has_seeds(text) and any("(" in name for name in names.values())
        if all(field.name == name for field, name in names.items()) and not is_named_otherwise:
            return select
        renamed = f"SELECT * FROM {select.source} AS t({', '.join(map(quote, names.values()))})"
        return _reading(renamed, select.steps, names)

    @staticmethod
    def standing_in_for(fields: Sequence[Field]) -> Select | None:
        """A SELECT with these columns that reads nothing, if all their types are known."""
        step = Step()
        step.names = _unique_names(fields)
        text = step.stand_in()
        return _reading(text, {}, step.names) if text else None

    @property
    def is_cut(self) -> bool:
        return self.limit is not None or self.offset > 0

    @property
    def is_open(self) -> bool:
        """Whether the rows are those of FROM and WHERE, so that the list may change."""
        return not self.sealed and not self.is_cut

    @property
    def is_bare(self) -> bool:
        """Whether this is `SELECT * FROM source`."""
        unchanged = self.open_ended and tuple(self.columns[field] for field in visible(self.columns)) == self.star
        return self.is_open and unchanged and not self.where and all(it.name for it in self.columns.values())

    def can_spell(self, *exprs: Expr) -> bool:
        """Whether the expressions mean the same in terms of the FROM clause."""
        return all(self._can_spell(piece) for expr in exprs for piece in expr.pieces)

    def _can_spell(self, piece: Piece) -> bool:
        if isinstance(piece, Loose):
            # A name that the DataFrame has lost must not be found in the source.
            return not self._in_source(piece.word) if piece.word else self.is_bare
        return not isinstance(piece, Ref) or self.columns[piece.field].name is not None

    def _in_source(self, name: str) -> list[Value]:
        return [value for value in self.star if (value.name or value.sql).lower() == name.lower()]

    def spell(self, expr: Expr) -> str:
        return sql(*(self._spell(piece) if isinstance(piece, Ref) else piece for piece in expr.pieces)).plain()

    def _spell(self, ref: Ref) -> str:
        value = self.columns[ref.field]
        if ref.written and self._in_source(ref.parts[0]) == [value]:
            return ref.written
        if len(ref.parts) > 1:
            return f"{value.sql}.{join_name(ref.parts[1:])}"
        return f"{value.sql} AS {quote(ref.parts[0])}" if ref.labels and value.name != ref.parts[0] else value.sql

    def aliased(self, wanted: str, taken: Collection[str]) -> Select:
        """This bare SELECT as one side of a join."""
        alias = quote(unique(wanted, taken, "_"))
        source = self.source if self.source == alias else f"{self.source} AS {alias}"
        star = tuple(value._replace(sql=f"{alias}.{value.sql}") for value in self.star)
        columns = {field: value._replace(sql=f"{alias}.{value.sql}") for field, value in self.columns.items()}
        return self._replace(source=source, star=star, columns=columns, tables=(alias.strip("`").lower(),))

    def closed(self, sort: bool = False) -> Select:
        """A bare SELECT from this one as a step. It takes over the order; with `sort`, the step is sorted too."""
        keys = {value: Field("sort_key", reach=Reach.DROPPED) for value, _ in self.order}
        keys |= {value: field for field, value in self.columns.items() if value in keys and not value.shared}
        step = self._replace(columns={**self.columns, **{field: value for value, field in keys.items()}})
        names = _unique_names(list(step.columns))
        outer = _reading((step if sort or self.is_cut else step._replace(order=()))._text(names), self.steps, names)
        order = tuple((outer.columns[keys[value]], direction) for value, direction in self.order)
        return outer._replace(order=order, columns={field: outer.columns[field] for field in self.columns})

    def through_view(self, new_view: Callable[[str], str]) -> Select:
        """A bare SELECT from a view of this one. `new_view` takes a query, and gives the view's name."""
        outer = self.closed()
        step = outer.steps[outer.source]
        assert isinstance(step, Step)
        view = new_view(with_steps(outer.steps, f"SELECT * FROM {outer.source}"))
        reading = _reading(f"SELECT * FROM {view}", {}, step.names)
        return outer._replace(steps=reading.steps, source=reading.source)

    def sortable(self) -> Select:
        """In ORDER BY, an alias hides the source's column of that name. A step of its own keeps the two apart."""
        if not self.order:
            return self
        names = self._shown_names()
        aliases = [name.lower() for field, name in names.items() if self.columns[field].name != name]
        unnamed = [value.sql.lower() for value, _ in self.order if self._alias_of(value, names) is None]
        return self.closed() if unnamed and (self.sealed or any(a in key for a in aliases for key in unnamed)) else self

    def _shown_names(self) -> dict[Field, str]:
        return {field: field.name for field in visible(self.columns)}

    def _alias_of(self, value: Value, names: Mapping[Field, str]) -> str | None:
        taken = [name.lower() for name in names.values()]
        own = (name for field, name in names.items() if self.columns[field] == value)
        return next((quote(name) for name in own if taken.count(name.lower()) == 1), None)

    def _sort_key(self, value: Value, names: Mapping[Field, str]) -> str:
        is_hidden = self.source in self.steps and (value.name or "").lower() in map(str.lower, names.values())
        return self._alias_of(value, names) or (f"{self.source}.{value.sql}" if is_hidden else value.sql)

    def own_text(self) -> str:
        return self._text(self._shown_names())

    def text(self) -> str:
        steps, query = dict(self.steps), self.own_text()
        if self.source in steps and query == f"SELECT *\nFROM {self.source}":
            query = steps.pop(self.source)
        return with_steps(steps, query)

    def outline(self) -> str:
        """A query with the same columns, where stand-ins take the place of the steps."""
        query = self.own_text()
        read, steps = set(_KEY.findall(query)), {}
        for key, step in reversed(list(self.steps.items())):
            if key in read:
                steps[key] = (isinstance(step, Step) and step.stand_in()) or step
                read.update(_KEY.findall(steps[key]))
        return with_steps(dict(reversed(steps.items())), query)

    def _text(self, names: Mapping[Field, str]) -> str:
        clauses = [_clause(f"SELECT {self.distinct}".strip(), self._items(names), ","), f"FROM {self.source}"]
        if self.where:
            conditions = [f"({text})" if loose and len(self.where) > 1 else text for text, loose in self.where]
            clauses.append(_clause("WHERE", conditions, " AND"))
        if self.group_by:
            clauses.append(f"GROUP BY {self.group_by}")
        if self.order:
            keys = [self._sort_key(value, names) + direction for value, direction in self.order]
            clauses.append(_clause("ORDER BY", keys, ","))
        if self.limit is not None:
            clauses.append(f"LIMIT {self.limit}")
        if self.offset:
            clauses.append(f"OFFSET {self.offset}")
        return "\n".join(clauses)

    def _items(self, names: Mapping[Field, str]) -> list[str]:
        outputs = [(self.columns[field], name) for field, name in names.items()]
        start, end = self._star_run(outputs)
        kept = {value for value, _ in outputs[start:end]}
        omitted = [value.sql for value in self.star if value not in kept]
        # The key of a USING join belongs to neither table, so EXCEPT cannot name it as theirs.
        has_merged = any(value.name is None for value in self.star) or (omitted and " USING (" in self.source)
        if self.pinned or not self.open_ended or len(omitted) >= len(kept) or has_merged:
            return _listed(outputs)
        star = f"* EXCEPT ({', '.join(omitted)})" if omitted else "*"
        return [*_listed(outputs[:start]), star, *_listed(outputs[end:])]

    def _star_run(self, outputs: list[tuple[Value, str]]) -> tuple[int, int]:
        """The longest run of outputs that are columns of the source, under their names and in their order."""
        positions = {value: position for position, value in enumerate(self.star)}
        best, start, last = (0, 0), 0, -1
        for index, (value, name) in enumerate(outputs):
            position = positions.get(value, -1) if value.name == name else -1
            if position <= last or position < 0:
                start = index + (position < 0)
            last = position
            best = max(best, (start, index + 1), key=lambda run: run[1] - run[0])
        return best


def _listed(outputs: list[tuple[Value, str]]) -> list[str]:
    """A column with an empty name is left for the engine to name."""
    items = []
    for _, group in groupby(enumerate(outputs), lambda it: it[1][0] if it[1][0].shared else it[0]):
        values, names = zip(*(output for _, output in group))
        alias = quote(names[0]) if len(names) == 1 else f"({', '.join(map(quote, names))})"
        items.append(values[0].sql if names[0] in ("", values[0].name) else f"{values[0].sql} AS {alias}")
    return items


def _clause(keyword: str, items: Sequence[str], separator: str) -> str:
    line = f"{keyword} {f'{separator} '.join(items)}"
    return line if len(line) <= _LINE or len(items) == 1 else f"{keyword}\n  " + f"{separator}\n  ".join(items)


def unique(name: str, taken: Collection[str], separator: str) -> str:
    """`taken` is in lower case."""
    choices = (f"{name}{separator}{number}" for number in range(2, len(taken) + 3))
    return name if name.lower() not in taken else next(it for it in choices if it.lower() not in taken)


def _unique_names(fields: Sequence[Field]) -> dict[Field, str]:
    """Names for a step's columns. A repeated one, and one that is only carried along, gets a number as in `id#2`."""
    taken: set[str] = set()
    names = {}
    for field in sorted(fields, key=lambda it: it.reach.value):
        if field.reach in (Reach.SIDE, Reach.DROPPED):
            taken.add(field.name.lower())
        names[field] = unique(field.name, taken, "#")
        taken.add(names[field].lower())
    return {field: names[field] for field in fields}


def _reading(text: str, steps: Mapping[str, str], names: Mapping[Field, str]) -> Select:
    # Equal steps get one key, so both sides of a self-join share theirs.
    key = f"\0{hash(text)}\0"
    columns = {field: stored(name) for field, name in names.items()}
    step = Step(text)
    step.names = names
    return Select({**steps, key: step}, key, tuple(columns.values()), columns)


def prepend(definitions: Mapping[str, str], query: str) -> str:
    """Puts WITH queries before those that the query may have."""
    if not definitions:
        return query
    listed = ",\n".join(f"{name} AS (\n{indent(text)}\n)" for name, text in definitions.items())
    own = re.match(r"with\s+", query, re.IGNORECASE)
    return f"WITH {listed},\n{query[own.end() :]}" if own else f"WITH {listed}\n{query}"


def with_steps(steps: Mapping[str, str], query: str) -> str:
    text = prepend(steps, query)
    prefix = "step"
    while steps and re.search(rf"\b{prefix}_\d", text, re.IGNORECASE):
        prefix = f"_{prefix}"
    names = {key: f"{prefix}_{number}" for number, key in enumerate(steps, 1)}
    return _KEY.sub(lambda key: names.get(key[0], key[0]), text)
