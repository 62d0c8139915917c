-- Made-up files with the columns of those in /databricks-datasets. A view has its folder for a comment, and gives each
-- line with its file and its place. A hash of a row's number is its seed.

CREATE VIEW files COMMENT 'retail-org/customers' AS
SELECT 'customers.csv', 'customer_id,tax_id,tax_code,customer_name,state,city,postcode,street,number,unit,region,'
  || 'district,lon,lat,ship_to_address,valid_from,valid_to,units_purchased,loyalty_segment', 0 AS place
UNION ALL
SELECT 'customers.csv', to_csv(struct(
  1000 + id, if(id % 3 = 0, string(500000 + id), NULL), if(id % 3 = 0, 'A', NULL), 'Customer ' || id, state, city,
  postcode, 'MAIN ST', id, string(NULL), state, string(NULL), lon, lat, state || ', ' || postcode || ', MAIN ST, ' || id,
  1530000000 + pmod(hash(id, 1), 30000000), int(NULL), 1 + pmod(hash(id, 2), 40), pmod(hash(id, 3), 4)
)), id
FROM range(1, 201)
JOIN VALUES
  (0, 'CA', 'Los Angeles', 90012, -118.24, 34.05), (1, 'IL', 'Chicago', 60602, -87.63, 41.88),
  (2, 'NY', 'New York', 10007, -74.01, 40.71), (3, 'TX', 'Austin', 78701, -97.74, 30.27)
  AS cities(number, state, city, postcode, lon, lat) ON number = id % 4
ORDER BY place;

CREATE VIEW files COMMENT 'retail-org/products' AS
SELECT 'products.csv', 'product_id;product_category;product_name;sales_price;EAN13;EAN5;product_unit', 0 AS place
UNION ALL
SELECT 'products.csv', concat_ws(';', 'P' || id, 'Category ' || id % 5, 'Product ' || id, 20 * id, 2000000000000 + id,
  10000 + id, 'pcs'), id
FROM range(1, 41)
ORDER BY place;

CREATE VIEW files COMMENT 'retail-org/sales_orders' AS
SELECT
  'part-00000-tid-1771549084454148016-e2275afd-a5bb-40ed-b044-1774c0fdab2b-105592-1-c000.json',
  to_json(named_struct(
    'clicked_items', transform(products, p -> array('P' || p, string(1 + pmod(hash(id, p), 90)))),
    'customer_id', string(1000 + customer),
    'customer_name', 'Customer ' || customer,
    'number_of_line_items', string(size(products)),
    'order_datetime', string(1564617600 + 17000 * id),
    'order_number', 317568000 + id,
    'ordered_products', transform(products, p -> named_struct(
      'curr', 'USD', 'id', 'P' || p, 'name', 'Product ' || p, 'price', 20 * p,
      'promotion_info', if(p = products[0], promotion, NULL), 'qty', 1 + pmod(hash(id, p, 4), 5), 'unit', 'pcs'
    )),
    'promo_info', array_compact(array(promotion))
  ))
FROM (
  SELECT *, if(id % 4 = 0, named_struct('promo_disc', 0.03D, 'promo_id', 0, 'promo_item', 'P' || products[0], 'promo_qty', 1), NULL) AS promotion
  FROM (
    SELECT id, 1 + pmod(hash(id, 1), 200) AS customer,
      transform(sequence(0, pmod(hash(id, 2), 3)), n -> 1 + pmod(hash(id, 3) % 40 + 7 * n, 40)) AS products
    FROM range(500)
  )
);

CREATE VIEW files COMMENT 'songs/data-001' AS
SELECT 'part-0000' || id % 2, concat_ws('\t',
  'AR' || lpad(artist, 6, '0'), 30 + artist / 2, -120 + artist, 'Town ' || artist, 'Artist ' || artist, seconds,
  pmod(hash(id, 3), 300) / 100, pmod(hash(id, 4), 12), pmod(hash(id, 5), 1000) / 1000, -2 - pmod(hash(id, 6), 2000) / 100,
  'Album ' || artist || '-' || id % 3, pmod(hash(id, 7), 1000) / 1000, 'SO' || lpad(id, 6, '0'), seconds - 8,
  70 + pmod(hash(id, 8), 10000) / 100, elt(1 + pmod(hash(id, 9), 4), '3.0', '4.0', '4.0', '4.0'),
  pmod(hash(id, 10), 1000) / 1000, 'Song ' || id, if(id % 5 = 0, 0, 1970 + pmod(hash(id, 11), 41)), id % 50
)
FROM (SELECT id, pmod(hash(id, 1), 40) AS artist, 120 + pmod(hash(id, 2), 960) / 4 AS seconds FROM range(600));

CREATE VIEW files COMMENT 'iot-stream/data-user' AS
SELECT 'userData.csv', 'userid,gender,age,height,weight,smoker,familyhistory,cholestlevs,bp,risk', 0 AS place
UNION ALL
SELECT 'userData.csv', concat_ws(',', id, if(id % 2 = 0, 'F', 'M'), 20 + pmod(hash(id, 1), 50), 60 + pmod(hash(id, 2), 16),
  120 + pmod(hash(id, 3), 120), if(id % 5 = 0, 'Y', 'N'), if(id % 3 = 0, 'Y', 'N'), if(id % 4 = 0, 'High', 'Normal'),
  if(id % 7 = 0, 'High', 'Normal'), 5 * pmod(hash(id, 4), 7) - 10), id
