"""Every row of every table of a data folder, whichever tables it has."""

import hashlib
from contextlib import closing, nullcontext

from sqlalchemy import inspect

from butfor.server.backups.archive import written
from butfor.server.store.keyring import OperatorKeys
from butfor.server.store.stores import Stores
from support.forked import in_a_fork


def rows_of(data_dir, key="", backup=None):
    """By table, a digest of each row. With `backup`, each store gains a table and is saved there."""
    return in_a_fork(_digests, data_dir, key, backup)


def _add_tables(stores):
    stores.engine.command("CREATE TABLE of_the_future (word String) ENGINE = MergeTree ORDER BY word", {})
    stores.engine.insert("of_the_future", ["word"], b'["kept"]')
    with stores.records.writing() as connection:
        connection.exec_driver_sql("CREATE TABLE of_the_future AS SELECT 'kept' AS word")


def _tables(stores):
    for name, kind in stores.engine.rows(
        "SELECT name, engine FROM system.tables WHERE database = 'butfor'", {}
    ):
        merged = "" if kind == "MergeTree" else "FINAL"
        yield f"engine {name}", stores.engine.rows(f"SELECT * FROM `{name}` {merged}", {})
    with stores.records.reading() as connection:
        for name in inspect(connection).get_table_names():
            yield f"sql {name}", connection.exec_driver_sql(f'SELECT * FROM "{name}"').all()
    yield "blobs", [(path.parts[-3:], path.read_bytes()) for path in stores.folder.blobs.glob("*/*/*")]


def _digests(data_dir, key, backup):
    with closing(Stores(data_dir, 0, OperatorKeys(key))) as stores:
        if backup:
            _add_tables(stores)
            with stores.snapshots.taken(nullcontext()) as snapshot, backup.open("wb") as file:
                file.writelines(written(stores, snapshot, "0" * 12))
        return {
            name: {hashlib.sha256(repr(row).encode()).hexdigest()[:16] for row in rows}
            for name, rows in _tables(stores)
        }
