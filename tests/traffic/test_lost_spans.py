"""Figures stay as they were when spans are sampled out or expire, whatever is delivered afterwards."""

from dataclasses import replace

import pytest
from support.spans import agent
from support.traffic import Run

from butfor.server.investigation import run_index
from butfor.server.investigation.errors import SampledOutError
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.removal import Expiry

FIGURES = {
    "runs": 1,
    "spans": 4,
    "model_calls": 2,
    "tool_calls": 1,
    "errors": 0,
    "denials": 0,
    "tokens": 3000,
    "cost": 1.2,
    "run_latency": 1000,
    "model_latency": 400,
}


def a_run():
    run = Run(0, user="Ann", task="t-1", session="s-1", order="A-7")
    return run.chat("big", (900, 100), 400).tool("lookup").chat("small", (1500, 500), 200)


def figures(desk):
    answers = desk.metrics.answers(desk.scope, [desk.question(name, percentile=100) for name in FIGURES])
    return {answer.metric: pytest.approx(answer.total) for answer in answers}


def listed(desk):
    return desk.lists.runs(desk.scope, Selection(), "newest", None, 10).items


def warnings(desk, run):
    return {one.code: one.message for one in desk.traces.trace(desk.scope, run.trace_id).warnings}


def expire(desk, run):
    desk.index.expire(desk.scope, [run.trace_id], Expiry.ALL)
    desk.delete_spans(run)


def is_sampled_out(desk, run):
    try:
        desk.lists.sampled_out.refuse(desk.scope, run.trace_id)
    except SampledOutError:
        return True
    return False


@pytest.fixture
def run(desk):
    desk.record(run := a_run())
    return run


def test_copies_of_a_dropped_run_change_nothing_and_do_not_bring_it_back(desk, run):
    desk.drop(run)
    for copies in run.spans[1:2], run.spans:
        desk.send(*copies)
        assert is_sampled_out(desk, run)
        assert (figures(desk), listed(desk)) == (FIGURES, [])
        assert desk.lists.search(desk.scope, run.trace_id, None, 5).items == []
    overview = desk.lists.overview(desk.scope, Selection("call.kind = model and call.name = big"))
    assert (overview.runs, overview.sampled_out, overview.expired) == (1, 1, 0)
    assert desk.stores.statistics.counts(desk.scope).spans == 0
    assert "reads spans" in desk.ask("runs", filter="status = ok and attr.region != eu").notes[0]
    assert desk.mark(run) == {run.trace_id}


def test_an_expired_run_comes_back_only_whole_and_counts_once(desk, run):
    expire(desk, run)
    desk.send(*run.spans[:2])
    assert (figures(desk), listed(desk), desk.row(run).user_id) == (FIGURES, [], "")
    assert "2 other spans were removed by retention" in warnings(desk, run)["expired"]
    assert desk.lists.overview(desk.scope, Selection()).expired == 1
    desk.send(*run.spans[2:])
    assert (figures(desk), len(listed(desk)), warnings(desk, run)) == (FIGURES, 1, {})


@pytest.mark.parametrize("lose", [lambda desk, run: desk.drop(run), expire], ids=["dropped", "expired"])
def test_a_late_span_is_added_once(desk, run, lose):
    lose(desk, run)
    late = run.chat("big", (500, 0), 900).action("refund", "deny").spans[4:]
    more = {"spans": 7, "model_calls": 3, "denials": 1, "tokens": 3500, "cost": 1.7}
    expected = FIGURES | more | {"run_latency": 1530, "model_latency": 900}
    desk.send(late[0], run.spans[1])
    assert not is_sampled_out(desk, run)
    desk.index.catch_up(desk.scope)
    for _ in range(2):
        desk.send(*late)
        assert figures(desk) == expected
    desk.index.redo(desk.scope)
    desk.index.replace(desk.scope, [run.trace_id])
    assert figures(desk) == expected
    [shown] = listed(desk)
    assert (shown.workflow, shown.status, shown.spans, shown.models) == ("support", "ok", 7, ["big", "small"])
    assert desk.stores.statistics.counts(desk.scope).spans == 4
    assert list(warnings(desk, run)) == ["expired" if lose is expire else "sampled_out"]
    assert (shown.sampled_out_spans, shown.user_id) == ((0, None) if lose is expire else (3, "Ann"))
    desk.drop(run)
    desk.send(*run.spans)
    assert (figures(desk), listed(desk)) == (expected, [])


@pytest.mark.parametrize("lose", [lambda desk, run: desk.drop(run), expire], ids=["dropped", "expired"])
def test_a_part_that_is_delivered_again_is_not_explained_as_if_it_were_the_run(desk, lose):
    desk.record(run := a_run().tool("lookup", error="timeout").tool("lookup"))
    desk.explain_all()
    lose(desk, run)
    before = desk.stores.verdicts.get(desk.scope, [run.trace_id])
    desk.send(run.spans[-2])
    desk.explain_all()
    assert before and desk.stores.verdicts.get(desk.scope, [run.trace_id]) == before


def test_what_arrives_late_keeps_the_context_of_its_run(desk, run):
    desk.drop(run)
    desk.send(*run.action("refund", "allow", "committed").spans[4:])
    [task] = desk.tasks.of_traces(desk.scope, [run.trace_id]).values()
    for trace in desk.traces.trace(desk.scope, run.trace_id), task.traces[0]:
        assert (trace.workflow, trace.user_id, trace.task_id) == ("support", "Ann", "t-1")
    found = desk.lists.search(desk.scope, "A-7", None, 5)
    assert ([one.sampled_out_spans for one in found.items], found.sampled_out_total) == ([4], 0)


