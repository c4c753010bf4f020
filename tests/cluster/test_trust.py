"""Access, capture, the ledger and removal, where one process must act on what another has done."""

import base64
import io
import secrets
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from attestation.issuing import IDENTITY, Trusting
from support.clickhouse import database_of
from support.people import Visitor, invite
from support.planted import Planted, essay, word
from support.projects import Project, server_admin
from support.refund import Refund
from support.removal import AT_ONCE, audit, completed, spans_of, swept, until
from support.spans import TestSpan, chat, say

from butfor.proofs.merkle import is_consistent
from butfor.proofs.notes import Checkpoint, PublicKey
from butfor.proofs.verification import verify
from butfor.server.analysis.norms import ENOUGH_RUNS
from butfor.server.store.cipher import Cipher


@pytest.fixture
def project(cluster):
    return Project(cluster)


@pytest.fixture
def admins(cluster, project):
    """One key, at each process."""
    return list(map(project.caller("admin").at, cluster.members))


@pytest.fixture
def postgres(cluster):
    with psycopg.connect(cluster.stores["postgres_url"], autocommit=True) as connection:
        yield connection


@contextmanager
def locked(postgres, name):
    postgres.execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", [name])
    yield
    postgres.execute("SELECT pg_advisory_unlock_all()")


def on_each_shard(cluster, sql):
    database = f"{database_of(cluster.stores)}_local"
    return [node.query(sql, database) for node in cluster.services.clickhouse.nodes]


def rows_by_shard(cluster, project):
    counts = on_each_shard(cluster, f"SELECT count() FROM spans WHERE project = '{project.id}'")
    return [int(count) for ((count,),) in counts]


def everything(cluster, project, postgres):
    tables = "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree'"
    for (table,) in on_each_shard(cluster, tables)[0]:
        rows = on_each_shard(cluster, f"SELECT * FROM {table} WHERE project = '{project.id}'")
        yield from ((f"shard {number} {table}", found) for number, found in enumerate(rows))
    yield "mutations", on_each_shard(cluster, "SELECT command FROM system.mutations")
    for (table,) in postgres.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"):
        yield f"sql {table}", postgres.execute(f'SELECT * FROM "{table}"').fetchall()
    for key, stored in cluster.services.s3.stored(cluster.stores).items():
        if key.startswith(f"blobs/{project.id}/"):
            yield "bucket", zlib.decompress(Cipher().open(stored))


def places_of(words, *where):
    return {place for place, held in everything(*where) if any(one in repr(held).lower() for one in words)}


def on_both_shards(attributes):
    """Their traces are on one shard only once in two billion times."""
    return [TestSpan("step", attributes) for _ in range(32)]


def test_a_key_and_a_session_begin_and_end_in_every_process_at_once(cluster, project, admins):
    first, second = admins
    made = first.post(f"/projects/{project.id}/keys", {"role": "ingest"})
    sender = project.caller("ingest").at(cluster.members[1])
    sender.send(TestSpan("step"))
    first.request("DELETE", f"/projects/{project.id}/keys/{sender.key_id}").raise_for_status()
    assert sender.http.post("/v1/traces", json={}).status_code == 401
    keys = until(
        lambda: {key["id"]: key for key in first.get(f"/projects/{project.id}/keys")["items"]},
        lambda keys: keys[sender.key_id]["last_used_at"],
    )
    assert (keys[sender.key_id]["state"], keys[made["id"]]["state"]) == ("revoked", "active")

    invitation, browsers = invite(project, "developer"), list(map(Visitor, cluster.members))
    with ThreadPoolExecutor() as pool:
        statuses = list(pool.map(lambda browser: browser.follow(invitation).status_code, browsers))
    assert sorted(statuses) == [204, 404]
    there, here = browsers if statuses[0] == 204 else browsers[::-1]
    here.http.cookies = there.http.cookies
    second.put(f"/members/{here.get('/me')['person']['id']}", {"role": "viewer"})
    assert [browser.get("/me")["role"] for browser in browsers] == ["viewer", "viewer"]
    here.request("DELETE", "/sign-in").raise_for_status()
    assert not there.is_signed_in

    guesses = [browsers[turn % 2] for turn in range(14)]
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda browser: browser.sign_in(invitation["email"], "a wrong guess"), guesses)
        assert sorted(reply.status_code for reply in replies) == [401] * 10 + [429] * 4
    assert 0 < int(here.sign_in(invitation["email"]).headers["retry-after"]) <= 300


