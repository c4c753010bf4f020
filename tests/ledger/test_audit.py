"""The stores are edited directly while the encrypted server is stopped.

Cases whose discrepancies name their task share a project, and the others have one each.
"""

import sqlite3
import tempfile
import time
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from ledger.commands import audit, butfor
from support.projects import ADMIN_KEY, Project
from support.refund import Refund
from support.server import RunningServer

from butfor import Client
from butfor.proofs.leaves import Sanction
from butfor.server.store.keyring import OperatorKeys
from butfor.server.store.stores import Stores

pytestmark = pytest.mark.embedded

ENCRYPTION_KEY = "an-encryption-key-for-tests-4Hn8Vc2Rt6Ym"
LOG_TABLES = ("ledger_heads", "ledger_leaves", "ledger_nodes", "ledger_salts", "ledger_pending", "journal")

OURS = "project = '{project}'"
AUTHORIZE = "span_id = '{refund.authorize.span_id}'"
OBSERVATION = "record = 'observation' AND position(envelope, '{refund.action_id}') > 0"
REVIEW = "trace_id = '{refund.trace_id}'"
REVIEW_ENTRY = "kind = 'review' AND target = '{refund.trace_id}'"


def copied(changes, where):
    return f"INSERT INTO spans SELECT * REPLACE ({changes}) FROM (SELECT * FROM spans WHERE {where})"


ENGINE_EDITS = {
    "attribute": f"UPDATE metadata = replaceAll(metadata, 'deny', 'allow') WHERE {AUTHORIZE}",
    "reading": f"UPDATE mapped = replaceAll(mapped, 'deny', 'allow') WHERE {AUTHORIZE}",
    "no longer JSON": f"UPDATE mapped = 'x', attribute_names = '[' WHERE {AUTHORIZE}",
    "records": f"UPDATE content = replaceAll(content, '40', '4') WHERE {OBSERVATION}",
    "observation hidden": f"UPDATE ids = ['other'] WHERE {OBSERVATION}",
    "class": f"UPDATE data_class = 'trace' WHERE {AUTHORIZE}",
    "span deleted": f"DELETE WHERE {AUTHORIZE}",
    "observation deleted": f"DELETE WHERE {OBSERVATION}",
    "spans rolled back": f"DELETE WHERE {OURS} AND (name = 'execute refund' OR record = 'observation')",
}
ENGINE_INSERTS = {
    "backdated": copied("received_ns - 1000 AS received_ns, 'ab' AS span_id", AUTHORIZE),
    "while stopped": copied("{now} AS received_ns", OBSERVATION),
    "twin": copied("'[]' AS content", OBSERVATION),
    "disguised": copied("received_ns - 1000 AS received_ns, 'trace' AS data_class", AUTHORIZE),
}
RECORD_EDITS = {
    "review": f"UPDATE reviews SET outcome = 'good' WHERE {REVIEW}",
    "reviewer": f"UPDATE reviews SET actor = 'key:other' WHERE {REVIEW}",
    "review deleted": f"DELETE FROM reviews WHERE {REVIEW}",
    "review and entry": f"""UPDATE reviews SET outcome = 'good' WHERE {REVIEW};
        UPDATE journal SET facts = replace(facts, 'bad', 'good') WHERE {REVIEW_ENTRY}""",
    "entry garbled": f"UPDATE journal SET actor = x'ff00', at_ns = 'x' WHERE {OURS} AND sequence = 1",
    "entry deleted": f"DELETE FROM journal WHERE {OURS} AND sequence = 1",
    "last entry deleted": f"""DELETE FROM journal
        WHERE {OURS} AND sequence = (SELECT max(sequence) FROM journal WHERE {OURS})""",
    "entry forged": """INSERT INTO journal VALUES ('{project}', 999, 1, 'erasure', '', 'a', 'b', '{{}}');
        INSERT INTO ledger_pending VALUES ('{project}', 999, x'0102', x'00', x'00')""",
    "salts damaged": f"UPDATE ledger_salts SET secret = x'010000ff' WHERE {OURS} AND source = 'evidence'",
    "old leaf": f"UPDATE ledger_leaves SET leaf = 'text' WHERE {OURS} AND position = 0",
    "leaf deleted": f"DELETE FROM ledger_leaves WHERE {OURS} AND position = 0",
    "leaves cut off": f"DELETE FROM ledger_leaves WHERE {OURS} AND position > 3",
    "head": f"UPDATE ledger_heads SET evidence_through = 0 WHERE {OURS}",
}
OTHERS = ("untouched", "blob damaged", "blob deleted", "forged erasure", "all rolled back")
ALONE = (
    *("no longer JSON", "spans rolled back", "salts damaged", "head"),
    *("untouched", "forged erasure", "all rolled back"),
)
WITHOUT_A_TASK = (
    *("entry garbled", "entry deleted", "last entry deleted", "entry forged"),
    *("old leaf", "leaf deleted", "leaves cut off"),
)
NAMES = (*ENGINE_EDITS, *ENGINE_INSERTS, *RECORD_EDITS, *OTHERS)
SHARING = [name for name in NAMES if name not in (*ALONE, *WITHOUT_A_TASK)]


