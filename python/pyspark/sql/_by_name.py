"""`unionByName`: both sides get the same columns in the same order, and their structs the same fields."""

from __future__ import annotations

from ..errors import AnalysisException
from ._expressions import Expr, call, constant, named_struct, reference, sql
from ._fields import Field, visible
from ._plan import Item, Plan
from ._projection import kept, project
from ._text import quote
from .types import ArrayType, DataType, StructField, StructType


def aligned(left: Plan, right: Plan, fill: bool) -> tuple[Plan, Plan]:
    """With `fill`, what only one side has is NULL on the other."""
    model = _merged_struct(_schema(left), _schema(right), fill, "")
    return _lined_up(left, model), _lined_up(right, model)


def _schema(plan: Plan) -> StructType:
    return StructType([field.in_schema() for field in visible(plan.fields)])


def _by_name(struct: StructType) -> dict[str, StructField]:
    fields: dict[str, StructField] = {}
    for field in struct:
        if field.name.lower() in fields:
            raise AnalysisException("duplicate", f"`unionByName` finds the column `{field.name}` twice")
        fields[field.name.lower()] = field
    return fields


def _merged_struct(left: StructType, right: StructType, fill: bool, prefix: str) -> StructType:
    """The left side's fields, and then those that only the right has. The engine finds the plain values' types."""
    sides = _by_name(left), _by_name(right)
    merged = StructType()
    for key in sides[0] | sides[1]:
        own = [side[key] for side in sides if key in side]
        path = prefix + own[0].name
        if len(own) == 1 and not fill:
            help = ["pass `allowMissingColumns=True` to fill it with NULL on the other"]
            raise AnalysisException("not_found", f"only one side of the union has the column `{path}`", help)
        merged.add(own[0].name, _merged(own[0].dataType, own[-1].dataType, fill, path))
    return merged


def _merged(left: DataType, right: DataType, fill: bool, path: str) -> DataType:
    """As in Spark, the structs in a map go by position."""
    if left == right:
        return left
    if isinstance(left, StructType) and isinstance(right, StructType):
        return _merged_struct(left, right, fill, f"{path}.")
    if isinstance(left, ArrayType) and isinstance(right, ArrayType):
        return ArrayType(_merged(left.elementType, right.elementType, fill, path))
    return left


def _lined_up(plan: Plan, model: StructType) -> Plan:
    if _has_shape(_schema(plan), model):
        return plan
    own = {field.name.lower(): field for field in visible(plan.fields)}
    return project(plan, [_item(own.get(wanted.name.lower()), wanted) for wanted in model])


def _item(field: Field | None, wanted: StructField) -> Item:
    if field is None:
        return Item(constant(None), (Field(wanted.name),))
    if _has_shape(field.type, wanted.dataType):
        return kept(field)
    return Item(_reshaped(reference(field), field.type, wanted.dataType, 0), (Field(field.name),))


def _has_shape(given: DataType, wanted: DataType) -> bool:
    """Whether the same names stand in the same places."""
    if isinstance(given, ArrayType) and isinstance(wanted, ArrayType):
        return _has_shape(given.elementType, wanted.elementType)
    if isinstance(given, StructType) and isinstance(wanted, StructType):
        same_names = list(map(str.lower, given.names)) == list(map(str.lower, wanted.names))
        return same_names and all(_has_shape(a.dataType, b.dataType) for a, b in zip(given, wanted))
    return True


def _reshaped(value: Expr, given: DataType, wanted: DataType, depth: int) -> Expr:
    """`depth` counts the lambdas around the value."""
    if _has_shape(given, wanted):
        return value
    if isinstance(given, ArrayType) and isinstance(wanted, ArrayType):
        item = sql(f"item_{depth}")
        element = _reshaped(item, given.elementType, wanted.elementType, depth + 1)
        return call("transform", value, sql(item, " -> ", element))
    assert isinstance(given, StructType) and isinstance(wanted, StructType)
    own = _by_name(given)
    members = []
    for field in wanted:
        found = own.get(field.name.lower())
        if found is None:
            member = sql(f"CAST(NULL AS {field.dataType._ddl()})")
        else:
            member = _reshaped(sql(value, f".{quote(found.name)}"), found.dataType, field.dataType, depth)
        members.append((field.name, member))
    return sql("CASE WHEN ", value, " IS NOT NULL THEN ", named_struct(members), " END")
