"""The engine on two real shards, without a server around it."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import orjson
import pytest
from support.clickhouse import database_of
from support.cluster import services

from butfor.server.store import schema
from butfor.server.store.arrival_clock import Fence
from butfor.server.store.cluster.engine import ServerEngine
from butfor.server.store.cluster.nodes import Node
from butfor.server.store.cluster.settings import ClusterSettings
from butfor.server.store.cluster.shards import replicated, shards_of
from butfor.server.store.cluster.subqueries import stays_within_traces
from butfor.server.store.errors import StoreUnavailableError, UnusableFolderError
from butfor.server.store.peers import Peers

COLUMNS = ["project", "received_ns", "trace_id", "name"]
TRACES = [f"{number:032x}" for number in range(20)]


class Losable(Peers):
    is_lost = False

    def require_held(self):
        if self.is_lost:
            raise StoreUnavailableError("lost")


class Shards:
    def __init__(self, clickhouse):
        self.nodes, self.settings, self.peers = clickhouse.nodes, clickhouse.new_database(), Losable()
        self.local = f"{database_of(self.settings)}_local"
        self.engine = self.open()

    def open(self, installation="ours", **changes):
        return ServerEngine(ClusterSettings(**self.settings | changes), self.peers, installation)

    def insert(self, project, fence=None, name="step"):
        rows = [(project, time.time_ns(), trace_id, name) for trace_id in TRACES]
        self.engine.insert("spans", COLUMNS, b"\n".join(map(orjson.dumps, rows)), fence)

    def count(self, project):
        return self.engine.rows("SELECT count() FROM spans WHERE project = {p:String}", {"p": project})[0][0]

    def on_each(self, sql):
        return [node.query(sql, self.local) for node in self.nodes]

    def mutations(self):
        found = self.on_each("SELECT count() FROM system.mutations WHERE database = currentDatabase()")
        return [int(count) for ((count,),) in found]

    @contextmanager
    def with_mutations_stuck(self):
        self.on_each("SYSTEM STOP MERGES spans")
        try:
            yield
        finally:
            self.on_each("SYSTEM START MERGES spans")


@pytest.fixture(scope="module")
def shards():
    clickhouse = services().clickhouse
    opened = Shards(clickhouse)
    with closing(opened.engine):
        yield opened
    clickhouse.drop_database(opened.settings)


def until(holds):
    deadline = time.monotonic() + 90
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_values_of_any_size_and_spelling_stay_values(shards):
    odd = "a'b\\'\"`\n\t\0%s {p:String} $$ -- ; é😀"
    shards.insert("values", name=odd)
    many = [*TRACES[:7], odd, *(f"{number:032x}" for number in range(100, 5000))]
    sql = """SELECT count(), any(name), {text:String}, {many:Array(String)}[8], {least:Int64},
        {none:Array(Int64)}
        FROM spans WHERE name = {text:String} AND trace_id IN {many:Array(String)}"""
    found = shards.engine.rows(sql, {"text": odd, "many": many, "least": -(2**63), "none": []})
    assert found == [(7, odd, odd, odd, -(2**63), [])]


def test_a_newer_row_replaces_an_older_and_subqueries_see_every_shard(shards):
    for version in 1, 2:
        rows = [("final", one, version, f"task {at // 10}", at) for at, one in enumerate(TRACES)]
        lines = b"\n".join(map(orjson.dumps, rows))
        shards.engine.insert("runs", ["project", "trace_id", "derived_ns", "task_id", "spans"], lines)
    assert [["0"]] not in shards.on_each("SELECT count() FROM runs")

    def count(condition):
        return shards.engine.rows(f"SELECT count() FROM runs FINAL WHERE {condition}", {})[0][0]

    assert (count("1"), count("derived_ns = 2")) == (20, 20)
    assert count("task_id IN (SELECT task_id FROM runs WHERE spans = 3)") == 10
    assert count("trace_id IN (SELECT trace_id FROM runs FINAL ORDER BY spans LIMIT 3)") == 3
    assert count("trace_id NOT IN (SELECT trace_id FROM runs FINAL WHERE spans < 5)") == 15


@pytest.mark.parametrize(
    ("condition", "stays"),
    [
        ("trace_id NOT IN (SELECT trace_id FROM verdicts FINAL WHERE (code IN {p1:Array(String)}))", True),
        ("trace_id IN (SELECT trace_id FROM a WHERE x = ') LIMIT' UNION ALL SELECT trace_id FROM b)", True),
        ("trace_id IN (SELECT trace_id FROM (SELECT * FROM a) AS a "
         "JOIN (SELECT * FROM b) AS b USING trace_id)", True),
        ("trace_id IN (SELECT trace_id FROM (SELECT * FROM a) AS a "
         "JOIN (SELECT * FROM b) AS b USING task_id)", False),
        ("trace_id IN (SELECT trace_id FROM a JOIN b USING trace_id)", False),
        ("trace_id IN (SELECT trace_id FROM a WHERE task_id IN (SELECT task_id FROM b))", False),
        ("trace_id IN (SELECT trace_id FROM a WHERE x = ')' LIMIT 5)", False),
        ("trace_id IN (SELECT trace_id FROM (SELECT max(trace_id) AS trace_id FROM a))", False),
        ("trace_id IN (SELECT trace_id FROM a UNION ALL SELECT parent FROM b)", False),
        ("source_trace_id IN (SELECT trace_id FROM a)", False),
        ("start_ns > (SELECT max(start_ns) FROM a)", False),
    ],
)  # fmt: skip
def test_only_subqueries_about_the_same_trace_stay_on_their_shard(condition, stays):
    assert stays_within_traces(f"SELECT 1 FROM runs FINAL WHERE {condition} GROUP BY x LIMIT 5") is stays


def test_an_insert_that_is_late_or_without_its_lock_is_refused(shards):
    with pytest.raises(StoreUnavailableError):
        shards.insert("fenced", Fence("late", time.time_ns()))
    shards.peers.is_lost = True
    with pytest.raises(StoreUnavailableError, match="lost"):
        shards.insert("fenced")
    shards.peers.is_lost = False
    assert shards.count("fenced") == 0
    shards.insert("fenced", Fence("in time", time.time_ns() + 60 * 10**9))
    assert shards.count("fenced") == 20


def test_an_ended_insert_leaves_no_part_running_on_any_node(shards):
    first, running = shards.nodes[0], "SELECT 1 FROM system.processes WHERE initial_query_id = 'slow'"
    slow = f"""INSERT INTO {database_of(shards.settings)}.spans (project, received_ns, trace_id)
        SELECT 'slow', number + sleepEachRow(0.01), toString(number) FROM system.numbers
        SETTINGS max_block_size = 10, min_insert_block_size_rows = 10"""
    with ThreadPoolExecutor() as pool, closing(Node(first.url("system"))) as node:
        inserting = pool.submit(node.command, slow, {"query_id": "slow"})
        until(lambda: all(shards.on_each(running)))
        begin_by_ns = time.time_ns() + 2 * 10**8
        shards.engine.end_inserts(["slow", "unknown"], begin_by_ns)
        assert time.time_ns() > begin_by_ns
        assert shards.on_each(running) == [[], []]
        assert "QUERY_WAS_CANCELLED" in str(inserting.exception())


@contextmanager
def cutting_off(node, is_cut):
    """An address of the node that breaks off some replies halfway. Gives those requests too."""
    cut = []

    def relay(client):
        with client, socket.create_connection(("127.0.0.1", node.http_port)) as server:
            request = client.recv(2**20)
            while not is_whole(request):
                request += client.recv(2**20)
            server.sendall(request.replace(b"\r\n", b"\r\nConnection: close\r\n", 1))
            reply = b"".join(iter(lambda: server.recv(2**20), b""))
            if kept := is_cut(request):
                cut.append(request)
            client.sendall(kept(reply) if kept else reply)

    def is_whole(request):
        head, _, body = request.partition(b"\r\n\r\n")
        return len(body) >= int(head.lower().partition(b"content-length: ")[2].partition(b"\r")[0] or 0)

    def accept():
        while (client := listener.accept()[0]).recv(1, socket.MSG_PEEK):
            relay(client)
        client.close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=accept, daemon=True)).start()
        yield node.url("system").replace(f":{node.http_port}/", f":{listener.getsockname()[1]}/"), cut
        socket.create_connection(listener.getsockname()).close()
        thread.join()


def test_a_reply_that_is_cut_off_gives_no_rows_and_an_insert_is_sent_once(shards):
    def is_cut(request):
        if b"INSERT" in request:
            return lambda reply: b""
        if b"between_blocks" in request:
            return lambda reply: reply.removesuffix(b"0\r\n\r\n")
        return (lambda reply: reply[: len(reply) // 2]) if b"within_a_block" in request else None

    with cutting_off(shards.nodes[0], is_cut) as (url, cut), closing(Node(url)) as node:
        assert len(node.rows("SELECT number FROM numbers(50000)")) == 50_000
        for place in "between_blocks", "within_a_block":
            with pytest.raises(StoreUnavailableError):
                node.rows(f"SELECT number AS {place} FROM numbers(50000)")
        streamed = {"max_block_size": 10_000, "wait_end_of_query": 0, "max_threads": 1}
        with pytest.raises(StoreUnavailableError, match="THROW_IF"):
            node.rows("SELECT number, throwIf(number = 400000) FROM numbers(500000)", streamed)
        with pytest.raises(StoreUnavailableError):
            node.command(f"INSERT INTO {shards.local}.spans (project) FORMAT TSV", data=b"once")
    assert (len(cut), shards.count("once")) == (3, 1)


def test_an_alteration_reaches_every_shard_and_its_disk(shards):
    engine = shards.engine
    shards.insert("erased", name="Wilhelmina")
    parts = "SELECT path FROM system.parts WHERE database = currentDatabase() AND table = 'spans' AND active"
    folders = [Path(path) for found in shards.on_each(parts) for (path,) in found]
    assert all(any(folder.is_relative_to(node.data) for folder in folders) for node in shards.nodes)
    engine.alter("spans", ["(DELETE WHERE project = {p:String})"], {"p": "erased"})
    assert (shards.count("erased"), shards.mutations()) == (0, [0, 0])
    replaced = engine.replaced_parts()
    until(lambda: engine.hasten_cleanup() or not engine.still_there(replaced))
    assert [path for folder in folders for path in folder.parent.glob(f"*{folder.name}")] == []


def test_an_orphaned_alteration_is_ended_and_a_watched_one_is_not(shards):
    engine = shards.engine
    shards.insert("orphan")
    with shards.with_mutations_stuck():
        with shards.peers.lock("engine.altering"):
            shards.on_each("ALTER TABLE spans DELETE WHERE project = 'orphan' SETTINGS mutations_sync = 0")
            assert engine.is_altering("spans")
        engine.await_alterations()
        assert (shards.mutations(), engine.is_altering("spans")) == ([0, 0], False)
    assert shards.count("orphan") == 20

    with ThreadPoolExecutor() as pool, shards.with_mutations_stuck():
        altering = pool.submit(engine.alter, "spans", ["DELETE WHERE project = 'orphan'"], {})
        until(lambda: shards.mutations() == [1, 1])
        shards.open().close()
        assert shards.mutations() == [1, 1]
    assert (altering.result(), shards.count("orphan")) == (None, 0)


def test_an_alteration_that_fails_says_so_and_leaves_nothing_behind(shards):
    shards.insert("failing")
    with pytest.raises(StoreUnavailableError, match="THROW_IF"):
        shards.engine.alter("spans", [f"DELETE WHERE throwIf(trace_id = '{TRACES[0]}')"], {})
    assert (shards.count("failing"), shards.mutations()) == (20, [0, 0])


def test_a_shard_that_is_down_fails_every_call_until_it_is_back(shards):
    engine, node = shards.engine, shards.nodes[1]
    shards.insert("down")
    calls = (
        lambda: shards.count("down"),
        lambda: shards.insert("refused"),
        lambda: engine.alter("spans", ["DELETE WHERE project = 'down'"], {}),
        lambda: engine.end_inserts(["any"]),
        engine.replaced_parts,
        engine.check,
    )
    node.kill()
    try:
        for call in calls:
            with pytest.raises(StoreUnavailableError):
                call()
        with pytest.raises(StoreUnavailableError, match=f"{node.http_port} does not answer"):
            shards.count("down")
    finally:
        node.start()
    shards.insert("down")
    assert [shards.count("down") for _ in range(4)] == [40] * 4


def test_a_start_on_other_shards_than_before_is_refused(shards):
    first, second = shards.settings["clickhouse_url"].split(",")
    password = first.split(":")[2].split("@")[0]
    refusals = {
        "holds shard 2 of 2, and is now set up to hold shard 1 of 2": {"clickhouse_cluster": "reversed"},
        "now set up to hold all rows": {"clickhouse_url": first, "clickhouse_cluster": ""},
        "another installation": {"installation": "theirs"},
        f"lacks a node of the cluster shards: 127.0.0.1:{shards.nodes[1].tcp_port}": {
            "clickhouse_url": first
        },
        "are the same node": {"clickhouse_url": f"{first},{first},{second}"},
        "must be in the cluster unknown": {"clickhouse_cluster": "unknown"},
        "set BUTFOR_CLICKHOUSE_CLUSTER": {"clickhouse_cluster": ""},
        "must all name one database": {"clickhouse_url": f"{first},{second}x"},
        "must look like": {"clickhouse_url": first.replace("http", "tcp")},
        "AUTHENTICATION_FAILED": {"clickhouse_url": first.replace(password, f"{password}x")},
    }  # fmt: skip
    for message, changes in refusals.items():
        with pytest.raises(UnusableFolderError, match=message) as refusal:
            shards.open(**changes)
        assert password not in str(refusal.value)


def test_a_later_version_changes_every_shard_and_one_that_lost_its_tables_is_refused(shards, monkeypatch):
    clickhouse = services().clickhouse
    settings = clickhouse.new_database()
    name, (first, second) = database_of(settings), shards.nodes
    shards.open(**settings).close()
    added = "ALTER TABLE verdicts ADD COLUMN IF NOT EXISTS novel String"
    monkeypatch.setattr(schema, "STATEMENTS", (*schema.STATEMENTS, added))
    monkeypatch.setattr("butfor.server.store.cluster.shards.FORMAT", 99)
    shards.open(**settings).close()
    assert [node.query("SELECT count(novel) FROM verdicts", name) for node in shards.nodes] == [[["0"]]] * 2
    with pytest.raises(UnusableFolderError, match=r"has format 99, from a newer Butfor.* up to format \d"):
        shards.open(**settings)
    monkeypatch.setattr("butfor.server.store.formats.FORMAT", 99)
    for database in name, f"{name}_local":
        second.query(f"DROP DATABASE {database}")
    with pytest.raises(UnusableFolderError, match=r"Shard 2, .* has lost its tables"):
        shards.open(**settings)
    clickhouse.drop_database(settings)

    with closing(shards.open(clickhouse_url=first.url(name), clickhouse_cluster="")) as alone:
        alone.insert("spans", COLUMNS, b'["p", 1, "t", "n"]', Fence("alone", time.time_ns() + 60 * 10**9))
        alone.alter("spans", ["UPDATE name = 'changed' WHERE 1"], {})
        assert alone.rows("SELECT name FROM spans", {}) == [("changed",)]
        assert alone.disk_use().used_bytes > 0
    assert first.query("SELECT engine FROM tables WHERE name = 'spans' AND database = " + repr(name)) == [
        ["MergeTree"]
    ]
    clickhouse.drop_database(settings)


def test_replicas_get_replicated_tables_that_the_engine_can_parse(shards):
    nodes = [Node(f"http://{host}") for host in "abcd"]
    members = [(1 + at // 2, 1, host, 9000, True) for at, host in enumerate("abcd")]
    seen = {node: [(*row, at == own) for at, row in enumerate(members)] for own, node in enumerate(nodes)}
    assert [shard.nodes for shard in shards_of("c", seen)] == [nodes[:2], nodes[2:]]

    statements = []
    schema.create(lambda sql: statements.append(replicated(sql, "/path/1", "a:9000")))
    created = [sql for sql in statements if "CREATE TABLE" in sql]
    assert all(shards.nodes[0].query(f"EXPLAIN AST {sql}") and "= Replicated" in sql for sql in created)
    assert "ReplicatedMergeTree('/path/1/spans', 'a:9000')" in created[0]
    assert any("ReplicatedReplacingMergeTree('/path/1/runs', 'a:9000', derived_ns)" in sql for sql in created)
