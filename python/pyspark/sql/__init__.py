"""DataFrames. A transformation passes through these modules, each of which knows only those after it:

| Module | Job |
| --- | --- |
| `session`, `dataframe`, `column`, `functions` and the other public ones | PySpark's calls |
| `_projection`, `_joins` | Turn a call's arguments into a plan |
| `_plan` | The tree of operations, each of which adds itself to a SELECT |
| `_select` | One SELECT after a chain of WITH steps, and its text |
| `_scope` | Which column a name means |
| `_outline` | What the engine's parser says of SQL text |
| `_expressions` | SQL text with holes for columns |
| `_engine` | Questions to the engine |
"""

from .catalog import Catalog
from .column import Column
from .context import SQLContext
from .dataframe import DataFrame
from .group import GroupedData
from .merge import MergeIntoWriter
from .na import DataFrameNaFunctions
from .observation import Observation
from .reader import DataFrameReader
from .session import SparkSession
from .types import Row
from .window import Window, WindowSpec
from .writer import DataFrameWriter, DataFrameWriterV2

__all__ = [
    "Catalog",
    "Column",
    "DataFrame",
    "DataFrameNaFunctions",
    "DataFrameReader",
    "DataFrameWriter",
    "DataFrameWriterV2",
    "GroupedData",
    "MergeIntoWriter",
    "Observation",
    "Row",
    "SQLContext",
    "SparkSession",
    "Window",
    "WindowSpec",
]
