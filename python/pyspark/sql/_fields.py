"""The identity of a column."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any

from .types import DataType, NullType, StructField


class Reach(Enum):
    """Who can name a column. The earlier of two with one name wins."""

    VISIBLE = 0
    #: Anyone, though `*` leaves it out, as with `_metadata`.
    HIDDEN = 1
    #: One side's own key after a join on names: anyone who says which side.
    SIDE = 2
    #: Filters and sorts.
    DROPPED = 3


class Field:
    """A column of one DataFrame. The same column of the next DataFrame is another field, with this as its parent."""

    __slots__ = ("joined", "metadata", "name", "nullable", "parent", "qualifier", "reach", "type")

    def __init__(
        self,
        name: str,
        type: DataType | None = None,
        qualifier: tuple[str, ...] = (),
        reach: Reach = Reach.VISIBLE,
    ) -> None:
        self.name = name
        #: A visible field gets its type when the engine has described its DataFrame.
        self.type = NullType() if type is None else type
        self.nullable = True
        self.metadata: dict[str, Any] = {}
        self.qualifier = qualifier
        self.reach = reach
        self.parent: Field | None = None
        #: Whether the parent is a column of a join's side.
        self.joined = False

    @staticmethod
    def declared(column: StructField) -> Field:
        field = Field(column.name, column.dataType)
        field.nullable = column.nullable
        field.metadata = column.metadata
        return field

    def in_schema(self) -> StructField:
        return StructField(self.name, self.type, self.nullable, dict(self.metadata))

    def child(self, reach: Reach | None = None, name: str | None = None) -> Field:
        child = Field(name or self.name, self.type, self.qualifier, reach or self.reach)
        child.nullable = self.nullable
        child.metadata = self.metadata
        child.parent = self
        return child

    def lineage(self) -> Iterator[Field]:
        field: Field | None = self
        while field:
            yield field
            field = field.parent

    @property
    def root(self) -> Field:
        return list(self.lineage())[-1]

    @property
    def is_visible(self) -> bool:
        return self.reach is Reach.VISIBLE

    def is_named(self, name: str, qualifier: tuple[str, ...] = ()) -> bool:
        return self.name.lower() == name.lower() and self.is_in(qualifier)

    def is_in(self, qualifier: tuple[str, ...]) -> bool:
        own = self.qualifier[-len(qualifier) :] if qualifier else ()
        return [part.lower() for part in own] == [part.lower() for part in qualifier]


def visible(fields: Iterable[Field]) -> list[Field]:
    return [field for field in fields if field.is_visible]
