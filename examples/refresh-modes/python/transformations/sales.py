# Each update chooses a refresh mode for each view.

from pyspark import pipelines as dp
from pyspark.sql import functions as F


@dp.materialized_view
@dp.expect_or_drop("paid", "amount > 0")
def sales():
    return (
        spark.read.table("raw.orders")
        .join(spark.read.table("raw.shops"), "shop_id")
        .select("order_id", "city", "amount")
    )


@dp.materialized_view
def city_totals():
    return (
        spark.read.table("sales")
        .groupBy("city")
        .agg(F.sum("amount").alias("revenue"))
    )


@dp.materialized_view
def best_city():
    return (
        spark.read.table("city_totals")
        .orderBy(F.desc("revenue"))
        .limit(1)
        .select("city")
    )


@dp.materialized_view
def headline():
    return spark.read.table("best_city").select(
        F.concat("city", F.lit(" sells most")).alias("text")
    )
