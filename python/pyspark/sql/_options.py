"""What readers and writers share."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TypeVar

from ..errors import IllegalArgumentException
from ._hints import Helpful
from ._text import join_name, option_text
from ._variables import warn_if_unfilled

Self = TypeVar("Self", bound="Configured")


def fabric_table(path: str) -> str | None:
    """In Fabric, the Delta folder `Tables/name` or `Tables/schema/name` is the table of that name."""
    found = re.fullmatch(r"Tables/([^/]+(?:/[^/]+)?)/?", path)
    return found and join_name(found[1].split("/"))


class Options:
    """Names match in any letter case, and keep the one that they were given."""

    def __init__(self, *pairs: tuple[str, str]) -> None:
        self._values = {name.lower(): (name, value) for name, value in pairs}

    def set(self, name: str, value: object) -> None:
        self._values.pop(name.lower(), None)
        if value is not None:
            self._values[name.lower()] = name, option_text(value)

    def take(self, name: str) -> str | None:
        return self._values.pop(name.lower(), (name, None))[1]

    def take_flag(self, name: str) -> bool:
        value = self.take(name) or "false"
        if value.lower() not in ("true", "false"):
            raise IllegalArgumentException("invalid", f"the option `{name}` is true or false, and not {value!r}")
        return value.lower() == "true"

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._values

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(list(self._values.values()))


class Configured(Helpful):
    def __init__(self) -> None:
        self._format: str | None = None
        self._options = Options()

    def format(self: Self, source: str) -> Self:
        self._format = source.lower()
        return self

    def option(self: Self, key: str, value: object) -> Self:
        if key != "replaceWhere":  # That one is SQL.
            warn_if_unfilled(value)
        self._options.set(key, value)
        return self

    def options(self: Self, **options: object) -> Self:
        for key, value in options.items():
            if value is not None:
                self.option(key, value)
        return self
