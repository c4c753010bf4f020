import csv
import io
import json

import pytest
from scores.desk import NO_APOLOGY, ONLY_LOOKUPS, run_of
from support.records import in_records
from support.spans import otlp_attributes, tool

from butfor.client import ButforError


def test_a_score_points_at_its_span_and_records_the_release(desk):
    [trace_id] = desk.send(spans := run_of("look_up", release="2.3"))
    whole = desk.scores.add(
        trace_id.upper(), "tone", True, evaluator_version="3", rubric="Be kind", judge_model="m1"
    )
    step = desk.scores.add(trace_id, "fit", value=0.25, span_id=spans[1].span_id)
    told = ("span_id", "target", "outcome", "release", "evaluator_version", "rubric", "judge_model")
    assert [whole[name] for name in told] == [
        spans[0].span_id,
        "trajectory",
        "pass",
        "2.3",
        "3",
        "Be kind",
        "m1",
    ]
    assert [step[name] for name in told] == [spans[1].span_id, "step", "scored", "2.3", "", None, None]
    assert list(desk.scores.all()) == [step, whole]


def test_one_bad_score_stores_none_of_its_batch(desk):
    [trace_id] = desk.send(run_of())
    good = {"trace_id": trace_id, "evaluator": "tone", "outcome": "pass"}
    for fault, said in [
        ({"trace_id": "0" * 32}, "No trace has the id"),
        ({"span_id": "f" * 16}, "has no span with the id ffff"),
        ({"cited": ["e" * 16]}, "has no span with the id eeee"),
        ({"outcome": "unscored", "value": 0}, "has no value"),
        ({"outcome": None}, "needs a value"),
        ({"target": "step"}, "needs its span_id"),
        ({"source": "check"}, "source"),
        ({"evaluator": "a@1"}, "a name starts with"),
        ({"value": "NaN"}, "finite"),
    ]:
        with pytest.raises(ButforError, match=said):
            desk.scores.add_many([good, good | fault])
    assert desk.outcomes(among="all") == {}


def test_the_latest_stands_wherever_it_points_and_the_earlier_stay(desk):
    [trace_id] = desk.send(spans := run_of("look_up", "refund"))
    first, second = (span.span_id for span in spans[1:])
    desk.scores.add(trace_id, "plan", False, span_id=second, target="trajectory", reason="a")
    desk.scores.add(trace_id, "plan", True, reason="b")
    desk.scores.add(trace_id, "plan", False, source="person", reason="c")
    for span_id, reason in ((first, "d"), (second, "e"), (first, "f")):
        desk.scores.add(trace_id, "fit", True, span_id=span_id, reason=reason)
    assert [score["reason"] for score in desk.scores.all()] == list("fecb")
    assert [score["reason"] for score in desk.scores.all(among="all")] == list("fedcba")
    added = "project = :id AND action = 'add_scores' AND kind = 'evaluation'"
    entries = in_records(
        desk.server, f"SELECT CAST(facts AS TEXT) FROM journal WHERE {added}", id=desk.project.id
    )
    journalled = {score[0] for (facts,) in entries for score in json.loads(facts)["scores"]}
    assert journalled == {score["id"] for score in desk.scores.all(among="all")}


def test_a_summary_keeps_what_could_not_be_scored_out_of_rate_and_mean(desk):
    a, b, c, d = desk.send(*(run_of(release=release) for release in ("1", "1", "2", "2")))
    given = [(a, "1", "fail", 0.1), (a, "2", "pass", 0.9), (b, "1", "pass", 0.6), (c, "1", "fail", 0.3)]
    desk.scores.add_many(
        {
            "trace_id": trace_id,
            "evaluator": "tone",
            "evaluator_version": version,
            "outcome": outcome,
            "value": value,
        }
        for trace_id, version, outcome, value in [*given, (d, "2", "unscored", None)]
    )

    def figures(key, **question):
        rows = desk.scores.summary(**question)
        return {
            row[key]: (round(row["pass_rate"], 3), round(row["mean"], 3), row["unscored"]) for row in rows
        }

    assert figures("evaluator") == {"tone": (0.667, 0.6, 1)}
    assert figures("evaluator_version", by="version") == {"1": (0.333, 0.333, 0), "2": (1, 0.9, 1)}
    assert figures("release", by="release") == {"1": (1, 0.75, 0), "2": (0, 0.3, 1)}
    [nothing] = desk.scores.summary(outcome="unscored")
    assert (nothing["pass_rate"], nothing["mean"]) == (None, None)
    assert desk.outcomes(release="2") == {c: "fail", d: "unscored"}
    assert desk.outcomes(evaluator_version=1) == {a: "fail", b: "pass", c: "fail"}


