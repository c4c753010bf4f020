import pytest
from feedback.store import Store, run
from support.spans import TestSpan

from butfor.server.investigation.errors import FilterError
from butfor.server.investigation.filter_language import parse_filter


def test_runs_are_found_by_their_scores_and_feedback(store):
    rude, polite, unscored, claimed = spans = store.runs(4)
    claim = {
        "butfor.kind": "evaluation",
        "gen_ai.evaluation.name": "tone",
        "gen_ai.evaluation.score.label": "fail",
    }
    store.app.send(claimed.child("tone", claim | {"gen_ai.evaluation.score.value": 0.0}))
    store.score(rude, "tone", "fail", value=0.2, label="Rude")
    store.score(rude, "is short", "pass", value=0.9)
    store.score(polite, "tone", "fail", value=0.1)
    store.score(polite, "tone", "pass", value=0.9, label="polite")
    store.score(unscored, "tone", "unscored", reason="No answer")
    store.tell(rude, rating=0.25, kind="retry")
    store.tell(polite, rating="good")
    names = dict(zip((span.trace_id for span in spans), "RPUC", strict=True))
    expected = {
        "score.tone = FAIL": "R",
        "score.tone != fail": "CPU",
        "score.tone in (pass, none)": "CP",
        "score.tone = unscored": "U",
        "score.tone < 0.5": "R",
        "score.tone = 0.9": "P",
        "score.tone = rude": "R",
        '"score.is short" > 0.5': "R",
        "evaluation = fail": "R",
        "evaluation = pass and evaluation != fail": "P",
        "evaluation = none": "C",
        "feedback.rating = bad": "R",
        "feedback.rating >= 0.25": "PR",
        "feedback.rating = none": "CU",
        "feedback.kind in (retry, copy)": "R",
    }
    assert {one: "".join(sorted(map(names.get, store.matching(one)))) for one in expected} == expected
    marks = {
        names[one["trace_id"]]: (one["failed_evaluators"], one["feedback"])
        for one in store.admin.get("/runs")["items"]
    }
    assert marks == {"R": (["tone"], "bad"), "P": ([], "good"), "U": ([], None), "C": ([], None)}

    def completions(reader, field, prefix=""):
        return reader.get("/filter/values", field=field, prefix=prefix)["items"]

    viewer, stranger = store.project.caller("viewer"), store.project.caller("admin", tenant="globex")
    assert (completions(viewer, "score."), completions(stranger, "score.")) == (["tone", "is short"], [])
    assert [completions(one, "score.tone", "p") for one in (store.admin, viewer)] == [
        ["pass", "polite"],
        ["pass"],
    ]
    assert store.matching("score.tone = rude", viewer) == set()
    store.admin.put("/prices/any-model", {"input": 1, "output": 1})
    store.app.send(rude.child("late"))
    assert store.matching("score.tone = fail and feedback.kind = retry and spans = 2") == {rude.trace_id}
    elsewhere = Store(store.server)
    elsewhere.app.send(rude)
    assert elsewhere.matching("evaluation = fail or feedback.rating = bad") == set()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("score = fail", "Write score.NAME for one evaluator"),
        ("score. = fail", "A name must follow"),
        ("score.tone ~ a", "score can be compared only with = <"),
        ("score.tone < low", "is not a number"),
        ("feedback = bad", "Write feedback.rating or feedback.kind"),
        ("feedback.rating < 3", "from 0 to 1, never 3"),
        ("feedback.rating = up", "is good, neutral, bad or none"),
    ],
)
def test_a_mistake_in_such_a_filter_is_named(text, message):
    with pytest.raises(FilterError, match=message):
        parse_filter(text)