def prepare(server, names):
    """One project, with a case for each name."""
    project = Project(server)
    admin = project.caller("admin")
    refunds = {name: Refund("long " * 20_000 if name.startswith("blob") else "short") for name in names}
    if names[0] in WITHOUT_A_TASK:
        for number in range(10 if "leaf" in names[0] else 2):  # ten put the first leaf under a stored hash
            admin.put("/tools/t", {"effect": "read" if number % 2 else "write"})
    else:
        admin.send(*(span for refund in refunds.values() for span in refund.spans))
        for name, refund in refunds.items():
            admin.post("/observations", refund.observation)
            if name.startswith("review"):
                admin.put(f"/traces/{refund.trace_id}/review", {"outcome": "bad"})
    checkpoint = admin.request("GET", "/ledger/checkpoint").raise_for_status().text
    shared = {"project": project.id, "admin": admin, "checkpoint": checkpoint}
    return {name: SimpleNamespace(refund=refund, **shared) for name, refund in refunds.items()}


def edit_engine(stores, cases):
    def blob_of(case):
        sql = f"SELECT blobs[1] FROM spans WHERE span_id = '{case.refund.propose.span_id}'"
        ((blob_id,),) = stores.engine.rows(sql, {})
        return stores.folder.blobs / case.project / blob_id[:2] / blob_id

    edits = [edit.format(**vars(cases[name])) for name, edit in ENGINE_EDITS.items()]
    forged = AUTHORIZE.format(**vars(cases["forged erasure"]))
    edits.append(f"DELETE WHERE {forged}")
    sql = f"SELECT received_ns FROM spans WHERE {forged}"
    ((cases["forged erasure"].received_ns,),) = stores.engine.rows(sql, {})
    edits.append(f"DELETE WHERE trace_id = '{cases['all rolled back'].later.trace_id}'")
    edits.append(f"DELETE WHERE has(ids, '{cases['all rolled back'].later.action_id}')")
    stores.engine.command(
        f"ALTER TABLE spans {', '.join(f'({edit})' for edit in edits)}", {}, {"mutations_sync": 1}
    )
    for name, insert in ENGINE_INSERTS.items():
        stores.engine.command(insert.format(**vars(cases[name]), now=time.time_ns()), {})
    blob_of(cases["blob damaged"]).write_bytes(b"\x01\0\0damaged" * 9)
    blob_of(cases["blob deleted"]).unlink()


def records_of(server):
    return closing(sqlite3.connect(server.data_dir / "records.sqlite", isolation_level=None))


def edit_records(records, cases, older_copy):
    for name, edit in RECORD_EDITS.items():
        records.executescript(edit.format(**vars(cases[name])))
    case = cases["forged erasure"]
    leaf = bytes(Sanction(time.time_ns(), "erasure", "ab", (case.received_ns,), ()))
    sql = (
        "INSERT INTO ledger_leaves SELECT project, max(position) + 1, ? FROM ledger_leaves WHERE project = ?"
    )
    records.execute(sql, (leaf, case.project))
    records.execute("ATTACH ? AS older", (str(older_copy),))
    for table in LOG_TABLES:
        ours = OURS.format(project=cases["all rolled back"].project)
        records.execute(f"DELETE FROM main.{table} WHERE {ours}")
        records.execute(f"INSERT INTO main.{table} SELECT * FROM older.{table} WHERE {ours}")


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    settings = {"admin_key": ADMIN_KEY, "encryption_key": ENCRYPTION_KEY}
    with RunningServer(folder, **settings, settle_seconds=86400) as server:  # explanations only cost time
        cases = prepare(server, SHARING)
        for name in *ALONE, *WITHOUT_A_TASK:
            cases |= prepare(server, [name])
        cases["no longer JSON"].admin.get("/agents")  # or the next start's jobs would read the garbled run
        with records_of(server) as records:
            records.execute("VACUUM INTO ?", (str(folder / "older.sqlite"),))
        case = cases["all rolled back"]
        case.later = Refund().record(case.admin)
        case.later_checkpoint = case.admin.request("GET", "/ledger/checkpoint").text
        server.process.terminate()
        assert server.process.wait(60) == 0
        with (
            patch.object(tempfile, "tempdir", tempfile.tempdir),  # which the engine points at its own folder
            closing(Stores(server.data_dir, 0, OperatorKeys(ENCRYPTION_KEY))) as stores,
        ):
            edit_engine(stores, cases)
        with records_of(server) as records:
            edit_records(records, cases, folder / "older.sqlite")
        server.start()
        yield cases
        assert "stack=" not in server.log.read_text()


