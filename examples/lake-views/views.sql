-- Lake views are commands. Execute this script, and the catalog keeps their definitions.
CREATE SCHEMA IF NOT EXISTS gold;

CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.orders (
  CONSTRAINT has_quantity CHECK (quantity > 0)
    ON MISMATCH DROP,
  CONSTRAINT plausible CHECK (quantity < 100)
    ON MISMATCH FAIL
)
AS SELECT * FROM bronze.orders;

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.product_sales
AS SELECT p.product, sum(o.quantity * p.price) AS revenue
FROM silver.orders o
JOIN silver.products p ON o.product_id = p.product_id
GROUP BY p.product;
