"""Lakeloom beside DuckDB, on generated data. `make bench` runs it."""
