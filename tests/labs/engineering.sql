-- Databricks notebook source
-- MAGIC %md # From files to a table

-- COMMAND ----------

-- MAGIC %run ./Includes/Classroom $lesson="1.2"

-- COMMAND ----------

CREATE TABLE products_csv (id INT, name STRING, category STRING, price DOUBLE)
USING CSV OPTIONS (header = 'true') LOCATION '${da.folder}/raw';
MSCK REPAIR TABLE products_csv;
CREATE TEMPORARY VIEW priced AS SELECT * FROM products_csv WHERE price > 0;
CREATE WIDGET TEXT category DEFAULT 'Bikes';
CREATE TABLE chosen AS SELECT *, input_file_name() AS origin FROM priced WHERE category = :category

-- COMMAND ----------

SELECT count(*) AS n, current_schema() AS here, max(origin) AS origin FROM chosen

-- COMMAND ----------

-- MAGIC %python
-- MAGIC n, here, origin = _sqldf.first()
-- MAGIC assert (n, here) == (2, "lakeloom_1_2") and origin.endswith("raw/products.csv")
-- MAGIC assert "_delta_log/" in [file.name for file in dbutils.fs.ls(f"{DA.folder}/tables/chosen")]
-- MAGIC print("the lab is done")