def test_an_export_holds_every_score_as_text_and_no_secret(desk):
    [trace_id] = desk.send(run_of())
    reasons = ["=SUM(A1)", "Paid with 4111 1111 1111 1111", *map(str, range(1000))]
    desk.scores.add_many(
        {"trace_id": trace_id, "evaluator": "tone", "label": "x", "reason": one} for one in reasons
    )
    desk.scores.export(sheet := io.BytesIO(), among="all")
    desk.scores.export(lines := io.BytesIO(), format="jsonl")
    *others, card, formula = (
        row["reason"] for row in csv.DictReader(io.StringIO(sheet.getvalue().decode("utf-8-sig")))
    )
    assert (others, formula) == (reasons[:1:-1], "'=SUM(A1)")
    assert card.startswith("Paid with") and "4111 1111" not in card
    assert [json.loads(lines.getvalue())] == list(desk.scores.all())


def test_who_may_write_and_read_scores(desk):
    ours, theirs = desk.send(*(run_of(**{"butfor.tenant": tenant}) for tenant in ("acme", "globex")))
    desk.evaluators.save("polite", NO_APOLOGY)
    for trace_id in (ours, theirs):
        desk.scores.evaluate(trace_id, "polite")
    body = {"scores": [{"trace_id": ours, "evaluator": "tone", "outcome": "pass"}]}
    assert desk.project.caller("ingest").request("POST", "/scores", body).status_code == 403
    viewer, tenant = desk.project.caller("viewer"), desk.project.caller("developer", tenant="acme")
    shown = [(one["outcome"], one["reason"], one["rubric"]) for one in viewer.get("/scores")["items"]]
    assert shown == [("pass", None, None)] * 2
    assert viewer.get("/evaluators/polite")["spec"] is None
    assert [one["trace_id"] for one in tenant.get("/scores")["items"]] == [ours]
    assert tenant.get("/scores/summary")["items"][0]["passed"] == 1
    assert tenant.request("GET", f"/traces/{theirs}/scores").status_code == 404


def test_claims_are_shown_on_the_run_and_count_for_nothing(desk):
    [root] = run_of()
    stated = {"gen_ai.evaluation.name": "tone", "gen_ai.evaluation.score.value": 0.5}
    stated |= {"gen_ai.evaluation.explanation": "Curt", "butfor.evaluation.judge_model": "m1"}
    event = {"gen_ai.evaluation.name": "safety", "gen_ai.evaluation.score.label": "not at all"}
    numbered = {"evaluations.0.evaluation.name": "truth", "evaluations.0.evaluation.score": 1}
    named = {"eval.Q.A.label": "right", "eval.Q.A.score": "NaN"}
    returned = {"openinference.span.kind": "EVALUATOR", "output.value": '{"score": 0.75, "reason": "Close"}'}
    bare = {"langfuse.observation.type": "evaluator", "langfuse.observation.output": "0.25"}
    mlflow = {
        "mlflow.spanType": '"EVALUATOR"',
        "mlflow.spanOutputs": '{"value": "yes", "rationale": "Backed"}',
    }
    haystack = {"haystack.component.type": "FaithfulnessEvaluator", "haystack.component.name": "faith"}
    haystack |= {"haystack.component.output": '{"score": 0.4, "individual_scores": [0.4]}'}
    record = {"eventName": "gen_ai.evaluation.result", "traceId": root.trace_id, "spanId": root.span_id}
    record["attributes"] = otlp_attributes(
        {"gen_ai.evaluation.name": "logged", "gen_ai.evaluation.score.value": 3}
    )
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}
    desk.admin.http.post("/v1/logs", json=logs).raise_for_status()
    [trace_id] = desk.send(
        [
            root,
            *(root.child("grounded", mlflow), root.child("haystack.component.run", haystack)),
            root.child("judge", {"butfor.kind": "evaluation", **stated}),
            root.child("chat", numbered | named, events=[("gen_ai.evaluation.result", event)]),
            *(root.child("relevance", returned), root.child("brevity", bare)),
        ]
    )

    def claims(found):
        return [(one["name"], one["value"], one["label"], one["explanation"]) for one in found["claimed"]]

    assert sorted(claims(desk.scores.of_run(trace_id))) == [
        ("Q.A", None, "right", None),
        ("brevity", 0.25, None, None),
        ("faith", 0.4, None, None),
        ("grounded", None, "yes", "Backed"),
        ("logged", 3, None, None),
        ("relevance", 0.75, None, "Close"),
        ("safety", None, "not at all", None),
        ("tone", 0.5, None, "Curt"),
        ("truth", 1, None, None),
    ]
    without_content = desk.project.caller("viewer").get(f"/traces/{trace_id}/scores")
    assert ("tone", 0.5, None, None) in claims(without_content)
    assert not any(words in str(without_content) for words in ("Curt", "Close", "not at all"))
    assert desk.scores.summary() == []


