"""Lakeloom beside DuckDB, delta-rs and Sail, on generated data. `make bench` runs it."""
