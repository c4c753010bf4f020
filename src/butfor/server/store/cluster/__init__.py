"""The stores of several processes: PostgreSQL, ClickHouse servers and S3-compatible storage."""
