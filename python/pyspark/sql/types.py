"""Spark's data types."""

from __future__ import annotations

import decimal
import json
import re
from collections.abc import Iterator
from typing import Any, ClassVar

from _lakeloom.problems import suggest

from ..errors import ParseException, PySparkKeyError, PySparkTypeError
from ._hints import Refused, unsupported
from ._row import Row
from ._text import a_type, quote

__all__ = [
    "ArrayType",
    "BinaryType",
    "BooleanType",
    "ByteType",
    "CalendarIntervalType",
    "CharType",
    "DataType",
    "DateType",
    "DayTimeIntervalType",
    "DecimalType",
    "DoubleType",
    "FloatType",
    "GeographyType",
    "GeometryType",
    "IntegerType",
    "LongType",
    "MapType",
    "NullType",
    "Row",
    "ShortType",
    "StringType",
    "StructField",
    "StructType",
    "TimeType",
    "TimestampNTZType",
    "TimestampType",
    "VarcharType",
    "VariantType",
    "VariantVal",
    "YearMonthIntervalType",
]  # fmt: skip


class DataType:
    #: The name in SQL, where it is not `typeName`.
    _sql_name: ClassVar[str] = ""

    @classmethod
    def typeName(cls) -> str:
        return cls.__name__.removesuffix("Type").lower()

    @classmethod
    def fromDDL(cls, ddl: str) -> DataType:
        """A type such as `array<int>`, or a struct of columns such as `id INT, name STRING`."""
        return _Parser(ddl).whole()

    def simpleString(self) -> str:
        return self._sql_name or self.typeName()

    def jsonValue(self) -> Any:
        return self.typeName()

    def json(self) -> str:
        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    def _ddl(self) -> str:
        return self.simpleString().upper()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(repr(self))


class AtomicType(DataType): ...


class NumericType(AtomicType): ...


class IntegralType(NumericType):
    _bits: ClassVar[int]

    def _holds(self, value: int) -> bool:
        return -(1 << self._bits - 1) <= value < 1 << self._bits - 1


class FractionalType(NumericType): ...


class NullType(DataType):
    @classmethod
    def typeName(cls) -> str:
        return "void"


class StringType(AtomicType): ...


class BinaryType(AtomicType): ...


class BooleanType(AtomicType): ...


class DateType(AtomicType): ...


class TimestampType(AtomicType): ...


class TimestampNTZType(AtomicType):
    @classmethod
    def typeName(cls) -> str:
        return "timestamp_ntz"


class VariantType(AtomicType): ...


class VariantVal:
    """A value of the type VARIANT, as its JSON."""

    def __init__(self, text: str) -> None:
        self._text = text

    @classmethod
    def parseJson(cls, json_str: str) -> VariantVal:
        json.loads(json_str)
        return cls(json_str)

    def toJson(self, zone_id: str = "UTC") -> str:
        return self._text

    def toPython(self) -> Any:
        def fraction(text: str) -> float | decimal.Decimal:
            return float(text) if "e" in text.lower() else decimal.Decimal(text)

        return json.loads(self._text, parse_float=fraction)

    __str__ = toJson

    def __repr__(self) -> str:
        return f"VariantVal({self._text!r})"


TimeType = Refused("TimeType")
GeographyType = Refused("GeographyType")
GeometryType = Refused("GeometryType")


class FloatType(FractionalType): ...


class DoubleType(FractionalType): ...


class ByteType(IntegralType):
    _sql_name = "tinyint"
    _bits = 8


class ShortType(IntegralType):
    _sql_name = "smallint"
    _bits = 16


class IntegerType(IntegralType):
    _sql_name = "int"
    _bits = 32


class LongType(IntegralType):
    _sql_name = "bigint"
    _bits = 64


class _Spelt(AtomicType):
    """A type whose JSON is its name in SQL."""

    def jsonValue(self) -> str:
        return self.simpleString()


