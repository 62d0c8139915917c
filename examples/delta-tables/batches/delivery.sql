CREATE OR REPLACE TEMPORARY VIEW delivery (item, shelf, jars) AS
VALUES ('Cherry', 'jam', 6), ('Linden', 'honey', 5);

MERGE INTO store.stock
USING delivery ON stock.item = delivery.item
WHEN MATCHED THEN UPDATE SET jars = stock.jars + delivery.jars
WHEN NOT MATCHED THEN INSERT *;
