"""`butfor reconcile`, and the routes that hand it work."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.server import RunningServer
from support.spans import unique

from butfor import Client
from butfor.client import ButforError
from butfor.reconcilers.work import MAX_RECORDS
from reconciliation.world import Action, Shop, action_when, explanation, observed, reconciler, refund

FILE = """
[sources.shop]
kind = "sql"
url = "sqlite:///shop.db"

[actions.NAME]
source = "shop"
query = "SELECT order_id, cents, reference FROM refunds WHERE order_id = :order_id"
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with RunningServer(tmp_path_factory.mktemp("apart")) as running:
        yield running


@pytest.fixture
def shop(tmp_path):
    shop = Shop(tmp_path / "shop.db")
    shop.action, shop.file = unique("refund"), tmp_path / "reconcilers.toml"
    shop.file.write_text(FILE.replace("NAME", shop.action))
    return shop


def command(*words):
    return [sys.executable, "-m", "butfor", *map(str, words)]


def butfor(*words):
    return subprocess.run(command(*words), capture_output=True, text=True, timeout=120)


def test_it_settles_earlier_actions_and_the_commands_show_them(server, shop):
    run = refund(order := unique("A"), name=shop.action)
    shop.refund(order, 125)
    decided = {"butfor.decision.outcome": "allow", "butfor.decision.reason": "under the limit"}
    decision = run.stage("authorize", decided | {"butfor.artifact.policy.refunds": "7"})
    server.send(decision, *run.spans(idempotency_key="k-1", receipt="re-9"))
    assert shop.action in [one["name"] for one in server.get("/reconcilers")["unreconciled"]]
    for _ in range(2):
        assert butfor("reconcile", shop.file, "--once", "--url", server.url).returncode == 0
    assert [one["state"] for one in explanation(server, run)["actions"][0]["observations"]] == ["mismatch"]
    explained = butfor("explain", run.trace_id, "--url", server.url).stdout
    assert f"{shop.action} · mismatch" in explained
    assert "allow · claimed · policy.refunds version 7 · under the limit" in explained
    assert "ok · outcome committed · key k-1 · receipt re-9" in explained
    assert "cents is 125 instead of 1250" in explained
    (line,) = (
        line for line in butfor("status", "--url", server.url).stdout.splitlines() if shop.action in line
    )
    assert line.split()[:5] == [shop.action, "shop", "sql", "ok", "0"]


def test_it_keeps_polling_and_sends_the_largest_observations(server, shop):
    late, *bulky = (refund(order, name=shop.action, deadline=300) for order in ("late", "many", "many"))
    shop.run(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i <= ?) "
        "INSERT INTO refunds SELECT i, 'many', 1250, printf('%.300c', 'é') FROM n",
        MAX_RECORDS,
    )
    with subprocess.Popen(
        command("reconcile", shop.file, "--url", server.url), stderr=subprocess.PIPE
    ) as process:
        try:
            server.send(*(span for run in (late, *bulky) for span in run.spans()))
            assert observed(server, late)["final_state"] == "pending"
            shop.refund("late")
            action_when(server, late, lambda action: action["final_state"] == "confirmed")
            for action in (observed(server, run) for run in bulky):
                assert (action["final_state"], action["observations"][0]["truncated"]) == ("duplicated", True)
        finally:
            process.terminate()
        assert (process.wait(60), len(process.stderr.readlines())) == (0, 1)
    assert reconciler(server, shop.action)["runs_in"] == "outside"


def declaration(name):
    stated = {"target": "action", "kind": "sql", "source": "shop", "timeout": 300}
    return stated | {"name": name, "needs": ["arguments.order_id"]}


def test_each_lookup_goes_to_one_claimant_with_only_the_values_that_it_needs(server):
    name, orders = unique("refund"), [unique("A") for _ in range(100)]
    server.send(*(Action(name, {"order_id": order, "iban": "NO93"}).intent() for order in orders))

    def claim_all(_):
        taken = []
        with Client(server.url, key="") as client:
            while (claimed := client.reconcilers.claim_lookups([declaration(name)]))["more"]:
                taken += claimed["assignments"]
        return taken + claimed["assignments"]

    with ThreadPoolExecutor(4) as pool:
        taken = [one for assignments in pool.map(claim_all, range(4)) for one in assignments]
    assert sorted(one["values"]["arguments.order_id"] for one in taken) == sorted(orders)
    assert {len(one["values"]) for one in taken} == {1}
    with Client(server.url, key="") as client:
        client.reconcilers.report_lookups(
            [{"ticket": taken[0]["ticket"]}, {"ticket": taken[1]["ticket"], "records": []}]
        )
        with pytest.raises(ButforError, match="ticket"):
            client.reconcilers.report_lookups([{"ticket": "e30=", "records": []}])
    assert [one["values"] for one in claim_all(0)] == [taken[0]["values"]]
    assert reconciler(server, name)["backlog"] == 99


def test_check_tries_each_query_and_needs_no_server(shop):
    done = butfor("reconcile", shop.file, "--check")
    said = "the query takes order_id and returns order_id, cents, reference"
    assert (done.returncode, done.stdout) == (0, f"ok     action {shop.action}: shop, {said}\n")
    shop.run("DROP TABLE refunds")
    done = butfor("reconcile", shop.file, "--check")
    assert (done.returncode, "no such table: refunds" in done.stdout) == (1, True)


def test_the_server_does_not_start_with_a_wrong_file(tmp_path):
    with pytest.raises(RuntimeError, match=r"nowhere\.toml: It cannot be read: No such file"):
        RunningServer(tmp_path, reconcilers=tmp_path / "nowhere.toml").start()


def test_reading_sources_loads_nothing_of_the_server():
    code = "import sys, butfor.reconcilers.remote, butfor.reconcilers.worker; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"butfor.server", "fastapi", "msgspec", "orjson", "chdb"}
