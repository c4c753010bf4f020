"""Guards against a fault of the embedded engine: it reports success when a write to disk has failed.

A disk that fills during an insert or a merge thus leaves a part with files cut short. The engine does
count the failure. Loading a table again puts such a part aside and brings back the parts that it was
merged from, which `schema.MERGED_PARTS_KEPT_SECONDS` keeps for long enough.
"""

import logging
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from butfor.server.store.schema import DATABASE

if TYPE_CHECKING:
    from clickhouse_connect.driver import Client

logger = logging.getLogger(__name__)

CHECK_SECONDS = 1.0

_FAILURES = "SELECT sum(value) FROM system.events WHERE event = 'WriteBufferFromFileDescriptorWriteFailed'"
_PUT_ASIDE = f"""
SELECT table, name, min_block_number = max_block_number OR (table, partition_id, min_block_number) IN (
    SELECT table, partition_id, min_block_number FROM system.parts WHERE database = '{DATABASE}' AND active
) AS nothing_is_lost
FROM system.detached_parts WHERE database = '{DATABASE}'
"""


class TornWrites:
    def __init__(self, client: "Client") -> None:
        self.mended_failures = self.failures(client)
        tables = client.query(f"SELECT name, data_paths[1] FROM system.tables WHERE database = '{DATABASE}'")
        self._tables = {name: Path(folder) for name, folder in tables.result_rows}
        self._lock = threading.Lock()

    @staticmethod
    def failures(client: "Client") -> int:
        return int(client.raw_query(_FAILURES, fmt="TSV"))

    def folders_changed_at(self) -> list[int]:
        """Differs whenever a part has come or gone, and costs an idle server far less than a query."""
        return [folder.stat().st_mtime_ns for folder in self._tables.values()]

    def mend(self, client: "Client") -> None:
        with self._lock:
            if (failures := self.failures(client)) == self.mended_failures:
                return
            logger.warning("A write to the disk failed. The span store is checking its files.")
            earlier = {name for _, name, _ in client.query(_PUT_ASIDE).result_rows}
            for table in self._tables:
                client.command(f"DETACH TABLE IF EXISTS {table} SYNC")
                client.command(f"ATTACH TABLE {table}")
            # A part of one block is an insert, and one that met a failed write was never acknowledged.
            for table, name, nothing_is_lost in client.query(_PUT_ASIDE).result_rows:
                if nothing_is_lost and name not in earlier:
                    drop = f"ALTER TABLE {table} DROP DETACHED PART %(name)s"
                    client.command(drop, {"name": name}, settings={"allow_drop_detached": 1})
            self.mended_failures = failures
