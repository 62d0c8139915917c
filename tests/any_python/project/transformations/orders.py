from shop import at_least

from pyspark import pipelines as dp


@dp.table
def raw():
    return spark.readStream.format("cloudFiles").option("cloudFiles.format", "csv").load("/Volumes/shop/sales/in")


@dp.table(path="kept/orders")
@dp.expect_or_fail("has_city", "city IS NOT NULL")
def orders():
    return at_least(spark.readStream.table("raw"), int(spark.conf.get("least")))
