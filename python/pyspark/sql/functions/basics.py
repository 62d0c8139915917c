"""Columns and constants, conditions, ordering, hashes, and facts about the session."""

from __future__ import annotations

from typing import TypeVar

from .._expressions import PARTITION_ID, sql
from .._outline import parse
from .._seeds import lacks_seed
from .._text import table_name
from ..column import Column, ColumnOrName, as_column, case
from ._define import Arg, binary, call, maybe, nullary, random_call, unary, value, variadic

_Frame = TypeVar("_Frame")


def col(col: ColumnOrName) -> Column:
    return as_column(col)


column = col


def lit(col: object) -> Column:
    return value(col)


def expr(str: str) -> Column:
    parsed, aliases = parse(str)
    return Column(parsed).alias(*aliases)


def call_function(funcName: str, *cols: Arg) -> Column:
    if lacks_seed(funcName, len(cols)):
        return random_call(funcName, *cols, seed=None)
    return call(table_name(funcName), *cols)


def call_udf(udfName: str, *cols: Arg) -> Column:
    return call_function(udfName, *cols)


def broadcast(df: _Frame) -> _Frame:
    return df


def when(condition: Column, value: object) -> Column:
    return case(sql("CASE"), condition, value)


def nvl2(col1: Arg, col2: Arg, col3: Arg) -> Column:
    return call("nvl2", col1, col2, col3)


def assert_true(col: Arg, errMsg: object = None) -> Column:
    return call("assert_true", col, optional=[maybe(errMsg)])


def raise_error(errMsg: object) -> Column:
    return call("raise_error", value(errMsg))


coalesce, greatest, least = map(variadic, ("coalesce", "greatest", "least"))
equal_null, ifnull, nanvl, nullif, nvl = map(binary("col1", "col2"), ("equal_null", "ifnull", "nanvl", "nullif", "nvl"))
isnan, isnotnull, isnull = map(unary, ("isnan", "isnotnull", "isnull"))
nullifzero, zeroifnull, typeof = map(unary, ("nullifzero", "zeroifnull", "typeof"))


def asc(col: ColumnOrName) -> Column:
    return as_column(col).asc()


def asc_nulls_last(col: ColumnOrName) -> Column:
    return as_column(col).asc_nulls_last()


def desc(col: ColumnOrName) -> Column:
    return as_column(col).desc()


def desc_nulls_first(col: ColumnOrName) -> Column:
    return as_column(col).desc_nulls_first()


asc_nulls_first, desc_nulls_last = asc, desc


def sha2(col: Arg, numBits: int) -> Column:
    return call("sha2", col, numBits)


crc32, md5, sha, sha1 = map(unary, ("crc32", "md5", "sha", "sha1"))
hash, xxhash64 = map(variadic, ("hash", "xxhash64"))


def uuid(seed: int | None = None) -> Column:
    return random_call("uuid", seed=seed)


current_catalog = nullary("current_catalog")
current_schema, current_user, session_user = map(nullary, ("current_schema", "current_user", "session_user"))
current_database = current_schema
user, version, input_file_name = map(nullary, ("user", "version", "input_file_name"))
monotonically_increasing_id = nullary("monotonically_increasing_id")


def spark_partition_id() -> Column:
    """There is one partition."""
    return Column(sql(PARTITION_ID))
