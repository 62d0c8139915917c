# An export runs without Lakeloom: views, declared and generated columns, another catalog, parameters, and streams' state.
mkdir transformations
printf 'schema: shop\nconfiguration:\n  least: 2\n' > pipeline.yml
cat > transformations/all.sql <<'EOF'
CREATE TEMPORARY STREAMING LIVE VIEW fresh (CONSTRAINT enough EXPECT (n >= ${least}) ON VIOLATION DROP ROW)
AS SELECT * FROM STREAM(raw);

CREATE STREAMING LIVE TABLE clicks (page STRING NOT NULL, n BIGINT, ts TIMESTAMP, day DATE GENERATED ALWAYS AS (CAST(ts AS DATE)))
PARTITIONED BY (day) COMMENT "It's $$ here"
AS SELECT page, n, ts FROM STREAM(LIVE.fresh);

CREATE STREAMING TABLE windows AS
SELECT window.start, count(*) AS n FROM STREAM clicks WATERMARK ts DELAY OF INTERVAL 5 MINUTES GROUP BY window(ts, '10 minutes');

CREATE STREAMING TABLE pages AS SELECT DISTINCT page FROM STREAM clicks;
CREATE STREAMING TABLE totals AS SELECT page, sum(n) AS `all clicks` FROM STREAM clicks GROUP BY page;
CREATE VIEW busy AS SELECT * FROM totals WHERE `all clicks` > ${least};
CREATE MATERIALIZED VIEW other.gold.best (name, score) AS
SELECT main.shop.busy.page, iff(`all clicks` > 4, 'high', 'low') AS level FROM main.shop.busy;
EOF
cat > transformations/more.py <<'EOF'
import dlt

@dlt.view
def names():
    return dlt.read("clicks").filter("n > 0").dropDuplicates(["page"]).select("page")

@dlt.table
def initials():
    return dlt.read("names").selectExpr("left(page, 1) AS letter")
EOF
lakeloom sql "CREATE SCHEMA shop; CREATE TABLE raw (page STRING, n INT, ts TIMESTAMP);
INSERT INTO raw VALUES ('home', 3, '2025-01-01 10:01'), ('cart', 1, '2025-01-01 10:02'), ('help', 2, '2025-01-01 10:03')"
lakeloom run # exported
lakeloom sql "INSERT INTO raw VALUES ('home', 2, '2025-01-02 10:16')"
lakeloom run # exported
