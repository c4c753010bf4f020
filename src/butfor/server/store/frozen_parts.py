"""Hard links to every part of the engine's tables, laid out so that an engine can start on them.

FREEZE costs no disk and no time that grows with the rows, and an encrypted part stays as it is. BACKUP would
first write a whole copy.
"""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from butfor.server.store.folder import FROZEN, DataFolder
from butfor.server.store.schema import DATABASE

if TYPE_CHECKING:
    from clickhouse_connect.driver import Client

_NAME = "snapshot"
_TABLES = f"""
SELECT name, metadata_path, data_paths, if(engine LIKE '%MergeTree', ifNull(total_rows, 0), 0)
FROM system.tables WHERE database = '{DATABASE}' ORDER BY name
"""


def freeze(client: "Client", folder: DataFolder, target: Path) -> dict[str, int]:
    """Nothing may write meanwhile. Gives the number of rows in each table."""
    tables = client.query(_TABLES).result_rows
    for name, _, _, rows in tables:
        if rows:
            client.command(f"ALTER TABLE `{name}` FREEZE WITH NAME '{_NAME}'")
    target.mkdir()
    for disk in folder.engine, folder.encrypted_engine:
        if (frozen := disk / FROZEN / _NAME / "store").exists():
            place = target / disk.relative_to(folder.engine)
            place.mkdir(exist_ok=True)
            frozen.rename(place / "store")
    definitions = [folder.engine / "metadata" / f"{DATABASE}.sql"]
    for _, definition, data_paths, _ in tables:
        definitions += folder.engine / definition, *(Path(one, "format_version.txt") for one in data_paths)
    for path in filter(Path.exists, definitions):
        copy = target / path.relative_to(folder.engine)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    return {name: rows for name, _, _, rows in tables}
