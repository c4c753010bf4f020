"""ClickHouse as one server or as a sharded cluster."""

import random
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import Any

from clickhouse_connect.driver.binding import format_str, str_query_value

from butfor.server.store.arrival_clock import Fence
from butfor.server.store.cluster.mutations import Mutations
from butfor.server.store.cluster.nodes import Node, bound, listed_nodes
from butfor.server.store.cluster.settings import ClusterSettings
from butfor.server.store.cluster.shards import Shards
from butfor.server.store.cluster.subqueries import stays_within_traces
from butfor.server.store.engine import CANCEL, Engine, Parameters, holds_lost_spans
from butfor.server.store.errors import StoreUnavailableError, UnusableFolderError
from butfor.server.store.folder import DiskUse
from butfor.server.store.peers import Peers

INSERT_SECONDS = 30  # after which the servers give an insert up, though not in the middle of writing a part

_WATCH_SECONDS = 5
_GLANCE_SECONDS = 0.05


class ServerEngine(Engine):
    def __init__(self, settings: ClusterSettings, peers: Peers, installation: str = "") -> None:
        """Tables that were made for another `installation` are refused."""
        self._peers = peers
        self._nodes = listed_nodes(
            settings.clickhouse_url.get_secret_value() if settings.clickhouse_url else ""
        )
        self._free_bytes: dict[Node, int] = {}
        self._reconfigured: set[Node] = set()
        with ExitStack() as unless_it_opens:
            for node in self._nodes:
                unless_it_opens.callback(node.close)
            try:
                self._open(settings.clickhouse_cluster, installation)
            except StoreUnavailableError as error:
                raise UnusableFolderError(f"{error}.") from error
            unless_it_opens.pop_all()
        self._closing = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="butfor-shard-watch", daemon=True)
        self._watcher.start()

    def _open(self, cluster: str, installation: str = "") -> None:
        self._shards = shards = Shards(self._nodes, cluster)
        self.version = ", ".join(sorted({node.version for node in self._nodes}))
        with self._peers.lock("engine.schema"):
            shards.create_tables(installation)
        self._columns = shards.columns(self._nodes[0], shards.database)
        self._reading: Parameters = {"database": shards.database}
        # What is acknowledged is on every replica, so a reader may ask any.
        quorum = {"insert_quorum": len(shards.all[0].nodes), "insert_quorum_timeout": INSERT_SECONDS * 1000}
        self._writing = {**self._reading, **(quorum if shards.all[0].is_replicated else {})}
        self._mutations = Mutations(shards, self._peers)
        for node in self._nodes:
            self._look_at(node)

    def _watch(self) -> None:
        while not self._closing.wait(_WATCH_SECONDS):
            for node in self._nodes:
                with suppress(StoreUnavailableError):  # whoever needs the node is told
                    if node.answers():
                        self._look_at(node)

    def _look_at(self, node: Node) -> None:
        if self._shards.are_as_they_were(node):
            self._reconfigured -= {node}
        else:
            self._reconfigured |= {node}
        policies = f"SELECT storage_policy FROM system.tables WHERE {self._shards.ours} AND name = 'spans'"
        disks = f"SELECT arrayJoin(disks) FROM system.storage_policies WHERE policy_name IN ({policies})"
        free = f"SELECT max(free_space) FROM system.disks WHERE name IN ({disks})"
        ((self._free_bytes[node], mutations),) = node.rows(
            f"SELECT ({free}), (SELECT count() {self._mutations.listed})"
        )
        if mutations:
            self._mutations.end_orphans(blocking=False)

    def _any_node(self) -> Node:
        """Fails at once while a shard is known to be away, rather than after the servers' own attempts."""
        self._require_same_shards()
        for shard in self._shards.all:
            if all(node.is_silent for node in shard.nodes) and not any(map(Node.answers, shard.nodes)):
                raise shard.nodes[0].silence()
        return random.choice([node for node in self._nodes if not node.is_silent] or self._nodes)

    def _every_node(self) -> list[Node]:
        self._require_same_shards()
        for node in self._nodes:
            node.require_awake()
        return self._nodes

    def _require_same_shards(self) -> None:
        for node in self._nodes:
            if node in self._reconfigured:
                raise node.failure("its remote_servers have changed since this process started")

    def check(self) -> None:
        self._require_same_shards()
        for node in self._nodes:
            if not node.answers():
                raise node.silence()

    def rows(self, sql: str, parameters: Parameters, label: str = "") -> Sequence[Sequence[Any]]:
        settings = {**self._reading, "log_comment": label}
        if stays_within_traces(sql):
            settings["distributed_product_mode"] = "local"
        sql, node = bound(sql, parameters), self._any_node()
        try:
            return node.rows(sql, settings)
        except StoreUnavailableError:
            if not node.is_silent:
                raise
        return self._any_node().rows(sql, settings)  # another replica, or a new connection

    def cancel(self, label: str) -> None:
        for node in self._nodes:
            if not node.is_silent:
                node.command(bound(CANCEL, {"label": label}))

    def command(self, sql: str, parameters: Parameters, settings: Parameters | None = None) -> None:
        self._write(bound(sql, parameters), settings or {})

    def _write(self, sql: str, settings: Parameters, data: bytes | None = None) -> None:
        node = random.choice(self._every_node())
        self._peers.require_held()
        node.command(sql, {**self._writing, **settings}, data)

    def insert(
        self,
        table: str,
        columns: Sequence[str],
        json_rows: bytes,
        fence: Fence | None = None,
        data_format: str = "JSONCompactEachRow",
    ) -> None:
        settings: dict[str, object] = {"max_execution_time": INSERT_SECONDS}
        names = [name.strip("`") for name in columns]
        source = ""
        if fence:
            settings["query_id"] = fence.id
            structure = ", ".join(f"`{name}` {self._columns[table][name]}" for name in names)
            is_late = f"toUnixTimestamp64Nano(now64(9)) > {fence.begin_by_ns:d}"
            source = f"SELECT * FROM input({format_str(structure)}) WHERE NOT throwIf({is_late})"
        listed = ", ".join(f"`{name}`" for name in names)
        self._write(f"INSERT INTO {table} ({listed}) {source} FORMAT {data_format}", settings, json_rows)

    def between_inserts(self, table: str, project: str) -> AbstractContextManager[object]:
        return self._peers.lock(f"inserting {table} of {project}")

    def end_inserts(self, fence_ids: Collection[str], begin_by_ns: int = 0) -> None:
        """Returns once none of their rows can still land. `begin_by_ns` is the latest of their fences'.

        A node lists an insert before it reads its clock for the fence, and lists its part of another node's
        insert before it is sent a row. So after a round in which every clock is past the fence and no node
        lists the insert, no part can begin, and one more such round shows that all have ended.
        """
        named = f"initial_query_id IN {str_query_value(list(fence_ids))}"
        deadline = time.monotonic() + max(0, begin_by_ns - time.time_ns()) / 1e9 + INSERT_SECONDS
        quiet_rounds = 0
        while fence_ids and quiet_rounds < 2:
            ended = [self._has_ended(node, named, begin_by_ns) for node in self._every_node()]
            if all(ended):
                quiet_rounds += 1
            elif time.monotonic() > deadline:
                raise StoreUnavailableError("The span store has not yet given up an insert")
            else:
                quiet_rounds = 0
                time.sleep(_GLANCE_SECONDS)
        for node in self._nodes if fence_ids and self._shards.all[0].is_replicated else ():
            node.command(f"SYSTEM SYNC REPLICA {self._shards.local_database}.spans LIGHTWEIGHT")

    @staticmethod
    def _has_ended(node: Node, named: str, begin_by_ns: int) -> bool:
        ((now_ns,),) = node.rows("SELECT toUnixTimestamp64Nano(now64(9))")
        if node.rows(f"SELECT 1 FROM system.processes WHERE {named}"):
            node.command(f"KILL QUERY WHERE {named} ASYNC")
            return False
        return bool(now_ns > begin_by_ns)

    def alter(self, table: str, commands: Sequence[str], parameters: Parameters) -> None:
        for node in self._every_node():
            self._look_at(node)
        self._mutations.run(table, bound(", ".join(commands), parameters), self._free_bytes)

    def is_altering(self, table: str) -> bool:
        self._every_node()
        return self._mutations.is_running(table)

    def await_alterations(self) -> None:
        self._mutations.end_orphans(blocking=True)

    def replaced_parts(self) -> list[str]:
        return [
            part for node in self._every_node() for part in self._replaced(node, self._shards.tables(node))
        ]

    def still_there(self, parts: Sequence[str]) -> bool:
        places = [part.split() for part in parts]
        for node in self._every_node():
            tables = {table for name, table, _ in places if name == node.name}
            if tables and not set(parts).isdisjoint(self._replaced(node, tables)):
                return True
        return False

    def _replaced(self, node: Node, tables: Collection[str]) -> list[str]:
        """A server that has just started lists old parts late."""
        for table in tables:
            node.command(f"SYSTEM WAIT LOADING PARTS {self._shards.local_database}.{table}")
        return [f"{node.name} {table} {name}" for table, name, _ in self._inactive(node)]

    def _inactive(self, node: Node) -> Sequence[Sequence[str]]:
        """Asked for `_state`, a server lists a part until its files are gone."""
        return node.rows(
            f"SELECT table, name, _state FROM system.parts WHERE {self._shards.ours} AND NOT active"
        )

    def hasten_cleanup(self) -> None:
        for node in self._every_node():
            for table in {table for table, _, _ in self._inactive(node)}:
                node.command(f"SYSTEM START CLEANUP {self._shards.local_database}.{table}")

    def forget_cached(self) -> None:
        for node in self._every_node():
            node.command("SYSTEM DROP TEXT INDEX CACHES")

    def _detached(self) -> list[tuple[Node, str, str]]:
        sql = f"SELECT table, name FROM system.detached_parts WHERE {self._shards.ours}"
        return [(node, table, name) for node in self._every_node() for table, name in node.rows(sql)]

    def detached_parts(self) -> list[str]:
        detached = self._detached()
        return [f"{name} at {node.name}" for node, table, name in detached if holds_lost_spans(table, name)]

    def drop_spare_copies(self) -> None:
        for node, table, name in self._detached():
            if not holds_lost_spans(table, name):
                settings = {"database": self._shards.local_database, "allow_drop_detached": 1}
                node.command(f"ALTER TABLE {table} DROP DETACHED PART {format_str(name)}", settings)

    def free_bytes(self) -> int:
        return min(self._free_bytes.values())

    def disk_use(self) -> DiskUse:
        used = f"SELECT sum(bytes_on_disk) FROM system.parts WHERE {self._shards.ours}"
        return DiskUse(sum(node.rows(used)[0][0] for node in self._every_node()), self.free_bytes())

    def close(self) -> None:
        self._closing.set()
        self._watcher.join()
        for node in self._nodes:
            node.close()
