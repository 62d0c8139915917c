-- One query, twice. STREAM makes the difference.

CREATE OR REFRESH STREAMING TABLE sales_streamed
COMMENT 'Handles each order once, at the price of that moment'
AS SELECT o.order_id, o.product, o.quantity * p.price AS amount
FROM STREAM(raw.orders) o
JOIN raw.prices p ON o.product = p.product;

CREATE OR REFRESH MATERIALIZED VIEW sales_current
COMMENT 'Always equals its query, at the current prices'
AS SELECT o.order_id, o.product, o.quantity * p.price AS amount
FROM raw.orders o
JOIN raw.prices p ON o.product = p.product;
