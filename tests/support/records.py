"""A running server's record store, behind its back, in either set-up."""

from sqlalchemy import NullPool, create_engine, make_url, text


def in_records(server, statement, **values):
    """The rows that the SQL gives, as tuples. It names its values as `:name`."""
    url = f"sqlite:///{server.data_dir / 'records.sqlite'}"
    if shared := server.settings.get("BUTFOR_POSTGRES_URL"):
        url = make_url(shared).set(drivername="postgresql+psycopg")
    with create_engine(url, poolclass=NullPool).begin() as connection:
        result = connection.execute(text(statement), values)
        return [tuple(row) for row in result] if result.returns_rows else []
