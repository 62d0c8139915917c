# A streaming table goes to Spark and comes back. No row is doubled or skipped on the way.
mkdir transformations
cat > transformations/orders.sql <<'EOF'
CREATE STREAMING TABLE orders AS SELECT * FROM STREAM raw;
CREATE MATERIALIZED VIEW total AS SELECT sum(n) AS n FROM orders;
EOF
lakeloom sql "CREATE TABLE raw AS SELECT 1 AS n; CREATE TABLE other AS SELECT 100 AS n"
lakeloom run # here
lakeloom sql "INSERT INTO raw VALUES (2)"
lakeloom run # refused: was built here, and Spark cannot tell how far it has read
lakeloom run --full-refresh-all
lakeloom sql "INSERT INTO raw VALUES (4)"
lakeloom run # here, refused: only Spark knows how far it has read
lakeloom run
lakeloom run --full-refresh-all # here
lakeloom sql "INSERT INTO raw VALUES (8)"
lakeloom run # here
lakeloom run --full-refresh-all
echo "CREATE STREAMING TABLE orders AS SELECT * FROM STREAM other" > transformations/orders.sql
lakeloom run # refused: has other sources
lakeloom run --full-refresh orders
