# Each clause of AUTO CDC, with late events, NULL keys, and a tie between two updates.
mkdir transformations
cat > transformations/targets.sql <<'EOF'
CREATE OR REFRESH STREAMING TABLE latest (CONSTRAINT known EXPECT (city IS NULL OR city != 'Nowhere') ON VIOLATION DROP ROW);
APPLY CHANGES INTO latest FROM STREAM(events) KEYS (id)
APPLY AS DELETE WHEN op = 'delete' APPLY AS TRUNCATE WHEN op = 'truncate' SEQUENCE BY seq, op COLUMNS * EXCEPT (op);

CREATE OR REFRESH STREAMING TABLE history;
CREATE FLOW changes AS AUTO CDC INTO history FROM (SELECT * FROM STREAM events WHERE op != 'truncate') KEYS (id)
IGNORE NULL UPDATES APPLY AS DELETE WHEN op = 'delete' SEQUENCE BY seq COLUMNS * EXCEPT (op, seq)
STORED AS SCD TYPE 2 TRACK HISTORY ON city;
CREATE FLOW origins AS AUTO CDC ONCE INTO history
FROM (SELECT 1 AS id, 'Ur' AS city, named_struct('a', 7, 'b', 7) AS extra, 'insert' AS op, 0 AS seq) KEYS (id)
IGNORE NULL UPDATES APPLY AS DELETE WHEN op = 'delete' SEQUENCE BY seq COLUMNS * EXCEPT (op, seq)
STORED AS SCD TYPE 2 TRACK HISTORY ON city;
EOF
lakeloom sql "CREATE TABLE events (id INT, city STRING, extra STRUCT<a: INT, b: INT>, op STRING, seq INT);
INSERT INTO events VALUES (1, 'Oslo', (1, NULL), 'insert', 1), (1, NULL, (NULL, 2), 'update', 5), (1, 'Rome', NULL, 'update', 8),
  (2, 'Lima', NULL, 'insert', 2), (2, NULL, NULL, 'delete', 6), (NULL, 'Bern', NULL, 'insert', 7), (3, 'Nowhere', NULL, 'insert', 9),
  (4, 'Kiev', NULL, 'insert', 1)"
lakeloom run
lakeloom sql "INSERT INTO events VALUES (1, 'Riga', NULL, 'update', 3), (2, 'Pisa', NULL, 'update', 4), (2, NULL, (3, 3), 'insert', 7),
  (NULL, 'Bonn', NULL, 'update', 9), (1, 'Nice', NULL, 'update', 8), (NULL, NULL, NULL, 'truncate', 2)"
lakeloom run
lakeloom sql "INSERT INTO events VALUES (5, 'Graz', NULL, 'insert', NULL)"
lakeloom run # fails
