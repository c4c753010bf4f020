"""Which node holds which rows, and the tables that make the shards look like one.

With a cluster, the named database holds a `Distributed` table over each table of `<name>_local`. All rows of
a trace lie on one shard, so FINAL is right although each shard merges alone.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from clickhouse_connect.driver.binding import format_str

from butfor.server.store import schema
from butfor.server.store.cluster.nodes import Node
from butfor.server.store.errors import UnusableFolderError
from butfor.server.store.formats import FORMAT, Stamp, engine_release, require_format

OLDEST_VERSION = "26.11"

_LAYOUT = "layout"  # a view beside each node's tables, which gives their owner, their format and their rows
_MEMBERS = """SELECT shard_num, shard_weight, host_name, port, internal_replication, is_local
FROM system.clusters WHERE cluster = {} ORDER BY shard_num, replica_num"""
_HOLDS_ROWS = "engine LIKE '%MergeTree'"
_TABLE_ENGINE = re.compile(r"ENGINE = (\w*MergeTree)(?:\(([^()]*)\))?")
_CREATED_TABLE = re.compile(r"\s*CREATE TABLE IF NOT EXISTS (\w+)")


@dataclass(frozen=True, slots=True)
class Shard:
    number: int  # from 1
    weight: int
    replicas: dict[str, Node]  # by the names that the cluster has for them

    @property
    def nodes(self) -> list[Node]:
        return list(self.replicas.values())

    @property
    def is_replicated(self) -> bool:
        return len(self.replicas) > 1


def replicated(statement: str, path: str, replica: str) -> str:
    """Any statement but the creation of a table stays as it is."""
    if not (table := _CREATED_TABLE.match(statement)):
        return statement
    place = [format_str(f"{path}/{table[1]}"), format_str(replica)]
    return _TABLE_ENGINE.sub(
        lambda engine: f"ENGINE = Replicated{engine[1]}({', '.join(filter(None, [*place, engine[2]]))})",
        statement,
    )


def shards_of(cluster: str, members: dict[Node, Sequence[Sequence[Any]]]) -> list[Shard]:
    """From each listed node's own rows of `system.clusters`."""
    first = next(iter(members))
    listed: dict[int, Node] = {}  # by their places in the cluster
    for node, rows in members.items():
        own = [place for place, row in enumerate(rows) if row[-1]]
        if len(own) != 1:
            raise UnusableFolderError(
                f"ClickHouse at {node.name} must be in the cluster {cluster} once, and is {len(own)} times. "
                "See its remote_servers."
            )
        if [row[:-1] for row in rows] != [row[:-1] for row in members[first]]:
            raise UnusableFolderError(
                f"{first.name} and {node.name} have different remote_servers for the cluster {cluster}."
            )
        if (other := listed.setdefault(own[0], node)) is not node:
            raise UnusableFolderError(f"{other.name} and {node.name} are the same node of ClickHouse.")
    shards: list[Shard] = []
    for place, (number, weight, host, port, replicates_itself, _) in enumerate(members[first]):
        if place not in listed:
            raise UnusableFolderError(
                f"BUTFOR_CLICKHOUSE_URL lacks a node of the cluster {cluster}: {host}:{port}."
            )
        if number > len(shards):
            shards.append(Shard(number, weight, {}))
        elif not replicates_itself:
            raise UnusableFolderError(f"Shard {number} has replicas, so it needs internal_replication.")
        shards[-1].replicas[f"{host}:{port}"] = listed[place]
    if len({len(shard.replicas) for shard in shards}) > 1:
        raise UnusableFolderError(f"Each shard of the cluster {cluster} must have as many replicas.")
    return shards


