from pyspark import pipelines as dp


# `quantity <= 0` alone would miss a NULL.
@dp.materialized_view
def quarantine():
    return (
        spark.read.table("bronze_orders")
        .where("quantity <= 0 OR quantity IS NULL")
        .select("order_id", "email", "quantity", "price")
    )
