"""A data folder that an older mapping has filled, opened by today's server."""

import copy
import dataclasses
import importlib.util
import json
import time
from contextlib import closing, contextmanager
from unittest import mock

import pytest
from support.mapped import GOLDEN
from support.parts import opened_stores, preparer_for
from support.projects import ADMIN_KEY, server_admin
from support.removal import audit, completed, settle, spans_of, until
from support.server import RunningServer
from support.spans import TestSpan, trace_request
from typer.testing import CliRunner

from butfor.cli import app
from butfor.client import Client
from butfor.proofs import bundle
from butfor.proofs.notes import PublicKey
from butfor.proofs.verification import verify
from butfor.server import dialects
from butfor.server.capture.policy import Policy
from butfor.server.dialects import mapping, registry
from butfor.server.ledger.documents import SEALED_COLUMNS
from butfor.server.ledger.service import Ledger
from butfor.server.ledger.settings import LedgerSettings
from butfor.server.model.removal import Expiry, Removal
from butfor.server.model.scope import Scope
from butfor.server.otlp import Encoding, decode_logs, decode_traces
from butfor.server.remapping.model import RemapRow
from butfor.server.remapping.rereading import Rereader
from butfor.server.store import rows, tables
from butfor.server.store.alterations import Alterations, RowChanges
from butfor.server.store.query import Query

UNKNOWN_THEN = ("langfuse", "nemo-guardrails", "openinference", "vercel-ai")


@contextmanager
def older_mapping():
    """The mapping as it would be before some dialects were written."""
    older = importlib.util.module_from_spec(mapping.__spec__)
    with mock.patch.object(
        registry, "DIALECTS", [d for d in registry.DIALECTS if d.name not in UNKNOWN_THEN]
    ):
        mapping.__spec__.loader.exec_module(older)
    readers = {name: getattr(older, name) for name in ("map_span", "is_content", "user_of_log")}
    with mock.patch.multiple(dialects, MAPPING_VERSION=dialects.MAPPING_VERSION - 1, **readers):
        yield


def new_project(stores, name):
    with stores.records.writing() as connection:
        connection.execute(tables.projects.insert().values(id=name, name=name, created_ns=1))
    return Scope(name, "admin")


def store(stores, scope, spans, logs=()):
    preparer = preparer_for(stores)
    made = preparer.span_rows(scope, copy.deepcopy(spans)) + preparer.log_rows(scope, copy.deepcopy(logs))
    stores.writer.write(scope, made).result()


def raw(*spans):
    return decode_traces(json.dumps(trace_request(spans)).encode(), Encoding.JSON).records


def stored(stores, scope):
    query, columns = Query(stores.engine, scope), (*SEALED_COLUMNS, "expired")
    found = query.rows(f"SELECT {', '.join(columns)} {query.spans()} ORDER BY received_ns")
    return [dict(zip(columns, row, strict=True)) for row in found]


def arrival_of(stores, scope, span):
    return next(row["received_ns"] for row in stored(stores, scope) if row["span_id"] == span.span_id)


