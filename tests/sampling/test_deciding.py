import json
from datetime import UTC, datetime

from support.mixed_traffic import memory
from support.spans import TestSpan, agent, chat, say, tool

from butfor.server.evaluation.feedback.given import NewFeedback
from butfor.server.guardrails.figures import Site
from butfor.server.investigation import task_members
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.blast_radius import Source
from butfor.server.model.sampling import Policy, SamplingRule
from butfor.server.sampling import gathering
from butfor.server.store import tables
from butfor.server.store.tables.scores import waiting_judgements


def test_runs_from_before_stay_unless_they_are_included_and_young_ones_always_do(shop):
    old, begun = shop.record(*shop.tasks(2))
    assert not shop.sampling.state(shop.scope).enabled
    shop.turn_on()
    (new,) = shop.record(*shop.tasks(1))
    shop.send(begun.spans[0].child("afterthought", start_ns=begun.spans[0].start_ns))
    shop.sweep()
    assert shop.listed(old, begun, new) == [old, begun]
    assert "before sampling was turned on" in shop.sampling.of_run(shop.scope, old.trace_id).summary

    shop.turn_on(include_stored=True, grace_seconds=3600)
    assert shop.sweep().backlog.in_grace == 2
    assert shop.sampling.of_run(shop.scope, old.trace_id).state == "undecided"
    shop.turn_on(include_stored=True)
    assert (shop.sweep().dropped_runs, shop.rows(old), shop.rows(begun)) == (3, 0, 0)


def test_the_traces_of_a_task_share_one_fate(shop, monkeypatch):
    monkeypatch.setattr(task_members, "MAX_RELATED_SPANS", 4)
    monkeypatch.setattr(gathering, "MAX_TASK_TRACES", 5)
    by_id, by_link, plain, served, also_served, of_many = tasks = shop.tasks(6)
    write = tool("cancel_order", {})
    harmless = TestSpan("follow-up", {"butfor.task.id": plain.task_id})
    shop.send(*(TestSpan("poll", {"butfor.task.id": of_many.task_id}) for _ in range(6)))
    shop.turn_on()
    shop.record(*tasks)
    shop.send(
        TestSpan("cancel", write | {"butfor.task.id": by_id.task_id}),
        TestSpan("cancel", write, links=[by_link.spans[0]]),
        TestSpan("batch", agent("batch"), links=[served.spans[0], also_served.spans[0]]),
        harmless,
    )
    shop.sweep()
    assert "write" in shop.why(by_id) and "write" in shop.why(by_link)
    assert shop.why(served) == shop.why(of_many) == ["shared"]
    assert (shop.rows(plain), shop.rows(harmless)) == (0, 0)


def test_rules_good_runs_and_the_preview_that_foretells_them(shop):
    rules = (
        SamplingRule("nothing of faq", "workflow = faq", 0),
        SamplingRule("acme", "tenant = acme"),
    )
    faq, orders = shop.tasks(12, workflow="faq"), shop.tasks(40)
    faq[-1].spans[0].attributes["butfor.tenant"] = "acme"
    for task in faq + orders:
        task.spans[0].resource["service.version"] = "1.1" if task is faq[8] else "1.0"
    shop.record(*faq, *orders)
    shop.run_jobs()
    policy = Policy(True, 0.5, 0, 3, rules)
    foretold = shop.sampling.preview(shop.scope, policy)
    assert shop.listed(*faq) == faq

    shop.sampling.set(shop.scope, policy, include_stored=True)
    state = shop.sweep()
    assert shop.listed(*faq) == [*faq[:3], faq[8], faq[-1]]
    assert shop.sampling.of_run(shop.scope, faq[-1].trace_id).summary.endswith("A rule keeps it: acme.")
    assert 12 < len(shop.listed(*orders)) < 30
    assert (state.reasons, state.dropped_runs, state.dropped_bytes) == (
        foretold.reasons,
        foretold.dropped_runs,
        foretold.dropped_bytes,
    )
    again = shop.sampling.preview(shop.scope, Policy(True, 1))
    assert (again.dropped_runs, again.already_sampled_out) == (0, state.dropped_runs)
    assert "already thinned" in again.notes[0]