def test_a_changed_spec_makes_a_version_and_an_old_score_can_be_repeated(desk):
    [trace_id] = desk.send(spans := run_of("look_up", "refund"))
    desk.evaluators.save("tools", ONLY_LOOKUPS, "Reads only")
    assert desk.evaluators.save("tools", dict(reversed(ONLY_LOOKUPS.items())))["version"] == 1
    [failed] = desk.scores.evaluate(trace_id, "tools")
    assert (failed["outcome"], failed["span_id"], failed["source"]) == ("fail", spans[2].span_id, "check")
    assert [run["trace_id"] for run in desk.client.runs("score.tools = fail")] == [trace_id]

    second = desk.evaluators.save("tools", ONLY_LOOKUPS | {"tools": ["look_up", "refund"]})
    assert (second["version"], second["description"]) == (2, "Reads only")
    assert [one["spec"]["tools"] for one in desk.evaluators.versions("tools")] == [
        ["look_up", "refund"],
        ["look_up"],
    ]
    assert desk.evaluators.run("tools", trace_id)["result"]["outcome"] == "pass"
    again = desk.scores.repeat(failed["id"])
    assert (again["agrees"], again["run_has_changed"], again["trial"]["version"]) == (True, False, 1)
    assert list(desk.scores.all(among="all")) == [failed]

    desk.scores.evaluate(trace_id, "tools")
    assert [(one["outcome"], one["standing"]) for one in desk.scores.all(among="all")] == [
        ("pass", "stands"),
        ("fail", "other_version"),
    ]
    assert list(desk.client.runs("score.tools = fail")) == []


def test_a_judge_is_tried_on_a_trajectory_and_its_score_has_its_rubric(desk):
    [trace_id] = desk.send(spans := run_of(answer="So sorry"))
    trial = desk.evaluators.run(NO_APOLOGY, desk.client.trajectories.get(trace_id))
    assert (trial["result"]["outcome"], trial["judge_model"], desk.outcomes()) == (
        "fail",
        "scripted-judge",
        {},
    )
    desk.evaluators.save("polite", NO_APOLOGY)
    [score] = desk.scores.evaluate(trace_id, "polite")
    assert (score["rubric"], score["judge_model"], score["target"]) == (
        NO_APOLOGY["rubric"],
        "scripted-judge",
        "answer",
    )
    assert desk.scores.of_run(trace_id)["outdated"] == []
    desk.admin.send(spans[0].child("late", tool("late", {})))
    assert desk.project.caller("viewer").get(f"/traces/{trace_id}/scores")["outdated"] == [score["id"]]
    with pytest.raises(ButforError, match="not a trajectory"):
        desk.evaluators.run("polite", {"steps": [{"kind": "tool", "name": 3}]})


def test_mistakes_in_evaluators_and_rules_are_refused(desk):
    desk.evaluators.save("tools", ONLY_LOOKUPS)
    desk.evaluators.save("right", {"type": "answer"})
    desk.evaluators.save("correct", {"type": "judge", "ready": "correct"})
    rule = desk.rules.create("tools", name="Nightly")
    for act, said in [
        (lambda: desk.evaluators.save("x", {"type": "telepathy"}), "telepathy"),
        (lambda: desk.evaluators.save("x", {"type": "judge"}), "rubric"),
        (lambda: desk.evaluators.save("x", {}), "type"),
        (lambda: desk.evaluators.save("x", {"type": "answer", "equals": 2**70}), "cannot be stored"),
        (lambda: desk.evaluators.archive("tools"), "The rule “Nightly” runs it"),
        (lambda: desk.rules.create("tools@2"), "has no version 2"),
        (lambda: desk.rules.create("right"), "only an experiment"),
        (lambda: desk.rules.change(rule["id"], evaluators="correct"), "only an experiment"),
        (lambda: desk.rules.create("tool"), "No evaluator is called"),
        (lambda: desk.rules.create("tools", filter="colour = red"), "colour"),
        (lambda: desk.rules.create("tools", rate=0), "rate"),
    ]:
        with pytest.raises(ButforError, match=said):
            act()
    desk.rules.cancel(rule["id"])
    with pytest.raises(ButforError, match="is cancelled"):
        desk.rules.resume(rule["id"])
    desk.evaluators.archive("tools")
    assert [one["name"] for one in desk.evaluators.all()] == ["correct", "right"]
    assert len(desk.evaluators.all(archived=True)) == 3
    with pytest.raises(ButforError, match="is archived"):
        desk.rules.create("tools")
