from pyspark.sql import functions as F


def at_least(orders, amount):
    return orders.where(F.col("amount") >= amount)