class _Interval(_Spelt):
    """An interval of some of its `_units`, which the fields number from 0."""

    _units: ClassVar[tuple[str, ...]]

    def __init__(self, startField: int | None = None, endField: int | None = None) -> None:
        if startField is None:
            startField, endField = 0, len(self._units) - 1
        self.startField = startField
        self.endField = startField if endField is None else endField
        if not 0 <= self.startField <= self.endField < len(self._units):
            raise PySparkTypeError("type", f"there is no interval from field {startField} to field {endField}")

    def simpleString(self) -> str:
        ends = dict.fromkeys([self._units[self.startField], self._units[self.endField]])
        return f"interval {' to '.join(ends)}"


class DayTimeIntervalType(_Interval):
    _units = ("day", "hour", "minute", "second")
    DAY, HOUR, MINUTE, SECOND = range(4)


class YearMonthIntervalType(_Interval):
    _units = ("year", "month")
    YEAR, MONTH = range(2)


class CalendarIntervalType(_Spelt):
    _sql_name = "interval"


class _Sized(_Spelt):
    def __init__(self, length: int) -> None:
        self.length = length

    def simpleString(self) -> str:
        return f"{self.typeName()}({self.length})"


class CharType(_Sized): ...


class VarcharType(_Sized): ...


class DecimalType(FractionalType, _Spelt):
    def __init__(self, precision: int = 10, scale: int = 0) -> None:
        self.precision, self.scale = precision, scale

    def simpleString(self) -> str:
        return f"decimal({self.precision},{self.scale})"

    def _rounded(self, value: decimal.Decimal, rounding: str) -> decimal.Decimal:
        """Raises an ArithmeticError if the value has too many whole digits."""
        return value.quantize(decimal.Decimal(1).scaleb(-self.scale), context=decimal.Context(self.precision, rounding))

    def __repr__(self) -> str:
        return f"DecimalType({self.precision},{self.scale})"


class ArrayType(DataType):
    def __init__(self, elementType: DataType, containsNull: bool = True) -> None:
        self.elementType, self.containsNull = _checked(elementType), containsNull

    def simpleString(self) -> str:
        return f"array<{self.elementType.simpleString()}>"

    def jsonValue(self) -> dict[str, Any]:
        return {"type": "array", "elementType": self.elementType.jsonValue(), "containsNull": self.containsNull}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> ArrayType:
        return cls(_from_json(json["elementType"]), json["containsNull"])

    def _ddl(self) -> str:
        return f"ARRAY<{self.elementType._ddl()}>"


class MapType(DataType):
    def __init__(self, keyType: DataType, valueType: DataType, valueContainsNull: bool = True) -> None:
        self.keyType, self.valueType, self.valueContainsNull = _checked(keyType), _checked(valueType), valueContainsNull

    def simpleString(self) -> str:
        return f"map<{self.keyType.simpleString()},{self.valueType.simpleString()}>"

    def jsonValue(self) -> dict[str, Any]:
        parts = {"keyType": self.keyType.jsonValue(), "valueType": self.valueType.jsonValue()}
        return {"type": "map", **parts, "valueContainsNull": self.valueContainsNull}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> MapType:
        return cls(_from_json(json["keyType"]), _from_json(json["valueType"]), json["valueContainsNull"])

    def _ddl(self) -> str:
        return f"MAP<{self.keyType._ddl()}, {self.valueType._ddl()}>"


class StructField(DataType):
    def __init__(
        self, name: str, dataType: DataType, nullable: bool = True, metadata: dict[str, Any] | None = None
    ) -> None:
        self.name, self.dataType, self.nullable, self.metadata = name, _checked(dataType), nullable, metadata or {}

    def simpleString(self) -> str:
        return f"{self.name}:{self.dataType.simpleString()}"

    def jsonValue(self) -> dict[str, Any]:
        kind = self.dataType.jsonValue()
        return {"name": self.name, "type": kind, "nullable": self.nullable, "metadata": self.metadata}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructField:
        return cls(json["name"], _from_json(json["type"]), json.get("nullable", True), json.get("metadata"))

    def _ddl(self) -> str:
        return f"{quote(self.name)} {self.dataType._ddl()}"

    def __repr__(self) -> str:
        return f"StructField({self.name!r}, {self.dataType!r}, {self.nullable})"


