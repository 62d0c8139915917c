-- Each update chooses a refresh mode for each view.

CREATE OR REFRESH MATERIALIZED VIEW sales (
  CONSTRAINT paid EXPECT (amount > 0) ON VIOLATION DROP ROW
)
AS SELECT order_id, city, amount
FROM raw.orders JOIN raw.shops USING (shop_id);

CREATE OR REFRESH MATERIALIZED VIEW city_totals
AS SELECT city, sum(amount) AS revenue FROM sales GROUP BY city;

CREATE OR REFRESH MATERIALIZED VIEW best_city
AS SELECT city FROM city_totals ORDER BY revenue DESC LIMIT 1;

CREATE OR REFRESH MATERIALIZED VIEW headline
AS SELECT concat(city, ' sells most') AS text FROM best_city;
