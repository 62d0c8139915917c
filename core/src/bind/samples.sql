-- Made-up rows with the columns of Databricks' sample tables. A hash of a row's number is its seed.

CREATE VIEW samples.nyctaxi.trips AS
SELECT
  timestamp_seconds(start) AS tpep_pickup_datetime,
  timestamp_seconds(start + 120 + 2 * hundredths) AS tpep_dropoff_datetime,
  hundredths / 100 AS trip_distance,
  (6 + hundredths DIV 20) / 2 AS fare_amount,
  10001 + pmod(hash(id, 3), 40) AS pickup_zip,
  10001 + pmod(hash(id, 4), 40) AS dropoff_zip
FROM (
  -- January and February 2016
  SELECT id, 1451606400 + pmod(hash(id, 1), 60 * 86400) AS start, pmod(hash(id, 2), 1500) AS hundredths
  FROM range(2000)
);

CREATE VIEW samples.tpch.region AS
SELECT
  id AS r_regionkey,
  elt(int(id) + 1, 'AFRICA', 'AMERICA', 'ASIA', 'EUROPE', 'MIDDLE EAST') AS r_name,
  'made up' AS r_comment
FROM range(5);

CREATE VIEW samples.tpch.nation AS
SELECT bigint(number) AS n_nationkey, name AS n_name, bigint(region) AS n_regionkey, 'made up' AS n_comment
FROM VALUES
  (0, 'ALGERIA', 0), (1, 'ARGENTINA', 1), (2, 'BRAZIL', 1), (3, 'CANADA', 1), (4, 'EGYPT', 4),
  (5, 'ETHIOPIA', 0), (6, 'FRANCE', 3), (7, 'GERMANY', 3), (8, 'INDIA', 2), (9, 'INDONESIA', 2),
  (10, 'IRAN', 4), (11, 'IRAQ', 4), (12, 'JAPAN', 2), (13, 'JORDAN', 4), (14, 'KENYA', 0),
  (15, 'MOROCCO', 0), (16, 'MOZAMBIQUE', 0), (17, 'PERU', 1), (18, 'CHINA', 2), (19, 'ROMANIA', 3),
  (20, 'SAUDI ARABIA', 4), (21, 'VIETNAM', 2), (22, 'RUSSIA', 3), (23, 'UNITED KINGDOM', 3),
  (24, 'UNITED STATES', 1) AS nations(number, name, region);

CREATE VIEW samples.tpch.supplier AS
SELECT
  id AS s_suppkey,
  'Supplier#' || lpad(id, 9, '0') AS s_name,
  'Street ' || id AS s_address,
  id % 25 AS s_nationkey,
  (10 + id % 25) || '-555-555-' || lpad(id, 4, '0') AS s_phone,
  CAST(pmod(hash(id, 5), 1100000) / 100 - 1000 AS DECIMAL(18, 2)) AS s_acctbal,
  'made up' AS s_comment
FROM range(1, 51);

CREATE VIEW samples.tpch.customer AS
SELECT
  id AS c_custkey,
  'Customer#' || lpad(id, 9, '0') AS c_name,
  'Road ' || id AS c_address,
  id % 25 AS c_nationkey,
  (10 + id % 25) || '-555-555-' || lpad(id, 4, '0') AS c_phone,
  CAST(pmod(hash(id, 6), 1100000) / 100 - 1000 AS DECIMAL(18, 2)) AS c_acctbal,
  elt(1 + pmod(hash(id, 7), 5), 'AUTOMOBILE', 'BUILDING', 'FURNITURE', 'HOUSEHOLD', 'MACHINERY') AS c_mktsegment,
  'made up' AS c_comment
FROM range(1, 151);

