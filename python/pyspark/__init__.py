"""PySpark's DataFrame API, lowered to Spark SQL for Lakeloom's engine. See docs/reference/dataframes.md."""

from .sql import Row
from .sql._rdd import RDD
from .sql.conf import SparkConf
from .sql.session import VERSION, SparkContext
from .storagelevel import StorageLevel

__all__ = ["RDD", "Row", "SparkConf", "SparkContext", "StorageLevel"]
__version__ = VERSION