def test_an_issuers_revoked_key_is_refused_and_counted_everywhere(cluster):
    project = Trusting(cluster)
    first, second = map(project.admin.at, cluster.members)

    def is_verified():
        return not project.run(TestSpan("refund", {IDENTITY: project.identity()}), sender=second)["warnings"]

    assert is_verified()
    first.request("DELETE", f"/issuers/gateway/keys/{project.key_ids['gateway']}").raise_for_status()
    assert not is_verified()
    (refused,) = until(lambda: first.get("/issuers")["refused"], bool)
    assert (refused["code"], refused["count"]["spans"]) == ("revoked_key", 1)


def test_processes_share_a_policy_its_budgets_and_the_report(admins):
    first, second = admins
    second.send(TestSpan("before", {"app.of_second": 1}))
    first.put("/capture/policy", {"budgets": {"span_names": 5}})

    def stored_names(admin, count=6):
        root = TestSpan("root", {"app.shared": 1})
        admin.send(root, *(root.child(secrets.token_hex(4), {"app.shared": 1}) for _ in range(count)))
        return set(spans_of(admin, root.trace_id)) - {"(over budget)"}

    with ThreadPoolExecutor() as pool:
        assert len(set().union(*pool.map(stored_names, admins))) == 5
    assert stored_names(first) == stored_names(second) == {"root"}
    first.request("DELETE", "/capture/budgets", name="span_names").raise_for_status()
    assert len(stored_names(second, 2)) == 3
    assert first.get("/capture/policy")["budgets"][0]["used"] == 3

    (library,) = first.get("/capture/report")["libraries"]
    counts = {one["name"]: one["count"] for one in library["attributes"]}
    assert (library["records"], counts["app.of_second"], counts["app.shared"]) == (32, 1, 31)
    second.send(TestSpan("root", {"app.of_second": 1}))
    first.request("DELETE", "/capture/report").raise_for_status()
    assert second.get("/capture/report")["libraries"] == []


def test_a_ledger_that_both_write_is_one_log_and_either_notices_a_rollback(project, admins, postgres):
    key = PublicKey.parse(admins[0].request("GET", "/ledger/key").text)

    def checkpoint(admin):
        return Checkpoint.open(admin.request("GET", "/ledger/checkpoint").text, key)

    def write(admin):
        for _ in range(2):
            refund = Refund().record(admin)
            admin.put(f"/traces/{refund.trace_id}/review", {"outcome": "bad"})
            zipped = admin.request("GET", f"/traces/{refund.trace_id}/bundle").raise_for_status().content
            with zipfile.ZipFile(io.BytesIO(zipped)) as archive:
                assert verify({name: archive.read(name) for name in archive.namelist()}, key).problems == []
            yield checkpoint(admin)

    with ThreadPoolExecutor() as pool:
        earlier = [one for found in pool.map(list, map(write, admins * 2)) for one in found]
    last = checkpoint(admins[0])
    for old in earlier:
        proof = admins[1].get("/ledger/consistency", **{"from": old.size, "to": last.size})["proof"]
        assert is_consistent(old.size, old.root, list(map(base64.b64decode, proof)), last.size, last.root)
    checked = audit(admins[1])
    assert (checked["status"], checked["evidence"]) == ("passed", 32)
    assert checked["leaves"] == 32 + checked["journal_entries"]
    assert admins[0].get(f"/ledger/audits/{checked['id']}") == checked

    ours, size = f"project = '{project.id}'", checkpoint(admins[0]).size
    postgres.execute(f"CREATE TEMPORARY TABLE old_head AS SELECT * FROM ledger_heads WHERE {ours}")
    Refund().record(admins[0])
    assert min(checkpoint(admin).size for admin in admins) > size
    with postgres.transaction():
        postgres.execute(f"DELETE FROM ledger_leaves WHERE {ours} AND position >= {size}")
        postgres.execute(f"DELETE FROM ledger_heads WHERE {ours}")
        postgres.execute("INSERT INTO ledger_heads SELECT * FROM old_head")
    assert audit(admins[1])["status"] == "failed"
    assert checkpoint(admins[0]).disowned