@pytest.fixture(scope="module")
def discrepancies_of(cases):
    def all_in_project(name):
        return audit(cases[name].admin, status=1)["discrepancies"]

    def about(refund):
        return [
            one
            for one in shared
            if one["action_id"] == refund.action_id or one["trace_id"] == refund.trace_id
        ]

    shared = all_in_project(SHARING[0])
    assert sum(len(about(cases[name].refund)) for name in SHARING) == len(shared)
    return lambda name: about(cases[name].refund) if name in SHARING else all_in_project(name)


def harms(discrepancies):
    return sorted((found["kind"], found["place"]) for found in discrepancies)


def bundle_status(case):
    return case.admin.request("GET", f"/traces/{case.refund.trace_id}/bundle").status_code


def test_an_untouched_project_passes_beside_the_others(cases, tmp_path):
    case, kept = cases["untouched"], tmp_path / "checkpoint.txt"
    kept.write_text(case.checkpoint.replace("\n", " \n"), encoding="utf-8-sig", newline="\r\n")
    Refund().record(case.admin)
    result = audit(case.admin, "--checkpoint", kept, "--output", kept)
    assert (result["status"], result["evidence"], result["discrepancies"]) == ("passed", 8, [])
    assert kept.read_text() == result["checkpoint"] != case.checkpoint
    assert "Nothing was altered" in butfor("audit", "--checkpoint", kept, caller=case.admin).stdout
    assert case.admin.get("/ledger")["last_audit"]["discrepancies"] == 0
    assert "passed" in butfor("ledger", caller=case.admin).stdout


@pytest.mark.parametrize(
    ("name", "kind", "stage", "says"),
    [
        ("attribute", "altered", "authorize", "differs from the log in its facts."),
        ("reading", "altered", "authorize", "differs from the log in what Butfor read from it."),
        ("no longer JSON", "altered", "authorize", "differs from the log"),
        ("records", "altered", None, "differs from the log in its content."),
        ("observation hidden", "altered", None, "differs from the log in what Butfor read from it."),
        ("blob damaged", "altered", "propose", "differs from the log in its content."),
        ("blob deleted", "altered", "propose", "differs from the log in its content."),
        ("span deleted", "removed", "authorize", "no longer stored"),
        ("observation deleted", "removed", None, "no longer stored"),
        ("while stopped", "inserted", None, "not in the log"),
        ("twin", "inserted", None, "stored twice"),
        ("disguised", "inserted", "authorize", "reads as evidence"),
    ],
)
def test_an_edit_of_evidence_is_named(cases, discrepancies_of, name, kind, stage, says):
    refund, found = cases[name].refund, discrepancies_of(name)
    (named,) = [one for one in found if one["kind"] == kind]
    assert len(found) == 1 or name == "twin"  # either copy may be read first
    assert (named["action_id"], named["span_id"]) == (
        refund.action_id,
        stage and getattr(refund, stage).span_id,
    )
    assert named["message"].startswith(f"The {stage} stage" if stage else "The observation")
    assert says in named["message"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("class", [("altered", "evidence"), ("removed", "evidence")]),
        ("backdated", [("inserted", "evidence")]),
        ("spans rolled back", [("removed", "evidence")] * 2 + [("rolled_back", "evidence")]),
        ("review", [("altered", "review")]),
        ("reviewer", [("altered", "review")]),
        ("review deleted", [("removed", "review")]),
        ("review and entry", [("altered", "journal")]),
        ("entry garbled", [("altered", "journal")]),
        ("entry deleted", [("removed", "journal")]),
        ("last entry deleted", [("removed", "journal")]),
        ("entry forged", [("inserted", "journal")]),
        ("salts damaged", [("altered", "evidence")] * 4),
        ("forged erasure", [("altered", "log")] * 2 + [("removed", "evidence")]),
        ("head", [("altered", "log")] * 2),
    ],
)
def test_other_edits_are_found(discrepancies_of, name, expected):
    assert harms(discrepancies_of(name)) == expected


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("old leaf", "Leaves 0 to 15 of the log do not match their hash."),
        ("leaf deleted", "Leaves 0 to 0 of the log are missing."),
        ("leaves cut off", "the server found the log other than it had signed it."),
    ],
)
def test_an_edit_of_the_log_is_named(cases, name, says):
    assert says in butfor("audit", caller=cases[name].admin, status=1).stdout