FROM range(1, 39)
ORDER BY place;

CREATE VIEW files COMMENT 'iot-stream/data-device' AS
SELECT 'part-0000' || id DIV 250 || '.json.gz', to_json(struct(
  id, user_id, device_id, num_steps, miles_walked, calories_burnt, time_stamp AS timestamp,
  to_json(struct(user_id, calories_burnt, num_steps, miles_walked, time_stamp, device_id)) AS value
))
FROM (
  SELECT id, 1 + pmod(hash(id, 1), 38) AS user_id, 1 + pmod(hash(id, 2), 20) AS device_id,
    1000 + pmod(hash(id, 3), 11000) AS num_steps, num_steps / 2000 AS miles_walked, num_steps / 20 AS calories_burnt,
    from_unixtime(1532044800 + 400 * id) AS time_stamp
  FROM range(1000)
);

CREATE VIEW files COMMENT 'nyctaxi/tripdata/yellow' AS
SELECT 'yellow_tripdata_2019-' || lpad(id, 2, '0') || '.csv.gz', 'VendorID,tpep_pickup_datetime,tpep_dropoff_datetime,'
  || 'passenger_count,trip_distance,RatecodeID,store_and_fwd_flag,PULocationID,DOLocationID,payment_type,fare_amount,'
  || 'extra,mta_tax,tip_amount,tolls_amount,improvement_surcharge,total_amount,congestion_surcharge', -1 AS place
FROM range(1, 13)
UNION ALL
SELECT 'yellow_tripdata_' || from_unixtime(start, 'yyyy-MM') || '.csv.gz', concat_ws(',',
  1 + id % 2, from_unixtime(start), from_unixtime(start + 120 + 2 * hundredths), 1 + pmod(hash(id, 2), 5), hundredths / 100,
  1, 'N', 1 + pmod(hash(id, 3), 30), 1 + pmod(hash(id, 4), 30), 1 + pmod(hash(id, 5), 2), fare, 0.5, 0.5, tip, 0.0, 0.3,
  round(fare + tip + 3.8, 2), 2.5
), id
FROM (
  SELECT id, 1546300800 + 13139 * id AS start, pmod(hash(id, 1), 1500) AS hundredths,
    (6 + hundredths DIV 20) / 2 AS fare, pmod(hash(id, 6), 12) / 2 AS tip
  FROM range(2400)
)
ORDER BY place;

CREATE VIEW files COMMENT 'nyctaxi/sample/json' AS
SELECT 'pep_pickup_date_txt=' || from_unixtime(start, 'yyyy-MM-dd') || '/part-00000.json', to_json(struct(
  1 + id % 2 AS VendorID, from_unixtime(start) AS tpep_pickup_datetime,
  from_unixtime(start + 120 + 2 * hundredths) AS tpep_dropoff_datetime, 1 + pmod(hash(id, 2), 5) AS passenger_count,
  hundredths / 100 AS trip_distance, 1 AS RatecodeID, 'N' AS store_and_fwd_flag, 1 + pmod(hash(id, 3), 30) AS PULocationID,
  1 + pmod(hash(id, 4), 30) AS DOLocationID, 1 + pmod(hash(id, 5), 2) AS payment_type, fare AS fare_amount, 0.5 AS extra,
  0.5 AS mta_tax, tip AS tip_amount, 0.0 AS tolls_amount, 0.3 AS improvement_surcharge,
  round(fare + tip + 3.8, 2) AS total_amount, 2.5 AS congestion_surcharge
))
FROM (
  -- The first week of December 2019
  SELECT id, 1575158400 + 864 * id AS start, pmod(hash(id, 1), 1500) AS hundredths,
    (6 + hundredths DIV 20) / 2 AS fare, pmod(hash(id, 6), 12) / 2 AS tip
  FROM range(700)
);

CREATE VIEW files COMMENT 'nyctaxi/taxizone' AS
SELECT 'taxi_zone_lookup.csv', 'LocationID,Borough,Zone,service_zone', 0 AS place
UNION ALL
SELECT 'taxi_zone_lookup.csv', concat_ws(',', id, elt(1 + int(id) % 3, 'Manhattan', 'Brooklyn', 'Queens'), 'Zone ' || id,
  if(id % 3 = 0, 'Yellow Zone', 'Boro Zone')), id
FROM range(1, 31)
UNION ALL VALUES
  ('taxi_payment_type.csv', 'payment_type,payment_desc\n1,Credit card\n2,Cash', 0),
  ('taxi_rate_code.csv', 'RateCodeID,RateCodeDesc\n1,Standard rate', 0)
ORDER BY place;

CREATE VIEW files COMMENT 'wikipedia-datasets/data-001/clickstream/raw-uncompressed-json' AS
SELECT '2015_2_clickstream.json', to_json(struct(
  string(100 + source.id) AS prev_id, string(100 + target.id) AS curr_id,
  string(10 + pmod(hash(source.id, target.id), 2000)) AS n,
  if(source.id = 0, 'Apache_Spark', 'Page_' || source.id) AS prev_title,
  if(target.id = 0, 'Apache_Spark', 'Page_' || target.id) AS curr_title,
  if((source.id + target.id) % 5 = 0, 'other', 'link') AS type
)), 30 * target.id + source.id AS place
FROM range(30) AS source JOIN range(30) AS target ON source.id != target.id
ORDER BY place;
