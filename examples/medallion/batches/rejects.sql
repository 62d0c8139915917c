CREATE OR REFRESH MATERIALIZED VIEW rejected_orders
COMMENT 'Orders that silver left out'
AS SELECT order_id, city, quantity
FROM bronze_orders
LEFT ANTI JOIN silver_sales USING (order_id);
