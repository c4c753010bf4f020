"""Lawful removal on the real stores, and the ways in which an edit might try to pass as one."""

import io
import json
import threading
import time
import zipfile
from hashlib import sha256

import pytest
from support.refund import Refund
from support.spans import tool
from support.workshop import Workshop, opened_stores

from butfor.proofs.notes import PublicKey
from butfor.proofs.verification import verify
from butfor.server.ledger.documents import SEALED_COLUMNS, documents
from butfor.server.ledger.reviews import compare_reviews
from butfor.server.ledger.service import Ledger
from butfor.server.ledger.settings import LedgerSettings
from butfor.server.ledger.stored import Stored
from butfor.server.model.removal import Removal
from butfor.server.model.span import SpanRef
from butfor.server.model.task import Observation
from butfor.server.model.time import moment
from butfor.server.store.tables.ledger import audits, leaves, plans, salts


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    with opened_stores(tmp_path_factory.mktemp("sanctions")) as opened:
        yield opened


class Case(Workshop):
    def __init__(self, stores):
        super().__init__(stores)
        self.restart()
        stores.journal.add(self.scope, "erasure", "request", "ab12", {})
        self.keep_for(content_days=1e-12)
        self.refund = Refund()
        self.send(*self.refund.spans)
        self.observe(Observation(**self.refund.observation, observed_ns=time.time_ns()))
        self.rows = Stored(stores, self.scope).next_evidence(0, 2**62)
        self.propose, self.authorize, self.execute, self.observation = (
            row["received_ns"] for row in self.rows
        )

    def keep_for(self, **periods):
        self.stores.journal.add(self.scope, "expiry", "set", "retention", periods)

    def restart(self):
        self.ledger = Ledger(self.stores, LedgerSettings())

    def alter(self, command, received_ns):
        self.stores.engine.alter("spans", [f"{command} WHERE received_ns = {received_ns}"], {})

    def sanctioning(self, reason="erasure", **rows):
        return self.ledger.sanctioning(self.scope, Removal(reason, "ab12", **rows))

    def empty_observation(self, reason="erasure"):
        with self.sanctioning(reason, changed={self.observation: {"content": "[]"}}):
            self.alter("UPDATE content = '[]'", self.observation)

    def crash_within(self, work, **rows):
        """Leaves the stores as a kill would, with the removal announced and not settled."""
        with self.sanctioning(**rows):
            (plan,) = self.stores.records.rows(self.scope, plans)
        self.stores.records.put(self.scope, plans, plan._asdict())
        work()
        self.restart()

    def audit(self):
        audit = self.ledger.start_audit(self.scope)
        while audit.status == "running":
            time.sleep(0.01)
        assert audit.error is None
        return audit

    def harms(self):
        return [found.kind for found in self.audit().discrepancies]

    def seals(self):
        return {
            row.number: row
            for row in self.stores.records.rows(self.scope, salts, salts.c.source == "evidence")
        }

    def verified(self):
        self.tasks.forget()
        trace_id = self.refund.trace_id
        data = self.ledger.bundle(self.scope, lambda: self.tasks.of_traces(self.scope, [trace_id])[trace_id])
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return verify(
                {name: archive.read(name) for name in archive.namelist()}, PublicKey.parse(self.ledger.key)
            )


@pytest.fixture
def case(stores):
    return Case(stores)


def test_a_leaf_planted_at_the_last_position_does_not_stop_the_sealing(case):
    case.stores.records.put(case.scope, leaves, {"position": 2**63 - 1, "leaf": b"planted"})
    case.ledger.checkpoint(case.scope)
    assert case.seals().keys() == {row["received_ns"] for row in case.rows}


def test_lawful_removal_breaks_no_proof_and_destroys_the_salts(case):
    case.ledger.checkpoint(case.scope)
    before = case.seals()
    with case.sanctioning(removed=[case.propose, case.execute, 12345]):
        case.alter("DELETE", case.propose)
    case.empty_observation("expiry")
    audit, after = case.audit(), case.seals()
    assert (audit.status, audit.erasure.removed, audit.expiry.reduced) == ("passed", 1, 1)
    assert after.keys() == before.keys() - {case.propose}
    assert after[case.observation].secret[:48] != before[case.observation].secret[:48]
    result = case.verified()
    assert (result.problems, [record.reduced_by for record in result.records]) == ([], [None, None, "expiry"])

    case.alter("DELETE", case.execute)  # announced once, but that removal has ended
    assert case.harms() == ["removed"]


