"""`df.na`: missing values. NaN counts as one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import add, and_, or_
from typing import TYPE_CHECKING, Any, Union

from ..errors import PySparkTypeError, PySparkValueError
from ._expressions import call, constant, sql
from ._fields import Field
from ._hints import Helpful
from ._projection import column_of, replace
from ._text import a_type
from .column import Column, case, unpacked
from .types import BooleanType, DataType, DoubleType, FloatType, NumericType, StringType

if TYPE_CHECKING:
    from .dataframe import DataFrame

Subset = Union[str, Sequence[str], None]


class DataFrameNaFunctions(Helpful):
    def __init__(self, df: DataFrame) -> None:
        self.df = df

    def _chosen(self, subset: Subset) -> list[Field]:
        return self.df._fields if subset is None else self.df._named(subset)

    def drop(self, how: str = "any", thresh: int | None = None, subset: Subset = None) -> DataFrame:
        if how not in ("any", "all"):
            raise PySparkValueError("invalid", f"`how` is 'any' or 'all', and this is {how!r}")
        names = self.df.columns if subset is None else unpacked((subset,))
        nested = [name for name in names if "." in name and name.strip("`") not in self.df.columns]
        plain = None if subset is None else [name for name in names if name not in nested]
        present = [_is_present(column_of(field), field.type) for field in self._chosen(plain)]
        present += [_is_present(self.df[name], self.df.select(name)._fields[0].type) for name in nested]
        if not present:
            return self.df
        if thresh is not None:
            return self.df.filter(reduce(add, (test.cast("int") for test in present)) >= thresh)
        return self.df.filter(reduce(and_ if how == "any" else or_, present))

    def fill(self, value: object, subset: Subset = None) -> DataFrame:
        if isinstance(value, Mapping):
            values = dict(zip(self.df._named(list(value)), value.values()))
        else:
            values = {field: value for field in self._chosen(subset) if isinstance(field.type, _family(value))}
        return self.df._then(replace(self.df._plan, {field: _filled(field, it) for field, it in values.items()}))

    def replace(self, to_replace: Any, value: Any = ..., subset: Subset = None) -> DataFrame:
        pairs = _replacements(to_replace, value)
        families = {_family(it) for pair in pairs for it in pair if it is not None}
        if len(families) > 1:
            raise PySparkValueError("type", "`replace` takes only numbers, only strings or only booleans")
        fields = [field for field in self._chosen(subset) if isinstance(field.type, tuple(families))]
        return self.df._then(replace(self.df._plan, {field: _replaced(field, pairs) for field in fields}))


def _family(value: object) -> type:
    """The columns that a value applies to."""
    for plain, family in ((bool, BooleanType), (str, StringType), (int, NumericType), (float, NumericType)):
        if isinstance(value, plain):
            return family
    help = ["use `withColumn` with `coalesce` or `when`"]
    raise PySparkTypeError("type", f"a number, a string or a boolean is needed here, and this is {a_type(value)}", help)


def _is_present(column: Column, kind: DataType) -> Column:
    return column.isNotNull() & ~column.isNaN() if isinstance(kind, (FloatType, DoubleType)) else column.isNotNull()


def _fitted(value: object, field: Field) -> Column:
    exact = {str: "string", bool: "boolean", float: "double", int: "int" if value in range(-999, 1000) else ""}
    column = Column(constant(value))
    return column if exact.get(type(value)) == field.type.simpleString() else column.cast(field.type)


def _filled(field: Field, value: object) -> Column:
    _family(value)
    own = column_of(field)._expr
    if isinstance(field.type, (FloatType, DoubleType)):
        own = call("nanvl", own, _fitted(None, field)._expr)
    return Column(call("coalesce", own, _fitted(value, field)._expr))


def _replacements(old: Any, new: Any) -> list[tuple[object, object]]:
    if isinstance(old, Mapping):
        return list(old.items())
    if new is ...:
        raise PySparkTypeError("invalid", "`replace` needs the new value too, unless it is given a dict")
    olds = old if isinstance(old, (list, tuple)) else [old]
    news = new if isinstance(new, (list, tuple)) else [new] * len(olds)
    if len(olds) != len(news):
        raise PySparkValueError("invalid", f"`replace` got {len(news)} new values for {len(olds)} old ones")
    return list(zip(olds, news))


def _replaced(field: Field, pairs: Sequence[tuple[object, object]]) -> Column:
    own = column_of(field)
    (old, new), *rest = pairs
    column = case(sql("CASE"), own == old, _fitted(new, field))
    for old, new in rest:
        column = column.when(own == old, _fitted(new, field))
    return column.otherwise(own)
