"""Where data is kept: spans and runs in ClickHouse, records in SQLite, large bodies in files."""
