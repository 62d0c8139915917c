"""Select lists: which columns they give, and under which names."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from _lakeloom import udfs

from ..errors import AnalysisException
from . import _engine
from ._expressions import Expr, Name, Ref, Shown, Star, reference, sql
from ._fields import Field, Reach, visible
from ._outline import Trait, traits
from ._plan import Aggregate, Item, Plan, Project
from ._scope import Scope
from .column import Column, ColumnOrName, required

#: Makes the plan that has these items.
Builder = Callable[[list[Item]], Plan]


def kept(field: Field) -> Item:
    return Item(reference(field), (field.child(),))


def column_of(field: Field) -> Column:
    return Column(sql(Name((field.name,), field)))


def project(input: Plan, items: Sequence[Item], open_ended: bool = False) -> Plan:
    if not items:
        raise AnalysisException("unsupported", "a DataFrame without columns is not supported")
    if traits(*(item.expr for item in items if not isinstance(item.expr.only, Ref))) & Trait.AGGREGATE:
        return Aggregate(input, [], items)
    return Project(input, items, open_ended)


def select(input: Plan, columns: Sequence[Column]) -> Plan:
    has_star = any(column._expr.only == Star() for column in columns)
    return project(input, items_of(input, columns, lambda items: project(input, items)), has_star)


def with_columns(input: Plan, columns: dict[str, Column]) -> Plan:
    """A new column takes the place of those with its name, or else comes last."""
    added: dict[str, Item] = {}
    for name, column in columns.items():
        if name.lower() in added:
            raise AnalysisException("duplicate", f"the column `{name}` is given twice")
        added[name.lower()] = Item(Scope(input.fields, aliases=added).resolve(column._expr), (_field(name, column),))
    fields = visible(input.fields)
    items = [_copy(added[it.name.lower()]) if it.name.lower() in added else kept(it) for it in fields]
    present = {field.name.lower() for field in fields}
    return project(input, items + [item for name, item in added.items() if name not in present], open_ended=True)


def _copy(item: Item) -> Item:
    field = Field(item.fields[0].name)
    field.metadata = item.fields[0].metadata
    return Item(item.expr, (field,))


def _field(name: str, column: Column) -> Field:
    field = Field(name)
    field.metadata = column._metadata or {}
    return field


def replace(input: Plan, values: Mapping[Field, Column]) -> Plan:
    scope = Scope(input.fields)
    items = {field: Item(scope.resolve(value._expr), (Field(field.name),)) for field, value in values.items()}
    return project(input, [items.get(field) or kept(field) for field in visible(input.fields)], open_ended=True)


def rename(input: Plan, names: Sequence[str]) -> Plan:
    pairs = zip(visible(input.fields), names)
    items = [kept(field) if field.name == name else Item(reference(field), (Field(name),)) for field, name in pairs]
    return project(input, items, open_ended=True)


def drop(input: Plan, columns: Iterable[ColumnOrName]) -> Plan:
    """What is not there is passed over. A string is a whole name, dots and all."""
    fields, scope = visible(input.fields), Scope(input.fields)
    for column in columns:
        if isinstance(column, str):
            fields = [field for field in fields if not field.is_named(column)]
        elif isinstance(name := required(column, "drop")._expr.only, Name) and (found := scope.find(name)):
            fields = [field for field in fields if field is not found.field or len(found.parts) > 1]
    return project(input, list(map(kept, fields)), open_ended=True)


def reading(input: Plan, exprs: Sequence[Expr], build: Callable[[Plan, Sequence[Expr]], Plan]) -> Plan:
    """A filter or a sort. It sees columns that were left out earlier, and may aggregate the groups just made."""
    if not (isinstance(input, Aggregate) and traits(*exprs) & Trait.AGGREGATE):
        return build(input, [Scope(input.fields, Reach.DROPPED).resolve(expr) for expr in exprs])
    values, keys = list(input.values), []
    for expr in exprs:
        if traits(expr) & Trait.AGGREGATE:
            values.append(Item(Scope(input.input.fields).resolve(expr), (Field("aggregate"),)))
            expr = reference(values[-1].fields[0])
        keys.append(Scope(input.fields).resolve(expr))
    plan = build(Aggregate(input.input, input.keys, values, input.grouping), keys)
    return project(plan, list(map(kept, plan.fields[: len(input.fields)])))


def items_of(input: Plan, columns: Iterable[Column], build: Builder) -> list[Item]:
    aliases: set[str] = set()
    scope = Scope(input.fields, aliases=aliases)
    items: list[Item] = []
    for column in columns:
        if isinstance(column._expr.only, Star):
            items += [_of_ref(ref) for ref in scope.expand(column._expr.only)]
            continue
        expr = scope.resolve(column._expr)
        if isinstance(expr.only, Ref) and not column._aliases:
            items.append(_of_ref(expr.only))
            continue
        names = column._aliases or _default_names(expr, items, build)
        items.append(Item(expr, tuple(_field(name, column) for name in names)))
        aliases.update(map(str.lower, column._aliases))
    return items


def _of_ref(ref: Ref) -> Item:
    if len(ref.parts) > 1:
        return Item(sql(ref), (Field(ref.parts[-1]),))
    field = ref.field.child(name=ref.parts[0])
    field.reach = Reach.VISIBLE
    return Item(sql(ref), (field,))


def _default_names(expr: Expr, earlier: list[Item], build: Builder) -> list[str]:
    """The engine knows how Spark names an expression, and how many columns a generator has."""
    plan = build([*earlier, Item(expr, (Field(""),))])
    columns = _engine.columns(plan.lower())[len(visible(plan.fields)) - 1 :]
    return [_as_written(column["name"], expr) for column in columns]


def _as_written(name: str, expr: Expr) -> str:
    # The engine has a function's name in lower case, and SQL has no literal for NaN or infinity.
    name = re.sub(r"\w+(?=\()", lambda function: udfs.spelling(function[0]), name)
    name = re.sub(r"CAST\((NaN|-?Infinity) AS DOUBLE\)", r"\1", name)
    for piece in expr.pieces:
        if isinstance(piece, Shown):
            name = name.replace(piece.sql, piece.shown)
        elif isinstance(piece, Ref):
            stored = rf"(?<!\w){re.escape(piece.field.name)}(#\d+)?(?![\w(])"
            name = re.sub(stored, piece.parts[0].replace("\\", "\\\\"), name)
    return name
