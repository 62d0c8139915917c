"""Delta Lake's API for Python."""

from __future__ import annotations

from typing import TypeVar

from .tables import DeltaTable

__all__ = ["DeltaTable", "configure_spark_with_delta_pip"]

Builder = TypeVar("Builder")


def configure_spark_with_delta_pip(spark_session_builder: Builder, extra_packages: object = None) -> Builder:
    """There are no jars to add."""
    return spark_session_builder