class StructType(DataType):
    def __init__(self, fields: list[StructField] | None = None) -> None:
        self.fields = list(fields or [])
        if not all(isinstance(field, StructField) for field in self.fields):
            raise PySparkTypeError("type", "a StructType takes a list of StructField")

    def add(
        self,
        field: str | StructField,
        data_type: str | DataType | None = None,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> StructType:
        if isinstance(field, str):
            field = StructField(field, _as_type(data_type), nullable, metadata)
        self.fields.append(field)
        return self

    def fieldNames(self) -> list[str]:
        return [field.name for field in self.fields]

    names = property(fieldNames)

    def simpleString(self) -> str:
        return f"struct<{','.join(field.simpleString() for field in self)}>"

    def jsonValue(self) -> dict[str, Any]:
        return {"type": "struct", "fields": [field.jsonValue() for field in self]}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructType:
        return cls([StructField.fromJson(field) for field in json["fields"]])

    def toDDL(self) -> str:
        return ",".join(field._ddl() + " NOT NULL" * (not field.nullable) for field in self)

    def treeString(self, maxDepth: int = 2**31) -> str:
        return "".join(f"{line}\n" for line in ["root", *_branches(self, " |", maxDepth)])

    def _ddl(self) -> str:
        return f"STRUCT<{', '.join(f'{quote(field.name)}: {field.dataType._ddl()}' for field in self)}>"

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, slice):
            return StructType(self.fields[key])
        if isinstance(key, str) and key not in self.names:
            raise PySparkKeyError("not_found", f"the struct has no field `{key}`", suggest(key, self.names))
        return self.fields[self.names.index(key) if isinstance(key, str) else key]


def _checked(value: object) -> DataType:
    if isinstance(value, DataType):
        return value
    help = f"write `{value.__name__}()`" if isinstance(value, type) else "write a type such as `StringType()`"
    raise PySparkTypeError("type", f"a data type is needed here, and this is {a_type(value)}", [help])


def _as_type(value: object) -> DataType:
    return DataType.fromDDL(value) if isinstance(value, str) else _checked(value)


def _as_schema(value: object) -> StructType:
    schema = _as_type(value)
    if not isinstance(schema, StructType):
        raise PySparkTypeError("type", "a schema is a StructType, or a list of columns such as 'id INT, name STRING'")
    return schema


def _parse_datatype_string(s: str) -> DataType:
    """Private in PySpark too, and yet in wide use, as is the next."""
    return DataType.fromDDL(s)


def _parse_datatype_json_string(json_string: str) -> DataType:
    return _from_json(json.loads(json_string))


def _from_json(value: Any) -> DataType:
    if isinstance(value, str):
        return DataType.fromDDL(value)
    kinds: dict[str, Any] = {"array": ArrayType, "map": MapType, "struct": StructType}
    return _checked(kinds[value["type"]].fromJson(value))


def _branches(kind: DataType, prefix: str, depth: int) -> Iterator[str]:
    parts: list[tuple[str, DataType, str]] = []
    if isinstance(kind, StructType):
        parts = [(field.name, field.dataType, f" (nullable = {field.nullable})") for field in kind]
    elif isinstance(kind, ArrayType):
        parts = [("element", kind.elementType, f" (containsNull = {kind.containsNull})")]
    elif isinstance(kind, MapType):
        parts = [
            ("key", kind.keyType, ""),
            ("value", kind.valueType, f" (valueContainsNull = {kind.valueContainsNull})"),
        ]
    for name, part, note in parts if depth > 0 else []:
        shown = part.simpleString() if isinstance(part, _Spelt) else part.typeName()
        yield f"{prefix}-- {name}: {shown}{note.replace('True', 'true').replace('False', 'false')}"
        yield from _branches(part, prefix + "    |", depth - 1)


