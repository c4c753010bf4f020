import json
import secrets
import signal
from functools import partial

import pytest
from support.alerts import eventually
from support.clickhouse import database_of
from support.cluster import Member, services
from support.conversations import prose, turns
from support.evaluated import client_of, evaluate_run, set_up_about
from support.forked import ForkedCommand
from support.killed_migration import die_after_an_insert
from support.projects import ADMIN_KEY, Project, server_admin
from support.refund import Refund
from support.server import refusal_to_start
from support.spans import TestSpan

KEYS = {"admin_key": ADMIN_KEY, "encryption_key": "the-operators-key-" + "a" * 20}


@pytest.fixture
def stores():
    yield (settings := services().new_stores())
    services().clickhouse.drop_database(settings)


def migrate(folder, settings, status, *arguments, prepare=None):
    """What it printed."""
    environment = {f"BUTFOR_{name.upper()}": str(value) for name, value in settings.items()}
    (log := folder / "migrate.log").write_text("")
    arguments = ["migrate", "--data-dir", str(folder / "data"), *arguments]
    assert ForkedCommand(arguments, environment, log, prepare=prepare).wait(300) == status, log.read_text()
    assert "Traceback" not in log.read_text()
    return log.read_text()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def essay(user):
    return TestSpan("essay", {"user.id": user, "app.essay": secrets.token_hex(50_000)})


def answers(admin, refund, *spans):
    paths = (
        "/runs",
        "/scores",
        "/feedback",
        "/datasets",
        f"/traces/{refund.trace_id}",
        *(one.path for one in spans),
    )
    found = [admin.get(path) for path in paths]
    return [one.get("items", one) if isinstance(one, dict) else one for one in found], admin.search("naïve")


def test_a_migration_that_is_killed_twice_moves_everything_once(tmp_path, stores, judge):
    settings, embedded = KEYS | stores, partial(Member, tmp_path, settle_seconds=0, **KEYS, **judge.settings)
    killed = partial(
        migrate, tmp_path, settings, -signal.SIGKILL, prepare=partial(die_after_an_insert, "spans", 3)
    )
    (elsewhere := tmp_path / "cluster").mkdir()
    with embedded() as server:
        admin = (project := Project(server)).caller("admin")
        refunds = [Refund().record(admin) for _ in range(3)]
        admin.send(erased := essay("erased"), kept := essay("kept"))
        admin.send(*(talk := turns("json", [prose(turn, 2000) for turn in range(4)], {"session.id": "s"})))
        server_admin(server).send(*(TestSpan("elsewhere") for _ in range(10)))
        with client_of(admin) as client:
            evaluate_run(client, refunds[0].trace_id, "Too curt")
            set_up_about(client, "refunds")
        assert "Stop it first" in migrate(tmp_path, settings, 3)
    killed()
    assert "`butfor migrate` has not ended" in refusal_to_start(elsewhere, **settings)

    with embedded() as server:  # back in service, so what was copied is out of date
        admin = admin.at(server)
        erasure = admin.post("/erasures", {"user_id": "erased"})["id"]
        eventually(lambda: admin.get(f"/erasures/{erasure}")["status"] == "complete")
        checkpoint = admin.request("GET", "/ledger/checkpoint").raise_for_status().text
        before = answers(admin, refunds[0], kept, talk[-1])
    untouched = contents(server.data_dir)
    assert "Removing what was copied before" in killed()
    said = migrate(tmp_path, settings, 0, "--json")
    report, _ = json.JSONDecoder().raw_decode(said, said.index("{"))

    assert "Copying spans: 14 of 33" in said
    assert (report["counts"]["span_store"]["spans"], report["counts"]["blobs"]) == (33, 1)
    assert report["counts"]["span_store"]["passages"] > 0
    of_runs = "SELECT projections FROM system.parts WHERE database = currentDatabase() AND table = 'runs'"
    local, nodes = f"{database_of(stores)}_local", services().clickhouse.nodes
    assert {row[0] for node in nodes for row in node.query(f"{of_runs} AND active AND rows", local)} == {
        "['by_start']"
    }
    assert (report["passed"], report["audits"][project.id]["evidence"]) == (True, 12)
    assert contents(server.data_dir) == untouched
    assert len(services().s3.stored(stores)) == 1
    with Member(elsewhere, **settings) as server:
        admin = admin.at(server)
        assert answers(admin, refunds[0], kept, talk[-1]) == before
        assert admin.search(erased.trace_id) == []
        later = Refund().record(admin)
        assert later.trace_id in admin.search("naïve")
        with client_of(admin) as client:
            audit = client.ledger.audit(checkpoint)
        assert (audit["status"], audit["evidence"]) == ("passed", 16)
    assert "was moved to this cluster before" in migrate(tmp_path, settings, 0)

    (tmp_path / "data" / "records.sqlite").touch()
    assert "holds other data" in migrate(tmp_path, settings, 3)
