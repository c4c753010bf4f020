"""The ways of reading that spare a long table give what going through all of it would."""

import json
import random
import tempfile
from contextlib import closing

import pytest

from butfor.server.model.filter import AllOf, AnyTrace, where
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.store import run_ranking, search, spans, table_length
from butfor.server.store.measures import MEASURES, Sought
from butfor.server.store.metrics import MetricStore, Rest, Rows
from butfor.server.store.run_walk import walk
from butfor.server.store.runs import RunStore
from butfor.server.store.stores import Stores

PROJECT, ACME = Scope("default", "admin"), Scope("default", "admin", tenant="acme")
HOUR = 3600 * SECOND
RANKS = {
    "newest": lambda run: run["start_ns"],
    "oldest": lambda run: -run["start_ns"],
    "slowest": lambda run: run["duration_ms"],
}


def insert(stores, table, rows):
    lines = "\n".join(json.dumps(["default", *row.values()]) for row in rows)
    stores.engine.insert(table, ["project", *rows[0]], lines.encode())


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder, temporary_folder = tmp_path_factory.mktemp("long"), tempfile.tempdir
    with closing(Stores(folder, min_free_bytes=0)) as opened:
        opened.engine.command("SYSTEM STOP MERGES runs", {})
        yield opened
    tempfile.tempdir = temporary_folder


@pytest.fixture(scope="module")
def runs(stores):
    """The latest row of each. A later row differs from an earlier one in all that lists go by."""
    chance, latest = random.Random(1), {}
    for version, count in enumerate((120, 60, 60, 20), 1):
        rows = [
            {
                "trace_id": f"{number:032x}",
                "derived_ns": version,
                "start_ns": chance.randrange(60) * HOUR // 2,
                "duration_ms": chance.randrange(30),
                "status": chance.choice(["ok", "ok", "error"]),
                "tenant": chance.choice(["acme", "bolt"]),
                "tenant_count": chance.choice([1, 1, 1, 2]),
                "dropped": chance.random() < 0.2,
            }
            for number in chance.sample(range(120), count)
        ]
        insert(stores, "runs", rows)
        latest |= {row["trace_id"]: row for row in rows}
    return list(latest.values())


@pytest.fixture(autouse=True)
def as_if_long(monkeypatch):
    monkeypatch.setattr(table_length, "SHORT_ROWS", 0)
    monkeypatch.setattr(run_ranking, "_SPARE_ROWS", (10, 25))


@pytest.mark.parametrize(
    ("scope", "order"), [(PROJECT, "newest"), (PROJECT, "oldest"), (PROJECT, "slowest"), (ACME, "newest")]
)
def test_pages_hold_the_latest_row_of_each_run_once(stores, runs, scope, order):
    shown = [run for run in runs if run["status"] == "ok" and not run["dropped"]]
    shown = [run for run in shown if scope is PROJECT or (run["tenant"], run["tenant_count"]) == ("acme", 1)]
    found, after = [], None
    while page := stores.runs.page(scope, where("status", "=", "ok"), order, after, 15):
        found += [(row.trace_id, row.derived_ns) for _, row in page]
        after = page[-1][0]
    shown.sort(key=lambda run: (RANKS[order](run), run["trace_id"]), reverse=True)
    assert found == [(run["trace_id"], run["derived_ns"]) for run in shown]


def test_runs_that_began_together_come_once_across_windows(stores, runs):
    newest_first = sorted(runs, key=lambda run: (run["start_ns"], run["trace_id"]), reverse=True)
    for all_traffic in False, True:
        walked = [run.trace_id for run in walk(stores.engine, PROJECT, AllOf(), all_traffic, 50)]
        assert walked == [run["trace_id"] for run in newest_first if all_traffic or not run["dropped"]]


def test_runs_by_their_ids_are_as_their_latest_rows_say(stores, runs):
    found = stores.runs.get(PROJECT, [run["trace_id"] for run in runs])
    stored = {run["trace_id"]: run["derived_ns"] for run in runs if not run["dropped"]}
    assert {trace_id: row.derived_ns for trace_id, row in found.items()} == stored


def test_lists_and_near_runs_are_read_from_the_projection(stores, runs, monkeypatch):
    asked, rows, is_ok = [], stores.engine.rows, where("status", "=", "ok")
    monkeypatch.setattr(stores.engine, "rows", lambda *query: asked.append(query) or rows(*query))
    stores.runs.page(PROJECT, AllOf(), "newest", None, 5)
    stores.runs.page(ACME, AllOf((is_ok, where("started", "<", 9 * HOUR))), "oldest", (-HOUR, "f"), 5)
    RunStore(stores.engine).nearest(PROJECT, AllOf(), 7 * HOUR, (AnyTrace(()), is_ok), 2)
    MetricStore(stores.engine).derived_from(PROJECT, HOUR, 9 * HOUR)
    by_time = [(sql, values) for sql, values in asked if "start_ns" in sql and "FINAL" not in sql]
    assert len(by_time) >= 4
    for sql, values in by_time:
        assert "ReadFromMergeTree (by_start)" in str(rows(f"EXPLAIN {sql}", values)), sql


