"""Tests as a user would write them."""

import datetime
import os
from decimal import Decimal

import pytest
from shop import at_least

from pyspark.errors import AnalysisException, PySparkAssertionError
from pyspark.pipelines.testing import TestPipeline, test_spark  # noqa: F401
from pyspark.sql import Row
from pyspark.sql import functions as F
from pyspark.testing import assertDataFrameEqual, assertSchemaEqual

test_pipeline = TestPipeline.active()
DOUBLED = F.udf(lambda n: 2 * n, "long")("id")


def give_raw(session, *rows):
    session.createDataFrame(list(rows), "city string, amount int").write.mode("append").saveAsTable("shop.sales.raw")


def test_a_function(spark):
    orders = spark.createDataFrame([(1,), (5,)], "amount int")
    assertDataFrameEqual(at_least(orders, 2), [Row(amount=5)])


@pytest.mark.parametrize("attempt", [1, 2])
def test_each_test_has_a_lakehouse_of_its_own(spark, attempt):
    spark.range(2).select(DOUBLED.alias("n")).write.saveAsTable("any.schema.numbers")
    assertDataFrameEqual(spark.table("any.schema.numbers"), [Row(2), Row(0)])


class TestWithSharedTables:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def numbers(cls, spark):
        spark.range(3).write.saveAsTable("numbers")

    @pytest.mark.parametrize("attempt", [1, 2])
    def test_they_stay_while_their_fixture_does(self, spark, attempt):
        assert spark.table("numbers").count() == 3


def test_a_part_of_the_pipeline_over_two_updates(test_spark):  # noqa: F811
    test_spark.conf.set("least", 2)
    give_raw(test_spark, ("Oslo", 1), ("Oslo", 2))
    assert test_pipeline.run(test_spark, {"shop.sales.totals"}).is_success
    give_raw(test_spark, ("Oslo", 4))
    status = test_pipeline.run(test_spark, {"orders", "totals"})

    assert status.flow_info["orders"].records_written == 1
    assertDataFrameEqual(test_spark.table("totals"), [Row("Oslo", 6)])
    assert test_spark.table(status.event_log_table_name).where("event_type = 'flow_progress'").count() > 0
    assert not {"lakehouse", "kept"} & set(os.listdir("."))


def test_a_failure_is_in_the_status(test_spark):  # noqa: F811
    give_raw(test_spark, (None, 9))
    assert "has_city" in test_pipeline.run(test_spark, {"orders"}).error_message
    assert "did you mean `totals`" in test_pipeline.run(test_spark, {"total"}).error_message


def test_an_error_has_its_help(spark):
    with pytest.raises(AnalysisException) as caught:
        spark.range(1).select("idd")
    assert caught.value.__notes__ == ["help: did you mean `id`?"]


def test_differences_are_found(spark):
    schema = "n int, x double, inner struct<tags: array<string>>"
    rows = spark.createDataFrame([(1, 1.0, (["a"],)), (2, float("nan"), None)], schema)
    assertDataFrameEqual(rows, rows.withColumn("x", rows.x + 1e-9).orderBy(rows.n.desc()))
    assertDataFrameEqual(rows, rows.select("x", "inner", "n"), ignoreColumnOrder=True)
    assertDataFrameEqual(rows.select("n"), rows.select(rows.n.cast("double")), ignoreColumnType=True)
    unequal = {
        "DIFFERENT_ROWS": [rows.withColumn("x", F.lit(1.0)), rows.union(rows), rows.limit(1)],
        "DIFFERENT_SCHEMA": [rows.toDF("m", "x", "inner"), rows.withColumn("n", rows.n.cast("long"))],
    }
    for condition, others in unequal.items():
        for other in others:
            with pytest.raises(PySparkAssertionError, match=condition):
                assertDataFrameEqual(rows, other)
    with pytest.raises(AssertionError):
        assertDataFrameEqual(rows, rows.orderBy(rows.n.desc()), checkRowOrder=True)
    with pytest.raises(AssertionError):
        assertSchemaEqual(spark.range(1).schema, spark.createDataFrame([(1,)], ["id"]).schema, ignoreNullable=False)


def test_many_rows_cross_as_few_do(spark):
    """The many go as Arrow, and the few as text."""
    spark.conf.set("spark.sql.session.timeZone", "Asia/Kolkata")
    schema = "n int, big long, x float, flag boolean, text string, day date, at timestamp, sum decimal(9,2), raw binary"
    at = datetime.datetime(2025, 3, 30, 1, 2, 3, 4)
    rows = [(1, 2**60, 0.1, True, "é'", at.date(), at, Decimal("1.50"), b"\0"), (None,) * 9]
    few = spark.createDataFrame(rows, schema)
    many = spark.createDataFrame(rows * 1000, schema)

    assert "VALUES" not in many._sql
    assert many.schema == few.schema
    assert many.collect() == few.collect() * 1000
    assert many.toPandas().head(2).equals(few.toPandas())
    assert spark.createDataFrame(many.toPandas()).first().at == at
    nested = few.select(F.array(F.struct("at", "sum")).alias("items"), F.create_map(F.lit("k"), "n").alias("pairs"))
    assert spark.createDataFrame(nested.toArrow()).collect() == nested.collect()
