"""The two ways to pass values to `spark.sql`."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from string import Formatter
from typing import Any

from ._expressions import Level
from ._variables import filled
from .column import as_value
from .dataframe import DataFrame


def format(query: str, values: Mapping[str, object]) -> tuple[str, dict[str, DataFrame]]:
    """Fills in each `{name}`. A DataFrame stands there as a view, and those are given too."""
    formatter = _Formatter()
    return formatter.vformat(query, (), values), formatter.frames


class _Formatter(Formatter):
    """It sees a value after Python has looked up what follows the name, as in `{df.id}` or `{df[id]}`."""

    def __init__(self) -> None:
        self.frames: dict[str, DataFrame] = {}

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[object, str]:
        value, keyword = super().get_field(field_name, args, kwargs)
        if isinstance(value, DataFrame):
            view = re.sub(r"\W", "_", field_name) + "_frame"
            self.frames[view] = value
            return view, keyword
        # A number stays one, for a format such as `{rate:.2f}`.
        is_number = type(value) is int or (type(value) is float and math.isfinite(value))
        return value if is_number else _formatted(value), keyword


def _formatted(value: object) -> str:
    """PySpark writes a keyword's value into the text, so a tuple is a list for IN, and `1.5` is a decimal."""
    if isinstance(value, tuple):
        return f"({', '.join(map(_formatted, value))})"
    if isinstance(value, float) and math.isfinite(value):
        return repr(float(value))
    return _spelt(filled(value) if isinstance(value, str) else value)


def _spelt(value: object) -> str:
    return as_value(value).within(Level.ATOM).plain()


def for_markers(args: Mapping[str, object] | Sequence[object]) -> dict[str, object]:
    """The SQL for each `:name` from a dict, or for each `?` from a list."""
    if isinstance(args, Mapping):
        return {"named": {name: _spelt(value) for name, value in args.items()}}
    return {"positional": list(map(_spelt, args))}
