"""Where in a data folder some words are, read decoded: compression hides them from a byte search.

It lists tables, columns, indexes, parts and files itself, so that whatever is added later is searched too.
"""

import shutil
import tempfile
import zlib
from pathlib import Path

from sqlalchemy import inspect, select, text

from butfor.server.store.keyring import OperatorKeys
from butfor.server.store.stores import Stores
from butfor.server.store.tables import metadata
from support.forked import in_a_fork


def remains(data_dir, words, key=""):
    """By place, such as `spans.content` or `sql erasures.work`, the words that it holds in any case."""
    with tempfile.TemporaryDirectory(dir=data_dir.parent) as folder:
        copy = shutil.copytree(data_dir, Path(folder, "data"), symlinks=True)
        return in_a_fork(_places, copy, key, words)


def _files(data_dir):
    return (
        (f"file {path.relative_to(data_dir)}", path.read_bytes())
        for path in data_dir.rglob("*")
        if path.is_file()
    )


def _set_parts_aside(data_dir):
    """Before the engine starts, and deletes those that it has replaced. Gives (table's folder, part)."""
    aside = Path(tempfile.mkdtemp(dir=data_dir.parent))
    parts = [path.parent for path in data_dir.glob("clickhouse/**/store/*/*/**/checksums.txt")]
    return [
        (
            next(up for up in part.parents if up.parent.parent.name == "store"),
            shutil.copytree(part, aside / str(n) / part.name),
        )
        for n, part in enumerate(parts)
        if not part.name.startswith("tmp_") and not part.name.endswith("proj")
    ]


def _engine(engine, parts):
    engine.command("SYSTEM STOP MERGES", {})
    for table, folders in engine.rows(
        "SELECT name, data_paths FROM system.tables WHERE database = 'butfor'", {}
    ):
        probe = f"probe_{table}"
        engine.command(f"CREATE TABLE {probe} AS {table}", {})
        engine.command(f"SYSTEM STOP MERGES {probe}", {})
        ((probe_folders,),) = engine.rows(f"SELECT data_paths FROM system.tables WHERE name = '{probe}'", {})
        disks = dict(zip(map(Path, folders), map(Path, probe_folders), strict=True))
        for folder, part in parts:
            if folder in disks:
                name = part.name.removeprefix("delete_tmp_")
                shutil.copytree(part, disks[folder] / "detached" / name)
                engine.command(f"ALTER TABLE {probe} ATTACH PART '{name}'", {})
        rows = engine.rows(f"SELECT * FROM {probe}", {})
        columns = f"SELECT name FROM system.columns WHERE table = '{probe}' ORDER BY position"
        for place, (column,) in enumerate(engine.rows(columns, {})):
            yield f"{table}.{column}", [row[place] for row in rows]
        indexes = f"SELECT name FROM system.data_skipping_indices WHERE table = '{probe}' AND type = 'text'"
        for (index,) in engine.rows(indexes, {}):
            tokens = f"SELECT token FROM mergeTreeTextIndex('butfor', '{probe}', '{index}')"
            yield f"{table} index {index}", engine.rows(tokens, {})
        for (name,) in engine.rows(f"SELECT name FROM system.projections WHERE table = '{probe}'", {}):
            copied = f"SELECT * FROM mergeTreeProjection('butfor', '{probe}', '{name}')"
            yield f"{table} projection {name}", engine.rows(copied, {})


def _records(records):
    with records.reading() as connection:
        for name in inspect(connection).get_table_names():
            known = metadata.tables.get(name)  # its column types decrypt
            found = connection.execute(text(f'SELECT * FROM "{name}"') if known is None else select(known))
            columns, rows = list(found.keys()), found.all()
            yield from (
                (f"sql {name}.{column}", [row[n] for row in rows]) for n, column in enumerate(columns)
            )


def _everything(data_dir, key):
    yield from _files(data_dir)
    parts = _set_parts_aside(data_dir)
    stores = Stores(data_dir, 0, OperatorKeys(key))
    for path in stores.folder.blobs.glob("*/*/*"):
        yield "blob", zlib.decompress(stores.keyring.cipher.open(path.read_bytes()))
    yield from _records(stores.records)
    yield from _engine(stores.engine, parts)
    stores.close()


def _places(data_dir, key, sought):
    places = {}
    for place, held in _everything(data_dir, key):
        data = (held if isinstance(held, bytes) else repr(held).encode()).lower()
        if present := [word for word in sought if word.lower().encode() in data]:
            places[place] = sorted({*places.get(place, ()), *present})
    return places