_NAMED: dict[str, type[DataType]] = {
    name: kind
    for kind in (
        *(NullType, StringType, BinaryType, BooleanType, DateType, TimestampType, TimestampNTZType, VariantType),
        *(FloatType, DoubleType, ByteType, ShortType, IntegerType, LongType, DecimalType, CharType, VarcharType),
    )
    for name in (kind.typeName(), kind._sql_name)
    if name
} | {"real": FloatType, "dec": DecimalType, "numeric": DecimalType, "timestamp_ltz": TimestampType}


class _Parser:
    """Reads types as SQL spells them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.words: list[str] = re.findall(r"""`(?:[^`]|``)*`|'(?:[^'\\]|\\.)*'|"[^"]*"|\w+|\S""", text)[::-1]

    def whole(self) -> DataType:
        first, second = [*(word.lower() for word in self.words[::-1]), "", ""][:2]
        is_type = second in ("", "<", "(") or (first == "interval" and second in _UNITS)
        kind = self.type() if is_type else self.fields()
        if self.words:
            raise self.error(f"`{self.words[-1]}` is out of place")
        return kind

    def error(self, what: str, help: list[str] | None = None) -> ParseException:
        return ParseException("syntax", f"{what} in the type '{self.text}'", help or [])

    def next(self) -> str:
        if not self.words:
            raise self.error("something is missing at the end")
        return self.words.pop()

    def eat(self, *choices: str) -> str:
        return self.words.pop().lower() if self.words and self.words[-1].lower() in choices else ""

    def expect(self, word: str) -> None:
        if not self.eat(word):
            raise self.error(f"`{word}` is missing")

    def type(self) -> DataType:
        name = self.next().lower()
        if name == "interval":
            return self.interval()
        if name in ("array", "map", "struct"):
            self.expect("<")
            kind = self.nested(name)
            self.expect(">")
            return kind
        if name in ("time", "geography", "geometry"):
            raise unsupported(f"the type {name.upper()}")
        if name not in _NAMED:
            raise self.error(f"`{name}` is unknown", suggest(name, _NAMED))
        sizes = []
        if self.eat("("):
            sizes = [word for word in iter(self.next, ")") if word != ","]
        try:
            return _NAMED[name](*map(int, sizes))
        except (TypeError, ValueError):
            raise self.error(f"the size of `{name}` is wrong") from None

    def interval(self) -> DataType:
        units = [word for word in iter(lambda: self.eat("to", *_UNITS), "") if word != "to"]
        if not units:
            return CalendarIntervalType()
        for kind in (YearMonthIntervalType, DayTimeIntervalType):
            if set(units) <= set(kind._units):
                return kind(kind._units.index(units[0]), kind._units.index(units[-1]))
        raise self.error("months and days are mixed")

    def nested(self, name: str) -> DataType:
        if name == "struct":
            return StructType() if self.words[-1:] == [">"] else self.fields()
        first = self.type()
        if name == "array":
            return ArrayType(first)
        self.expect(",")
        return MapType(first, self.type())

    def fields(self) -> StructType:
        fields = [self.field()]
        while self.eat(","):
            fields.append(self.field())
        return StructType(fields)

    def field(self) -> StructField:
        name = self.next()
        self.eat(":")
        field = StructField(name[1:-1].replace("``", "`") if name.startswith("`") else name, self.type())
        if self.eat("not"):
            self.expect("null")
            field.nullable = False
        if self.eat("comment"):
            field.metadata["comment"] = self.next()[1:-1]
        return field


_UNITS = ("year", "month", "day", "hour", "minute", "second")
