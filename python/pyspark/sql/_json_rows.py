"""What `df.toJSON()` gives."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..errors import PySparkValueError
from ._hints import Helpful

if TYPE_CHECKING:
    from .dataframe import DataFrame


class RDD(Helpful):
    """The strings in a DataFrame's one column, with those actions of an RDD that only fetch them."""

    def __init__(self, strings: DataFrame) -> None:
        self._strings = strings

    def collect(self) -> list[str]:
        return [row[0] for row in self._strings.collect()]

    def take(self, num: int) -> list[str]:
        return [row[0] for row in self._strings.take(num)]

    def first(self) -> str:
        for string in self.take(1):
            return string
        raise PySparkValueError("invalid", "there is no row")

    def count(self) -> int:
        return self._strings.count()

    def toLocalIterator(self) -> Iterator[str]:
        return iter(self.collect())
