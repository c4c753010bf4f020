from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from butfor.server.store import records, tables


def test_the_revisions_build_the_tables_that_a_new_installation_starts_with():
    with create_engine("sqlite://").connect() as connection:
        records.migrate(connection)
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == records.REVISION
