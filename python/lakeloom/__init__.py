"""Lakeloom from any Python. See docs/guide/any-python.md.

This is the only package that the wheel installs. The `lakeloom` program has the engine, and the modules that take the
names `pyspark`, `dlt` and so on, which only a process that asks for them can import.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import _connection
from ._modules import LakeloomError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

__all__ = ["LakeloomError", "session"]


def session(
    project: str | os.PathLike[str] = ".", *, conf: Mapping[str, object] | None = None, now: str | None = None
) -> SparkSession:
    """Opens the project in a folder, and makes Lakeloom's `pyspark` and `dlt` importable.

    `conf` overrides the project's configuration, and `now` fixes the clock. A process has one session: with other
    arguments than the last call's, that one ends.
    """
    _connection.connect(_connection.Project.of(project, conf or {}, now))
    from pyspark.sql import SparkSession

    return SparkSession.active()


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext lakeloom`."""
    if not _connection.is_open():
        session(_connection.project_around(os.getcwd()))
    from . import _ipython

    _ipython.extend(shell)
