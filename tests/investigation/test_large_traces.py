"""A trace that arrives in many requests is not read again for each."""

import pytest
from support.spans import TestSpan

from butfor.server.investigation import judging, large_traces, run_index, verdict_index
from butfor.server.investigation.run_index import RunIndex


@pytest.fixture(autouse=True)
def _small_sizes(monkeypatch):
    monkeypatch.setattr(run_index, "_STEP_ROWS", 10)
    monkeypatch.setattr(verdict_index, "_STEP_ROWS", 10)
    monkeypatch.setattr(large_traces, "LARGE_SPANS", 5)
    monkeypatch.setattr(large_traces, "REST_SECONDS_A_SPAN", 100)


def listed_spans(shop, root):
    return shop.stores.runs.get(shop.scope, [root.trace_id])[root.trace_id].spans


@pytest.fixture
def growing(shop, traces_read):
    """Of its 41 spans, the list has the first 6."""
    root = TestSpan("long")
    shop.send(root, *(root.child("step") for _ in range(5)))
    for _ in range(7):
        list(shop.index.work(shop.scope))
        shop.send(*(root.child("step") for _ in range(5)))
    list(shop.index.work(shop.scope))
    assert (traces_read, listed_spans(shop, root)) == ([root.trace_id], 6)
    return root


def test_a_backlog_reads_a_trace_once_for_the_list_and_once_for_its_explanation(
    shop, traces_read, monkeypatch
):
    root, small = TestSpan("long"), TestSpan("short")
    shop.send(root, small, *(root.child("step") for _ in range(99)))
    list(shop.index.work(shop.scope))
    assert (traces_read.count(root.trace_id), listed_spans(shop, root), listed_spans(shop, small)) == (
        1,
        100,
        1,
    )
    explained, real = [], judging.outcome_of
    monkeypatch.setattr(
        judging, "outcome_of", lambda task, *rest: explained.append(task.trace_id) or real(task, *rest)
    )
    list(
        verdict_index.VerdictIndex(shop.stores, shop.tasks, shop.explanations, shop.index, 0).work(shop.scope)
    )
    assert sorted(explained) == sorted([root.trace_id, small.trace_id])


def test_other_runs_do_not_wait_for_a_large_one(shop, growing):
    shop.send(growing.child("step"), small := TestSpan("short"))
    list(shop.index.work(shop.scope))
    assert (listed_spans(shop, small), listed_spans(shop, growing)) == (1, 6)


def test_a_large_trace_is_listed_whole_after_its_rest(shop, growing, monkeypatch):
    monkeypatch.setattr(large_traces.LargeTraces, "_is_resting", lambda *_: False)
    list(shop.index.work(shop.scope))
    assert listed_spans(shop, growing) == 41


def test_a_reader_does_not_wait_for_the_rest_to_end(shop, growing):
    assert shop.index.current(shop.scope, [growing.trace_id])[growing.trace_id].spans == 41
    assert (shop.index.catch_up(shop.scope), listed_spans(shop, growing)) == (0, 41)


def test_a_restart_loses_nothing_that_was_put_off(shop, growing):
    list(RunIndex(shop.stores, shop.traces).work(shop.scope))
    assert listed_spans(shop, growing) == 41


def test_two_processes_that_take_turns_lose_nothing_that_either_put_off(shop, growing):
    other, second = RunIndex(shop.stores, shop.traces), TestSpan("long")
    shop.send(second, *(second.child("step") for _ in range(5)))
    list(other.work(shop.scope))
    shop.send(second.child("step"))
    list(other.work(shop.scope))
    assert (listed_spans(shop, growing), listed_spans(shop, second)) == (41, 6)
    assert (shop.index.catch_up(shop.scope), listed_spans(shop, second)) == (0, 7)
