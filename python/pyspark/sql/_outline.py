"""What the engine's parser says of SQL text: where it has columns, and what it does."""

from __future__ import annotations

from enum import Flag, auto
from functools import lru_cache
from typing import Any

from ..errors import PySparkTypeError
from . import _engine
from ._expressions import Expr, Level, Loose, Name, Piece, Ref, Seed, Star, sql
from ._seeds import new_seed, without_seeds
from ._text import a_type
from ._values import Json
from ._variables import filled
from .types import BooleanType, DoubleType, FloatType, IntegralType


class Trait(Flag):
    """What an expression does beyond computing one value from one row. That decides what may share its SELECT."""

    NONE = 0
    AGGREGATE = auto()
    GENERATOR = auto()
    WINDOW = auto()
    #: Its value depends on which rows came before, or on chance.
    VOLATILE = auto()
    #: It is an aggregate such as `first`, which sees its rows in the order that they were given.
    SEES_ORDER = auto()


def parse(text: str) -> tuple[Expr, tuple[str, ...]]:
    """An expression that the user gives as text, and the aliases after it."""
    if not isinstance(text, str):
        raise PySparkTypeError("type", f"SQL is given as a string, and this is {a_type(text)}")
    outline = _engine.ask("outline", of="expression", sql=filled(text))
    level = Level.ATOM if outline["is_atom"] else Level.UNKNOWN
    return Expr(tuple(map(_piece, outline["pieces"])), level), tuple(outline["aliases"])


def _piece(piece: Json) -> Piece:
    kind = piece["type"]
    if kind == "name":
        return Name(tuple(piece["parts"]), written=piece["written"], labels=piece["labels"])
    if kind == "star":
        return Star(tuple(piece["qualifier"]), tuple(piece["without"]), labels=piece["labels"])
    if kind == "seed":
        return Seed(piece["template"])
    return Loose(piece["text"]) if kind == "subquery" else str(piece["text"])


def statement(text: str, **arguments: object) -> Json:
    """A `command`, or else a query's `pieces`, the `views` that it reads, and whether it `selects_star`."""
    return _engine.ask("outline", of="statement", sql=text, **arguments)


def seeded(query: Json) -> str:
    """The text of a query's outline, with a new seed wherever one is missing."""
    return "".join(new_seed(piece["template"]) if "template" in piece else piece["text"] for piece in query["pieces"])


def traits(*exprs: Expr) -> Trait:
    text = without_seeds(", ".join(expr.plain() for expr in exprs))
    found = Trait.NONE
    # Only a call has any.
    if "(" in text:
        for name, is_there in _ask_once("traits", text).items():
            if is_there:
                found |= Trait[name.upper()]
    return found


def is_nullable(expr: Expr) -> bool:
    """Whether Spark would call a computed column nullable."""
    return bool(_ask_once("nullability", without_seeds(sql(*map(_stand_in, expr.pieces)).plain())))


def _stand_in(piece: Piece) -> Piece:
    """A literal in place of a column, which is NULL if that may be."""
    if isinstance(piece, Loose):
        return "(NULL)"
    if not isinstance(piece, Ref):
        return piece
    if piece.field.nullable or len(piece.parts) > 1:
        return "(NULL)"
    is_number = isinstance(piece.field.type, (IntegralType, FloatType, DoubleType, BooleanType))
    return "(0)" if is_number else "('')"


@lru_cache(maxsize=4096)
def _ask_once(topic: str, text: str) -> Any:
    return _engine.ask("outline", of=topic, sql=text)
