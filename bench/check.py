"""Compares a table between the engines, by counts and sums that both compute exactly."""

from collections.abc import Callable, Sequence
from typing import Any

import duckdb

from .project import Failure

# Answers a query with its first row.
FirstRow = Callable[[str], Sequence[Any]]


def check(reference: duckdb.DuckDBPyConnection, table: str, engine: str, first_row: FirstRow) -> None:
    columns = reference.execute(f"DESCRIBE {table}").fetchall()
    numbers = {column: _as_integer(column, kind) for column, kind, *_ in columns}
    # A column's sum stays the same when a value lands in the wrong row, but the sum of the rows' squares does not.
    row = f"(({' + '.join(f'coalesce({number}, 0)' for number in numbers.values())}) % 9973)"
    totals = {
        "the count of rows": "count(*)",
        **{f"the count of {column}": f"count({column})" for column in numbers},
        **{f"the sum over {column}": f"sum({number})" for column, number in numbers.items()},
        "the checksum of rows": f"sum({row} * {row})",
    }
    select = ", ".join(f"coalesce({total}, 0) AS total_{n}" for n, total in enumerate(totals.values()))
    query = f"SELECT {select} FROM {table}"

    found = first_row(query)
    [expected] = reference.execute(query).fetchall()
    differences = [
        f"\n  {total} is {value}, not {right}"
        for total, value, right in zip(totals, found, expected)
        if int(value) != right
    ]
    if differences:
        raise Failure(f"{table} in {engine} differs from DuckDB's result:{''.join(differences)}")


def _as_integer(column: str, kind: str) -> str:
    if kind == "VARCHAR":
        # Generated text is a word and a number.
        return f"CAST(split_part({column}, ' ', 2) AS BIGINT)"
    if kind == "DATE":
        return f"year({column}) * 10000 + month({column}) * 100 + day({column})"
    if kind.startswith("DECIMAL"):
        return f"CAST({column} * 100 AS BIGINT)"
    return f"CAST({column} AS BIGINT)"
