"""An agent in a process of its own, the demo's payments service, and a server that reads its database."""

import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from support.server import RunningServer
from support.spans import unique

from butfor import Client
from butfor.demo.database import Database
from butfor.demo.payments.client import Payments, Trouble
from butfor.demo.processes import spawn

AGENT = Path(__file__).with_name("refunding_agent.py")
RECONCILERS = """
[sources.payments-db]
kind = "sql"
url = "sqlite:///payments.sqlite"

[actions.issue_refund]
source = "payments-db"
query = "SELECT refund_id, cents FROM refunds WHERE order_id = :order_id"
"""


class World:
    def __init__(self, client, payments, folder):
        self.client, self.payments, self.folder = client, payments, folder

    def new_order(self, **trouble):
        order = {"order_id": unique("E"), "amount_paid": 12.5, "payment_method": "pm_1"}
        self.payments.pay(order, Trouble(**trouble))
        return order["order_id"]

    def refunds(self, order_id):
        ledger = Database(self.folder / "payments.sqlite", "")
        return ledger.query("SELECT refund_id, cents FROM refunds WHERE order_id = ?", order_id)

    @contextmanager
    def agent(self, order_id, *flags, butfor_url=None, payments_url=None):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("BUTFOR_")}
        environment |= {
            "BUTFOR_URL": butfor_url or self.client.url,
            "BUTFOR_SPOOL_DIR": str(self.folder / f"{order_id}.spool"),
        }
        command = [sys.executable, AGENT, payments_url or self.payments.url, order_id, *flags]
        with subprocess.Popen(command, env=environment) as process:
            try:
                yield process
            finally:
                process.kill()

    def run_agent(self, order_id, *flags):
        with self.agent(order_id, *flags) as process:
            assert process.wait(60) == 0

    def wait_for(self, found):
        deadline = time.monotonic() + 60
        while not (result := found()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return result

    def settled(self, order_id):
        """The explanation, once the database has been read after the action's deadline."""
        run = self.wait_for(lambda: next(self.client.runs(f"key.order = {order_id}"), None))

        def explanation():
            found = self.client.explanation(run["trace_id"])
            (action,) = found["actions"]
            return any(one["at"] > action["deadline_at"] for one in action["observations"]) and found

        return self.wait_for(explanation)


@pytest.fixture(scope="package")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("end-to-end")
    (folder / "reconcilers.toml").write_text(RECONCILERS)
    with (
        spawn("payments", folder, "butfor.demo.payments.service", folder / "payments.sqlite") as service,
        closing(Payments(service.printed("http://"))) as payments,
        RunningServer(folder, reconcilers=folder / "reconcilers.toml") as server,
        Client(server.url, key="") as client,
    ):
        yield World(client, payments, folder)
