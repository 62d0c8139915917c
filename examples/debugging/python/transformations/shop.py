from pyspark import pipelines as dp
from pyspark.sql import functions as F


@dp.table
def orders():
    return (
        spark.readStream.format("cloudFiles")
        .option("cloudFiles.format", "csv")
        .option("cloudFiles.inferColumnTypes", True)
        .load("/Volumes/main/shop/landing/orders")
        .select("order_id", "product", "quantity")
    )


@dp.materialized_view
def prices():
    path = "/Volumes/main/shop/landing/prices"
    rows = spark.read.csv(path, header=True, inferSchema=True)
    return rows.select("product", "price", "valid_from")


@dp.materialized_view
def sales():
    orders = spark.read.table("orders")
    priced = orders.join(spark.read.table("prices"), "product")
    amount = F.col("quantity") * F.col("price")
    return priced.select("order_id", "product", amount.alias("amount"))


@dp.materialized_view
def revenue():
    sales = spark.read.table("sales")
    return sales.groupBy("product").agg(F.sum("amount").alias("revenue"))
