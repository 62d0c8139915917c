# Databricks notebook source
# MAGIC %pip install --quiet some-helper
# MAGIC print("The classroom is being set up.")

# COMMAND ----------

import json
import re


class Classroom:
    def __init__(self):
        context = dbutils.notebook.entry_point.getDbutils().notebook().getContext()
        self.user = json.loads(context.toJson())["tags"]["user"]
        self.schema = re.sub(r"\W", "_", f"{self.user}_{dbutils.widgets.get('lesson')}")
        self.folder = f"dbfs:/mnt/class/{self.user}"


DA = Classroom()
dbutils.fs.rm(DA.folder, True)
dbutils.fs.cp("Files/products.csv", f"{DA.folder}/raw/products.csv")
spark.conf.set("da.folder", DA.folder)
spark.sql("USE CATALOG hive_metastore")
spark.sql(f"CREATE SCHEMA IF NOT EXISTS {DA.schema} LOCATION '{DA.folder}/tables'")
spark.sql(f"USE {DA.schema}")
displayHTML(f"<p>Your schema: <input value='{DA.schema}'></p>")
