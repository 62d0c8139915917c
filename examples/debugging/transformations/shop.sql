CREATE OR REFRESH STREAMING TABLE orders AS
SELECT order_id, product, quantity
FROM STREAM read_files('/Volumes/main/shop/landing/orders', format => 'csv');

CREATE OR REFRESH MATERIALIZED VIEW prices AS
SELECT product, price, valid_from
FROM read_files('/Volumes/main/shop/landing/prices', format => 'csv');

CREATE OR REFRESH MATERIALIZED VIEW sales AS
SELECT order_id, product, quantity * price AS amount
FROM orders
JOIN prices USING (product);

CREATE OR REFRESH MATERIALIZED VIEW revenue AS
SELECT product, sum(amount) AS revenue FROM sales GROUP BY product;
