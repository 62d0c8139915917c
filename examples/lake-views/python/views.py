# Executing this script creates the views. An update runs it again to refresh them.

import fmlv
from pyspark.sql import functions as F

spark.sql("CREATE SCHEMA IF NOT EXISTS gold")


@fmlv.materialized_lake_view(name="silver.orders", replace=True)
@fmlv.check("has_quantity", "quantity > 0", "drop")
@fmlv.check("plausible", "quantity < 100", "fail")
def orders():
    return spark.read.table("bronze.orders")


@fmlv.materialized_lake_view(name="gold.product_sales", replace=True)
def product_sales():
    amount = F.col("quantity") * F.col("price")
    return (
        spark.read.table("silver.orders")
        .join(spark.read.table("silver.products"), "product_id")
        .groupBy("product")
        .agg(F.sum(amount).alias("revenue"))
    )
