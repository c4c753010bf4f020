import json

import pytest
from judges.test_providers import until
from support.judge import MODEL, OTHER_MODEL
from support.projects import Project
from support.spans import TestSpan, chat, say, unique

from butfor.client import ButforError
from butfor.datasets.case import Case
from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.server.playground.cases import Filler
from butfor.templates import Template

BOTH = [MODEL, OTHER_MODEL]


def finished(bench, prompt, inputs, models=BOTH, **options):
    bench.client.datasets.add("cases", [{"id": f"c{n}", "input": one} for n, one in enumerate(inputs)])
    playground = bench.client.playground
    return playground.wait(playground.start_batch(prompt, "cases", models, **options)["id"])


def test_each_model_gets_an_experiment_that_is_scored_and_can_be_compared(bench):
    client = bench.client
    client.evaluators.save("polite", {"type": "judge", "rubric": 'Fail if it says "no way".'})
    client.evaluators.save("small", {"type": "answer", "not_contains": ["large"]})
    client.prompts.save("ask", text="{{tone}}: {{question}}")
    cases = [{"question": "Hi"}, {"question": "no way"}, {"query": "Hi"}]
    client.datasets.add("cases", [{"id": f"c{n}", "input": one} for n, one in enumerate(cases)])
    command = ("playground", "batch", "ask", "--dataset", "cases@1", "-m", MODEL, "-m", OTHER_MODEL)
    command += ("--evaluator", "polite", "--evaluator", "small@1", "--var", "tone=Kindly")

    said = bench.butfor(*command, "--dry-run")
    assert "3 cases: 4 calls to models, and up to 4 to judges. The cases fill “question”." in said
    assert "1 case, such as “c2”, cannot be run. No value was given for the variable “question”." in said
    assert client.judges.spend()["lines"] == []

    said = bench.butfor(*command)
    large, small = client.experiments.all()
    assert client.experiments.page_url(large["id"], small["id"]) in said
    assert (small["setup"]["name"], small["setup"]["dataset_version"]) == (f"ask@1 on {MODEL}", 1)
    trials = list(client.experiments.trials(small["id"]))
    assert [trial["outcome"] for trial in trials] == ["pass", "fail", "unscored"]
    assert trials[0]["output"] == f"{MODEL} heard: Kindly: Hi"
    assert [(one["name"], one["judge_model"]) for one in trials[0]["criteria"]] == [
        ("polite", MODEL),
        ("small", None),
    ]
    compared = client.experiments.compare(small["id"], large["id"])
    assert {case["case_id"]: case["change"] for case in compared["cases"]}["c0"] == "broken"
    assert sum(line["calls"] for line in client.judges.spend()["lines"]) == 8


def test_a_check_holds_the_model_to_the_calls_that_it_asks_for(bench):
    bench.client.evaluators.save("no-refund", {"type": "calls", "tool": "refund", "max": 0})
    prompt = {"text": "{{input}}", "tools": [{"name": "refund"}]}
    batch = finished(bench, prompt, ["call:refund", "Hi"], [MODEL], evaluators=["no-refund"])
    trials = bench.client.experiments.trials(batch["parts"][0]["experiment"]["id"])
    assert [trial["outcome"] for trial in trials] == ["fail", "pass"]


def test_cases_of_a_whole_agent_are_said_to_prove_little_here(bench):
    recording = Trajectory(steps=[TrajectoryStep("tool", "refund", input={}, output="sent")])
    case = Case("a", "Hi", criteria=[{"type": "no_duplicate_writes"}], recording=recording)
    bench.client.datasets.add("cases", [case.to_json(), {"input": "Hello", "expected": "Hi"}])
    [warning] = bench.client.playground.preview_batch("{{input}}", "cases", [MODEL])["warnings"]
    assert warning.startswith("The criteria of 1 case are for a whole run with tools.")


def test_a_recorded_call_runs_over_a_dataset_without_its_own_conversation(bench, judge):
    mark = unique("mark")
    bench.client.prompts.save("support", messages=[{"role": "system", "content": mark}])
    bench.client.datasets.add("cases", [{"input": "Hi"}])
    asked = chat([say("system", f"{mark} Ann is a regular."), say("user", "I am Ann")])
    bench.admin.send(call := TestSpan("chat", asked | {"butfor.artifact.prompt.support": "1"}))
    where = f"{call.trace_id}:{call.span_id}"
    bench.butfor("playground", "batch", "--call", where, "--dataset", "cases", "-m", MODEL)
    assert [one["content"] for one in judge.streams_about(mark)[0].request["messages"]] == [mark, "Hi"]