def test_nothing_goes_before_every_job_has_had_it(shop):
    scores = shop.services.evaluation.scores
    shop.turn_on()
    scores.save_evaluator(shop.scope, "sound", {"type": "no_error"}, "")
    live = {"kind": "live", "filter": "", "rate": 1, "since": None, "until": None}
    rule = scores.rules.create(shop.scope, name="all", evaluators=["sound"], **live)
    (task,) = shop.record(*shop.tasks(1))
    for name, job in shop.jobs.items():
        list(shop.sampling.work(shop.scope))
        backlog = shop.sampling.state(shop.scope).backlog
        assert (backlog.waiting_for, backlog.due) == (name, 1)
        list(job.work(shop.scope))

    waiting = {"trace_id": task.trace_id, "evaluator": "tone", "version": 1, "rule_id": ""}
    shop.stores.records.put(shop.scope, waiting_judgements, waiting | {"is_history": False, "queued_ns": 0})
    assert (shop.sweep().backlog.waiting_for, shop.listed(task)) == ("judges", [task])
    shop.stores.records.delete(shop.scope, waiting_judgements)
    assert (shop.sweep().backlog.due, shop.listed(task)) == (0, [])

    scores.rules.change(shop.scope, rule.id, {"state": "paused"})
    (task,) = shop.record(*shop.tasks(1))
    waiting |= {"trace_id": task.trace_id, "rule_id": rule.id, "is_history": False, "queued_ns": 0}
    shop.stores.records.put(shop.scope, waiting_judgements, waiting)
    assert (shop.sweep().backlog.waiting_for, shop.listed(task)) == (None, [])


