# Databricks notebook source
# MAGIC %sh
# MAGIC rm -r /dbfs/delta_lab
# MAGIC mkdir /dbfs/delta_lab
# MAGIC cp Files/products.csv /dbfs/delta_lab/products.csv

# COMMAND ----------

products = spark.read.load("/delta_lab/products.csv", format="csv", header=True, inferSchema=True)
products.write.format("delta").save("/delta/products")
assert products.rdd.map(lambda row: row.ProductID).sum() == 2316

# COMMAND ----------

# MAGIC %fs ls /delta/products

# COMMAND ----------

# MAGIC %%time
# MAGIC from delta.tables import DeltaTable
# MAGIC DeltaTable.forPath(spark, "/delta/products").update("ProductID == 771", {"ListPrice": "ListPrice * 0.5"})

# COMMAND ----------

# MAGIC %matplotlib inline
# MAGIC import pandas as pd
# MAGIC from matplotlib import pyplot as plt
# MAGIC totals = spark.read.load("dbfs:/delta/products").groupBy("Category").sum("ListPrice").toPandas()
# MAGIC plt.bar(totals["Category"], totals["sum(ListPrice)"])
# MAGIC plt.show()
# MAGIC totals.to_csv("/dbfs/FileStore/totals.csv", index=False)

# COMMAND ----------

saved = spark.read.csv("/FileStore/totals.csv", header=True, inferSchema=True)
assert sorted(map(tuple, saved.collect())) == [("Bikes", 4700), ("Helmets", 35)]
print("the lab is done")
