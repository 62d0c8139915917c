CREATE SCHEMA IF NOT EXISTS raw;

CREATE TABLE raw.shops (shop_id INT, city STRING);
INSERT INTO raw.shops VALUES (1, 'Oslo'), (2, 'Lisbon'), (3, 'Dublin');

CREATE TABLE raw.orders (order_id INT, shop_id INT, amount INT);
INSERT INTO raw.orders
SELECT id, id % 3 + 1, id % 3 * 5 + id % 20 + 1 FROM range(1, 1001);
