"""Arrays, maps and structs, and the generators that make rows of them."""

from __future__ import annotations

from ..column import Column, unpacked
from ._define import Arg, Args, binary, call, labelled, maybe, random_call, unary, variadic, with_value
from ._define import value as constant

array, map_concat, named_struct, stack = map(variadic, ("array", "map_concat", "named_struct", "stack"))
create_map = variadic("map")
size, array_size, cardinality, reverse, flatten = map(
    unary, ("size", "array_size", "cardinality", "reverse", "flatten")
)
array_compact, array_distinct = map(unary, ("array_compact", "array_distinct"))
array_max, array_min = map(unary, ("array_max", "array_min"))
map_keys, map_values = map(unary, ("map_keys", "map_values"))
map_entries, map_from_entries = map(unary, ("map_entries", "map_from_entries"))
explode, posexplode, inline = map(unary, ("explode", "posexplode", "inline"))
explode_outer, posexplode_outer, inline_outer = map(unary, ("explode_outer", "posexplode_outer", "inline_outer"))
array_except, array_intersect = map(binary("col1", "col2"), ("array_except", "array_intersect"))
array_union, map_from_arrays = map(binary("col1", "col2"), ("array_union", "map_from_arrays"))
arrays_overlap = binary("a1", "a2")("arrays_overlap")
array_repeat = binary("col", "count")("array_repeat")
get = binary("col", "index")("get")
try_element_at = binary("col", "extraction")("try_element_at")
element_at = with_value("extraction")("element_at")
array_remove = with_value("element")("array_remove")
array_append, array_prepend = map(with_value("value"), ("array_append", "array_prepend"))
array_contains, array_position = map(with_value("value"), ("array_contains", "array_position"))
map_contains_key = with_value("value")("map_contains_key")


def struct(*cols: Args) -> Column:
    return call("struct", *map(labelled, unpacked(cols)))


def arrays_zip(*cols: Args) -> Column:
    return call("arrays_zip", *map(labelled, unpacked(cols)))


def array_insert(arr: Arg, pos: Arg, value: object) -> Column:
    return call("array_insert", arr, pos, constant(value))


def array_join(col: Arg, delimiter: object, null_replacement: object = None) -> Column:
    return call("array_join", col, constant(delimiter), optional=[maybe(null_replacement)])


def slice(x: Arg, start: Arg, length: Arg) -> Column:
    return call("slice", x, start, length)


def sequence(start: Arg, stop: Arg, step: Arg | None = None) -> Column:
    return call("sequence", start, stop, optional=[step])


def sort_array(col: Arg, asc: bool = True) -> Column:
    return call("sort_array", col, asc)


def shuffle(col: Arg, seed: int | None = None) -> Column:
    return random_call("shuffle", col, seed=seed)


def str_to_map(text: Arg, pairDelim: Arg | None = None, keyValueDelim: Arg | None = None) -> Column:
    pairs = constant(",") if pairDelim is None else pairDelim
    return call("str_to_map", text, pairs, constant(":") if keyValueDelim is None else keyValueDelim)
