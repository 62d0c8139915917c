"""The parameters of `pyspark.sql.functions`. signatures.txt has PySpark's."""

from __future__ import annotations

import inspect
from pathlib import Path

from pyspark.sql import functions

RECORDED = Path(__file__).resolve().with_name("signatures.txt")


def present() -> dict[str, list[str]]:
    def spelt(it: inspect.Parameter) -> str:
        return "*" * (it.kind is it.VAR_POSITIONAL) + it.name

    members = inspect.getmembers(functions, inspect.isfunction)
    return {name: list(map(spelt, inspect.signature(it).parameters.values())) for name, it in members if name[0] != "_"}


def record() -> None:
    RECORDED.write_text("".join(f"{' '.join([name, *parameters])}\n" for name, parameters in present().items()))


def lacking(engines: set[str]) -> list[str]:
    """PySpark's functions that the engine has, and that are missing here or lack a parameter."""
    ours = present()
    return [
        f"{name}({', '.join(parameters)})"
        for name, *parameters in map(str.split, RECORDED.read_text().splitlines())
        if name in engines and (name not in ours or parameters != [it for it in ours[name] if it in parameters])
    ]
