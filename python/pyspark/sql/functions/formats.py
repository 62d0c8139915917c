"""JSON, CSV and XML inside a column, and variants."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Optional, Union

from .._text import option_text
from ..column import Column
from ..types import DataType
from ._define import Arg, binary, call, unary, value

_Options = Optional[Mapping[str, object]]
_Schema = Union[DataType, Column, str]

json_array_length, json_object_keys = map(unary, ("json_array_length", "json_object_keys"))
parse_json, try_parse_json = map(unary, ("parse_json", "try_parse_json"))
to_variant_object = unary("to_variant_object")


def _with_options(function: str, options: _Options, *args: Arg) -> Column:
    pairs = [value(option_text(part)) for pair in (options or {}).items() for part in pair]
    return call(function, *args, optional=[call("map", *pairs) if pairs else None])


def _ddl(schema: _Schema) -> Column:
    return value(schema._ddl() if isinstance(schema, DataType) else schema)


def from_json(col: Arg, schema: _Schema, options: _Options = None) -> Column:
    return _with_options("from_json", options, col, _ddl(schema))


def from_csv(col: Arg, schema: _Schema, options: _Options = None) -> Column:
    return _with_options("from_csv", options, col, _ddl(schema))


def to_json(col: Arg, options: _Options = None) -> Column:
    return _with_options("to_json", options, col)


def to_csv(col: Arg, options: _Options = None) -> Column:
    return _with_options("to_csv", options, col)


def schema_of_json(json: object, options: _Options = None) -> Column:
    return _with_options("schema_of_json", options, value(json))


def schema_of_csv(csv: object, options: _Options = None) -> Column:
    return _with_options("schema_of_csv", options, value(csv))


def get_json_object(col: Arg, path: object) -> Column:
    return call("get_json_object", col, value(path))


def json_tuple(col: Arg, *fields: object) -> Column:
    return call("json_tuple", col, *map(value, fields))


def variant_get(v: Arg, path: object, targetType: str) -> Column:
    return call("variant_get", v, value(path), value(targetType))


def try_variant_get(v: Arg, path: object, targetType: str) -> Column:
    return call("try_variant_get", v, value(path), value(targetType))


def is_variant_null(v: Arg) -> Column:
    return call("is_variant_null", v)


def schema_of_variant(v: Arg) -> Column:
    return call("schema_of_variant", v)


def schema_of_variant_agg(v: Arg) -> Column:
    return call("schema_of_variant_agg", v)


_of_path = binary("xml", "path")
xpath, xpath_string, xpath_boolean = map(_of_path, ("xpath", "xpath_string", "xpath_boolean"))
xpath_double, xpath_number, xpath_float = map(_of_path, ("xpath_double", "xpath_number", "xpath_float"))
xpath_long, xpath_int, xpath_short = map(_of_path, ("xpath_long", "xpath_int", "xpath_short"))