def test_the_frameworks_spans_become_what_they_would_be_if_they_arrived_today(tmp_path):
    spans, logs = [], []
    for path in sorted(GOLDEN.glob("*/*-0*")):
        records, decode = (logs, decode_logs) if path.name.startswith("logs") else (spans, decode_traces)
        records += decode(
            path.read_bytes(), Encoding.JSON if path.suffix == ".json" else Encoding.PROTOBUF
        ).records

    def comparable(row):
        groups = [json.loads(row[name]) for name in ("attribute_names", "metadata", "measures", "content")]
        sorted_into = [
            dict(zip(names, values, strict=True)) for names, values in zip(groups[0], groups[1:], strict=True)
        ]
        same = [
            row[name] for name in ("subject", "data_class", "tenant", "name", "envelope", "events", "blobs")
        ]
        return row["mapped"] and rows.decode_span(row["mapped"]), sorted(row["ids"]), sorted_into, same

    with opened_stores(tmp_path) as stores:
        scope = Scope("default", "ingest", tenant="acme", key_id="k1")
        with older_mapping():
            store(stores, scope, spans, logs)
        store(stores, scope, spans, logs)
        found = stored(stores, Scope("default", "admin"))
        rereader = Rereader(
            lambda blob: stores.blobs.get(scope, blob), lambda user: stores.subjects.mark(scope, user)
        )
        older, fresh = found[: len(found) // 2], found[len(found) // 2 :]
        changes = [rereader.reread(row) for row in older]

        assert not any(rereader.reread(row).columns for row in fresh)
    assert not any(change.left for change in changes) and sum(bool(one.columns) for one in changes) > 200
    for row, change, expected in zip(older, changes, fresh, strict=True):
        assert comparable(row | change.columns) == comparable(expected)


def langfuse(name, user, question, **more):
    attributes = {
        "langfuse.observation.type": "generation",
        "langfuse.observation.model.name": "gpt-4o-mini",
        "langfuse.observation.usage_details": '{"input": 120, "output": 30}',
        "langfuse.observation.input": question,
        "langfuse.user.id": user,
    }
    return TestSpan(name, attributes, **more)


def action(root):
    stage = {
        "butfor.action.id": f"a-{root.span_id}",
        "butfor.action.name": "refund",
        "butfor.action.stage": "execute",
    }
    return root.child("refund", stage | {"langfuse.session.id": "chat-77", "butfor.tenant": "other"})


def rail(root):
    return root.child("rail", {"rail.type": "input", "rail.name": "no jailbreaks", "rail.stop": True})


ROOT = langfuse("answer", "ada", "Ångström " + "long " * 20_000)
REFUND, RAIL = action(ROOT), rail(ROOT)
MENTION, OF_ERASED = langfuse("mention", "bo", "Ask cleo@example.com"), langfuse("theirs", "42", "Hello")
EXPIRED, MASKED = langfuse("expired", "di", "Gone"), langfuse("masked", "ed", "Mail ed@example.com")
FORGED = langfuse("forged", "fay", "Hi")
EDITED, UNSEALED, HIDDEN = action(FORGED), action(FORGED), rail(FORGED)


def tamper(stores, project):
    """An edit of sealed evidence, an action that was never sealed, and a remapping nobody asked for."""
    with older_mapping():
        store(stores, project, raw(FORGED, EDITED, HIDDEN))
    with closing(Ledger(stores, LedgerSettings())) as ledger:
        ledger.checkpoint(project)
    edited, hidden = (arrival_of(stores, project, span) for span in (EDITED, HIDDEN))
    groups = {
        "attribute_names": '[["butfor.action.id", "rail.type"], [], []]',
        "metadata": '["a-9", "input"]',
    }
    changes = RowChanges(rewritten={edited: {"name": "lookup"}, hidden: groups})
    Alterations(stores.engine).change_spans(project, changes)
    planted = RemapRow(False, "planted", dialects.MAPPING_VERSION, 3, time.time_ns(), time.time_ns())
    stores.records.put(project, tables.remapping.remappings, dataclasses.asdict(planted))


def misuse(stores, project):
    """What only a faulty or dishonest server would do in the name of a remapping."""
    store(stores, project, raw(EDITED, UNSEALED))
    stores.journal.add(project, "remapping", "request", "asked", {})
    edited, removed = (arrival_of(stores, project, span) for span in (EDITED, UNSEALED))
    changes = RowChanges(removed=[removed], rewritten={edited: {"name": "lookup"}})
    with (
        closing(Ledger(stores, LedgerSettings())) as ledger,
        ledger.sanctioning(project, Removal("remapping", "asked", changes.removed, changes.rewritten)),
    ):
        Alterations(stores.engine).change_spans(project, changes)


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    server = RunningServer(tmp_path_factory.mktemp("older"), admin_key=ADMIN_KEY, settle_seconds=0)
    with opened_stores(server.data_dir) as stores:
        project = Scope("default", "admin")
        with older_mapping():
            store(stores, Scope("default", "ingest", tenant="acme", key_id="k1"), raw(ROOT, REFUND, RAIL))
            store(stores, project, raw(MENTION, OF_ERASED, EXPIRED))
            policy = Policy(personal_data={"email": "pseudonymise"})
            preparer_for(stores).capture.versions.save(project, policy, None)
            store(stores, project, raw(MASKED))
        emptied = RowChanges(emptied={Expiry.CONTENT: [arrival_of(stores, project, EXPIRED)]})
        Alterations(stores.engine).change_spans(project, emptied)
        forged, misused = new_project(stores, "forged"), new_project(stores, "misused")
        with mock.patch.object(stores.records, "project_ids", lambda: ["forged"]):
            tamper(stores, forged)
        with mock.patch.object(stores.records, "project_ids", lambda: ["misused"]):
            misuse(stores, misused)
    with server:
        yield server


def verified(client, folder, name):
    with (path := folder / name).open("wb") as file:
        client.ledger.bundle(ROOT.trace_id, file)
    return verify(bundle.read(path)[0], PublicKey.parse(client.ledger.key()))


@pytest.mark.embedded
def test_a_remapping_changes_what_was_read_and_nothing_else_and_survives_a_kill(upgraded, tmp_path):
    def butfor(*arguments):
        environment = {"BUTFOR_URL": upgraded.url, "BUTFOR_KEY": ADMIN_KEY, "COLUMNS": None}
        result = CliRunner().invoke(app, arguments, env=environment, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def details(*spans):
        return [admin.get(span.path) for span in spans]

    admin = server_admin(upgraded)
    for erasure in [admin.post("/erasures", {"user_id": user}) for user in ("cleo@example.com", "42")]:
        completed(admin, erasure)
    settle(admin)
    before, untouched = details(ROOT, REFUND), details(MENTION, EXPIRED, MASKED)
    assert spans_of(admin, OF_ERASED.trace_id) == ["theirs"]  # nothing showed whose it was
    assert admin.get("/runs", filter="user = ada or tokens > 0 or guardrail.verdict = fail")["items"] == []
    assert "An older version has read 7 spans" in butfor("status")
    with Client(upgraded.url, ADMIN_KEY) as client:
        assert [record.mapped_again for record in verified(client, tmp_path, "old.zip").records] == [False]
        checkpoint = client.ledger.checkpoint()

        forecast = butfor("remap", "--dry-run")
        assert "Of 7 spans under an older mapping, 4 would change." in forecast
        assert f"the kind changes from other to guardrail     {ROOT.trace_id}".split() in [
            line.split()[1:] for line in forecast.splitlines()
        ]
        assert details(ROOT, REFUND) == before
        dry_run = client.remapping.state()["dry_run"]

        started = client.remapping.start()
        upgraded.kill()
        upgraded.start()
        *_, done = client.remapping.follow(started)

        assert (done["changed"], done["left"]) == (4, dry_run["left"])
        assert [(one["reason"], one["spans"]) for one in done["left"]] == [
            ("policy", 1),
            ("erased", 1),
            ("expired", 1),
        ]
        assert details(MENTION, EXPIRED, MASKED) == untouched
        for now, then in zip(details(ROOT, REFUND), before, strict=True):
            assert now["attributes"] == then["attributes"]
        chosen = (
            "user = ada and session = chat-77 and tenant = acme and tokens = 150 and guardrail.verdict = fail"
        )
        [run] = admin.get("/runs", filter=chosen)["items"]
        assert run["trace_id"] == ROOT.trace_id and run["usage"]["cost"] > 0
        assert admin.search("ångström") == [ROOT.trace_id]
        until(lambda: spans_of(admin, OF_ERASED.trace_id), lambda names: not names, pause=0.3)

        report = client.ledger.audit(checkpoint)
        assert (report["discrepancies"], report["remapping"]) == ([], {"changed": 1, "sealed_late": 1})
        new = verified(client, tmp_path, "new.zip")
        assert [(one.mapped_again, one.sealed_late) for one in new.records] == [(True, False), (True, True)]
        key = PublicKey.parse(client.ledger.key())
        assert new.problems == verify(bundle.read(tmp_path / "old.zip")[0], key).problems == []
    assert "older version" not in butfor("status") and "No span waits" in butfor("remap")

    completed(admin, admin.post("/erasures", {"user_id": "ada"}))
    assert spans_of(admin, ROOT.trace_id) == [] and audit(admin)["status"] == "passed"


@pytest.mark.embedded
def test_a_remapping_hides_no_tampering(upgraded):
    admin = server_admin(upgraded, "forged")
    done = until(lambda: admin.get("/remapping")["latest"], lambda now: now["step"] == "done", pause=0.3)

    said = [found["message"] for found in audit(admin)["discrepancies"]]
    assert [(one["reason"], one["spans"]) for one in done["left"]] == [("suspect", 1)]
    assert len(said) == 2 and "nobody had asked for it" in said[0] and "already differed" in said[1]

    said = [found["message"] for found in audit(server_admin(upgraded, "misused"))["discrepancies"]]
    assert "removed in the name of a remapping" in said[0] and "got other facts" in said[1]
