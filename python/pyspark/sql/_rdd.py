"""The RDDs with which courses begin, as plain Python lists that are computed at each action."""

from __future__ import annotations

import builtins
import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import Any

from ..errors import PySparkValueError
from ._hints import Helpful

Function = Callable[..., Any]


class RDD(Helpful):
    """It has one partition."""

    def __init__(self, compute: Callable[[], Iterable[Any]]) -> None:
        self._compute = compute

    def _then(self, step: Callable[[list[Any]], Iterable[Any]]) -> RDD:
        return RDD(lambda: step(self.collect()))

    # Transformations

    def map(self, f: Function) -> RDD:
        return self._then(lambda items: builtins.map(f, items))

    def flatMap(self, f: Function) -> RDD:
        return self._then(lambda items: (part for item in items for part in f(item)))

    def mapPartitions(self, f: Function) -> RDD:
        return self._then(lambda items: f(iter(items)))

    def filter(self, f: Function) -> RDD:
        return self._then(lambda items: builtins.filter(f, items))

    def distinct(self) -> RDD:
        return self._then(dict.fromkeys)

    def union(self, other: RDD) -> RDD:
        return self._then(lambda items: items + other.collect())

    def sortBy(self, keyfunc: Function, ascending: bool = True) -> RDD:
        return self._then(lambda items: sorted(items, key=keyfunc, reverse=not ascending))

    def zipWithIndex(self) -> RDD:
        return self._then(lambda items: zip(items, range(len(items))))

    def cache(self) -> RDD:
        self._compute = functools.cache(functools.partial(RDD.collect, RDD(self._compute)))
        return self

    # Transformations of pairs

    def keys(self) -> RDD:
        return self.map(lambda pair: pair[0])

    def values(self) -> RDD:
        return self.map(lambda pair: pair[1])

    def mapValues(self, f: Function) -> RDD:
        return self.map(lambda pair: (pair[0], f(pair[1])))

    def groupByKey(self) -> RDD:
        return self._then(_grouped)

    def reduceByKey(self, func: Function) -> RDD:
        return self.groupByKey().mapValues(functools.partial(functools.reduce, func))

    def sortByKey(self, ascending: bool = True) -> RDD:
        return self.sortBy(lambda pair: pair[0], ascending)

    # Actions

    def collect(self) -> list[Any]:
        return list(self._compute())

    def collectAsMap(self) -> dict[Any, Any]:
        return dict(self.collect())

    def toLocalIterator(self) -> Iterator[Any]:
        return iter(self.collect())

    def take(self, num: int) -> list[Any]:
        return self.collect()[:num]

    def first(self) -> Any:
        return self._not_empty()[0]

    def count(self) -> int:
        return len(self.collect())

    def countByValue(self) -> dict[Any, int]:
        return dict(Counter(self.collect()))

    def isEmpty(self) -> bool:
        return not self.collect()

    def reduce(self, f: Function) -> Any:
        return functools.reduce(f, self._not_empty())

    def sum(self) -> Any:
        return builtins.sum(self.collect())

    def foreach(self, f: Function) -> None:
        self.map(f).collect()

    def getNumPartitions(self) -> int:
        return 1

    def toDF(self, schema: Any = None) -> Any:
        return import_module("pyspark.sql").SparkSession.active().createDataFrame(self.collect(), schema)

    def _not_empty(self) -> list[Any]:
        items = self.collect()
        if not items:
            raise PySparkValueError("invalid", "there is no row")
        return items


def _grouped(pairs: list[Any]) -> Iterable[tuple[Any, list[Any]]]:
    groups: dict[Any, list[Any]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups.items()
