CREATE SCHEMA IF NOT EXISTS bronze;

CREATE TABLE bronze.orders AS
SELECT order_id, product_id, quantity
FROM read_files('Files/raw/orders.csv', format => 'csv');

CREATE TABLE bronze.products AS
SELECT product_id, product, price
FROM read_files('Files/raw/products.csv', format => 'csv');

CREATE SCHEMA IF NOT EXISTS silver;

CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.products
AS SELECT product_id, initcap(product) AS product, price FROM bronze.products;
