# Files as people save them. Spark's own readers would take columns by position, and lose what does not fit.
mkdir -p transformations in/excel in/json in/nested in/parts/day=2025-01-01 in/parts/day=2025-01-02 in/text
cat > transformations/files.sql <<'EOF'
CREATE STREAMING TABLE sheets AS SELECT *, _metadata.file_name FROM STREAM read_files('in/excel', format => 'csv');
CREATE STREAMING TABLE objects AS SELECT * FROM cloud_files('in/json', 'json', map('cloudFiles.inferColumnTypes', 'true'));
CREATE STREAMING TABLE nested AS SELECT * FROM STREAM read_files('in/nested', format => 'json',
  schema => 'id INT, at STRUCT<floor: INT, city: STRING>', rescuedDataColumn => 'rest');
CREATE MATERIALIZED VIEW parts AS
SELECT * FROM read_files('in/parts', format => 'csv', schema => 'n INT, born DATE', dateFormat => 'dd/MM/yyyy');
CREATE MATERIALIZED VIEW lines AS SELECT value, input_file_name() AS file FROM text.`in/text/*.txt`;
EOF
printf '\357\273\277Id;Unit Price;Note\r\n1;9.5;"a ""b""\nc"\r\n;;\r\n\r\n2;3;x\r\n' > 'in/excel/day 1.csv'
printf '{"id": 1, "tags": ["a"], "at": {"city": "Oslo"}}\n\n{"id": 2, "ok": true}\n' > in/json/1.json
printf '{"id": 1, "at": {"floor": 1, "city": "Oslo"}}\n' > in/nested/1.json
printf 'n,born\n1,31/01/2001\n' > in/parts/day=2025-01-01/a.csv
printf 'one\ntwo\n' > in/text/a.txt
lakeloom run
printf 'note;ID;unit price;City\ny;3;free;Rome\nz;4;1;Bern;surplus\nshort;5\n' > in/excel/day2.csv
printf '{"ID": "three", "ok": false}\n{broken\n{"id": 4, "new": 1.5}\n' > in/json/2.json
printf '{"id": 5, "tags": "b", "at": {"city": "Bern"}}\n' > in/json/3.json
printf '{"id":2,"at":{"floor":"two","city":"Rome"}}\n{"id":3,"at":{"floor":3,"door":7}}\n' > in/nested/2.json
printf 'born,n\n01/02/2002,2\n' | gzip > in/parts/day=2025-01-02/b.csv.gz
lakeloom run
printf 'Sales of May\n\nId;Unit Price;Note\n6;1;x\n' > in/excel/day3.csv
lakeloom run # refused: cannot skip the rows at the top