@pytest.mark.parametrize("edit", ["DELETE", "UPDATE content = '[1]'"])
@pytest.mark.parametrize("is_removed", [True, False])
def test_a_removal_does_not_hide_an_earlier_edit(case, edit, is_removed):
    case.ledger.checkpoint(case.scope)
    case.alter(edit, case.observation)
    if is_removed:
        with case.sanctioning(removed=[case.observation]):
            case.alter("DELETE", case.observation)
    else:
        case.empty_observation()
    (found,) = case.audit().discrepancies
    assert "already differed from the log when the erasure ab12" in found.message
    assert case.observation not in case.seals()


def test_the_action_id_that_names_a_row_leaves_the_record_store_with_it(case):
    def is_on_disk():
        case.stores.records.purge()
        return case.refund.action_id.encode() in case.stores.folder.records.read_bytes()

    case.ledger.checkpoint(case.scope)
    assert is_on_disk()
    times = [row["received_ns"] for row in case.rows]
    with case.sanctioning(removed=times):
        case.stores.engine.alter("spans", [f"DELETE WHERE received_ns IN {times}"], {})
    assert not is_on_disk()


def test_a_removal_that_nobody_asked_for_is_not_lawful(case):
    with case.ledger.sanctioning(case.scope, Removal("erasure", "planted", [case.propose])):
        case.alter("DELETE", case.propose)
    with case.sanctioning("expiry", removed=[case.authorize]):  # only content was set to expire
        case.alter("DELETE", case.authorize)
    case.keep_for(evidence_days=1e-12)
    with case.sanctioning("expiry", removed=[case.execute]):
        case.alter("DELETE", case.execute)
    erasure, expiry = case.audit().discrepancies
    assert "erasure planted" in erasure.message
    assert (expiry.received_at, expiry.kind) == (moment(case.authorize), "removed")


def test_after_a_crash_only_what_was_announced_is_lawful(case):
    def work():
        case.alter("DELETE", case.propose)
        case.alter("UPDATE name = 'x'", case.authorize)
        case.alter("UPDATE name = 'not announced'", case.execute)

    renamed = {"name": "x"}
    changed = {case.authorize: renamed, case.execute: renamed, case.observation: renamed}
    case.crash_within(work, removed=[case.propose], changed=changed)
    audit = case.audit()
    assert [(found.kind, found.span_id) for found in audit.discrepancies] == [
        ("altered", case.refund.execute.span_id)
    ]
    assert (audit.erasure.removed, audit.erasure.reduced) == (1, 1)


def test_an_announcement_that_the_server_did_not_make_permits_nothing(case):
    def work():
        (plan,) = case.stores.records.rows(case.scope, plans)
        forged = plan.plan.replace(case.propose.to_bytes(8), case.authorize.to_bytes(8))
        assert forged != plan.plan
        case.stores.records.put(case.scope, plans, {"plan": forged, "tag": plan.tag})
        case.alter("DELETE", case.authorize)

    case.crash_within(work, removed=[case.propose])
    assert case.harms() == ["removed"]


@pytest.mark.parametrize("is_removed", [True, False])
def test_bringing_back_what_was_erased_shows_also_after_the_next_erasure(case, is_removed):
    case.ledger.checkpoint(case.scope)
    seal, row = case.seals()[case.observation], case.rows[-1]

    def erase():
        if not is_removed:
            return case.empty_observation()
        with case.sanctioning(removed=[case.observation]):
            return case.alter("DELETE", case.observation)

    erase()
    case.alter("DELETE", case.observation)
    case.stores.engine.insert(
        "spans", ("project", *row), json.dumps([case.scope.project, *row.values()]).encode()
    )
    case.stores.records.put(case.scope, salts, seal._asdict())
    assert case.harms() == ["rolled_back"]
    erase()
    assert case.harms() == ["rolled_back"]


def test_whoever_asks_during_an_audit_gets_one_that_covers_what_they_have_seen(case, monkeypatch):
    is_halfway, may_end = threading.Event(), threading.Event()

    def slowly(*arguments):
        is_halfway.set()
        may_end.wait(60)
        return compare_reviews(*arguments)

    monkeypatch.setattr("butfor.server.ledger.audit.compare_reviews", slowly)
    first = case.ledger.start_audit(case.scope)
    assert is_halfway.wait(60)
    case.send(*Refund().spans)
    second, third = case.ledger.start_audit(case.scope), case.ledger.start_audit(case.scope)
    may_end.set()
    while second.status == "running":
        time.sleep(0.01)
    assert second is third
    assert (first.evidence, second.evidence, second.status) == (4, 7, "passed")


