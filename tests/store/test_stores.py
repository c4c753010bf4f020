"""The stores against the real engine in this process: scope, round trips and stalls."""

import asyncio
import json
import resource
import secrets
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.parts import preparer_for
from support.spans import TestSpan, tool, trace_request

from butfor.server import otlp
from butfor.server.ingest import receiver
from butfor.server.ingest.observations import record_observations
from butfor.server.ingest.rates import Rates
from butfor.server.ingest.refusals import Refusals
from butfor.server.investigation import explanations, tasks
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.traces import Traces
from butfor.server.investigation.verdict_index import VerdictIndex
from butfor.server.model.blast_radius import Source
from butfor.server.model.drill import AnswerKey, DrillAnswer, DrillMarks
from butfor.server.model.filter import AllOf, field_named, where
from butfor.server.model.price import Price
from butfor.server.model.raw import Event, Origin, RawSpan
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.model.task import Observation
from butfor.server.store import tables
from butfor.server.store.checks import QueuedCheck
from butfor.server.store.drills import DrillRow
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.rows import memory_tag
from butfor.server.store.run_traits import Population
from butfor.server.store.source_uses import Wanted
from butfor.server.store.stores import Stores

OURS = Scope("default", "admin", tenant="acme")
STRANGERS = [Scope("other", "admin"), Scope("default", "admin", tenant="bolt")]


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder, temporary_folder = tmp_path_factory.mktemp("stores"), tempfile.tempdir
    opened = Stores(folder, min_free_bytes=0)
    with opened.records.writing() as connection:
        connection.execute(tables.projects.insert().values(id="other", name="Other", created_ns=0))
    yield opened
    opened.close()
    tempfile.tempdir = temporary_folder


@pytest.fixture(scope="module")
def preparer(stores):
    return preparer_for(stores)


@pytest.fixture(scope="module")
def span(stores, preparer):
    context = {"session.id": "s1", "user.id": "ann", "butfor.tenant": "bolt"}
    context |= {"butfor.memory.operation": "write", "butfor.memory.key": "notes"}
    span = TestSpan("tool", tool("refund", {"order": "A-1"}, "long " * 20_000) | context)
    records = otlp.decode_traces(json.dumps(trace_request([span])).encode(), otlp.Encoding.JSON).records
    stores.writer.write(OURS, preparer.span_rows(OURS, records)).result()
    RunIndex(stores, Traces(stores)).catch_up(OURS)
    return span


def reads(stores, scope, span):
    ids, everything = [span.trace_id], AllOf()
    document, memory = Wanted(Source("document", "A-1")), Wanted(accesses=[("write", "notes", "")])
    population = Population(everything, everything, with_attributes=True)
    (blob,) = (path.name for path in stores.folder.blobs.rglob("*") if path.is_file())
    return {
        "traces": stores.spans.traces(scope, ids),
        "raw": stores.spans.raw_spans(scope, ids),
        "by id": stores.spans.spans_with_ids(scope, ["s1"], [], 9),
        "blob": stores.spans.blob(scope, blob),
        "counts": stores.spans.counts(scope).spans,
        "arrivals": stores.spans.arrivals(scope, 0, 2**62, 9).trace_ids,
        "backlog": stores.spans.backlog(scope, 0).rows,
        "search": stores.search.traces(scope, "A-1", None, 9),
        "matches": stores.search.spans(scope, span.trace_id, "A-1"),
        "run": stores.runs.get(scope, ids),
        "page": stores.runs.page(scope, where("text", "~", "A-1"), "newest", None, 9),
        "nearest": stores.runs.nearest(scope, everything, 0, [], 9),
        "overview": stores.statistics.overview(scope, everything, None, None).runs,
        "run counts": stores.statistics.counts(scope).traces,
        "groups": stores.statistics.groups(scope, "user_id", everything, None, 9),
        "values": stores.statistics.values(scope, field_named("user"), "", "", 9),
        "tools": stores.statistics.tools(scope, 9),
        "uses": stores.source_uses.page(scope, document, everything, None, 9)[0],
        "memory writers": stores.source_uses.memory_writers(scope, memory, 9)[0],
        "tenants of a memory": stores.source_uses.one_of_each_tenant(scope, memory, 9),
        "memory history": stores.memory_uses.before(scope, [memory_tag("write", "notes")], "acme", None, 9),
        "whole": stores.traits.whole(scope, population)[1],
        "traits": stores.traits.groups(scope, population, 9)[0].runs,
        "combinations": stores.traits.combinations(scope, population, [("tool", "refund")]),
        "senders": stores.statistics.senders(scope, 9),
    }


