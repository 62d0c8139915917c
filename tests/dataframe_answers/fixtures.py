"""What every snippet can use."""

# ruff: noqa: F401
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from zlib import crc32

from pyspark.sql import Row, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.functions import col, expr, lit, when

staff = spark.createDataFrame(
    [
        (1, "Ada", 10, 120, None),
        (2, "Bo", 10, 80, 1),
        (3, "Cy", 20, 80, 1),
        (4, "Di", None, 50, 3),
        (5, None, 40, None, 3),
    ],
    "id int, Name string, dept int, pay int, boss int",
)
depts = spark.createDataFrame(
    [(10, "Sales", 1), (20, "Tools", 3), (30, "Legal", None)], "dept int, title string, id int"
)
sales = spark.createDataFrame(
    [
        ("north", "tea", 2024, 3, Decimal("2.50"), 1.5),
        ("north", "tea", 2025, 5, Decimal("2.75"), 2.25),
        ("north", "rice", 2025, 1, Decimal("10.00"), None),
        ("south", "tea", 2024, 7, Decimal("2.40"), 4.0),
        (None, "rice", 2024, 2, None, -0.5),
    ],
    "region string, item string, year int, qty int, price decimal(6,2), weight double",
)
gaps = spark.createDataFrame(
    [(1, 1.5, "a", True), (None, float("nan"), "b", None), (3, None, None, False), (None, None, None, None)],
    "n int, x double, s string, b boolean",
)
words = spark.createDataFrame(
    [("  Hello, World  ", "a-b-c", "-", 2), ("größe 42", "x", "x", 1), (None, "", "b", 0)],
    "text string, code string, sep string, n int",
)
times = spark.createDataFrame(
    [
        (date(2024, 2, 29), datetime(2024, 2, 29, 13, 45, 30, 250000), "31/01/2025", 3),
        (date(2025, 12, 31), datetime(2025, 1, 1), "01/02/2024", -1),
        (None, None, None, 0),
    ],
    "d date, ts timestamp, text string, n int",
)
nested = spark.createDataFrame(
    [
        (1, [3, 1, 2, 1], {"a": 1, "b": 2}, ("Oslo", (59, 10)), [("tea", 2), ("rice", 1)]),
        (2, [], {}, ("Rome", None), []),
        (3, None, None, None, None),
    ],
    "id int, nums array<int>, tags map<string,int>, place struct<city:string,at:struct<lat:int,lon:int>>, "
    "lines array<struct<item:string,qty:int>>",
)


def numbered(*columns):
    """Short names for many results, where the values are the point. recorded/names.txt is about the default names."""
    return [column.alias(f"c{number}") for number, column in enumerate(columns, 1)]


@contextmanager
def setting(key, value):
    before = spark.conf.get(key, None)
    spark.conf.set(key, value)
    try:
        yield
    finally:
        if before is None:
            spark.conf.unset(key)
        else:
            spark.conf.set(key, before)


def saved(content, **others):
    """A folder with a file of this content, and with `others` by their paths."""
    folder = Path(f"saved/{crc32(repr((content, others)).encode()):08x}")
    for name, text in {"a": content, **others}.items():
        if text is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return str(folder)
