"""Alterations on every shard. A server goes on with one whatever becomes of the process that asked for it.

So each is made under one lock, and whoever holds that lock knows that any other is an orphan, and ends it.
"""

import time

from clickhouse_connect.driver.binding import format_str, str_query_value

from butfor.server.store.cluster.nodes import Node
from butfor.server.store.cluster.shards import Shards
from butfor.server.store.engine import require_room_to_alter
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.peers import Peers

_GLANCE_SECONDS = (0.02, 1.0)  # at first and at last
_SPREADING_SECONDS = 30  # from one replica to the others
# A change of the schema can be a mutation too, and must run to its end.
_OF_ROWS = r"match(command, '^\\(?(DELETE|UPDATE) ')"


class Mutations:
    def __init__(self, shards: Shards, peers: Peers) -> None:
        self._shards, self._peers = shards, peers
        self._lock = peers.lock("engine.altering")
        self.listed = f"FROM system.mutations WHERE {shards.ours} AND {_OF_ROWS}"
        self._rewriting = f"FROM system.merges WHERE is_mutation AND {shards.ours}"

    def run(self, table: str, commands: str, free_bytes: dict[Node, int]) -> None:
        shards, of_table = self._shards, f"table = {format_str(table)}"
        with self._lock:
            self._end_all()  # and so nothing begins unless every node answers
            for node in shards.nodes:
                sizes = f"SELECT max(bytes_on_disk) FROM system.parts WHERE active AND {shards.ours}"
                require_room_to_alter(node.rows(f"{sizes} AND {of_table}")[0][0], free_bytes[node])
            settings = {"database": shards.local_database, "mutations_sync": 0, "max_ast_elements": 0}
            try:
                for shard in shards.all:
                    self._peers.require_held()
                    shard.nodes[0].command(f"ALTER TABLE {table} {commands}", settings)
                self._watch(of_table)
            finally:
                self._end_all()

    def _watch(self, of_table: str) -> None:
        progress = (
            f"SELECT count(), min(is_done), max(latest_fail_error_code_name) {self.listed} AND {of_table}"
        )
        waited_for, began = list(self._shards.nodes), time.monotonic()
        pause, longest_pause = _GLANCE_SECONDS
        while waited_for:
            time.sleep(pause := min(1.3 * pause, longest_pause))
            for node in list(waited_for):
                ((count, is_done, failure),) = node.rows(progress)
                self._peers.require_held()  # or what was seen may be another's
                if is_done:
                    waited_for.remove(node)
                elif failure or (not count and time.monotonic() > began + _SPREADING_SECONDS):
                    raise node.failure(failure or "an alteration was killed")

    def _end_all(self) -> None:
        """It takes their statements off the disks too. A node that fails keeps no other from its turn."""
        failures = []
        for node in self._shards.nodes:
            try:
                self._end(node)
            except StoreUnavailableError as error:
                failures.append(error)
        if failures:
            raise failures[0]

    def _end(self, node: Node) -> None:
        node.require_awake()
        if not (
            found := [tuple(row) for row in node.rows(f"SELECT DISTINCT table, mutation_id {self.listed}")]
        ):
            return
        self._peers.require_held()
        named = f"(table, mutation_id) IN {str_query_value(found)}"
        node.command(f"KILL MUTATION WHERE {self._shards.ours} AND {named}")
        tables = str_query_value([table for table, _ in found])
        while node.rows(f"SELECT 1 {self._rewriting} AND table IN {tables}"):
            time.sleep(0.05)

    def end_orphans(self, blocking: bool) -> None:
        if self._lock.acquire(blocking):
            try:
                self._end_all()
            finally:
                self._lock.release()

    def is_running(self, table: str) -> bool:
        of_table = f"table = {format_str(table)}"
        unfinished = f"SELECT 1 {self.listed} AND NOT is_done AND {of_table}"
        sql = f"{unfinished} UNION ALL SELECT 1 {self._rewriting} AND {of_table}"
        return any(node.rows(sql) for node in self._shards.nodes)