def test_a_failed_evaluation_is_an_incident_until_a_later_score_passes(store):
    first, second = store.runs(2)
    crashed = run(error="boom")
    store.app.send(crashed)
    store.settle()
    path = f"/traces/{crashed.trace_id}/explanation"
    before, [caused] = store.admin.get(path), store.admin.get("/incidents")["items"]
    for span in first, second, crashed:
        store.score(
            span, "tone", "fail", reason="It says “whatever”", evaluator_version="3", span_id=span.span_id
        )
    store.score(second, "length", "fail")

    def inbox():
        found = store.admin.get("/incidents")["items"]
        assert [one["count"] for one in found if one["id"] == caused["id"]] == [1]
        return {one["subject"]: one for one in found if one["category"] == "failed_evaluation"}

    tone = inbox()["tone"]
    assert {name: one["count"] for name, one in inbox().items()} == {"tone": 2, "length": 1}
    assert (tone["headline"], tone["latest_trace_id"]) == ("The evaluation “tone” failed", second.trace_id)
    assert store.matching(f"incident = {tone['id']}") == {first.trace_id, second.trace_id}
    assert store.project.caller("admin", tenant="globex").get("/incidents")["items"] == []
    after = store.admin.get(path)
    assert (after["root_cause"], after["account"]) == (before["root_cause"], before["account"])
    assert [one["evaluator"] for one in after["failed_evaluations"]] == ["tone"]

    path = f"/traces/{first.trace_id}/explanation"
    explanation, place = store.admin.get(path), {"trace_id": first.trace_id, "span_id": first.span_id}
    [failure] = explanation["failed_evaluations"]
    assert (failure["version"], failure["span"], failure["reason"]) == ("3", place, "It says “whatever”")
    assert (
        explanation["account"]["went_wrong"]["text"]
        == "The evaluation “tone” failed. No detector found a cause."
    )
    assert explanation["root_cause"] is None
    assert store.project.caller("viewer").get(path)["failed_evaluations"] == [failure | {"reason": None}]
    assert "It says “whatever”" in store.admin.request("GET", f"/traces/{first.trace_id}/report").text

    store.score(first, "tone", "pass", span_id=first.span_id)
    assert (inbox()["tone"]["count"], store.admin.get(path)["failed_evaluations"]) == (1, [])
    store.admin.put(f"/traces/{second.trace_id}/review", {"outcome": "good"})
    assert inbox() == {}


def test_a_drill_hides_scores_and_feedback(store):
    store.app.send(span := run(session="chat-1", error="boom"))
    store.score(span, "tone", "fail", label="Rude")
    store.tell(span, rating="bad")
    store.admin.put(f"/traces/{span.trace_id}/review", {"outcome": "bad"})
    drill = store.admin.post("/drills", {"source": "reviewed", "trace_id": span.trace_id})["id"]
    store.admin.post(f"/drills/{drill}/start", {"participant": "Ann"})
    within = store.project.caller("admin")
    within.http.headers["Butfor-Drill"] = drill

    def shown(reader):
        [listed], [session] = (reader.get(path)["items"] for path in ("/runs", "/sessions"))
        found = store.matching("evaluation = fail or score.tone = rude or feedback.rating = bad", reader)
        offered = [
            reader.get("/filter/values", field=one, prefix=start)["items"]
            for one, start in (("score.", ""), ("score.tone", "r"))
        ]
        return listed["failed_evaluators"], listed["feedback"], bool(session["ratings"]), len(found), offered

    assert shown(store.admin) == (["tone"], "bad", True, 1, [["tone"], ["Rude"]])
    assert shown(within) == ([], None, False, 0, [[], []])
    assert within.request("GET", "/feedback").status_code == 423


def test_scores_and_feedback_choose_the_good_runs(store):
    plain, liked, failed, retried, overruled, marked_bad, asked = store.runs(7)
    store.tell(liked, rating="good", kind="retry")
    store.score(failed, "tone", "fail")
    store.tell(failed, rating="good")
    store.tell(retried, kind="retry")
    store.score(overruled, "tone", "fail")
    store.score(marked_bad, "tone", "pass")
    store.admin.put(f"/traces/{overruled.trace_id}/review", {"outcome": "good"})
    store.admin.put(f"/traces/{marked_bad.trace_id}/review", {"outcome": "bad"})
    store.admin.get("/runs")
    explanation = store.admin.get(f"/traces/{asked.trace_id}/explanation")
    assert explanation["baselines"] == [overruled.trace_id, liked.trace_id, plain.trace_id]
    assert explanation["baseline_reason"].endswith(
        " Preferred: 1 run that got a good rating."
        " Left out: 1 run that failed an evaluation and 1 run with bad feedback."
        " Kept despite a failed evaluation or bad feedback: 1 run marked good."
    )


def test_good_runs_are_found_behind_any_number_that_failed(store):
    good = [TestSpan("nightly") for _ in range(3)]
    *failed, asked = (TestSpan("nightly") for _ in range(131))
    store.app.send(*good, *failed, asked)
    scores = [{"trace_id": span.trace_id, "evaluator": "tone", "outcome": "fail"} for span in failed]
    store.admin.post("/scores", {"scores": scores})
    explanation = store.admin.get(f"/traces/{asked.trace_id}/explanation")
    assert set(explanation["baselines"]) == {span.trace_id for span in good}
    store.admin.post("/scores", {"scores": [scores[0] | {"trace_id": span.trace_id} for span in good]})
    explanation = store.admin.get(f"/traces/{asked.trace_id}/explanation")
    assert len(explanation["baselines"]) >= 34 and "too few others" in explanation["baseline_reason"]