CREATE VIEW samples.tpch.part AS
SELECT
  id AS p_partkey,
  elt(1 + pmod(hash(id, 8), 4), 'green', 'forest', 'ivory', 'navy') || ' part ' || id AS p_name,
  'Manufacturer#' || (1 + id % 5) AS p_mfgr,
  'Brand#' || (1 + id % 5) || (1 + pmod(hash(id, 9), 5)) AS p_brand,
  elt(1 + pmod(hash(id, 10), 3), 'ECONOMY ANODIZED STEEL', 'PROMO PLATED TIN', 'SMALL POLISHED BRASS') AS p_type,
  1 + pmod(hash(id, 11), 50) AS p_size,
  elt(1 + pmod(hash(id, 12), 3), 'SM CASE', 'MED BOX', 'LG PACK') AS p_container,
  CAST(900 + id AS DECIMAL(18, 2)) AS p_retailprice,
  'made up' AS p_comment
FROM range(1, 201);

CREATE VIEW samples.tpch.partsupp AS
SELECT
  1 + id DIV 4 AS ps_partkey,
  1 + id % 50 AS ps_suppkey,
  1 + pmod(hash(id, 13), 9999) AS ps_availqty,
  CAST(1 + pmod(hash(id, 14), 99900) / 100 AS DECIMAL(18, 2)) AS ps_supplycost,
  'made up' AS ps_comment
FROM range(800);

CREATE VIEW samples.tpch.orders AS
SELECT
  id AS o_orderkey,
  bigint(1 + pmod(hash(id, 15), 150)) AS o_custkey,
  elt(1 + pmod(hash(id, 16), 5), 'F', 'F', 'O', 'O', 'P') AS o_orderstatus,
  CAST(1000 + pmod(hash(id, 17), 30000000) / 100 AS DECIMAL(18, 2)) AS o_totalprice,
  date_add(DATE '1992-01-01', pmod(hash(id, 18), 2400)) AS o_orderdate,
  elt(1 + pmod(hash(id, 19), 5), '1-URGENT', '2-HIGH', '3-MEDIUM', '4-NOT SPECIFIED', '5-LOW') AS o_orderpriority,
  'Clerk#' || lpad(1 + id % 10, 9, '0') AS o_clerk,
  0 AS o_shippriority,
  'made up' AS o_comment
FROM range(1, 1501);

CREATE VIEW samples.tpch.lineitem AS
SELECT
  orderkey AS l_orderkey,
  1 + supply DIV 4 AS l_partkey,
  1 + supply % 50 AS l_suppkey,
  int(1 + id % 4) AS l_linenumber,
  CAST(quantity AS DECIMAL(18, 2)) AS l_quantity,
  CAST(quantity * (901 + supply DIV 4) AS DECIMAL(18, 2)) AS l_extendedprice,
  CAST(pmod(hash(id, 22), 11) / 100 AS DECIMAL(18, 2)) AS l_discount,
  CAST(pmod(hash(id, 23), 9) / 100 AS DECIMAL(18, 2)) AS l_tax,
  elt(1 + pmod(hash(id, 24), 3), 'A', 'N', 'R') AS l_returnflag,
  if(ordered < DATE '1995-06-17', 'F', 'O') AS l_linestatus,
  date_add(ordered, 1 + pmod(hash(id, 25), 60)) AS l_shipdate,
  date_add(ordered, 45) AS l_commitdate,
  date_add(ordered, 8 + pmod(hash(id, 25), 60)) AS l_receiptdate,
  elt(1 + pmod(hash(id, 26), 3), 'COLLECT COD', 'DELIVER IN PERSON', 'NONE') AS l_shipinstruct,
  elt(1 + pmod(hash(id, 27), 5), 'AIR', 'MAIL', 'RAIL', 'SHIP', 'TRUCK') AS l_shipmode,
  'made up' AS l_comment
FROM (
  SELECT
    id,
    1 + id DIV 4 AS orderkey,
    date_add(DATE '1992-01-01', pmod(hash(1 + id DIV 4, 18), 2400)) AS ordered,
    bigint(pmod(hash(id, 20), 800)) AS supply,
    1 + pmod(hash(id, 21), 50) AS quantity
  FROM range(6000)
);
