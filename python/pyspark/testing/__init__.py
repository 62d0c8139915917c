"""PySpark's assertions for tests. See docs/guide/any-python.md."""

from .utils import assertDataFrameEqual, assertSchemaEqual

__all__ = ["assertDataFrameEqual", "assertSchemaEqual"]
