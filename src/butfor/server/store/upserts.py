"""An `insert` with `ON CONFLICT`, for both record stores. `cluster/dialect.py` writes it for PostgreSQL."""

from sqlalchemy.dialects.sqlite import insert

__all__ = ["insert"]