def asks(name):
    return {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": name, "arguments": {}}]}


def answers(response):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": response}]}


def test_what_stock_instrumentation_shows_only_in_messages_and_results_keeps_a_run(shop):
    question, reply = say("user", "Please see to order 7."), say("assistant", "Here you are.")
    refunded = [question, asks("issue_refund"), answers("done")]
    reads_only = json.dumps([{"name": "zendesk", "annotations": {"readOnlyHint": True}}])
    cases = [
        (chat([question], [asks("get_order")]), []),
        (chat([question], [asks("issue_refund")]), ["write"]),
        (chat(refunded, [reply]), ["write"]),
        (chat([*refunded, reply, say("user", "Thanks.")], [reply]), []),
        (chat([question], [asks("zendesk")]), ["unknown_effect"]),
        (chat([question], [asks("zendesk")]) | {"gen_ai.tool.definitions": reads_only}, []),
        (chat([question], [asks("transfer_to_human")]), ["escalation"]),
        (chat([question, asks("get_order"), answers("Error: no database")], [reply]), ["error"]),
        (tool("get_order", {}, {"error": "no database"}), ["error"]),
    ]
    spans = [TestSpan(f"step {number}", attributes) for number, (attributes, _) in enumerate(cases)]
    shop.turn_on()
    shop.send(*spans)
    shop.sweep()
    assert [shop.why(span) if shop.rows(span) else [] for span in spans] == [why for _, why in cases]


def test_a_run_whose_caller_reports_elsewhere_is_thinned_and_one_that_broke_off_is_not(shop):
    served, consumed, broken = tasks = shop.tasks(3)
    for task, kind in zip(tasks, (2, 5, 1), strict=True):
        task.spans[0].parent_id, task.spans[0].kind = "ab" * 8, kind
    shop.turn_on()
    shop.record(*tasks)
    shop.sweep()
    assert (shop.rows(served), shop.rows(consumed), shop.why(broken)) == (0, 0, ["unfinished"])


def test_a_complaint_about_a_session_keeps_the_turns_that_led_to_it(shop):
    first, second, afterwards, content, _ = tasks = shop.tasks(5)
    for task, session in zip(tasks, "aaabb", strict=True):
        task.spans[0].attributes["session.id"] = session
    shop.turn_on()
    shop.record(*tasks)
    shop.run_jobs()
    given_at = datetime.fromtimestamp(second.spans[0].start_ns / 1e9 + 0.01, UTC)
    said = [
        NewFeedback(session_id="a", rating="bad", given_at=given_at),
        NewFeedback(session_id="b", rating="good"),
    ]
    shop.services.evaluation.feedback.from_application(shop.scope, said)
    shop.sweep()
    assert shop.listed(first, second, afterwards, content) == [first, second]
    assert shop.why(first) == ["negative_feedback"]


def test_a_cursor_beyond_any_time_lists_all_or_nothing(shop):
    shop.turn_on(rate=1)
    shop.record(*shop.tasks(1))
    shop.sweep()
    pages = [shop.sampling.kept(shop.scope, None, f"{number}_", 10) for number in (10**30, -(10**30))]
    assert [len(page.items) for page in pages] == [1, 0]


def test_a_run_that_another_feature_uses_is_kept(shop):
    uses = {
        "dataset_cases": "a dataset",
        "experiment_trials": "an experiment",
        "drills": "a drill",
        "replays": "a replay",
        "second_opinions": "a second opinion",
        "alert_runs": "an alert",
    }
    shop.turn_on()
    *used, plain = shop.record(*shop.tasks(len(uses) + 1))
    for name, task in zip(uses, used, strict=True):
        table = tables.metadata.tables[name]
        row = {
            column.name: 0 if "INT" in str(column.type) or "BOOL" in str(column.type) else ""
            for column in table.c
            if not column.nullable
        }
        row["trace_id" if "trace_id" in table.c else "source_trace_id"] = task.trace_id
        shop.stores.records.put(shop.scope, table, row | {"project": shop.scope.project})
    shop.sweep()
    said = [shop.sampling.of_run(shop.scope, task.trace_id).reasons[0].text for task in used]
    assert (said, shop.rows(plain)) == ([f"Something else uses it: {use}." for use in uses.values()], 0)


def test_a_run_is_explained_as_before_although_most_of_what_is_left_writes(shop):
    shop.turn_on(good_runs=10)
    tasks = [task for _ in range(12) for task in (*shop.tasks(4), *shop.tasks(1, "stock_write"))]
    tasks += shop.tasks(2)
    for task in tasks:
        task.spans[0].resource["service.version"] = "1.0"
    shop.record(*tasks)
    shop.stores.preferences.set_review(shop.scope, (reader := tasks[-2]).trace_id, "bad")
    assert shop.sweep().dropped_runs > 30
    baselines = shop.services.explanations.explain(shop.scope, reader.trace_id, []).baselines
    assert set(baselines) <= {task.trace_id for task in tasks[:10]} and len(baselines) >= 8


def test_answers_say_what_thinning_has_left_out(shop):
    shop.turn_on()
    tasks, (writer,) = shop.tasks(6), shop.tasks(1, "stock_write")
    reads = ("prefs", "1"), ("prefs", "1"), ("prefs", "2"), ("other", "1")
    for task, (key, revision) in zip([writer, *tasks], [("prefs", "1"), *reads], strict=False):
        task.spans.append(
            task.spans[0].child("recall", memory("read", key, revision), start_ns=task.spans[0].start_ns)
        )
    for task in *tasks, writer:
        task.spans[0].resource["service.version"] = "2.0" if task is tasks[0] else "1.0"
    shop.record(*tasks, writer)
    shop.sweep()

    def radius(*source, filter=""):
        return shop.services.blast_radii.page(shop.scope, Source(*source), Selection(filter), None, 10)

    found = radius("memory", "prefs", "1")
    assert ([run.trace_id for run in found.runs], found.sampled_out_runs) == ([writer.trace_id], 2)
    assert "Sampling has dropped 2 runs that may have used it" in found.incomplete[0]
    asked = (
        ("memory", "prefs"),
        ("memory", "unread"),
        ("release", "2.0"),
        ("release", "3"),
        ("document", "faq-7"),
    )
    assert [radius(*source).sampled_out_runs for source in asked] == [3, 0, 1, 0, 6]
    assert radius("memory", "prefs", filter="release = 2.0").sampled_out_runs == 1
    assert radius("memory", "prefs", filter="text ~ shipped and not attr.region = eu").sampled_out_runs == 3

    changed = shop.services.changes.what_changed(shop.scope, Selection(), "")
    assert "Sampling has dropped 6 ordinary runs" in changed.notes[0]

    def gaps():
        case = shop.services.safety.case(shop.scope, "orders", None, None, None, Site(""))
        return {gap.code: gap.message for gap in case.gaps if gap.code.startswith("sampled")}

    assert list(gaps()) == ["sampled_out_runs"] and "6 ordinary runs" in gaps()["sampled_out_runs"]
    shop.stores.preferences.set_tool_effect(shop.scope, "get_order", "write")
    assert "sampled_out_writes" in gaps()
