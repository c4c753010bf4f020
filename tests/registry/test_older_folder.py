import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from support.releases import run

_TAKE_AWAY = """
import sys
from pathlib import Path
from butfor.server.store.stores import Stores

stores = Stores(Path(sys.argv[1]), 0)
stores.engine.command("DROP TABLE makeups SYNC", {})
stores.engine.command("ALTER TABLE runs DROP PROJECTION by_start, DROP INDEX by_version", {})
stores.engine.command("ALTER TABLE runs DROP COLUMN prompt_calls", {})
print(stores.folder.records)
stores.close()
"""


@pytest.mark.embedded
def test_a_folder_from_before_the_registry_is_registered(own_server):
    own_server.send(*run("desk", "1"))
    before = own_server.get("/agent", name="desk")
    own_server.kill()
    records = subprocess.check_output([sys.executable, "-c", _TAKE_AWAY, own_server.data_dir], text=True)
    with closing(sqlite3.connect(records.strip())) as connection, connection:
        connection.execute("DELETE FROM cursors WHERE name LIKE 'makeups.%' OR name = 'runs.form'")
    assert own_server.start().get("/agent", name="desk") == before
    assert len(own_server.get("/runs", filter=before["filter"])["items"]) == 1
