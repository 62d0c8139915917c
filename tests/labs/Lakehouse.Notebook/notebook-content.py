# Fabric notebook source

# METADATA ********************

# META {
# META   "dependencies": {"lakehouse": {"default_lakehouse_name": "Works"}}
# META }

# MARKDOWN ********************

# # Products

# CELL ********************

import pandas as pd

products = spark.createDataFrame(pd.read_csv("/lakehouse/default/Files/products.csv"))
products.write.format("delta").save("Tables/products")

# CELL ********************

# MAGIC %%sql
# MAGIC CREATE TABLE bikes AS SELECT * FROM Works.products WHERE Category = 'Bikes'

# CELL ********************

assert spark.table("works.dbo.bikes").count() == 2
print("the lab is done")
