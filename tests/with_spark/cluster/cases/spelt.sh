# Numbers and dates as countries write them, Spark's own reader, and a parameter that Spark would redact.
mkdir -p transformations in/local in/plain/old in/json
cat > transformations/spelt.sql <<'EOF'
CREATE MATERIALIZED VIEW local AS SELECT *, '${api_token}' AS token FROM read_files('in/local', format => 'csv');
CREATE MATERIALIZED VIEW plain AS SELECT * FROM csv.`in/plain`;
CREATE MATERIALIZED VIEW objects AS SELECT * FROM read_files('in/json', format => 'json');
EOF
printf 'configuration:\n  api_token: made-up\n' > pipeline.yml
printf 'item;pieces;amount;day\ntea;1.200;1.234,56;01.03.2025\nrice;950;19,99;14.03.2025\n' > in/local/a.csv
printf '1,"say \\"hi\\""\n,\n' > in/plain/a.csv
printf '2,old\n' > in/plain/old/a.csv
printf '{"id": 1, "v": 1.5}\n{"id": 2, "v": NaN}\n' > in/json/a.json
lakeloom run
