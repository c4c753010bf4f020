from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, inspect
from support.revisions import NEXT, become_a_later_butfor

from butfor.server.store import formats, records, tables
from butfor.server.store.cipher import Cipher


def what_alembic_does_not_compare(connection):
    without_rowid = connection.exec_driver_sql(
        "SELECT name FROM sqlite_master WHERE sql LIKE '%WITHOUT ROWID%'"
    )
    keys = {name: inspect(connection).get_pk_constraint(name) for name in tables.metadata.tables}
    return set(without_rowid), keys


def test_the_revisions_build_the_tables_that_a_new_installation_starts_with():
    with create_engine("sqlite://").connect() as migrated, create_engine("sqlite://").connect() as new:
        records.migrate(migrated)
        records.prepare(new)
        context = MigrationContext.configure(migrated)
        assert compare_metadata(context, tables.metadata) == []
        assert what_alembic_does_not_compare(migrated) == what_alembic_does_not_compare(new)
        assert context.get_current_revision() == formats.REVISION


def test_a_later_revision_is_applied_once_and_whole_or_not_at_all(tmp_path, monkeypatch):
    def found(sql):
        with closing(records.Records(tmp_path / "records.sqlite", Cipher())) as store, store.reading() as it:
            return it.exec_driver_sql(sql).scalars().all()

    revision = "SELECT version_num FROM alembic_version"
    assert found(revision) == [formats.REVISION]
    become_a_later_butfor(monkeypatch, tmp_path / "failing", fails=True)
    with pytest.raises(AssertionError):
        found(revision)
    become_a_later_butfor(monkeypatch, tmp_path / "working")
    assert (found(revision), found("SELECT id FROM later")) == ([NEXT], ["default"])
