# A pipeline that changes while it lives on Spark, with a change feed and a part that is refreshed by itself.
mkdir transformations
cat > transformations/shop.sql <<'EOF'
CREATE STREAMING TABLE feed AS SELECT id, price, _change_type AS kind FROM STREAM prices WITH (readChangeFeed = true);
CREATE MATERIALIZED VIEW summary (CONSTRAINT few EXPECT (n < 5) ON VIOLATION FAIL UPDATE)
AS SELECT kind, count(*) AS n, 'gone soon' AS note FROM feed GROUP BY kind;
EOF
lakeloom sql "CREATE TABLE prices (id INT, price INT) TBLPROPERTIES (delta.enableChangeDataFeed = true);
INSERT INTO prices VALUES (1, 10), (2, 20)"
lakeloom run
lakeloom sql "UPDATE prices SET price = 11 WHERE id = 1"
sed -i.old "s/id, price,/id, price, price * 2 AS twice,/; s/count(\*) AS n, 'gone soon' AS note/sum(1.0) AS n/" transformations/shop.sql
rm transformations/shop.sql.old
lakeloom run --refresh feed
lakeloom run --refresh summary
# The view fails, and keeps the rows that it had, although Spark has emptied it.
lakeloom sql "INSERT INTO prices VALUES (3, 1), (4, 1), (5, 1)"
lakeloom run # fails
lakeloom destroy --yes
lakeloom sql "DELETE FROM prices WHERE id > 2"
lakeloom run
