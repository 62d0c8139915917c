# One query, twice. `readStream` makes the difference.

from pyspark import pipelines as dp


def priced(orders):
    prices = spark.read.table("raw.prices")
    amount = orders.quantity * prices.price
    return orders.join(prices, "product").select(
        "order_id", "product", amount.alias("amount")
    )


@dp.table(
    comment="Handles each order once, at the price of that moment"
)
def sales_streamed():
    return priced(spark.readStream.table("raw.orders"))


@dp.materialized_view(
    comment="Always equals its query, at the current prices"
)
def sales_current():
    return priced(spark.read.table("raw.orders"))