def test_a_model_that_keeps_failing_is_given_up_and_the_other_goes_on(bench):
    batch = finished(bench, f"{{{{input}}}} model:refuse@{OTHER_MODEL}", range(12))
    sound, failing = batch["parts"]
    assert (batch["status"], sound["problem"], sound["experiment"]["runs"]) == ("finished", None, 12)
    assert failing["problem"].startswith(
        f"Stopped after 5 failures in a row. {OTHER_MODEL} (provider default)"
    )
    assert failing["experiment"]["totals"]["not_run"] >= 4
    assert "context window" in next(bench.client.experiments.trials(failing["experiment"]["id"]))["reason"]


def test_the_cap_ends_a_batch(bench):
    # A call may cost $4.096 and in fact costs $0.20, so four cannot be under way within $10.
    bench.admin.put(f"/prices/{MODEL}", {"input": 0, "output": 2000})
    [part] = finished(bench, "{{input}} model:no-usage", range(9), [MODEL])["parts"]
    assert "spending cap of $10 a day" in part["problem"]
    assert (part["experiment"]["runs"], bench.client.judges.spend()["usd"]) == (2, 8.192)


def test_stopping_hangs_up_and_is_only_for_the_project(bench, judge, guarded_server):
    mark, playground = unique("mark"), bench.client.playground
    bench.client.datasets.add("cases", [{"input": "Hi"}, {"input": "model:hold"}])
    batch_id = playground.start_batch(mark + " {{input}}", "cases", [MODEL])["id"]
    until(
        lambda: (
            playground.batch(batch_id)["parts"][0]["experiment"]["runs"]
            and judge.streams_about(f"{mark} model:")
        )
    )
    strangers = Project(guarded_server).caller("admin"), bench.project.caller("admin", tenant="acme")
    for method in ("GET", "DELETE"):
        assert [one.request(method, f"/playground/batches/{batch_id}").status_code for one in strangers] == [
            404,
            403,
        ]
    playground.stop_batch(batch_id)
    until(lambda: judge.streams_about(f"{mark} model:")[0].was_hung_up_on)
    stopped = playground.wait(batch_id)
    [part] = stopped["parts"]
    assert (stopped["status"], part["problem"], part["experiment"]["totals"]["not_run"]) == (
        "stopped",
        None,
        1,
    )


def test_a_batch_that_could_run_no_case_is_refused(bench):
    with pytest.raises(ButforError, match=r"2 cases, such as “c0”, cannot be run\. .* “question”"):
        finished(bench, "{{question}}", [{"query": "a"}, {"query": "b"}])
    assert list(bench.client.experiments.all()) == []


@pytest.mark.parametrize(
    ("messages", "given", "sent"),
    [
        ([("user", "{{a}} {{tone}}")], {"a": 1, "tone": "own"}, ["1 own"]),
        ([("user", "{{a}} {{tone}}")], "Hi", ["Hi fixed"]),
        ([("user", "{{tone}}")], "Hi", ["Hi"]),
        ([("system", "{{tone}}")], "Hi", ["fixed", "Hi"]),
        ([("system", "{{language}}")], {"ticket": "Hi"}, ["Dutch", "Hi"]),
        ([("user", "{{input}}")], {"a": 1, "b": 2}, [json.dumps({"a": 1, "b": 2})]),
        ([("system", "S"), "history"], {"messages": [{"role": "user", "content": "Hi"}]}, ["S", "Hi"]),
        ([("system", "S")], [{"role": "user", "content": "{{Hi}}"}], ["S", "{{Hi}}"]),
    ],
)
def test_how_a_case_fills_a_prompt(messages, given, sent):
    shaped = [
        {"placeholder": one} if one == "history" else {"role": one[0], "content": one[1]} for one in messages
    ]
    filler = Filler(Template(messages=shaped), {"tone": "fixed"})
    conversation = filler.conversation(Case("c", given, metadata={"language": "Dutch"}))
    assert [message["content"] for message in conversation.messages] == sent
