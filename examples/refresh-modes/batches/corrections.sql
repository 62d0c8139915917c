UPDATE raw.orders SET amount = 5000
WHERE order_id = 1001;

DELETE FROM raw.orders WHERE order_id = 1002;