class Shards:
    def __init__(self, nodes: list[Node], cluster: str) -> None:
        for node in nodes:
            if engine_release(node.version) < engine_release(OLDEST_VERSION):
                raise UnusableFolderError(
                    f"ClickHouse at {node.name} is {node.version}. Butfor needs {OLDEST_VERSION} or later."
                )
        if len(nodes) > 1 and not cluster:
            raise UnusableFolderError(
                "With several nodes in BUTFOR_CLICKHOUSE_URL, set BUTFOR_CLICKHOUSE_CLUSTER to their "
                "cluster's name in remote_servers."
            )
        self.nodes, self.database, self._cluster = nodes, nodes[0].database, cluster
        self.local_database = f"{self.database}_local" if cluster else self.database
        self.ours = f"database = '{self.local_database}'"  # a condition on a system table
        self._members = {node: self._members_at(node) for node in nodes}
        if cluster:
            self.all = shards_of(cluster, self._members)
        else:
            self.all = [Shard(1, 1, {nodes[0].name: nodes[0]})]

    def _members_at(self, node: Node) -> Sequence[Sequence[Any]]:
        return node.rows(_MEMBERS.format(format_str(self._cluster))) if self._cluster else []

    def are_as_they_were(self, node: Node) -> bool:
        """A running server takes up a change to its `remote_servers`."""
        return self._members_at(node) == self._members[node]

    def create_tables(self, installation: str) -> None:
        """Under a lock. It can be repeated from any point, and changes nothing if it refuses."""
        self._require_same_layout(installation)
        for shard in self.all:
            for node in shard.nodes:
                self._create_database(node, self.local_database)
                layout = (
                    f"SELECT {format_str(installation)} AS installation, '{self._share(shard)}' AS share, "
                    f"{FORMAT} AS `format`"
                )
                node.command(f"CREATE OR REPLACE VIEW {self.local_database}.{_LAYOUT} AS {layout}")
        for shard in self.all:
            model = max(shard.replicas, key=lambda replica: len(self.tables(shard.replicas[replica])))
            schema.create(partial(self._define, shard, model, installation))
            for replica in shard.replicas.keys() - {model}:
                self._copy_definitions(shard, model, replica)
                schema.create(partial(self._define, shard, replica, installation))
        for shard in self.all if self._cluster else ():
            for node in shard.nodes:
                self._distribute(shard, node)

    def _share(self, shard: Shard) -> str:
        if not self._cluster:
            return "all rows, without a cluster"
        share = f"{'replicated ' * shard.is_replicated}shard {shard.number} of {len(self.all)}"
        if any(one.weight != 1 for one in self.all):
            share += f" with the weights {', '.join(str(one.weight) for one in self.all)}"
        return share

    def _require_same_layout(self, installation: str) -> None:
        databases = f"('{self.database}', '{self.database}_local')"
        tables = f"SELECT database, name FROM system.tables WHERE database IN {databases}"
        found = {node: [tuple(row) for row in node.rows(tables)] for node in self.nodes}
        for shard in self.all:
            for node in shard.nodes:
                layouts = [database for database, name in found[node] if name == _LAYOUT]
                if layouts:
                    self._require_layout(node, layouts[0], installation, self._share(shard))
                elif found[node]:
                    raise UnusableFolderError(
                        f"The database {found[node][0][0]} at {node.name} holds tables that Butfor did not "
                        "make. Name another in BUTFOR_CLICKHOUSE_URL."
                    )
        was_in_use = any((self.database, "spans") in tables for tables in found.values())
        for shard in self.all if was_in_use else ():
            if not any(found[node] for node in shard.nodes):
                raise UnusableFolderError(
                    f"Shard {shard.number}, at {shard.nodes[0].name}, has lost its tables. Restore them. To "
                    f"go on without its spans, drop the database {self.database} on the other nodes, and "
                    f"keep {self.local_database}."
                )

    def _require_layout(self, node: Node, database: str, installation: str, share: str) -> None:
        ((found,),) = node.rows(f"SELECT `format` FROM {database}.{_LAYOUT}")
        require_format(f"The database {database} at {node.name}", Stamp(found))
        ((owner, held),) = node.rows(f"SELECT installation, share FROM {database}.{_LAYOUT}")
        if owner != installation:
            raise UnusableFolderError(
                f"The database {database} at {node.name} belongs to another installation of Butfor than "
                "the one in PostgreSQL. Check both addresses."
            )
        if held != share:
            raise UnusableFolderError(
                f"ClickHouse at {node.name} holds {held}, and is now set up to hold {share}. Rows do not "
                "move between shards, so their number, order and weights must stay as they were."
            )

    @staticmethod
    def _create_database(node: Node, name: str) -> None:
        node.command(f"CREATE DATABASE IF NOT EXISTS {name} ENGINE = Atomic")

    def _define(self, shard: Shard, replica: str, installation: str, statement: str) -> Any:
        if shard.is_replicated:
            path = f"/clickhouse/butfor/{installation}/{self.database}/{shard.number}"
            statement = replicated(statement, path, replica)
        return shard.replicas[replica].command(statement, {"database": self.local_database, "alter_sync": 2})

    def _copy_definitions(self, shard: Shard, model: str, replica: str) -> None:
        """A replica must be created as its table is now, with every column that has been added."""
        node, defined = shard.replicas[replica], "SELECT name, create_table_query FROM system.tables"
        present = self.tables(node)
        for table, statement in shard.replicas[model].rows(f"{defined} WHERE {self.ours} AND {_HOLDS_ROWS}"):
            if table not in present:
                node.command(statement.replace(format_str(model), format_str(replica)))

    def tables(self, node: Node) -> list[str]:
        sql = f"SELECT name FROM system.tables WHERE {self.ours} AND {_HOLDS_ROWS}"
        return [name for (name,) in node.rows(sql)]

    def columns(self, node: Node, database: str) -> dict[str, dict[str, str]]:
        """The type of each, by table."""
        found: dict[str, dict[str, str]] = {}
        sql = f"SELECT table, name, type FROM system.columns WHERE database = '{database}' ORDER BY position"
        for table, name, sql_type in node.rows(sql):
            found.setdefault(table, {})[name] = sql_type
        return found

    def _distribute(self, shard: Shard, node: Node) -> None:
        """`spans` comes last, since it is the sign that the tables are in use."""
        self._create_database(node, self.database)
        local, distributed = self.columns(node, self.local_database), self.columns(node, self.database)
        sql = f"""SELECT name, sorting_key FROM system.tables
            WHERE {self.ours} AND {_HOLDS_ROWS} ORDER BY name = 'spans'"""
        clusters = f"SELECT name, engine_full FROM system.tables WHERE database = '{self.database}'"
        engines = {row[0]: row[1] for row in node.rows(clusters)}
        for table, sorting_key in node.rows(sql):
            of_shard = f"{self.local_database}.{table}"
            key = f"cityHash64({'trace_id' if 'trace_id' in local[table] else sorting_key})"
            engine = f"Distributed({format_str(self._cluster)}, '{self.local_database}', '{table}', {key})"
            if shard.is_replicated:
                node.command(f"SYSTEM SYNC REPLICA {of_shard} LIGHTWEIGHT")
            if (distributed.get(table), engines.get(table)) != (local[table], engine):
                node.command(
                    f"CREATE OR REPLACE TABLE {self.database}.{table} AS {of_shard} ENGINE = {engine}"
                )
