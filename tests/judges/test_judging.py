"""Judges and second opinions, through the server."""

import pytest
from judges.bench import TONE
from support.judge import KEY, MODEL, OTHER_MODEL
from support.spans import TestSpan, tool

from butfor.client import ButforError

NONSENSE = {
    "rate-limit": "limiting requests",
    "prose": "not a JSON object",
    "empty": "is empty",
    "wrong-schema": "no verdict",
    "out-of-range": "“11”, is not one of pass, fail",
    "nan": "“NaN”, is not one of",
    "truncated": "cut off",
    "refusal": "refused: “I cannot help with that.”",
    "unknown-span": "no span of this run",
    "too-long": "Context exceeded",
}


def test_a_judge_scores_a_run_and_is_paid_for(bench):
    client = bench.client
    client.prices.set(MODEL, input=2, output=10)
    trace_id = bench.run("Gladly.", found="no way")
    [score] = client.scores.evaluate(trace_id, ["tone"])
    assert (score["outcome"], score["judge_model"], score["cost"]) == ("fail", MODEL, 0.003)
    assert score["cited"] == [bench.spans[trace_id]["find_order"]]
    spent = bench.butfor("judges", "spend")
    assert "$0.0030 of $10.00 a day" in spent and f"default {MODEL} judge 1 1,100" in spent
    assert f"{MODEL} dollars default {OTHER_MODEL} tokens" in bench.butfor("judges", "models")


def test_nonsense_is_could_not_score_with_its_cause(bench):
    for fault, cause in NONSENSE.items():
        [score] = bench.client.scores.evaluate(bench.run(f"judge:{fault}"), ["tone"])
        assert (score["outcome"], score["value"], score["label"]) == ("unscored", None, None)
        assert cause in score["reason"] and KEY not in score["reason"]
    assert KEY not in bench.project.server.log.read_text()


def test_a_saved_judge_names_its_rubric_and_model_and_never_an_address(bench):
    spec = bench.client.evaluators.save("facts", {"type": "judge", "ready": "grounded"})["spec"]
    assert (spec["provider"], spec["model"], "ready" in spec) == ("default", MODEL, False)
    assert " ".join(spec["rubric"].split()) in bench.butfor("judges", "rubrics")
    for wrong in ({"provider": bench.client.url}, {"url": bench.client.url}, {"model": "gpt-4o"}):
        assert bench.admin.request("PUT", "/evaluators/x", {"spec": TONE | wrong}).status_code == 400


def test_a_second_opinion_is_stored_beside_an_unchanged_explanation(bench, judge):
    client, trace_id = bench.client, bench.run(found="judge:blame", error="ValueError: no such order")
    explanation = client.explanation(trace_id)
    printed = bench.butfor("second-opinion", trace_id, "--model", OTHER_MODEL)
    lookup = bench.spans[trace_id]["find_order"]
    assert f"A model's opinion, not evidence · {OTHER_MODEL}" in printed
    assert f"Disagrees with the explanation Cause bad input Began at find_order ({lookup})" in printed
    assert explanation["root_cause"]["summary"] not in str(judge.asked_about(lookup))
    assert client.explanation(trace_id) == explanation
    [stored] = client.judges.second_opinions(trace_id)
    assert stored["cited"] == [{"span": {"trace_id": trace_id, "span_id": lookup}, "name": "find_order"}]
    assert client.judges.ask_second_opinion(bench.run())["agreement"] == "agrees"


def test_an_opinion_without_real_spans_is_refused(bench):
    causes = {"unknown-span": "no span of this run", "uncited": "cites no span", "out-of-range": "“gremlins”"}
    for fault, cause in causes.items():
        trace_id = bench.run(found=f"judge:{fault}")
        with pytest.raises(ButforError, match=cause):
            bench.client.judges.ask_second_opinion(trace_id)
        assert bench.client.judges.second_opinions(trace_id) == []


def test_a_tenant_reads_only_opinions_on_its_own_runs(bench):
    own, shared = (bench.run(**{"butfor.tenant": "acme"}) for _ in range(2))
    other = TestSpan(
        "find",
        tool("find", {}) | {"butfor.tenant": "zenith"},
        shared,
        parent_id=bench.spans[shared]["support"],
    )
    bench.admin.send(other)
    for trace_id in (own, shared):
        bench.client.judges.ask_second_opinion(trace_id)
    acme = bench.project.caller("developer", tenant="acme")
    assert [len(acme.get(f"/traces/{one}/second-opinions")["items"]) for one in (own, shared)] == [1, 0]
