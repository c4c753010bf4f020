"""Real ClickHouse nodes on loopback, a shard each. The wheel of chdb-core holds the whole engine.

A node is this file, run as a program. It listens through a private call of the pinned version, and has
no Keeper, so neither replicated tables nor ON CLUSTER.
"""

import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from contextlib import ExitStack
from pathlib import Path

CLUSTER, USER = "shards", "butfor"
_PATIENCE_SECONDS = 120
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))

_CONFIG = """<clickhouse>
    <logger><level>none</level></logger>
    <send_crash_reports><enabled>false</enabled></send_crash_reports>
    <listen_host>127.0.0.1</listen_host>
    <http_port>{http_port}</http_port>
    <tcp_port>{tcp_port}</tcp_port>
    <users_config>users.xml</users_config>
    <remote_servers>{clusters}</remote_servers>
    <background_schedule_pool_size>16</background_schedule_pool_size>
    <background_distributed_schedule_pool_size>2</background_distributed_schedule_pool_size>
    <memory_worker_period_ms>5000</memory_worker_period_ms>
    <mark_cache_size>67108864</mark_cache_size>
    <columns_cache_size>0</columns_cache_size>
</clickhouse>"""

# The engine itself starts as `default`, which must have no password.
_USERS = """<clickhouse>
    <profiles><default/></profiles>
    <quotas><default/></quotas>
    <users>
        <default><password/><networks><ip>::1</ip></networks></default>
        <{user}><password>{password}</password><networks><ip>127.0.0.1</ip></networks></{user}>
    </users>
</clickhouse>"""

_SHARD = """<shard><replica>
    <host>127.0.0.1</host><port>{port}</port><user>{user}</user><password>{password}</password>
</replica></shard>"""


class Node:
    def __init__(self, folder, password, http_port, tcp_port):
        self.folder, self.data = folder, folder / "data"
        self.http_port, self.tcp_port = http_port, tcp_port
        self._password = password
        self._process = None

    def url(self, database):
        return f"http://{USER}:{self._password}@127.0.0.1:{self.http_port}/{database}"

    def query(self, sql, database="system"):
        """The reply's lines, each a list of its values as text."""
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.http_port}/?{urllib.parse.urlencode({'database': database})}",
            sql.encode(),
            {"X-ClickHouse-User": USER, "X-ClickHouse-Key": self._password},
        )
        try:
            with _DIRECT.open(request, timeout=_PATIENCE_SECONDS) as reply:
                return [line.split("\t") for line in reply.read().decode(errors="replace").splitlines()]
        except urllib.error.HTTPError as error:
            raise AssertionError(error.read().decode(errors="replace")) from None

    @property
    def pid(self):
        return self._process.pid

    def start(self):
        self.launch()
        self.wait_until_up()

    def launch(self):
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__, self.folder], stdin=subprocess.PIPE, stdout=log, stderr=log
            )

    def wait_until_up(self):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                self.query("SELECT 1")
                return
            except OSError:
                is_starting = self._process.poll() is None and time.monotonic() < deadline
                assert is_starting, (self.folder / "log").read_text()
                time.sleep(0.05)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def pause(self):
        """It keeps its connections and answers nothing, as behind a broken network."""
        self._process.send_signal(signal.SIGSTOP)

    def resume(self):
        self._process.send_signal(signal.SIGCONT)


class ClickHouseNodes:
    """Beside `CLUSTER` they know `reversed`, with the same shards in the other order."""

    def __init__(self, count=2):
        self._count = count

    def __enter__(self):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="butfor-clickhouse-")))
            password, ports = secrets.token_hex(12), free_ports(2 * self._count)
            self.nodes = [
                Node(folder / str(n), password, *ports[2 * n : 2 * n + 2]) for n in range(self._count)
            ]
            shards = [_SHARD.format(port=node.tcp_port, user=USER, password=password) for node in self.nodes]
            orders = {CLUSTER: shards, "reversed": shards[::-1]}
            clusters = "".join(f"<{name}>{''.join(order)}</{name}>" for name, order in orders.items())
            for node in self.nodes:
                node.folder.mkdir()
                config = _CONFIG.format(http_port=node.http_port, tcp_port=node.tcp_port, clusters=clusters)
                (node.folder / "config.xml").write_text(config)
                (node.folder / "users.xml").write_text(_USERS.format(user=USER, password=password))
                stack.callback(node.kill)
                node.launch()
            for node in self.nodes:
                node.wait_until_up()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def new_database(self):
        """The settings that name it. Butfor creates it, and keeps each shard's rows in `<name>_local`."""
        name = f"test_{secrets.token_hex(6)}"
        return {
            "clickhouse_url": ",".join(node.url(name) for node in self.nodes),
            "clickhouse_cluster": CLUSTER if self._count > 1 else "",
        }

    def drop_database(self, settings):
        """An idle table still costs its node some work."""
        for node in self.nodes:
            for suffix in "", "_local":
                node.query(f"DROP DATABASE IF EXISTS {database_of(settings)}{suffix} SYNC")


def database_of(settings):
    return settings["clickhouse_url"].rpartition("/")[2]


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in held]


def _end_with_the_tests():
    sys.stdin.buffer.read()
    os._exit(0)


def _serve(folder):
    threading.Thread(target=_end_with_the_tests, daemon=True).start()
    sys.modules["pyarrow"] = sys.modules["pandas"] = None
    os.chdir(tempfile.mkdtemp(dir=folder))  # on import the engine reads the config.xml that it finds
    from chdb import _chdb

    os.chdir(folder)
    forever = "SELECT sleepEachRow(3) FROM system.numbers SETTINGS max_block_size = 1 FORMAT Null"
    _chdb.query(f"SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP; {forever}", "TSV", path=f"{folder}/data")


if __name__ == "__main__":
    _serve(sys.argv[1])
