import json

import pytest
from judges.bench import TONE

from butfor.client import ButforError

COUNTS = ("labelled", "skipped", "new", "second_look")


def test_the_queue_is_blind_and_is_each_labellers_own(bench):
    calibration = bench.client.calibration
    rude, kind, third = map(bench.judged, ("no way", "Gladly.", "judge:prose"))

    def counts(labeller):
        queue = calibration.queue("tone", labeller=labeller)
        return [queue[name] for name in COUNTS]

    queue = calibration.queue("tone")
    assert {run["trace_id"] for run in queue["runs"]} == {rude, kind, third}
    assert "It says" not in json.dumps(queue)
    assert calibration.label("tone", kind, None, labeller="Ada")["judge"] is None
    assert calibration.label("tone", rude, "PASS", labeller="Ada")["judge"]["choice"] == "fail"
    assert (counts("ada"), counts("Bo")) == ([1, 1, 1, 0], [0, 0, 2, 1])
    assert calibration.queue("tone", labeller="Bo", take="second_look")["runs"][0]["trace_id"] == rude
    assert kind in bench.butfor("calibration", "queue", "tone", "--take", "skipped", "--labeller", "Ada")

    calibration.remove_label("tone", rude, labeller="Bo")
    assert [(one["labeller"], one["label"]) for one in calibration.labels("tone")] == [("Ada", "pass")]
    bench.butfor("calibration", "unlabel", "tone", rude, "--labeller", "Ada")
    assert counts("Ada") == [0, 1, 2, 0]


def test_each_version_is_measured_against_the_same_labels(bench):
    client, calibration = bench.client, bench.client.calibration
    answers = {"Yes.": "pass", "Sure.": "pass", "no way": "fail", "Go away.": "fail", "judge:prose": "pass"}
    runs = {answer: bench.judged(answer) for answer in (*answers, "Hm.")}
    for answer, label in answers.items():
        calibration.label("tone", runs[answer], label, note=f"It said {answer}")
    calibration.label("tone", runs["Yes."], "pass", labeller="Ada")
    for labeller, label in (("Ada", "pass"), ("Bo", "fail")):
        calibration.label("tone", runs["Hm."], label, labeller=labeller)

    report = calibration.report("tone")
    [first] = report["versions"]
    assert (report["labelled"], report["labellers"], report["among_labellers"]["share"]) == (6, 3, 0.5)
    # Observed 3/4, and by chance (2 * 3 + 2 * 1) / 16.
    assert (first["matrix"], first["agreement"]["share"], first["kappa"]) == ([[2, 0], [1, 1]], 0.75, 0.5)
    assert (first["unscored"], first["tied"], first["not_judged"]) == (1, 1, 0)
    for show, answer in (("disagreements", "Go away."), ("unscored", "judge:prose"), ("tied", "Hm.")):
        assert [run["trace_id"] for run in calibration.runs("tone", show)] == [runs[answer]]
    cell = bench.admin.get("/evaluators/tone/calibration/runs", people="pass", judge="pass", limit=1)
    rest = bench.admin.get(
        "/evaluators/tone/calibration/runs", people="pass", judge="pass", cursor=cell["next_cursor"]
    )
    assert {run["trace_id"] for run in cell["items"] + rest["items"]} == {runs["Yes."], runs["Sure."]}
    assert "fail: It said Go away. The judge pass. Its opinion: Nothing is amiss." in bench.butfor(
        "calibration", "runs", "tone"
    )

    client.evaluators.save("tone", TONE | {"rubric": TONE["rubric"] + ' Fail if it says "Go away".'})
    assert calibration.report("tone")["versions"][0]["not_judged"] == 5
    printed = bench.butfor("calibration", "measure", "tone")
    assert "2 scripted-judge 100% (4 of 4; 51% to 100%) 1.00 1 0" in printed
    assert "1 scripted-judge 75% (3 of 4; 30% to 95%) 0.50 1 0" in printed

    client.evaluators.save("tone", TONE | {"scale": {"min": 1, "max": 3}})
    third = calibration.report("tone")["versions"][0]
    assert (third["other_labels"], third["agreement"]["share"], third["kappa"]) == (6, None, None)
    assert [calibration.queue("tone")[name] for name in COUNTS] == [0, 0, 6, 0]
    calibration.label("tone", runs["Sure."], 3, labeller="Bo")
    assert calibration.report("tone")["among_labellers"]["compared"] == 0
    assert [calibration.queue("tone")[name] for name in COUNTS] == [0, 0, 5, 1]


def test_measuring_an_old_version_leaves_the_new_ones_score_standing(bench):
    bench.client.evaluators.save("tone", TONE | {"rubric": 'Fail if it says "Go away".'})
    bench.client.calibration.label("tone", bench.judged("Go away."), "fail")
    assert bench.measured(version=1)["matrix"] == [[0, 0], [1, 0]]
    assert [(one["evaluator_version"], one["outcome"]) for one in bench.client.scores.all()] == [
        ("2", "fail")
    ]


def test_a_label_on_a_step_counts_only_for_that_step(bench):
    spec = TONE | {"target": "step", "step": {"kind": "tool"}, "scale": {"min": 0, "max": 2}}
    bench.client.evaluators.save("tone", spec)
    trace_id = bench.run()
    assert (
        bench.butfor("calibration", "label", "tone", trace_id, "0")
        == "You 0 The judge has not judged this run"
    )
    bench.client.calibration.label("tone", trace_id, 2, span_id=bench.spans[trace_id]["chat"])
    measured = bench.measured(version=2)
    assert (measured["matrix"][0][0], measured["agreement"]["compared"], measured["kappa"]) == (1, 1, None)


def test_a_note_is_masked_and_wrong_labels_are_refused(bench):
    client, trace_id = bench.client, bench.run()
    client.capture.set_policy({"personal_data": {"email": "mask"}})
    given = client.calibration.label(
        "tone", trace_id, "fail", note="Ask jo@example.com about 4242 4242 4242 4242"
    )
    assert given["label"]["note"].startswith("Ask ") and not {"jo@example.com", "4242"} & set(
        given["label"]["note"].split()
    )
    client.evaluators.save("sound", {"type": "no_error"})
    for arguments, message in (
        (("tone", trace_id, "maybe"), "not one of pass, fail"),
        (("tone", "0" * 32, "pass"), "No trace"),
        (("sound", trace_id, "pass"), "Only a judge"),
    ):
        with pytest.raises(ButforError, match=message):
            client.calibration.label(*arguments)
    assert [one["label"] for one in client.calibration.labels("tone")] == ["fail"]