@pytest.mark.parametrize(
    "name",
    ["attribute", "no longer JSON", "records", "blob damaged", "while stopped", "review and entry", "head"],
)
def test_the_server_signs_no_bundle_of_what_was_edited(cases, name):
    assert bundle_status(cases[name]) == 409


def test_an_edit_of_one_task_keeps_no_bundle_of_another_from_being_made(cases):
    assert bundle_status(cases["review"]) == 200


def test_a_rollback_of_both_stores_shows_only_against_a_kept_checkpoint(cases, tmp_path):
    case, kept = cases["all rolled back"], tmp_path / "checkpoint.txt"
    kept.write_text(case.later_checkpoint)
    first = audit(case.admin, "--checkpoint", kept, "--output", kept, status=1)
    assert harms(first["discrepancies"]) == [("rolled_back", "log")]
    assert "and the log only" in first["discrepancies"][0]["message"]
    assert kept.read_text() == case.later_checkpoint
    assert audit(case.admin)["status"] == "passed"
    Refund().record(case.admin)
    grown = butfor("audit", "--checkpoint", kept, caller=case.admin, status=1).stdout
    assert "The log does not begin with" in grown


def test_a_file_that_is_no_checkpoint_of_this_log_is_refused(cases, tmp_path):
    admin, kept = cases["untouched"].admin, tmp_path / "checkpoint.txt"

    def reply(status=3):
        return butfor("audit", "--checkpoint", kept, caller=admin, status=status).output

    assert "Cannot read" in reply()
    for text, says in [
        ("", "not a signed note"),
        (cases["review"].checkpoint, "is of the log"),
        (cases["untouched"].checkpoint.replace("\n", "\n1", 1), "changed after it was signed"),
    ]:
        kept.write_text(text)
        assert says in reply()
    kept.write_text(cases["untouched"].checkpoint.replace("— butfor", "— other"))
    assert "signed by another key" in reply(status=1)


def wait_for_audit(admin, is_done):
    deadline = time.monotonic() + 90
    with Client(admin.server.url, admin.key) as client:
        while not is_done(result := client.ledger.audit()):
            assert time.monotonic() < deadline, result
            time.sleep(0.3)
    return result


@pytest.fixture(scope="module")
def killed(cases):
    """One project has had an erasure and an expiry. The other was taking in a burst when the server died."""
    server = cases["untouched"].admin.server
    project = Project(server)
    admin = project.caller("admin")
    gone, mentioning = Refund().record(admin), Refund()
    mentioning.execute.attributes["output.value"] = f"Asked on behalf of {gone.user}"
    mentioning.propose.attributes["gen_ai.tool.call.result"] = "large " * 20_000
    mentioning.record(admin)
    admin.post("/erasures", {"user_id": gone.user})
    erased = wait_for_audit(admin, lambda result: result["erasure"] == {"removed": 4, "reduced": 1})
    admin.put("/retention", {"content_days": 1e-6})
    expired = wait_for_audit(admin, lambda result: result["expiry"]["reduced"])
    bundle = admin.request("GET", f"/traces/{mentioning.trace_id}/bundle")

    busy, refund = Project(server).caller("admin"), Refund()
    busy.send(*refund.spans, *(refund.root.child("note", {"butfor.kind": "memory"}) for _ in range(1197)))
    busy.post("/observations", refund.observation)
    busy.put(f"/traces/{refund.trace_id}/review", {"outcome": "good"})
    server.kill()
    with records_of(server) as records:
        sooner = "traces_days = 1e-6, evidence_days = 1e-6, due_ns = 1"
        records.execute(f"UPDATE retention SET {sooner} WHERE project = ?", (project.id,))
    server.start()
    return SimpleNamespace(admin=admin, erased=erased, expired=expired, bundle=bundle, busy=busy)


def test_erasure_and_expiry_pass_but_not_a_retention_written_into_the_store(killed):
    assert killed.erased["discrepancies"] == killed.expired["discrepancies"] == []
    assert killed.bundle.status_code == 200
    planted = wait_for_audit(killed.admin, lambda result: result["expiry"]["removed"] == 4)
    assert harms(planted["discrepancies"]) == [("removed", "evidence")] * 4


def test_all_that_was_acknowledged_is_sealed_after_a_kill(killed):
    deadline = time.monotonic() + 60
    while killed.busy.get("/ledger")["unsealed"]:
        assert time.monotonic() < deadline
        time.sleep(0.2)
    assert killed.busy.get("/ledger")["leaves"] > 1201
    result = audit(killed.busy)
    assert (result["evidence"], result["discrepancies"]) == (1201, [])
