"""`df.stat` and `df.summary`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..errors import IllegalArgumentException
from ._expressions import Expr, call, constant, listed, named_struct, sql
from ._hints import Helpful
from ._seeds import new_seed
from .column import Column, ColumnOrName, as_column
from .types import NumericType, StringType

if TYPE_CHECKING:
    from .dataframe import DataFrame

_USUAL = ("count", "mean", "stddev", "min", "25%", "50%", "75%", "max")


class DataFrameStatFunctions(Helpful):
    def __init__(self, df: DataFrame) -> None:
        self.df = df

    def _of_pair(self, function: str, *names: str) -> Any:
        """Here Spark counts NULL as zero."""
        values = (call("coalesce", _number(as_column(name)), constant(0.0)) for name in names)
        return self.df.agg(Column(call(function, *values)))._rows(function)[0][0]

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        if method not in (None, "pearson"):
            raise IllegalArgumentException("invalid", "the only method of `corr` is 'pearson'")
        found = self._of_pair("corr", col1, col2)
        return float("nan" if found is None else found)

    def cov(self, col1: str, col2: str) -> float:
        return float(self._of_pair("covar_samp", col1, col2) or 0)

    def approxQuantile(self, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float) -> Any:
        wanted = constant([float(it) for it in probabilities])
        numbers = [
            call("nanvl", _number(as_column(name)), constant(None)) for name in ([col] if isinstance(col, str) else col)
        ]
        (row,) = self.df.agg(*(Column(call("percentile_approx", it, wanted)) for it in numbers))._rows("approxQuantile")
        return (row[0] or []) if isinstance(col, str) else [quantiles or [] for quantiles in row]

    def crosstab(self, col1: str, col2: str) -> DataFrame:
        first, second = (
            Column(call("coalesce", as_column(it).cast("string")._expr, constant("null"))) for it in (col1, col2)
        )
        return self.df.groupBy(first.alias(f"{col1}_{col2}")).pivot(second).count().fillna(0)

    def sampleBy(self, col: ColumnOrName, fractions: Mapping[Any, float], seed: int | None = None) -> DataFrame:
        """A value that is not listed has no row in the sample."""
        if not all(0 <= fraction <= 1 for fraction in fractions.values()):
            raise IllegalArgumentException("invalid", "each fraction of `sampleBy` is from 0.0 to 1.0")
        chance = constant(0.0)
        if fractions:
            is_key = as_column(col).eqNullSafe
            cases = (sql(" WHEN ", is_key(key)._expr, " THEN ", constant(float(fractions[key]))) for key in fractions)
            chance = sql("CASE", *cases, " ELSE ", chance, " END")
        return self.df.filter(random_number(seed) < Column(chance))


def random_number(seed: float | None) -> Column:
    return Column(call("rand", sql(new_seed()) if seed is None else constant(int(seed))))


def _number(column: Column) -> Expr:
    return column.try_cast("double")._expr


def summary(frame: DataFrame, statistics: Sequence[str]) -> DataFrame:
    """All are computed in one pass, as an array with a struct for each row of the result."""
    described = [(it.name, column, it.type) for it, column in zip(frame._fields, frame)]
    rows = []
    for statistic in statistics or _USUAL:
        cells = [
            (name, Column(_statistic(statistic, column, isinstance(kind, StringType))).cast("string")._expr)
            for name, column, kind in described
            if isinstance(kind, (NumericType, StringType))
        ]
        rows.append(named_struct([("summary", constant(statistic)), *cells]))
    return frame.agg(Column(sql("array(", listed(rows), ")")).alias("statistics")).selectExpr("inline(statistics)")


def _statistic(name: str, column: Column, is_text: bool) -> Expr:
    number = _number(column) if is_text else column._expr
    if re.fullmatch(r"\d+(\.\d+)?%", name):
        return call("percentile_approx", number, constant(float(name[:-1]) / 100))
    if name.lower() in ("mean", "stddev"):
        return call(name, number)
    if name.lower() in ("count", "min", "max", "approx_count_distinct"):
        return call(name, column._expr)
    if name.lower() == "count_distinct":
        return sql("count(DISTINCT ", column._expr, ")")
    raise IllegalArgumentException("invalid", f"there is no statistic '{name}'", [f"there are {', '.join(_USUAL)}"])
