"""What happens between a decision to drop and the deletion, and what the ledger makes of it."""

import threading
from itertools import count
from types import SimpleNamespace

import pytest
from support.mixed_traffic import memory
from support.spans import TestSpan, tool

from butfor.server.investigation.errors import NotFoundError
from butfor.server.model.sampling import SamplingRule
from butfor.server.model.time import SECOND
from butfor.server.privacy.eraser import Request
from butfor.server.privacy.remover import Remover
from butfor.server.sampling import leftovers
from butfor.server.sampling.dropping import Dropper
from butfor.server.store.alterations import Alterations, RowChanges
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.outlines import Outlines
from butfor.server.store.tables.sampling import sampling_policies


class Killed(BaseException):
    """Nothing of the server catches it, so the stores are left as a kill would leave them."""


def before(monkeypatch, owner, step, act):
    """Does something once, just before the step."""
    original = getattr(owner, step)

    def interrupted(*arguments):
        monkeypatch.setattr(owner, step, original)
        act()
        return original(*arguments)

    monkeypatch.setattr(owner, step, interrupted)


def kill():
    raise Killed


def with_evidence(task):
    task.spans.append(
        task.spans[0].child("recall", memory("read", "prefs", "1"), start_ns=task.spans[0].start_ns)
    )
    return task


def test_whatever_arrives_before_the_deletion_saves_the_task(shop, monkeypatch):
    shop.turn_on()
    *saved, plain = shop.record(*map(with_evidence, shop.tasks(9)))
    early, extended, linked, continued, repeated, rated, reviewed, held = saved

    def arrive():
        shop.send(
            extended.spans[0].child("cancel", tool("cancel_order", {})),
            TestSpan("cancel", tool("cancel_order", {}), links=[linked.spans[0]]),
            TestSpan("cancel", tool("cancel_order", {}) | {"butfor.task.id": continued.task_id}),
            repeated.spans[1],
        )
        shop.services.run_index.catch_up(shop.scope)
        shop.rate(rated, "bad")
        shop.stores.preferences.set_review(shop.scope, reviewed.trace_id, "good")
        shop.services.privacy.holds.place(shop.scope, "task", held.task_id, "Case 7")

    def arrive_early():
        shop.send(early.spans[0].child("cancel", tool("cancel_order", {})))
        shop.services.run_index.catch_up(shop.scope)

    before(monkeypatch, Dropper, "_mark", arrive_early)
    before(monkeypatch, Dropper, "_last_look", arrive)
    shop.sweep()
    assert shop.listed(*saved, plain) == saved
    assert all(shop.rows(task) >= len(task.spans) for task in saved) and not shop.rows(plain)
    assert [shop.why(task)[0] for task in saved] == [
        *["late_arrival"] * 5,
        "negative_feedback",
        "reviewed",
        "held",
    ]

    shop.sweep()
    assert all("write" in shop.why(task) for task in (early, extended, linked, continued))
    assert (shop.rows(repeated), shop.audit().status) == (0, "passed")


def test_a_request_that_is_underway_is_waited_for_and_a_later_one_finds_nothing(shop, monkeypatch):
    shop.turn_on()
    reviewed, plain = shop.record(*shop.tasks(2))
    has_begun, is_awaited = threading.Event(), threading.Event()

    def review():
        with shop.sampling.changes.change():
            has_begun.set()
            is_awaited.wait()
            shop.stores.preferences.set_review(shop.scope, reviewed.trace_id, "bad")

    def look_for_it():
        assert shop.services.tasks.of_traces(shop.scope, [plain.trace_id]) == {}
        with pytest.raises(NotFoundError):
            shop.services.traces.stored(shop.scope, plain.trace_id)

    def begin():
        threading.Thread(target=review, daemon=True).start()
        has_begun.wait()
        before(monkeypatch, shop.sampling.changes, "have_ended", is_awaited.set)

    before(monkeypatch, Dropper, "_mark", begin)
    before(monkeypatch, Alterations, "change_spans", look_for_it)
    shop.sweep()
    assert shop.listed(reviewed, plain) == [reviewed]


def test_a_new_policy_or_a_new_declaration_stops_the_deletion(shop, monkeypatch):
    shop.turn_on()
    (task,) = shop.record(*shop.tasks(1))
    before(monkeypatch, Remover, "thin", lambda: shop.turn_on(enabled=False))
    shop.sweep()
    assert shop.listed(task) == [task]

    shop.turn_on(include_stored=True)
    declare = shop.stores.preferences.set_tool_effect
    before(monkeypatch, Remover, "thin", lambda: declare(shop.scope, "get_order", "write"))
    shop.sweep()
    shop.sweep()
    assert shop.why(task) == ["write"]


def test_a_span_that_comes_during_the_deletion_is_kept_and_the_run_still_counts_whole(shop, monkeypatch):
    shop.turn_on()
    (task,) = shop.record(*shop.tasks(1))

    def arrive():
        shop.send(task.spans[0].child("cancel", tool("cancel_order", {})))
        shop.services.run_index.catch_up(shop.scope)

    before(monkeypatch, Alterations, "change_spans", arrive)
    shop.sweep()
    shop.sweep()
    run = shop.stores.runs.get(shop.scope, [task.trace_id])[task.trace_id]
    assert (shop.rows(task), run.spans, run.missing_spans) == (1, len(task.spans) + 1, len(task.spans))
    assert {"write", "unfinished"} <= set(shop.why(task))


