"""Checks the arguments of a call, and spells them in SQL."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from pyspark.sql import Column
from pyspark.sql._text import a_type, literal, quote, table_name
from pyspark.sql._variables import filled, warn_if_unfilled
from pyspark.sql.functions import expr

from .. import places
from ..places import Place
from ..problems import Problem
from .statement import Part


class Arguments:
    """Made from `locals()`, first thing in a function that the user calls. None stands for an absent argument."""

    def __init__(self, values: dict[str, Any]) -> None:
        place = places.here()
        if place is None:
            raise Problem("invalid", "a dataset must be declared by a file of the project")
        self.place = place
        self._values = dict(values)

    def __getitem__(self, name: str) -> Any:
        return self._values.get(name)

    def place_of(self, name: str) -> Place:
        call = self.place.call()
        by_position = dict(zip(self._values, call.args)) if call else {}
        node = next((it.value for it in call.keywords if it.arg == name), by_position.get(name)) if call else None
        return self.place.of(node) if node else self.place

    def part(self, name: str, sql: str | None) -> Part | None:
        return Part(sql, self.place_of(name)) if sql else None

    def error(self, name: str, message: str, *help: str, kind: str = "invalid") -> Problem:
        return Problem(kind, message, help).at(self.place_of(name))

    def wrong_type(self, name: str, wanted: str, *help: str) -> Problem:
        return self.error(name, f"`{name}` must be {wanted}, and this is {a_type(self[name])}", *help, kind="type")

    def require(self, *names: str) -> None:
        for name in names:
            if _is_absent(self[name]):
                raise self.error(name, f"this needs a value for `{name}`")

    def refuse(self, name: str, *help: str) -> None:
        if not _is_absent(self[name]):
            raise self.error(name, f"`{name}` is not supported", *help, kind="unsupported")

    def one_of(self, *names: str) -> str:
        """The one that is given, or else the first."""
        given = [name for name in names if not _is_absent(self[name])]
        if len(given) > 1:
            raise self.error(given[1], f"`{given[0]}` and `{given[1]}` exclude each other", "give only one")
        return (given or names)[0]

    def flag(self, name: str) -> bool:
        if not isinstance(self[name], (bool, type(None))):
            raise self.wrong_type(name, "True or False")
        return bool(self[name])

    def choice(self, name: str, choices: Collection[str]) -> str | None:
        if self[name] is not None and str(self[name]).lower() not in choices:
            raise self.error(name, f"`{name}` is {' or '.join(choices)}, and not {self[name]!r}")
        return None if self[name] is None else str(self[name]).lower()

    def text(self, name: str) -> str | None:
        if not isinstance(self[name], (str, type(None))):
            raise self.wrong_type(name, "a string")
        warn_if_unfilled(self[name])
        return self[name] or None

    def string(self, name: str) -> Part | None:
        text = self.text(name)
        return self.part(name, text and literal(text))

    def identifier(self, name: str) -> Part | None:
        text = self.text(name)
        return self.part(name, text and quote(text))

    def table(self, name: str) -> Part:
        self.require(name)
        if not isinstance(self[name], str):
            help = "to use a DataFrame here, return it from a function under `@dp.temporary_view`, and give that name"
            raise self.wrong_type(name, "a dataset's name", *[help] * (name == "source"))
        return Part(table_name(filled(self[name])), self.place_of(name))

    def columns(self, name: str) -> Part | None:
        """A list in parentheses."""
        given = self[name]
        if _is_absent(given):
            return None
        if isinstance(given, (str, Column)) or not isinstance(given, Collection):
            raise self.wrong_type(name, "a list", *[f'write: {name}=["{given}"]'] * isinstance(given, str))
        if not all(isinstance(it, (str, Column)) for it in given):
            raise self.error(name, f"the items of `{name}` must be the names of columns", kind="type")
        names = (table_name(it) if isinstance(it, str) else it._sql for it in given)
        return Part(f"({', '.join(names)})", self.place_of(name))

    def expression(self, name: str) -> Part | None:
        return None if self[name] is None else expression(self[name], f"`{name}`", self.place_of(name))

    def mapping(self, name: str) -> Mapping[Any, Any]:
        if self[name] is not None and not isinstance(self[name], Mapping):
            raise self.wrong_type(name, "a dict")
        return self[name] or {}

    def settings(self, name: str) -> dict[str, str]:
        items = self.mapping(name).items()
        return {str(key): str(value).lower() if isinstance(value, bool) else str(value) for key, value in items}


def expression(value: object, what: str, place: Place) -> Part:
    column, exact_place = as_column(value, what, place)
    return Part(column._sql, exact_place)


def as_column(value: object, what: str, place: Place) -> tuple[Column, Place]:
    """Text goes through `expr`, which sees to it that a comment or a stray `)` cannot reach the rest of a statement."""
    if not isinstance(value, (str, Column)):
        raise Problem("type", f"{what} must be SQL in a string, or a Column, and this is {a_type(value)}").at(place)
    if isinstance(value, Column):
        return value, place
    place = place.string_equal_to(value)
    try:
        return expr(value), place
    except Problem as problem:
        raise problem.at(place) from None


def _is_absent(value: object) -> bool:
    return value is None or (isinstance(value, (str, list, tuple)) and not value)