def test_another_process_ends_the_erasure_of_one_that_was_killed(cluster, project, admins, postgres):
    admin, stores = server_admin(cluster, project.id), (cluster, project, postgres)
    person = Planted(admin)
    person.use(admin)
    admin.send(*on_both_shards({"user.id": person.user}))
    admins[1].http.post("/v1/traces", json={"resourceSpans": person.user})  # its refusal is remembered
    assert places_of(person.markers, *stores) >= {
        *("shard 0 spans", "shard 1 spans", "bucket", "sql dataset_cases", "sql capture_tallies")
    }
    known = "SELECT process FROM ledger_audits WHERE id = %s"
    (first_id,) = postgres.execute(known, [audit(admins[0])["id"]]).fetchone()
    blocked = (
        "SELECT application_name FROM pg_stat_activity WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
    )

    with locked(postgres, f"auditing {project.id}"):
        erasure = admin.post("/erasures", {"user_id": person.user, "identifiers": [person.address]})
        (worker,) = until(lambda: postgres.execute(blocked).fetchone(), bool)
        victim, survivor = admins if first_id in worker else admins[::-1]
        begun = victim.post("/ledger/audits")
        assert survivor.get(f"/ledger/audits/{begun['id']}")["status"] == "running"
        victim.server.kill()
    try:
        record = completed(survivor, erasure)
        assert survivor.get(f"/ledger/audits/{begun['id']}")["status"] == "interrupted"
    finally:
        victim.server.start()
    assert places_of(person.markers, *stores) == set()
    assert record["removed"] == {"traces": 36, "spans": 44, "logs": 2, "observations": 3, "files": 4}
    for one in admins:
        person.resend(one)
        assert (one.get("/stats"), one.search(person.kept)) == (
            {"spans": 7, "traces": 1},
            [person.other.trace_id],
        )
    assert audit(survivor)["status"] == "passed"


def test_retention_reaches_every_store_and_spares_what_another_process_holds(
    cluster, project, admins, postgres
):
    (first, second), marker, held = admins, word("w"), Refund().record(admins[0])
    expiring = Refund(note=marker).record(second)
    first.send(*on_both_shards(chat([say("user", marker)])), TestSpan("long", {"app.essay": essay(marker)}))
    second.put(f"/traces/{expiring.trace_id}/review", {"outcome": "bad"})
    assert places_of([marker], cluster, project, postgres) == {"shard 0 spans", "shard 1 spans", "bucket"}
    pages = [f"/traces/{expiring.trace_id}/explanation"]
    assert [admin.request("GET", *pages).status_code for admin in admins] == [200, 200]

    second.post("/holds", {"trace_id": held.trace_id, "reason": "A dispute"})
    assert swept(first, traces_days=AT_ONCE, evidence_days=AT_ONCE)["held"] == 6
    assert places_of([marker], cluster, project, postgres) == set()
    assert sum(rows_by_shard(cluster, project)) == 6
    assert [admin.request("GET", *pages).status_code for admin in admins] == [404, 404]
    checked = audit(second)
    assert (checked["status"], checked["expiry"]["removed"]) == ("passed", 4)


def test_remapping_and_sampling_reach_every_shard(cluster, project, admins, postgres):
    (first, second), order = admins, word("o")
    first.send(*on_both_shards({"butfor.key.order": order}))
    as_of_old = f"ALTER TABLE spans UPDATE mapping_version = 0, ids = [] WHERE project = '{project.id}'"
    with locked(postgres, "engine.altering"):
        on_each_shard(cluster, f"{as_of_old} SETTINGS mutations_sync = 1")
    second.post("/remapping", {})
    done = until(lambda: first.get("/remapping")["latest"], lambda remap: remap["step"] == "done", pause=0.3)
    found = on_each_shard(
        cluster, f"SELECT trace_id FROM spans WHERE project = '{project.id}' AND notEmpty(ids)"
    )
    assert done["changed"] == sum(map(len, found)) == 32

    policy = {
        "enabled": True,
        "rate": 0,
        "grace_seconds": 1,
        "good_runs": ENOUGH_RUNS,
        "include_stored": True,
    }
    with locked(postgres, f"auditing {project.id}"):
        second.put("/sampling", policy)
        (going,) = until(lambda: postgres.execute("SELECT traces::json FROM withdrawals").fetchone(), bool)
        assert sum(rows_by_shard(cluster, project)) == 32
        for admin in admins:
            assert admin.request("PUT", f"/traces/{going[0]}/review", {"outcome": "bad"}).status_code == 410
    until(lambda: first.get("/sampling")["dropped_bytes"], bool, pause=0.3)
    assert sum(rows_by_shard(cluster, project)) == 32 - len(going) == ENOUGH_RUNS
    assert audit(first)["status"] == "passed"