def test_the_owner_reads_everything(stores, span):
    assert [name for name, found in reads(stores, OURS, span).items() if not found] == []


@pytest.mark.parametrize("scope", STRANGERS, ids=["project", "tenant"])
def test_a_stranger_reads_nothing(stores, span, scope):
    assert [name for name, found in reads(stores, scope, span).items() if found] == []


def test_observations_and_actions_stay_in_their_scope(stores, preparer):
    action = TestSpan("pay", {"butfor.action.id": "pay-1", "butfor.action.name": "pay"})
    records = otlp.decode_traces(json.dumps(trace_request([action])).encode(), otlp.Encoding.JSON).records
    stores.writer.write(OURS, preparer.span_rows(OURS, records)).result()
    calls = [SpanRef(action.trace_id, action.span_id)]
    record_observations(
        stores.writer, preparer, OURS, [Observation("pay-1", "db", [{"id": "row-7"}], 1, "bolt", calls=calls)]
    )
    for scope in (OURS, *STRANGERS):
        found = (
            stores.observations.of_actions(scope, ["pay-1"]),
            stores.observations.of_actions_and_calls(scope, [], [action.trace_id]),
            stores.search.traces(scope, "row-7", None, 9),
            stores.action_spans.arrivals(scope, [], 0, 2**62, 9).trace_ids,
            stores.action_spans.names(scope, [], 0, 9),
        )
        assert [len(part) for part in found] == [scope is OURS] * 5


def test_reconcilers_and_their_queue_stay_in_their_project(stores):
    other = STRANGERS[0]
    stores.reconcilers.declare(OURS, {"action:pay": "{}"}, "outside", 1)
    stores.checks.add(OURS, [QueuedCheck("action:pay", SpanRef("t", "s"), "t", due_ns=0)])
    stores.reconcilers.forget(other, ["action:pay"])
    for scope, count in (other, 0), (OURS, 1):
        leased = stores.checks.lease(scope, ["action:pay"], 9, 0)
        found = leased, stores.reconcilers.all(scope), stores.checks.backlogs(scope)
        assert [len(part) for part in found] == [count] * 3


def test_a_lease_that_has_ended_passes_on_and_its_first_holder_cannot_end_the_check(stores):
    stores.checks.add(OURS, [QueuedCheck("action:mail", SpanRef("t", "s"), "t", due_ns=0)])
    (first,) = stores.checks.lease(OURS, ["action:mail"], 9, 0)
    (second,) = stores.checks.lease(OURS, ["action:mail"], 9, 10**12)
    stores.checks.settle(OURS, {first: None})
    assert (
        stores.checks.lease(OURS, ["action:mail"], 9, 0),
        "action:mail" in stores.checks.backlogs(OURS),
    ) == ([], True)
    stores.checks.settle(OURS, {second: None})
    assert "action:mail" not in stores.checks.backlogs(OURS)


def test_a_row_carries_the_keys_tenant_and_a_hashed_subject(stores, span, preparer):
    columns = "tenant, subject, data_class, shard_key = cityHash64(trace_id)"
    sql = f"SELECT {columns} FROM spans WHERE trace_id = {{id:String}}"
    (row,) = stores.engine.rows(sql, {"id": span.trace_id})
    assert row == ("acme", stores.subjects.mark(OURS, "ann"), "trace", 1)
    assert (
        len({row[1], stores.subjects.mark(STRANGERS[0], "ann"), stores.subjects.mark(OURS, "bob"), "ann"})
        == 4
    )


