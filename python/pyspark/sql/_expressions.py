"""An expression is SQL text with holes for columns. `_scope` finds the columns, and `_select` spells them."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum
from typing import Any, NamedTuple, Union

from ._fields import Field
from ._text import join_name, literal, quote
from ._variables import warn_if_unfilled


class Level(IntEnum):
    """How tightly an operator binds."""

    UNKNOWN = 0
    OR = 1
    AND = 2
    NOT = 3
    COMPARISON = 4
    SUM = 5
    PRODUCT = 6
    SIGN = 7
    ATOM = 8


class Name(NamedTuple):
    """A column as the user named it, and perhaps fields of it."""

    parts: tuple[str, ...]
    #: The column that the first part means, as in `df.id`.
    field: Field | None = None
    #: The spelling, if it comes from SQL text. There it may turn out to be a keyword.
    written: str = ""
    #: Whether the name matters and not only the value, as in `struct(a, b)`.
    labels: bool = False


class Star(NamedTuple):
    qualifier: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    #: The columns of `df["*"]`.
    fields: tuple[Field, ...] | None = None
    labels: bool = False


class Ref(NamedTuple):
    """A name whose column has been found."""

    field: Field
    #: The column's name in the user's letter case, and the fields after it.
    parts: tuple[str, ...]
    #: The whole as the user spelt it, unless they said which table it is of.
    written: str = ""
    labels: bool = False


class Loose(NamedTuple):
    """Text that the engine has to make sense of: a word that is no column, or a subquery, whose `word` is empty."""

    sql: str
    word: str = ""


class Shown(NamedTuple):
    """Text that reads differently in a column's default name."""

    sql: str
    shown: str


#: All rows are in one partition.
PARTITION_ID = Shown("CAST(0 AS INT)", "SPARK_PARTITION_ID()")


class Seed(NamedTuple):
    """The place for the seed of a random function in SQL text. As in Spark, each use of the text gets another."""

    template: str


class Edit(NamedTuple):
    """A struct with other fields. It can be spelt only when its type is known."""

    struct: Name
    #: The path of each field, and its new value or None to drop it.
    changes: tuple[tuple[tuple[str, ...], Any], ...] = ()


Piece = Union[str, Name, Star, Ref, Loose, Shown, Seed, Edit]


class Expr(NamedTuple):
    pieces: tuple[Piece, ...]
    level: Level = Level.ATOM

    def within(self, level: int) -> Expr:
        """The expression as an operand that must bind at least this tightly."""
        return self if self.level >= level else sql("(", self, ")")

    @property
    def only(self) -> Piece | None:
        return self.pieces[0] if len(self.pieces) == 1 else None

    @property
    def refs(self) -> list[Ref]:
        return [piece for piece in self.pieces if isinstance(piece, Ref)]

    def plain(self) -> str:
        """The text with each column under the name that it was given."""
        return "".join(map(_plain, self.pieces))


def _plain(piece: Piece) -> str:
    if isinstance(piece, (Name, Ref)):
        return piece.written or join_name(piece.parts)
    if isinstance(piece, Star):
        without = f" EXCEPT ({', '.join(map(quote, piece.without))})" if piece.without else ""
        return "".join(f"{quote(part)}." for part in piece.qualifier) + "*" + without
    if isinstance(piece, Seed):
        return ""
    if isinstance(piece, Edit):
        return f"update_fields({_plain(piece.struct)})"
    return piece if isinstance(piece, str) else piece.sql


def sql(*parts: Piece | Expr, level: Level = Level.ATOM) -> Expr:
    return Expr(tuple(piece for part in parts for piece in (part.pieces if isinstance(part, Expr) else [part])), level)


def listed(items: Iterable[Expr], separator: str = ", ") -> Expr:
    parts: list[str | Expr] = []
    for item in items:
        parts += [separator, item]
    return sql(*parts[1:])


def call(function: str, *args: Expr) -> Expr:
    return sql(f"{function}(", listed(args), ")")


def constant(value: object) -> Expr:
    warn_if_unfilled(value)
    text = literal(value)
    return sql(text, level=Level.SIGN if text.startswith("-") else Level.ATOM)


def binary(left: Expr, operator: str, right: Expr, level: Level) -> Expr:
    # Comparisons do not chain, and the other operators group to the left.
    first = left.within(level + (level is Level.COMPARISON))
    return sql(first, f" {operator} ", right.within(level + 1), level=level)


def reference(field: Field) -> Expr:
    return sql(Ref(field, (field.name,)))


def named_struct(members: Iterable[tuple[str, Expr]]) -> Expr:
    return call("named_struct", *(part for name, value in members for part in (constant(name), value)))
