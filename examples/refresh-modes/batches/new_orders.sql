INSERT INTO raw.orders VALUES
  (1001, 1, 30),
  (1002, 1, 20),
  (1003, 2, 0);

EXPLAIN REFRESH headline;