def test_a_stored_audit_cannot_be_made_to_pass_and_loses_its_action_ids_to_an_erasure(case):
    passed = case.audit()
    case.alter("UPDATE name = 'edited'", case.execute)
    failed = case.audit()
    case.restart()
    assert case.ledger.audit(case.scope, failed.id) == failed
    assert [found.action_id for found in failed.discrepancies] == [case.refund.action_id]
    case.empty_observation()
    assert [found.action_id for found in case.ledger.audit(case.scope, failed.id).discrepancies] == [None]

    rows = {row.id: row._asdict() for row in case.stores.records.rows(case.scope, audits)}
    edited = rows[failed.id] | {"report": rows[failed.id]["report"].replace(b"failed", b"passed")}
    for forged in edited, rows[passed.id] | {"id": failed.id}:
        case.stores.records.put(case.scope, audits, forged)
        assert case.ledger.audit(case.scope, failed.id) is None


def test_a_bundle_holds_what_was_observed_of_a_stock_tool(case):
    call = case.refund.root.child("send_mail", tool("send_mail", {"to": "a"}))
    case.send(call)
    case.observe(
        Observation("mail-1", "outbox", [], time.time_ns(), calls=[SpanRef(call.trace_id, call.span_id)])
    )
    result = case.verified()
    assert (result.problems, result.records[-1].name) == ([], "outbox")


def test_a_damaged_file_of_the_engine_is_an_alteration(stores):
    stores.engine.command("SYSTEM STOP MERGES spans", {})
    case = Case(stores)
    case.ledger.checkpoint(case.scope)
    ((part,),) = stores.engine.rows(f"SELECT _part FROM spans WHERE received_ns = {case.observation}", {})
    (path,) = stores.folder.engine.glob(f"store/*/*/{part}/data.bin")
    whole = path.read_bytes()
    path.write_bytes(bytes(byte ^ 1 for byte in whole))
    found = case.audit().discrepancies
    path.write_bytes(whole)
    stores.engine.command("SYSTEM START MERGES spans", {})
    assert {one.kind for one in found} == {"altered"}
    assert case.refund.action_id in [one.action_id for one in found]


def test_every_column_is_sealed_or_known_not_to_be(case):
    columns = {row[0] for row in case.stores.engine.rows("DESCRIBE spans", {})}
    assert columns - set(SEALED_COLUMNS) == {"project", "shard_key", "expired"}
    for row in case.rows[1], case.rows[-1]:
        for name in SEALED_COLUMNS[1:]:  # the first is in the leaf itself
            changed = row | {name: row[name] + {int: 1, str: "1", list: ["1"]}[type(row[name])]}
            assert documents(changed, {}.get) != documents(row, {}.get), name


def test_the_sealed_bytes_of_a_row_are_fixed():
    row = dict.fromkeys(SEALED_COLUMNS, "") | {"received_ns": 1, "start_ns": 2, "digest": 3}
    row |= {"record": "span", "name": 'é"\n\x01/', "ids": ["i"], "blobs": [], "origin": '{ "a" : 1E+2 }'}
    row |= {"attribute_names": '[["m","butfor.claim"],[],["c"]]', "metadata": '["\\u00e9 ","failed"]'}
    row |= {"measures": "[]", "content": "[1.0]", "envelope": '["",2,3,0,0,"",0,[]]', "events": '["e"]'}
    row |= {"mapping_version": 4, "mapped": '{"error":"e","details":{"butfor.action.digest":"d","x":"y"}}'}
    assert [part.decode() for part in documents(row, {}.get)] == [
        '{"record":"span","trace_id":"","span_id":"","name":"é\\"\\n\\u0001/","start_ns":2,"tenant":"",'
        '"api_key_id":"","span":{"parent_id":"","start_ns":2,"end_ns":3,"otel_kind":0,"status_code":0,'
        '"dropped":0},"attributes":{"butfor.claim":"failed"}}',
        '{"attributes":{"c":1.0},"other_attributes":{"m":"\\u00e9 "},"measures":{},"status_and_events":["e"],'
        '"links":[],"trace_state":"","origin":{"a":1E+2},"reading":{"error":"e","digest":"d"},"files":{},'
        f'"checksums":[3,"{sha256().hexdigest()}"]}}',
        '{"data_class":"","subject":"","subject_key_id":"","mapping_version":4,"ids":["i"],'
        '"span":{"details":{"x":"y"}}}',
    ]
