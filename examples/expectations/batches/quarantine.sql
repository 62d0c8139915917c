-- `quantity <= 0` alone would miss a NULL.
CREATE OR REFRESH MATERIALIZED VIEW quarantine
AS SELECT order_id, email, quantity, price
FROM bronze_orders
WHERE quantity <= 0 OR quantity IS NULL;