@pytest.mark.parametrize(("limit", "tolerance_ns"), [(4, 0), (9, 3 * HOUR), (80, 0)])
def test_the_nearest_runs_are_those_of_the_whole_table(stores, runs, monkeypatch, limit, tolerance_ns):
    good = [run["trace_id"] for run in runs if not run["dropped"] and run["start_ns"] > 25 * HOUR][:2]
    asked = (
        PROJECT,
        AllOf(),
        7 * HOUR,
        (AnyTrace(tuple(good)), where("status", "=", "ok")),
        limit,
        tolerance_ns,
    )
    in_windows = RunStore(stores.engine).nearest(*asked)
    monkeypatch.setattr(table_length, "SHORT_ROWS", 10**6)
    assert in_windows == RunStore(stores.engine).nearest(*asked)
    assert (len(in_windows), {run.trace_id for run in in_windows[:2]}) == (limit, set(good))


def test_a_metric_skips_old_parts_and_counts_no_replaced_row(stores, runs):
    project, count, metrics = Scope("recent", "admin"), Sought(MEASURES["runs"]), MetricStore(stores.engine)
    for version, starts in enumerate(({"a": 1, "b": 1}, {"b": 5, "c": 5, "d": 5}, {"c": 1}), 1):
        lines = "\n".join(json.dumps(["recent", key, version, start]) for key, start in starts.items())
        stores.engine.insert("runs", ["project", "trace_id", "derived_ns", "start_ns"], lines.encode())
    assert (metrics.derived_from(project, 5, 6), metrics.derived_from(project, 7, 8)) == (2, None)
    cells = metrics.cells(project, Rows("runs", AllOf(), (5,), 6, derived_from_ns=2), [count])
    assert cells[count][Rest.ALL, None].value == 2


@pytest.fixture(scope="module")
def firsts(stores):
    """When each trace first has the word. Traces overlap, and one is found only through an observation."""
    chance, rows = random.Random(2), []

    def add(trace_id, start_ns, name, record="span", ids=()):
        place = {"received_ns": len(rows) + 1, "trace_id": trace_id, "span_id": f"{len(rows):016x}"}
        rows.append({**place, "record": record, "start_ns": start_ns, "name": name, "ids": ids})

    for number in range(40):
        for _ in range(chance.choice([1, 3, 9])):
            add(f"{number:032x}", number + chance.randrange(12), chance.choice(["walrus", "walrus", "seal"]))
    add("f" * 32, 30, "acted", ids=["act-1"])
    add("", 0, "walrus", "observation", ["act-1"])
    insert(stores, "spans", rows + [row | {"received_ns": row["received_ns"] + 1000} for row in rows[::3]])
    found = sorted((row for row in rows if row["name"] != "seal"), key=lambda row: -row["start_ns"])
    return {row["trace_id"]: row["start_ns"] for row in found if row["trace_id"]}, len(rows) - 1


@pytest.mark.parametrize("latest_rows", [12, 60, 1000])
def test_a_common_word_gives_each_trace_once_by_its_first_match(stores, firsts, monkeypatch, latest_rows):
    monkeypatch.setattr(search, "_LATEST_ROWS", latest_rows)
    found = []
    while page := stores.search.traces(PROJECT, "walrus", found[-1] if found else None, 8):
        found += page
    expected = sorted(((start_ns, trace_id) for trace_id, start_ns in firsts[0].items()), reverse=True)
    assert [(hit.start_ns, hit.trace_id) for hit in found] == expected


def test_spans_are_counted_once(stores, firsts):
    assert stores.spans.counts(PROJECT) == spans.Counts(firsts[1], 41)


def test_more_spans_than_the_memory_allows_are_counted_on_disk(stores, monkeypatch):
    assert stores.spans.counts(large := Scope("large", "admin")) == spans.Counts(0, 0)
    stores.engine.command(  # the engine spills no fewer than 100,000 keys
        "INSERT INTO spans (project, received_ns, record, trace_id, span_id) SELECT 'large', number, 'span', "
        "toString(number % 400), toString(number % 120000 DIV 400) FROM numbers(140000)",
        {},
    )
    monkeypatch.setattr(spans, "_COUNTING_BYTES", 1)
    assert stores.spans.counts(large) == spans.Counts(120_000, 400)
    assert stores.engine.rows("SELECT 1 FROM system.events WHERE event = 'ExternalAggregationWritePart'", {})
