import hashlib
import json
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection

import pytest
from scores.desk import NO_APOLOGY, ONLY_LOOKUPS, refund_run, run_of, until
from support.spans import unique

from butfor.server.evaluation.scores.rules import is_sampled

SERVERS_THREADS = 40  # in which Starlette answers requests


def in_lower_half(trace_id):
    return hashlib.sha256(trace_id.encode()).hexdigest() < "8"


def test_the_rate_is_met_even_by_ids_that_count_up():
    ids = [f"{number:032x}" for number in range(10_000)]
    tenth, fifth, every = ({one for one in ids if is_sampled(one, rate)} for rate in (0.1, 0.2, 1))
    assert 900 < len(tenth) < 1100
    assert tenth < fifth < every == set(ids)


def test_a_history_takes_its_filter_range_and_rate_and_repeats_nothing(desk):
    early = run_of("refund")
    since = datetime.fromtimestamp(early[-1].end_ns / 1e9, UTC)
    task = {"butfor.task.id": unique("task")}
    first, later = run_of("look_up", **task), run_of("refund", **task)
    plain = desk.send(*(run_of("refund") for _ in range(110)))
    desk.send(early, first, later, run_of("refund", release="0.9"))
    desk.evaluators.save("tools", ONLY_LOOKUPS)
    half = desk.rules.create("tools", filter="release = 1.0", rate=0.5, since=since)
    whole = desk.rules.create("tools", filter="release = 1.0", since=since)
    desk.rules.pause(whole["id"])

    half, tasks = desk.rules.wait(half["id"]), {*plain, first[0].trace_id}
    sampled = set(filter(in_lower_half, tasks))
    assert {score["task_trace_id"] for score in desk.scores.all(among="all")} == sampled
    assert (half["state"], half["progress"]["seen"], half["progress"]["failed"]) == (
        "done",
        112,
        len(sampled),
    )

    progress = desk.rules.wait(desk.rules.resume(whole["id"])["id"])["progress"]
    assert (progress["known"], progress["failed"]) == (len(sampled), 111 - len(sampled))
    assert sorted(score["task_trace_id"] for score in desk.scores.all(among="all")) == sorted(tasks)
    [of_task] = desk.scores.of_run(first[0].trace_id)["scores"]
    assert (of_task["trace_id"], of_task["span_id"]) == (later[1].trace_id, later[1].span_id)


def test_live_rules_follow_new_runs_late_evidence_and_other_scores(desk):
    (old, old_action), (new, new_action) = refund_run(), refund_run()
    [unscored_before, by_hand] = desk.send(refund_run()[0], old)
    desk.observe(old_action, records=0)
    desk.evaluators.save("paid", {"type": "postcondition"})
    assert desk.scores.evaluate(by_hand, "paid")[0]["outcome"] == "fail"
    rule_id = desk.rules.pause(desk.rules.create("paid", filter="release = 1.0")["id"])["id"]
    desk.evaluators.save("polite", NO_APOLOGY)
    desk.rules.create("polite", filter="score.paid = fail")
    [live, _] = desk.send(new, run_of(release="2.0"))
    desk.admin.put(f"/traces/{unscored_before}/review", {"outcome": "good"})
    until(lambda: not desk.admin.get("/incidents")["lag_seconds"])
    assert desk.rules.get(rule_id)["progress"]["lag_seconds"] > 0
    desk.rules.resume(rule_id)
    until(lambda: desk.outcomes() == {by_hand: "fail", live: "unscored"})
    until(lambda: desk.rules.get(rule_id)["progress"]["lag_seconds"] == 0)

    desk.observe(old_action, records=1)
    desk.observe(new_action, records=2)
    assert until(lambda: desk.outcomes(evaluator="polite")) == {live: "pass"}
    assert desk.outcomes(evaluator="paid") == {by_hand: "pass", live: "fail"}
    assert len(list(desk.scores.all(among="all"))) == 5


@pytest.mark.embedded
def test_judges_outlast_faults_and_a_restart(desk, scripted_judge):
    mark = unique("customer")
    answers = ["Done", "So sorry", "judge:rate-limit", "judge:prose", "judge:hang"]
    fine, rude, limited, nonsense, slow = desk.send(*(run_of(answer=f"{mark} {one}") for one in answers))
    desk.evaluators.save("polite", NO_APOLOGY)
    desk.evaluators.save("tools", ONLY_LOOKUPS)
    rule = desk.rules.create(["polite", "tools"], history=True)
    judged = {fine: "pass", rude: "fail", limited: "unscored", nonsense: "unscored"}
    until(
        lambda: (
            desk.outcomes(evaluator="polite") == judged and scripted_judge.asked_about(f"{mark} judge:hang")
        )
    )
    assert len(desk.outcomes(evaluator="tools")) == 5
    assert (desk.rules.get(rule["id"])["state"], desk.rules.get(rule["id"])["progress"]["waiting"]) == (
        "running",
        1,
    )

    desk.server.process.terminate()
    assert desk.server.process.wait(30) == 0
    scripted_judge.released.set()
    desk.server.start()
    assert desk.rules.wait(rule["id"])["state"] == "done"
    assert desk.outcomes(evaluator="polite") == judged | {slow: "pass"}
    assert (len(list(desk.scores.all(among="all"))), len(scripted_judge.asked_about(f"{mark} Done"))) == (
        10,
        1,
    )

    scripted_judge.reply_to, faulty = (
        lambda request: faulty(_without_faults(request)),
        scripted_judge.reply_to,
    )
    try:
        assert desk.scores.retry(rule_id=rule["id"]) == 2
        progress = desk.rules.wait(rule["id"])["progress"]
    finally:
        del scripted_judge.reply_to
    assert (progress["passed"], progress["failed"], progress["unscored"]) == (9, 1, 0)

    [busy] = desk.scores.evaluate(limited, "polite")
    assert (busy["outcome"], busy["value"], busy["standing"]) == ("unscored", None, "replaced")
    assert desk.outcomes(evaluator="polite")[limited] == "pass"


def test_requests_that_wait_for_a_judge_hold_up_no_others(desk, scripted_judge):
    [trace_id] = desk.send(run_of(answer="judge:hang"))
    desk.evaluators.save("polite", NO_APOLOGY)
    desk.evaluators.save("tools", ONLY_LOOKUPS)
    headers, body = (
        desk.admin.headers | {"Content-Type": "application/json"},
        '{"evaluators": ["polite", "tools"]}',
    )
    waiting = [HTTPConnection("127.0.0.1", desk.server.port) for _ in range(SERVERS_THREADS + 1)]
    try:
        for connection in waiting:
            connection.request("POST", f"/api/v1/traces/{trace_id}/scores", body, headers)
        until(lambda: len(list(desk.scores.all(evaluator="tools", among="all"))) == len(waiting))
    finally:
        scripted_judge.released.set()
    for connection in waiting:
        with closing(connection):
            assert [one["evaluator"] for one in json.load(connection.getresponse())["items"]] == [
                "polite",
                "tools",
            ]


def _without_faults(request):
    messages = [one | {"content": one["content"].replace("judge:", "")} for one in request["messages"]]
    return request | {"messages": messages}
