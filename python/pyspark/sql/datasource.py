"""Formats that Python code defines. As a batch, all rows are read when the DataFrame is made."""

from __future__ import annotations

from collections import UserDict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ._hints import Helpful, unsupported
from .types import StructType

if TYPE_CHECKING:
    from .streaming.datasource import ReadLimit

Offset = dict[str, Any]


class CaseInsensitiveDict(UserDict[str, str]):
    def __setitem__(self, key: str, value: str) -> None:
        self.data[key.lower()] = value

    def __getitem__(self, key: str) -> str:
        return self.data[key.lower()]

    def __contains__(self, key: object) -> bool:
        return str(key).lower() in self.data


class InputPartition:
    def __init__(self, value: Any) -> None:
        self.value = value


class DataSourceReader:
    def partitions(self) -> Sequence[InputPartition | None]:
        return [None]

    def read(self, partition: InputPartition | None) -> Iterable[Any]:
        raise _missing(self, "read(self, partition)")


class _StreamReader:
    def initialOffset(self) -> Offset:
        raise _missing(self, "initialOffset(self)")

    def commit(self, end: Offset) -> None:
        """No row before `end` is asked for again, short of a full refresh."""

    def stop(self) -> None:
        """The update has read all that it will."""


class SimpleDataSourceStreamReader(_StreamReader):
    def read(self, start: Offset) -> tuple[Iterable[Any], Offset]:
        raise _missing(self, "read(self, start)")


class DataSourceStreamReader(_StreamReader):
    def getDefaultReadLimit(self) -> ReadLimit:
        from .streaming.datasource import ReadAllAvailable  # That package imports the reader, and so this file.

        return ReadAllAvailable()

    def latestOffset(self, *start_and_limit: Any) -> Offset:
        raise _missing(self, "latestOffset(self, start, limit)")

    def partitions(self, start: Offset, end: Offset) -> Sequence[InputPartition]:
        raise _missing(self, "partitions(self, start, end)")

    def read(self, partition: InputPartition) -> Iterable[Any]:
        raise _missing(self, "read(self, partition)")


def _missing(owner: object, method: str) -> Exception:
    return unsupported(f"`{type(owner).__name__}` without `{method.partition('(')[0]}`", f"define `{method}`")


class DataSource:
    def __init__(self, options: CaseInsensitiveDict) -> None:
        self.options = options

    @classmethod
    def name(cls) -> str:
        return cls.__name__

    def schema(self) -> StructType | str:
        raise unsupported(f"`{self.name()}` without a schema", "define `schema(self)`, or add `.schema(...)`")

    def reader(self, schema: StructType) -> DataSourceReader:
        raise unsupported(f"`{self.name()}` without a reader", "define `reader(self, schema)`")

    def streamReader(self, schema: StructType) -> DataSourceStreamReader:
        raise _missing(self, "streamReader(self, schema)")

    def simpleStreamReader(self, schema: StructType) -> SimpleDataSourceStreamReader:
        raise _missing(self, "simpleStreamReader(self, schema)")


class DataSourceRegistration(Helpful):
    def __init__(self) -> None:
        self._sources: dict[str, type[DataSource]] = {}

    def register(self, dataSource: type[DataSource]) -> None:
        self._sources[dataSource.name().lower()] = dataSource