def test_records_stay_in_their_project(stores):
    records, other = stores.preferences, STRANGERS[0]
    records.set_review(OURS, "t1", "good")
    records.set_price(OURS, Price("m", 1, 2))
    records.set_tool_effect(OURS, "refund", "write")
    records.remove_review(other, "t1")
    assert not (records.remove_price(other, "m") or records.remove_tool_effect(other, "refund"))
    for scope, count in (OURS, 1), (other, 0):
        found = records.reviews(scope, ["t1"]), records.prices(scope), records.tool_effects(scope)
        assert [len(part) for part in found] == [count] * 3


@pytest.mark.parametrize("scope", STRANGERS, ids=["project", "tenant"])
def test_a_stranger_neither_reads_nor_changes_a_drill(stores, scope):
    drills, key = stores.drills, AnswerKey(["model"], ["ann"], "absent")
    row = DrillRow(f"for-{scope.project}", 1, None, "t1", "Where is order A-1?", key, [], 600)
    drills.add(OURS, row)
    assert (drills.get(scope, row.id), drills.newest(scope, None, None)) == (None, [])
    assert not drills.start(scope, row.id, "bob", 2)
    assert not drills.answer(scope, row.id, DrillAnswer(), DrillMarks(True, True, True, True), 3)
    assert not drills.remove(scope, row.id)
    assert drills.get(OURS, row.id) == row


awkward_text = st.text(st.sampled_from('\\"{}[],: \n\t\0u0é退🙂') | st.characters(codec="utf-8"), max_size=12)
scalars = (
    awkward_text
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.booleans()
    | st.none()
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(awkward_text, inner, max_size=3),
    max_leaves=5,
)
known_keys = st.sampled_from(
    ["input.value", "session.id", "gen_ai.usage.input_tokens", "butfor.key.x", "butfor.kind"]
)
attributes = st.dictionaries(awkward_text | known_keys, values, max_size=4)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.tuples(awkward_text, attributes), min_size=8, max_size=12))
def test_any_span_comes_back_as_it_was_stored(stores, preparer, samples):
    scope, trace_id = Scope("default", "admin", tenant="round trips"), TestSpan("").trace_id
    spans = [
        RawSpan(
            trace_id,
            f"{n + 1:016x}",
            "",
            text,
            1,
            2**63 - 1,
            found,
            Origin(found, text),
            1,
            2,
            text,
            [Event(text, 3, found)],
        )
        for n, (text, found) in enumerate(samples)
    ]
    stores.writer.write(scope, preparer.span_rows(scope, spans)).result()
    assert stores.spans.raw_spans(scope, [trace_id]) == {SpanRef(trace_id, raw.span_id): raw for raw in spans}
    assert list(RunIndex(stores, Traces(stores)).current(scope, [trace_id])) == [trace_id]


async def export(taker, span):
    body = orjson.dumps(trace_request([span]))

    async def chunks():
        yield body

    scope = Scope("default", "ingest", tenant="stalls")
    try:
        return await taker.receive(
            scope, receiver.Export("traces", otlp.Encoding.JSON, chunks(), "", len(body))
        )
    except receiver.RefusedError as refusal:
        return refusal.status, str(refusal)


def test_a_stalled_store_gives_503_holds_no_more_than_its_budget_and_recovers(stores, preparer, monkeypatch):
    resumed, insert = threading.Event(), stores.engine.insert
    monkeypatch.setattr(stores.engine, "insert", lambda *arguments: resumed.wait() and insert(*arguments))
    monkeypatch.setattr(receiver, "COMMIT_SECONDS", 1)
    monkeypatch.setattr(receiver, "MAX_PENDING_BYTES", 25_000)
    taker = receiver.Receiver(preparer, stores.writer, Rates(1, 1), Refusals(stores.peers))
    spans = [TestSpan("work", {"note": "x " * 5000}) for _ in range(3)]

    async def export_all():
        return await asyncio.gather(*(export(taker, span) for span in spans))

    try:
        stalled, busy = (
            (503, "The span store did not answer in 1 seconds"),
            (503, "The server is busy. Send the request again shortly."),
        )
        assert asyncio.run(export_all()) == [stalled, stalled, busy]
    finally:
        resumed.set()
    monkeypatch.setattr(receiver, "COMMIT_SECONDS", 60)
    assert [asyncio.run(export(taker, span)) for span in spans] == [[]] * 3
    assert (stores.spans.counts(Scope("default", "admin", tenant="stalls")).spans, taker.pending_bytes) == (
        3,
        0,
    )


