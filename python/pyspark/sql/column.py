"""An expression over the columns of whichever DataFrame it is used with."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NoReturn, Union

from ..errors import IllegalArgumentException, PySparkTypeError, PySparkValueError
from . import _settings
from ._expressions import Edit, Expr, Level, Name, Star, binary, call, constant, listed, sql
from ._hints import no_attribute, unsupported
from ._seeds import without_seeds
from ._text import a_type, split_name
from .types import DataType, _as_type

if TYPE_CHECKING:
    from .window import WindowSpec

#: Here a string is the name of a column. Where a parameter is an `object`, a string is a value.
ColumnOrName = Union["Column", str]


def _operator(symbol: str, level: Level) -> Callable[[Column, object], Column]:
    return lambda self, other: Column(binary(self._expr, symbol, as_value(other), level))


def _reflected(symbol: str, level: Level) -> Callable[[Column, object], Column]:
    return lambda self, other: Column(binary(as_value(other), symbol, self._expr, level))


def _function(name: str) -> Callable[[Column, object], Column]:
    return lambda self, other: Column(call(name, self._expr, as_value(other)))


def _bitwise(symbol: str) -> Callable[[Column, object], Column]:
    return lambda self, other: Column(
        sql("(", self._expr.within(Level.ATOM), f" {symbol} ", as_value(other).within(Level.ATOM), ")")
    )


def _ordering(direction: str) -> Callable[[Column], Column]:
    return lambda self: self._with(_direction=direction)


class Column:
    _aliases: tuple[str, ...] = ()
    _metadata: dict[str, Any] | None = None
    #: What follows the expression in ORDER BY.
    _direction = ""
    #: The WHEN clauses, as long as another may follow.
    _branches: Expr | None = None
    #: The attribute that gave this column, which may be a misspelt method.
    _attribute = ""

    def __init__(self, expr: Expr) -> None:
        self._expr = expr

    def _with(self, **changes: object) -> Column:
        column = copy.copy(self)
        vars(column).update(changes)
        return column

    @property
    def _sql(self) -> str:
        """The expression by itself, with no DataFrame to check its names against."""
        return without_seeds(self._expr.plain())

    def _test(self, *rest: str | Expr) -> Column:
        return Column(sql(self._expr.within(Level.SUM), *rest, level=Level.COMPARISON))

    __add__, __radd__ = _operator("+", Level.SUM), _reflected("+", Level.SUM)
    __sub__, __rsub__ = _operator("-", Level.SUM), _reflected("-", Level.SUM)
    __mul__, __rmul__ = _operator("*", Level.PRODUCT), _reflected("*", Level.PRODUCT)
    __truediv__, __rtruediv__ = _operator("/", Level.PRODUCT), _reflected("/", Level.PRODUCT)
    __mod__, __rmod__ = _operator("%", Level.PRODUCT), _reflected("%", Level.PRODUCT)
    __and__ = __rand__ = _operator("AND", Level.AND)
    __or__ = __ror__ = _operator("OR", Level.OR)
    __lt__, __le__ = _operator("<", Level.COMPARISON), _operator("<=", Level.COMPARISON)
    __gt__, __ge__ = _operator(">", Level.COMPARISON), _operator(">=", Level.COMPARISON)
    __pow__ = _function("power")
    eqNullSafe = _operator("<=>", Level.COMPARISON)
    bitwiseAND, bitwiseOR, bitwiseXOR = _bitwise("&"), _bitwise("|"), _bitwise("^")
    contains, startswith, endswith = _function("contains"), _function("startswith"), _function("endswith")
    asc, asc_nulls_first, asc_nulls_last = _ordering(" ASC"), _ordering(" ASC"), _ordering(" ASC NULLS LAST")
    desc, desc_nulls_first, desc_nulls_last = _ordering(" DESC"), _ordering(" DESC NULLS FIRST"), _ordering(" DESC")

    def __eq__(self, other: object) -> Column:  # type: ignore[override]
        return Column(binary(self._expr, "=", as_value(other), Level.COMPARISON))

    def __ne__(self, other: object) -> Column:  # type: ignore[override]
        return Column(binary(self._expr, "!=", as_value(other), Level.COMPARISON))

    def __rpow__(self, other: object) -> Column:
        return Column(call("power", as_value(other), self._expr))

    def __neg__(self) -> Column:
        return Column(call("negative", self._expr))

    def __invert__(self) -> Column:
        return Column(sql("NOT ", self._expr.within(Level.ATOM), level=Level.NOT))

    def isNull(self) -> Column:
        return self._test(" IS NULL")

    def isNotNull(self) -> Column:
        return self._test(" IS NOT NULL")

    def isNaN(self) -> Column:
        return Column(call("isnan", self._expr))

    def like(self, other: str) -> Column:
        return self._test(" LIKE ", as_value(other).within(Level.ATOM))

    def ilike(self, other: str) -> Column:
        return self._test(" ILIKE ", as_value(other).within(Level.ATOM))

    def rlike(self, other: str) -> Column:
        return self._test(" RLIKE ", as_value(other).within(Level.ATOM))

    def isin(self, *cols: object) -> Column:
        if any(hasattr(type(it), "createTempView") for it in cols):
            raise unsupported("`isin` of a DataFrame", 'use `join(other, keys, "semi")`')
        values = unpacked(cols)
        if values:
            return self._test(" IN (", listed(map(as_value, values)), ")")
        # SQL has no empty list. Only in ANSI mode is Spark sure that NULL is not in one.
        if _settings.flag("spark.sql.ansi.enabled"):
            return Column(constant(False))
        return case(sql("CASE"), self.isNotNull(), False)._with(_branches=None)

    def between(self, lowerBound: object, upperBound: object) -> Column:
        return (self >= lowerBound) & (self <= upperBound)

    def substr(self, startPos: int | Column, length: int | Column) -> Column:
        return Column(call("substr", self._expr, as_value(startPos), as_value(length)))

    def alias(self, *alias: str, metadata: dict[str, Any] | None = None) -> Column:
        for name in alias:
            if not isinstance(name, str):
                raise PySparkTypeError("type", f"an alias is a string, and this is {a_type(name)}")
        return self._with(_aliases=alias, _metadata=metadata, _branches=None)

    name = alias

    def cast(self, dataType: DataType | str) -> Column:
        return self._cast("CAST", dataType)

    astype = cast

    def try_cast(self, dataType: DataType | str) -> Column:
        return self._cast("TRY_CAST", dataType)

    def _cast(self, keyword: str, kind: DataType | str) -> Column:
        return Column(sql(f"{keyword}(", self._expr, f" AS {_as_type(kind)._ddl()})")).alias(*self._aliases)

    def when(self, condition: Column, value: object) -> Column:
        return case(self._open_branches("when"), condition, value)

    def otherwise(self, value: object) -> Column:
        return Column(sql(self._open_branches("otherwise"), " ELSE ", as_value(value), " END"))

    def _open_branches(self, method: str) -> Expr:
        if self._branches is None:
            raise IllegalArgumentException("invalid", f"`{method}` can only come right after `when(...)`")
        return self._branches

    def over(self, window: WindowSpec) -> Column:
        from .window import WindowSpec

        if not isinstance(window, WindowSpec):
            help = ["make one with `Window.partitionBy(...)` or `Window.orderBy(...)`"]
            raise PySparkTypeError("type", f"`over` takes a window, and this is {a_type(window)}", help)
        return Column(sql(self._expr, " OVER (", window._clauses(), ")"))

    def getItem(self, key: object) -> Column:
        return Column(sql(self._expr.within(Level.ATOM), "[", as_value(key), "]"))

    def getField(self, name: str) -> Column:
        return self.getItem(name)

    def withField(self, fieldName: str, col: Column) -> Column:
        return self._edit(fieldName, required(col, "withField")._expr)

    def dropFields(self, *fieldNames: str) -> Column:
        column = self
        for name in fieldNames:
            column = column._edit(name, None)
        return column

    def _edit(self, path: str, value: Expr | None) -> Column:
        struct = self._expr.only
        if not isinstance(struct, (Name, Edit)):
            raise unsupported("changing a field of a computed struct", "name the struct first, with `withColumn`")
        edit = struct if isinstance(struct, Edit) else Edit(struct)
        return Column(sql(edit._replace(changes=(*edit.changes, (split_name(path), value)))))

    def transform(self, f: Callable[[Column], Column]) -> Column:
        return f(self)

    def __getitem__(self, key: object) -> Column:
        return self.substr(key.start, key.stop) if isinstance(key, slice) else self.getItem(key)

    def __getattr__(self, name: str) -> Column:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.getField(name)._with(_attribute=name)

    def __call__(self, *args: object, **keywords: object) -> NoReturn:
        if self._attribute:
            raise no_attribute("Column", self._attribute, dir(Column), "method")
        help = ["a variable may have taken the name of a function, as in `for col in df.columns`"]
        raise PySparkTypeError("type", "a Column cannot be called", help)

    def __bool__(self) -> NoReturn:
        help = ["write `&` for and, `|` for or and `~` for not, with parentheses around each comparison"]
        raise PySparkValueError("type", "a Column is neither true nor false until its query runs", help)

    def __iter__(self) -> NoReturn:
        help = ["if this is Python's own `sum`, `min` or `max`, import Spark's from pyspark.sql.functions"]
        raise PySparkTypeError("type", "a Column cannot be looped over", help)

    def __contains__(self, item: object) -> NoReturn:
        raise PySparkValueError("type", "`in` cannot test a Column", ["use `.contains(text)` or `array_contains`"])

    def __repr__(self) -> str:
        return f"Column<'{self._sql}{''.join(f' AS {name}' for name in self._aliases)}{self._direction}'>"


def named(name: str) -> Column:
    parts = split_name(name)
    return Column(sql(Star(parts[:-1]) if name == "*" or name.endswith(".*") else Name(parts)))


def as_column(value: object) -> Column:
    """A string is a column's name."""
    if isinstance(value, Column):
        return value
    if isinstance(value, str):
        return named(value)
    help = ["make a column of a value with `lit(...)`"]
    raise PySparkTypeError("type", f"a column or its name is needed here, and this is {a_type(value)}", help)


def as_value(value: object) -> Expr:
    """A string is text."""
    if isinstance(value, list):
        return call("array", *map(as_value, value))
    return value._expr if isinstance(value, Column) else constant(value)


def required(value: object, taker: str) -> Column:
    if isinstance(value, Column):
        return value
    help = "make one with `col(name)`, `lit(value)` or `expr(sql)`"
    if isinstance(value, bool):
        help = 'Python has made this comparison itself; write it as `col("a") == value`'
    elif callable(value):
        help = "call it: add `()`"
    raise PySparkTypeError("type", f"`{taker}` takes a Column, and this is {a_type(value)}", [help])


def case(earlier: Expr, condition: Column, value: object) -> Column:
    branches = sql(earlier, " WHEN ", required(condition, "when")._expr, " THEN ", as_value(value))
    return Column(sql(branches, " END"))._with(_branches=branches)


def unpacked(arguments: tuple[Any, ...]) -> list[Any]:
    """`f(a, b)` and `f([a, b])` mean the same."""
    is_list = len(arguments) == 1 and isinstance(arguments[0], Iterable)
    return list(arguments[0] if is_list and not isinstance(arguments[0], (str, bytes, Column)) else arguments)
