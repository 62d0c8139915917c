"""The text that `df.show()` prints."""

from __future__ import annotations

from decimal import Decimal
from unicodedata import east_asian_width

from . import types as T
from ._fields import visible
from ._plan import Plan
from ._projection import column_of, replace
from ._values import Json

_ESCAPES = str.maketrans({"\n": r"\n", "\r": r"\r", "\t": r"\t", "\f": r"\f", "\b": r"\b", "\v": r"\v", "\a": r"\a"})


def printable(plan: Plan) -> Plan:
    """An interval travels as a number, so the engine has to spell it."""
    kinds = {field: _without_intervals(field.type) for field in visible(plan.fields)}
    casts = {field: column_of(field).cast(kind) for field, kind in kinds.items() if kind._ddl() != field.type._ddl()}
    return replace(plan, casts) if casts else plan


def _without_intervals(kind: T.DataType) -> T.DataType:
    if isinstance(kind, T.ArrayType):
        return T.ArrayType(_without_intervals(kind.elementType))
    if isinstance(kind, T.MapType):
        return T.MapType(_without_intervals(kind.keyType), _without_intervals(kind.valueType))
    if isinstance(kind, T.StructType):
        return T.StructType([T.StructField(field.name, _without_intervals(field.dataType)) for field in kind])
    return T.StringType() if kind.simpleString().startswith("interval") else kind


def table(schema: T.StructType, rows: list[Json], most: int, truncate: int, vertical: bool) -> str:
    """`rows` has one more than `most` if any are left out."""
    names = [name.translate(_ESCAPES) for name in schema.names]
    cells = [[_cut(_text(value, it.dataType), truncate) for value, it in zip(row, schema)] for row in rows[:most]]
    lines = _records(names, cells) if vertical else _grid(names, cells, to_right=truncate > 0)
    return "\n".join([*lines, f"only showing top {most} row{'s' * (most != 1)}" if len(rows) > most else ""])


def _text(value: Json, kind: T.DataType) -> str:
    if value is None:
        return "NULL"
    if isinstance(kind, T.ArrayType):
        return f"[{', '.join(_text(item, kind.elementType) for item in value)}]"
    if isinstance(kind, T.MapType):
        return "{" + ", ".join(f"{_text(k, kind.keyType)} -> {_text(v, kind.valueType)}" for k, v in value) + "}"
    if isinstance(kind, T.StructType):
        return "{" + ", ".join(_text(item, field.dataType) for item, field in zip(value, kind)) + "}"
    if isinstance(kind, T.BinaryType):
        return f"[{bytes.fromhex(value).hex(' ').upper()}]"
    return f"{Decimal(value):f}" if isinstance(kind, T.DecimalType) else str(value).translate(_ESCAPES)


def _cut(text: str, most: int) -> str:
    if most <= 0 or len(text) <= most:
        return text
    return text[:most] if most < 4 else text[: most - 3] + "..."


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (east_asian_width(char) in "WF") for char in text)


def _padded(text: str, width: int, to_right: bool = False) -> str:
    space = " " * (width - _width(text))
    return space + text if to_right else text + space


def _grid(names: list[str], cells: list[list[str]], to_right: bool) -> list[str]:
    widths = [max(3, *map(_width, column)) for column in zip(names, *cells)]
    rule = f"+{'+'.join('-' * width for width in widths)}+"
    header, *body = (f"|{'|'.join(_padded(*it, to_right) for it in zip(row, widths))}|" for row in [names, *cells])
    return [rule, header, rule, *body, rule]


def _records(names: list[str], cells: list[list[str]]) -> list[str]:
    left = max([3, *map(_width, names)])
    right = max([3, *(_width(cell) for row in cells for cell in row)])
    lines = []
    for number, row in enumerate(cells):
        lines.append(f"-RECORD {number}".ljust(left + right + 5, "-"))
        lines += [f" {_padded(name, left)} | {_padded(cell, right)} " for name, cell in zip(names, row)]
    return lines or ["(0 rows)"]