@contextmanager
def files_cut_short_at(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def write_noise(stores, preparer, scope, size):
    span = TestSpan("noise")
    raw = RawSpan(span.trace_id, span.span_id, "", "noise", 1, 2, {"note": secrets.token_hex(size)}, Origin())
    stores.writer.write(scope, preparer.span_rows(scope, [raw])).result()
    return span.trace_id


def test_an_insert_that_the_disk_cuts_short_is_not_acknowledged(stores, preparer):
    scope = Scope("default", "admin", tenant="torn inserts")
    kept = write_noise(stores, preparer, scope, 1)
    # The row fits in its temporary file. The files that describe the new part do not.
    with files_cut_short_at(1500), pytest.raises(StoreUnavailableError, match="cut short"):
        write_noise(stores, preparer, scope, 1)
    assert (len(stores.spans.raw_spans(scope, [kept])), stores.engine.detached_parts()) == (1, [])


def test_a_merge_that_the_disk_cuts_short_loses_nothing(stores, preparer, caplog):
    scope = Scope("default", "admin", tenant="torn merges")
    with suppress(StoreUnavailableError):  # refused if a merge in the background met an earlier test's limit
        write_noise(stores, preparer, scope, 1)
    caplog.clear()
    trace_ids = [write_noise(stores, preparer, scope, 30_000) for _ in range(3)]
    with files_cut_short_at(50_000), suppress(StoreUnavailableError):
        stores.engine.rows("OPTIMIZE TABLE spans FINAL", {})
    with suppress(StoreUnavailableError):
        write_noise(stores, preparer, scope, 1)
    assert "A write to the disk failed" in caplog.text
    assert (len(stores.spans.raw_spans(scope, trace_ids)), stores.engine.detached_parts()) == (3, [])


@pytest.mark.parametrize(
    ("module", "step", "is_odd", "workflow_of_odd"),
    [
        (tasks, "assemble", lambda spans: spans[0].name == "odd", "other"),
        (explanations, "choose_baselines", lambda task: task.traces[0].name == "odd", "refund"),
    ],
)
def test_a_fault_in_one_task_does_not_stop_the_others_being_explained(
    stores, preparer, monkeypatch, module, step, is_odd, workflow_of_odd
):
    project, real = Scope(f"faulty-{step}", "admin"), getattr(module, step)
    with stores.records.writing() as connection:
        connection.execute(tables.projects.insert().values(id=project.project, name=step, created_ns=0))
    monkeypatch.setattr(module, step, lambda first, *rest: 1 / 0 if is_odd(first) else real(first, *rest))
    workflows = ["refund"] * 3 + [workflow_of_odd] + ["refund"] * 3
    spans = [
        TestSpan("odd" if n == 3 else "run", {"gen_ai.workflow.name": w}) for n, w in enumerate(workflows)
    ]
    records = otlp.decode_traces(json.dumps(trace_request(spans)).encode(), otlp.Encoding.JSON).records
    stores.writer.write(project, preparer.span_rows(project, records)).result()
    traces = Traces(stores)
    runs, read = RunIndex(stores, traces), tasks.Tasks(stores, traces)
    runs.catch_up(project)
    verdicts = VerdictIndex(stores, read, explanations.Explanations(stores, read, runs), runs, 0)
    list(verdicts.work(project))
    assert verdicts.lag_seconds(project) == 0
    explained = stores.verdicts.get(project, [one.trace_id for one in spans])
    assert explained.keys() == {one.trace_id for one in spans if one.name == "run"}


def test_the_engines_columns_are_those_that_data_folders_have(stores):
    """Some types follow from the model. A column may be added, but one that changes needs a migration."""
    columns = (
        "SELECT table, name, type FROM system.columns WHERE database = 'butfor' ORDER BY table, position"
    )
    kept = (Path(__file__).parents[1] / "data/engine_columns.tsv").read_text().splitlines()
    assert ["\t".join(row) for row in stores.engine.rows(columns, {})] == kept
