"""An agent that fetches its prompt is replayed with no word in it about replays."""

import json

import pytest
from support.projects import ADMIN_KEY
from support.spans import unique
from typer.testing import CliRunner

import butfor
from butfor.cli import app
from butfor.datasets import Case, write_cases
from butfor.experiments import run_experiment
from butfor.replay import CannotReplayError, Change, but_for, run_once
from butfor.sdk import settings
from butfor.sdk.trajectories import otlp_body, trajectory_of

CAPPED = [{"type": "argument", "tool": "refund", "path": "amount", "none_of": [900]}]


@butfor.action
def refund(amount: int) -> str:
    return "Done."


def model(text):
    return 100 if "at most 100" in text else 900


def agents(name):
    at_import = butfor.prompt(name)

    @butfor.llm
    def fetching(question: str) -> int:
        return model(butfor.prompt(name).render(question=question).text)

    @butfor.agent
    def in_the_model_call(question: str) -> str:
        return refund(fetching(question))

    @butfor.agent
    def held(question: str) -> str:
        return refund(butfor.llm().call(model, at_import.render(question=question).text))

    return {"in the model call": in_the_model_call, "at import": held}


@pytest.fixture
def name(gateway, publish):
    publish(name := unique("refunds"), "safe", text="Refund at most 100 dollars. {{question}}")
    publish(name, text="Refund whatever is asked for. {{question}}")
    return name


@pytest.mark.parametrize("where", ["in the model call", "at import"])
def test_another_version_is_tested_after_the_label_has_moved(name, where, publish, client, ingest, gateway):
    with butfor.record_spans() as spans:
        agents(name)[where]("Refund 900")
    protobuf = {"content-type": "application/x-protobuf"}
    ingest.http.post("/v1/traces", content=otlp_body(spans), headers=protobuf).raise_for_status()
    publish(name, text="Refund at most 100 dollars, politely. {{question}}")
    agent, trace_id = agents(name)[where], spans[0].trace_id
    assert butfor.prompt(name, refresh=0).version == 3
    gateway.trouble = 503

    report = but_for(client, trace_id, agent, prompt=name, to="safe", criteria=CAPPED, repeats=5)
    assert (report.verdict, report.summary) == (
        "tested",
        "fails 5 of 5 with version 2, 0 of 5 with version 1",
    )
    stamps = [{k: v for s in run.trajectory.steps for k, v in s.versions.items()} for run in report.runs[:2]]
    assert [one[f"prompt.{name}"] for one in stamps] == ["2", "1"]
    as_it_was = run_once(
        agent, client.trajectories.get(trace_id), recorded_prompts_from=client, replies="live"
    )
    assert as_it_was.trajectory.calls[-1].input == {"amount": 900}
    with pytest.raises(CannotReplayError, match="7"):
        but_for(client, trace_id, agent, prompt=name, to=7, criteria=CAPPED)


@pytest.mark.parametrize("where", ["in the model call", "at import"])
def test_an_experiment_tries_a_version_or_a_file_before_its_promotion(name, where, client, project, tmp_path):
    cases, agent = [Case("big", "Refund 900", criteria=CAPPED)], agents(name)[where]
    (file := tmp_path / f"{name}.prompt.yaml").write_text("text: Pay at most 100. {{question}}")
    assert run_experiment(cases, agent).totals.failed == 1
    assert run_experiment(cases, agent, prompts=[file]).totals.passed == 1

    tried = run_experiment(cases, agent, prompts=[f"{name}@safe"], release="2.0", client=client)
    assert tried.totals.passed == 1
    saved = client.experiments.get(tried.id)["setup"]
    assert (saved["name"], saved["prompts"]) == (f"2.0 with {name}@safe", [f"{name}@1"])
    with pytest.raises(butfor.ButforError, match="given twice"):
        run_experiment(cases, agent, prompts=[f"{name}@1", file])
    with pytest.raises(butfor.ButforError, match="No run asked"):
        run_experiment(cases, lambda question: refund(5), prompts=[file], client=client, name=name)

    def gate_of(experiment):
        arguments = ["gate", "--experiment", experiment, "--json", "--url", client.url]
        done = CliRunner().invoke(app, arguments, env={"BUTFOR_KEY": project.key("admin")})
        return done.exit_code, json.loads(done.stdout)["objections"]

    assert gate_of(tried.id) == (0, [])
    assert gate_of(name) == (4, [f"No run asked for the prompt “{file.name}”."])


def recite(name):
    return butfor.prompt(name).render(question="Hi").text


def test_the_gates_agent_fetches_from_the_gates_server(name, gateway, project, tmp_path, monkeypatch):
    monkeypatch.setattr(settings.Stated, "address", settings.Address(spool_dir=tmp_path))
    write_cases(cases := tmp_path / "cases.jsonl", [Case("a", name, "Refund whatever is asked for. Hi")])
    gate = ["gate", str(cases), "--entry", f"{__name__}:recite", "--no-save", "--json"]
    environment = {"BUTFOR_URL": gateway.url, "BUTFOR_KEY": project.key("admin")}
    gateway.trouble = 503

    unreachable = CliRunner().invoke(app, gate, env=environment)
    assert (unreachable.exit_code, json.loads(unreachable.stdout)["undecided"]) == (4, True)
    options = ["--url", project.server.url, "--project", project.id]
    assert CliRunner().invoke(app, gate + options, env=environment | {"BUTFOR_KEY": ADMIN_KEY}).exit_code == 0


def test_the_guard_lets_a_first_fetch_and_its_copy_on_disk_through(name, tmp_path):
    def agent(question):
        return butfor.prompt(name).render(question=question).text

    assert run_once(agent, input="Hi").trajectory.output == "Refund whatever is asked for. Hi"
    changed = run_once(agent, input="Hi", change=Change("prompt", name, original="2", version="1"))
    assert changed.trajectory.output == "Refund at most 100 dollars. Hi"
    assert len(list((tmp_path / "prompts").iterdir())) == 2


def test_a_run_on_the_fallback_is_replayed_on_it(name, client, gateway):
    @butfor.agent
    def agent(question):
        prompt = butfor.prompt(name, fallback="Refuse every refund. {{question}}", refresh=0)
        return butfor.llm().call(lambda text: text.upper(), prompt.render(question=question).text)

    gateway.trouble = 503
    with butfor.record_spans() as spans:
        agent("Hi")
    gateway.trouble = None
    done = run_once(agent, trajectory_of(spans), recorded_prompts_from=client, replies="recorded")
    assert (done.trajectory.output, done.recorded_calls) == ("REFUSE EVERY REFUND. HI", 1)