def test_a_late_root_names_the_run_and_its_total_of_tokens_is_not_added(desk):
    run = Run(0, "billing", error="broke", user="ann").chat("big", (900, 100), 400)
    run.root.attributes |= agent("billing") | {"gen_ai.usage.input_tokens": 900}
    desk.send(run.spans[1])
    desk.drop(run)
    desk.send(run.root)
    row = desk.row(run)
    assert (row.workflow, row.status, row.user_id, row.duration_ms) == ("billing", "error", "ann", 1000)
    assert (row.spans, row.errors, row.input_tokens, row.cost) == (2, 1, 900, 1.0)


def test_a_second_root_does_not_rename_the_run(desk, run):
    desk.drop(run)
    desk.send(replace(Run(1, "resumed", error="broke").root, trace_id=run.trace_id))
    row = desk.row(run)
    assert (row.workflow, row.status, row.duration_ms) == ("support", "error", 61_000)


def test_an_explanation_says_that_a_part_of_its_task_was_sampled_out(desk, run):
    desk.drop(run)
    later, other = (Run(5, task=task).action("refund", "allow", "committed") for task in ("t-1", "t-2"))
    desk.record(later, other)
    gaps = [
        [gap.code for gap in desk.explain(one).evidence_gaps if "sampled out" in gap.message]
        for one in (later, other)
    ]
    assert gaps == [["missing_spans"], []]


def test_new_prices_change_only_the_runs_that_are_stored(desk, run, monkeypatch):
    desk.record(Run(1).chat("big", (1000, 0)))
    desk.drop(run)
    desk.send(*run.spans)
    desk.index.catch_up(desk.scope)
    desk.price("big", 5000)
    desk.index.redo(desk.scope)
    with monkeypatch.context() as patch:
        patch.setattr(run_index, "_MAX_ROWS_FOR_A_READER", 0)
        assert "being counted again" in desk.ask("cost").notes[0]
    assert desk.ask("cost").series[0].values[:2] == pytest.approx([1.2, 5])


def test_a_kill_between_any_two_steps_loses_nothing(desk, run):
    def restart():
        desk.stores.cursors._known.clear()
        index = RunIndex(desk.stores, desk.traces)
        index.redo(desk.scope)
        list(index.work(desk.scope))
        return index

    judged = {run.trace_id: desk.row(run).received_ns}
    desk.mark(run)
    restart().bring_back(desk.scope, [run.trace_id])
    assert (figures(desk), len(listed(desk))) == (FIGURES, 1)
    assert (
        restart().sample_out(desk.scope, judged) == restart().sample_out(desk.scope, judged) == {run.trace_id}
    )
    desk.delete_spans(run)
    desk.send(run.spans[1])
    restart().bring_back(desk.scope, [run.trace_id])
    assert (figures(desk), listed(desk)) == (FIGURES, [])

    position = desk.index.indexed_through(desk.scope)
    desk.send(run.tool("lookup").spans[-1])
    restart()
    desk.stores.cursors.set(desk.scope, "runs.indexed", position)  # the row was written, its cursor not
    restart()
    assert figures(desk) == FIGURES | {"spans": 5, "tool_calls": 2}


def test_a_run_that_gained_a_span_since_it_was_judged_is_not_marked(desk, run):
    judged = {run.trace_id: desk.row(run).received_ns}
    desk.record(run.tool("lookup"))
    assert desk.index.sample_out(desk.scope, judged) == set()


def test_a_span_that_arrives_during_the_deletion_does_not_make_the_rest_vanish(desk, run):
    desk.mark(run)
    desk.send(late := run.tool("lookup").spans[-1])
    assert desk.row(run).missing_spans == 0
    desk.delete_spans(run)
    desk.send(late)
    assert (figures(desk), desk.row(run).missing_spans) == (FIGURES | {"spans": 5, "tool_calls": 2}, 4)


def test_rows_of_an_earlier_form_are_derived_again_or_keep_their_figures(desk, run):
    desk.record(gone := a_run())
    expire(desk, gone)
    calls = desk.ask("model_calls").total
    desk.stores.runs.put(desk.scope, [replace(desk.row(run), derived_ns=desk.row(run).derived_ns + 1)])
    assert desk.ask("model_calls").total == calls / 2  # that row lacks its calls
    desk.stores.cursors.set(desk.scope, "runs.form", 1)
    desk.send(*gone.spans[:2])
    list(desk.index.work(desk.scope))
    twice = {"runs": 2, "spans": 8, "model_calls": 4, "tool_calls": 2, "tokens": 6000, "cost": 2.4}
    assert figures(desk) == FIGURES | twice


def test_each_id_of_a_dropped_run_finds_it_and_totals_keep_it(desk, run):
    desk.drop(run)
    for text in run.trace_id.upper(), run.spans[2].span_id, "t-1", "s-1", "ann", ' "a-7" ':
        found = desk.lists.search(desk.scope, text, None, 5)
        assert ([one.trace_id for one in found.sampled_out], found.sampled_out_total) == ([run.trace_id], 1)
    for text, scope in ("lookup", desk.scope), ("", desk.scope), ("t-1", replace(desk.scope, tenant="other")):
        assert desk.lists.search(scope, text, None, 5).sampled_out == []
    [user] = desk.lists.groups(desk.scope, "user_id", Selection(), None, 5).items
    assert (user.runs, user.sampled_out, user.usage.cost) == (1, 1, pytest.approx(1.2))
