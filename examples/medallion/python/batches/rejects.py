from pyspark import pipelines as dp


@dp.materialized_view(comment="Orders that silver left out")
def rejected_orders():
    return (
        spark.read.table("bronze_orders")
        .join(spark.read.table("silver_sales"), "order_id", "left_anti")
        .select("order_id", "city", "quantity")
    )
