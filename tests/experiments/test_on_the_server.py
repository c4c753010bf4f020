import json
import secrets

import pytest
from experiments.clerks import mumble, shout, words
from support.judge import MODEL
from support.projects import Project

from butfor import ButforError, Client
from butfor.datasets import Case
from butfor.experiments import Trial, fetch_results, read_results, run_experiment
from butfor.experiments.keeping import send
from butfor.server.api.guard import MAX_RECORDING_BODY_BYTES


@pytest.fixture
def client(server):
    with Client(server.url, key="") as connected:
        yield connected


@pytest.fixture
def name():
    return f"n{secrets.token_hex(4)}"


def test_two_releases_on_a_dataset_are_kept_priced_and_compared(client, butfor_cli, name):
    client.datasets.add(name, words("pot", "kettle"))
    client.datasets.add(name, words("teapot"))
    url = ["--url", client.url]
    run = ["experiments", "run", f"{name}@1", "--json", *url, "--entry"]
    old = json.loads(butfor_cli(*run, "experiments.clerks:mumble", "--release", f"{name}-1").stdout)["id"]
    gate = ["gate", name, "--entry", "experiments.clerks:shout", "--baseline", f"{name}-1", "--json", *url]
    assert "its own baseline" in butfor_cli(*gate, "--name", f"{name}-1", status=2).stderr
    verdict = json.loads(butfor_cli(*gate, "--repeats", 2).stdout)

    newer, older = client.experiments.all(dataset=name)
    assert (newer["id"], newer["setup"]["dataset_version"], newer["runs"]) == (verdict["id"], 2, 6)
    assert older["totals"] == {"passed": 1, "failed": 1, "unscored": 0, "not_run": 0, "pass_rate": 0.5}
    assert older["cost"] == pytest.approx(2 * (0.15 + 0.60) / 1000)
    compared = client.experiments.compare(old, newer["id"])
    assert compared == verdict["comparison"]
    assert [case["change"] for case in compared["cases"]] == ["fixed", "added", "unchanged"]

    assert f"{name}@2" in butfor_cli("experiments", "--dataset", name, *url).stdout
    assert "kettle\n" in butfor_cli("experiments", "show", old, "--case", "kettle", *url).stdout
    butfor_cli("experiments", "export", old, "--output", "old.jsonl", *url)
    assert read_results("old.jsonl") == fetch_results(client, old)
    butfor_cli("experiments", "delete", old, "--yes", *url)
    assert [one["id"] for one in client.experiments.all(dataset=name)] == [newer["id"]]


def test_a_saved_evaluator_runs_by_name_and_a_new_version_changes_the_case(client, name):
    client.evaluators.save(name, {"type": "calls", "tool": "price_of", "min": 1})
    strict = run_experiment(words("pot"), shout, evaluators=[name], client=client)
    assert [(c.name, c.version, c.outcome) for c in strict.trials[0].criteria][1] == (name, "1", "fail")
    client.evaluators.save(name, {"type": "no_error"})
    lenient = run_experiment(words("pot"), shout, evaluators=[name], client=client)
    assert lenient.totals.passed == 1
    assert client.experiments.compare(strict.id, lenient.id)["cases"][0]["change"] == "changed_case"


def test_results_in_a_file_reach_the_server_when_they_are_resumed_there(client, name, tmp_path):
    options = {"name": name, "results": tmp_path / "out.jsonl"}
    offline = run_experiment(words("pot", "kettle"), mumble, **options)
    online = run_experiment(words("pot", "kettle"), mumble, client=client, resume=True, **options)
    assert fetch_results(client, online.id).trials == offline.trials


def test_a_run_too_large_to_keep_keeps_its_outcome(client, name):
    made = client.experiments.create({"name": name, "cases": 1})["id"]
    send(client, made, Trial("c", 0, "fail", reason="wrong", output="x" * MAX_RECORDING_BODY_BYTES, cost=0.5))
    (kept,) = fetch_results(client, made).trials
    assert (kept.outcome, kept.reason, kept.cost, kept.output) == ("fail", "wrong", 0.5, None)
    assert kept.notes == ["The run was too large for the server to keep."]


def test_a_verdict_stands_and_only_could_not_score_is_replaced(client, name):
    made = client.experiments.create({"name": name, "cases": 102})["id"]
    for outcome in ("unscored", "fail", "pass"):
        trials = [{"case_id": f"c{n}", "position": n, "outcome": outcome} for n in range(101)]
        client.experiments.add_trials(made, trials)
    assert [(one["position"], one["outcome"]) for one in client.experiments.trials(made)] == [
        (n, "fail") for n in range(101)
    ]
    assert client.experiments.get(made)["totals"]["not_run"] == 1
    with pytest.raises(ButforError, match="lies outside"):
        client.experiments.add_trials(made, [{"case_id": "c", "position": 102, "outcome": "pass"}])


def test_secrets_are_redacted_and_awkward_values_survive(client, server, name):
    made = client.experiments.create({"name": name, "cases": 1})["id"]
    card = "paid with 4242 4242 4242 4242"
    trial = {"case_id": "c", "position": 0, "outcome": "fail", "reason": card, "input": [2**70, "a\ud800"]}
    trial |= {
        "output": card,
        "trajectory": {"steps": [{"kind": "tool", "name": "pay", "input": {"note": card}}, 7]},
    }
    sent = {"content": json.dumps({"trials": [trial]}), "headers": {"content-type": "application/json"}}
    server.http.post(f"/api/v1/experiments/{made}/trials", **sent).raise_for_status()
    (kept,) = client.experiments.trials(made)
    assert "4242 4242" not in str(kept)
    assert kept["output"].startswith("paid with ")
    assert (int(kept["input"][0]), kept["input"][1]) == (2**70, "a\ufffd")


def test_a_judge_runs_on_the_server_and_its_nonsense_is_no_verdict(client, name):
    client.evaluators.save(name, {"type": "judge", "rubric": 'Fail if it says "SORRY".'})
    cases = [Case(said, said) for said in ("hello", "sorry", "judge:prose")]
    found = run_experiment(cases, shout, evaluators=[name], client=client)
    assert [trial.outcome for trial in found.trials] == ["pass", "fail", "unscored"]
    assert found.trials[1].criteria[0].judge_model == MODEL
    inline = Case("inline", "sorry", criteria=[{"type": "judge", "rubric": 'Fail if it says "SORRY".'}])
    assert run_experiment([inline], shout, client=client, save=False).totals.failed == 1


def test_results_pass_the_capture_policy(guarded_server):
    said = "write to ada@example.com"

    def kept(policy):
        own.capture.set_policy({"personal_data": {"email": "mask"}} | policy)
        made = run_experiment(words(said), mumble, client=own)
        (trial,) = own.experiments.trials(made.id)
        assert (trial["outcome"], "ada@" in str(trial)) == ("fail", False)
        return trial

    with Client(guarded_server.url, key=Project(guarded_server).key("admin")) as own:
        assert kept({})["output"].startswith("write to [REDACTED")
        assert "write to" not in str(kept({"content": {"tool_results": {"keep": "drop", "purpose": "none"}}}))