@pytest.mark.parametrize(("step", "is_deleted"), [("_last_look", False), ("half", True)])
def test_after_a_kill_a_task_is_whole_and_can_be_saved_or_else_goes_whole(
    shop, monkeypatch, step, is_deleted
):
    shop.turn_on()
    rated, plain = map(with_evidence, shop.tasks(2))
    plain.spans[2].attributes["app.essay"] = "A long story. " * 20_000
    shop.record(rated, plain)
    assert list(shop.stores.blobs.ids(shop.scope))
    change_spans = Alterations.change_spans

    def delete_half(alterations, scope, changes):
        change_spans(alterations, scope, RowChanges(changes.removed[::2]))
        kill()

    with monkeypatch.context() as patch, pytest.raises(Killed):
        if step == "half":
            patch.setattr(Alterations, "change_spans", delete_half)
        else:
            before(patch, Dropper, step, kill)
        shop.sweep()
    if not is_deleted:
        shop.rate(rated, "bad")
        list(shop.sampling.work(shop.scope))
    state = shop.sweep()
    assert (shop.rows(rated), shop.rows(plain)) == (0 if is_deleted else len(rated.spans), 0)
    assert (state.kept_runs, state.dropped_runs) == ((0, 2) if is_deleted else (1, 1))
    assert not list(shop.stores.blobs.ids(shop.scope))
    assert shop.audit().status == "passed"


def test_after_a_slow_search_for_files_the_next_waits_and_serves_all_drops_since(shop, monkeypatch):
    def files_after_a_drop():
        (task,) = shop.tasks(1)
        task.spans[2].attributes["app.essay"] = f"The story of {task.trace_id}. " * 8000
        shop.record(task)
        shop.sweep()
        assert shop.rows(task) == 0
        return len(list(shop.stores.blobs.ids(shop.scope)))

    clock = SimpleNamespace(time_ns=lambda: 0, monotonic_ns=count(step=60 * SECOND).__next__)
    monkeypatch.setattr(leftovers, "time", clock)
    shop.turn_on()
    assert [files_after_a_drop() for _ in range(3)] == [0, 1, 2]
    shop.turn_on(enabled=False)
    clock.time_ns = lambda: 20 * 60 * SECOND
    shop.sweep()
    assert not list(shop.stores.blobs.ids(shop.scope))


def test_copies_of_a_dropped_run_go_too_unless_someone_has_taken_them_up(shop):
    shop.turn_on()
    partly, reviewed = shop.record(*shop.tasks(2))
    shop.sweep()
    shop.send(*partly.spans[1:], *reviewed.spans)
    shop.stores.preferences.set_review(shop.scope, reviewed.trace_id, "good")
    shop.sweep()
    assert (shop.rows(partly), shop.listed(partly, reviewed), shop.why(reviewed)) == (
        0,
        [reviewed],
        ["reviewed"],
    )


def test_a_copy_of_a_dropped_run_stays_if_it_brings_an_evaluation(shop):
    shop.turn_on()
    (task,) = shop.record(*shop.tasks(1))
    shop.sweep()
    task.spans[0].events = [("gen_ai.evaluation.result", {"gen_ai.evaluation.score.label": "fail"})]
    shop.record(task)
    shop.sweep()
    assert (shop.listed(task), shop.why(task)) == ([task], ["failed_evaluation"])


def arrivals(shop, task):
    return [
        row.received_ns
        for row in Outlines(shop.stores.engine).of_traces(shop.scope, [task.trace_id])[task.trace_id]
    ]


def test_an_audit_reports_a_drop_that_no_policy_in_the_journal_allows(shop):
    remover = shop.services.privacy.remover
    (early,) = shop.record(with_evidence(*shop.tasks(1)))
    shop.turn_on(grace_seconds=3600)
    young, planted = shop.record(*map(with_evidence, shop.tasks(2)))
    for task, version in (early, 1), (young, 9):
        rows = arrivals(shop, task)
        remover.thin(shop.scope, version, rows, rows.copy)
    with shop.stores.records.writing() as connection:
        connection.execute(
            sampling_policies.update().filter_by(project=shop.scope.project), {"grace_seconds": 0}
        )
    shop.sweep()
    audit = shop.audit()
    assert (shop.rows(planted), audit.status, set(audit.counts)) == (0, "failed", {"removed"})
    assert audit.counts["removed"] == audit.sampling.removed >= 3
    assert all("no sampling policy in the journal allows" in one.message for one in audit.discrepancies)


def test_the_ledger_lets_no_evidence_of_an_action_or_a_memory_write_go_as_sampled_out(shop):
    shop.turn_on()
    for task in shop.record(*shop.tasks(1, "refund"), *shop.tasks(1, "memory_write")):
        rows = arrivals(shop, task)
        with pytest.raises(StoreUnavailableError, match="does not let sampling remove"):
            shop.services.privacy.remover.thin(shop.scope, 1, rows, rows.copy)
        assert shop.rows(task) == len(task.spans)


def test_a_rule_that_named_an_erased_person_goes_on_keeping_what_else_it_names(shop):
    rule = SamplingRule("For customer-77", "user = customer-77 or tenant = acme")
    shop.turn_on(rules=(rule,))
    shop.services.privacy.eraser.request(shop.scope, Request("customer-77", [], ""), "")
    of_acme, plain = shop.tasks(2)
    of_acme.spans[0].attributes["butfor.tenant"] = "acme"
    shop.record(of_acme, plain)
    assert (shop.sweep().backlog.waiting_for, shop.listed(plain)) == ("an erasure", [plain])
    list(shop.services.privacy.work(shop.scope))
    state = shop.sweep()
    assert "customer-77" not in repr(state.rules)
    assert (state.backlog.obstacle, shop.listed(of_acme, plain)) == (None, [of_acme])
