CREATE MATERIALIZED VIEW totals AS SELECT city, sum(amount) AS total FROM orders GROUP BY city;
CREATE MATERIALIZED VIEW unrelated AS SELECT * FROM read_files('nowhere', format => 'csv');
