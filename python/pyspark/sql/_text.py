"""Python's values and names as SQL text."""

from __future__ import annotations

import datetime
import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal

from ..errors import ParseException, PySparkTypeError
from ._hints import unsupported

#: Words that could be taken for syntax where a name stands.
KEYWORDS = frozenset(
    re.split(
        " ",
        "all and anti any apply as between both by case cast cluster create cross delay distinct distribute div else "
        "end except exists false fetch filter for from full group having ilike in inner insert intersect interval into "
        "is join keys lateral leading left like limit minus natural not null offset on or order outer over partition "
        "pivot qualify regexp right rlike select semi set some sort stream table then trailing true union unpivot "
        "using values watermark when where window with",
    )
)
_BARE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_PART = re.compile(r"`((?:[^`]|``)*)`|([^.`]+)")
_DOTTED = re.compile(rf"(?:{_PART.pattern})(?:\.(?:{_PART.pattern}))*")
_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\0": "\\u0000"})
_MICROSECOND = datetime.timedelta(microseconds=1)


class SessionTime(datetime.datetime):
    """A time from pandas. Without a zone it is in the session's, where any other is in UTC, as on a cluster."""


def backticks(text: str) -> str:
    return "`" + text.replace("`", "``") + "`"


def quote(identifier: str) -> str:
    return identifier if _BARE.fullmatch(identifier) and identifier.lower() not in KEYWORDS else backticks(identifier)


def split_name(dotted: str) -> tuple[str, ...]:
    """The parts of a name such as ``a.`b.c` ``."""
    if not isinstance(dotted, str):
        raise PySparkTypeError("type", f"a name is a string, and this is {a_type(dotted)}")
    if not _DOTTED.fullmatch(dotted):
        raise ParseException("syntax", f"'{dotted}' is not a name", ["put backticks around a name that has a dot"])
    return tuple(bare or quoted.replace("``", "`") for quoted, bare in _PART.findall(dotted))


def join_name(parts: Iterable[str]) -> str:
    return ".".join(map(quote, parts))


def table_name(dotted: str) -> str:
    return join_name(split_name(dotted.strip() if isinstance(dotted, str) else dotted))


def indent(text: str) -> str:
    """Leaves the lines alone if a string or a name may span them."""
    spans = "\n" in text and any("\n" in it for it in re.findall(r"""'(?:[^'\\]|\\.)*'|"[^"]*"|`[^`]*`""", text, re.S))
    return text if spans else "  " + text.replace("\n", "\n  ")


def a_type(value: object) -> str:
    name = type(value).__name__
    return "None" if value is None else f"{'an' if name[0] in 'aeiouAEIOU' else 'a'} {name}"


def literal(value: object) -> str:
    """SQL for the value, with the type that `lit` gives it."""
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, float):
        return f"{float(value)!r}D" if math.isfinite(value) else f"CAST('{double_text(value)}' AS DOUBLE)"
    if isinstance(value, Decimal):
        return f"{value:f}" if "." in f"{value:f}" else f"{value:f}BD"
    if isinstance(value, str):
        # Spark would take `${x}` for a parameter, even in a string.
        return "'" + value.translate(_ESCAPES).replace("${", "$\\{") + "'"
    if isinstance(value, (bytes, bytearray)):
        return f"X'{value.hex().upper()}'"
    if isinstance(value, datetime.datetime):
        is_zoned = value.tzinfo or isinstance(value, SessionTime)
        return f"TIMESTAMP '{timestamp_text(value if is_zoned else value.replace(tzinfo=datetime.timezone.utc))}'"
    if isinstance(value, datetime.date):
        return f"DATE '{value.isoformat()}'"
    if isinstance(value, datetime.timedelta):
        return _interval(value)
    if isinstance(value, datetime.time):
        raise unsupported("the type TIME", "use a `datetime`, or a string")
    if isinstance(value, (list, tuple)):
        return f"array({', '.join(map(literal, value))})"
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return literal(value.tolist())
    help = ["build a map with `create_map`"] if isinstance(value, dict) else []
    raise PySparkTypeError("type", f"{a_type(value)} cannot be a value in a column", help)


def double_text(value: float) -> str:
    return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(repr(value), repr(value))


def timestamp_text(value: datetime.datetime) -> str:
    """A time without a zone gets none, and the engine then gives it one."""
    return (value.astimezone(datetime.timezone.utc) if value.tzinfo else value).isoformat(" ")


def microseconds(value: datetime.timedelta) -> int:
    return value // _MICROSECOND


def _interval(value: datetime.timedelta) -> str:
    size = abs(value)
    clock = (datetime.datetime.min + size).time()
    return f"INTERVAL '{'-' * (value != size)}{size.days} {clock}' DAY TO SECOND"


def option_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def with_properties(properties: Mapping[str, object], keyword: str = "TBLPROPERTIES") -> str:
    """The clause that lists them, after a space. Without any it is empty."""
    listed = ", ".join(f"{literal(key)} = {literal(option_text(value))}" for key, value in properties.items())
    return f" {keyword} ({listed})" if listed else ""
