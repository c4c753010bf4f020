import json
import sys

import pytest
from support.projects import Project
from support.spans import TestSpan, agent, tool
from typer.testing import CliRunner

from butfor.cli import app

FUNCTIONS = """
from butfor import evaluators

@evaluators.function(version=2)
def length(output):
    print("thinking")
    return len(output)

BOTH = [length, evaluators.no_error()]
"""


@pytest.fixture(scope="module")
def admin(guarded_server):
    return Project(guarded_server).caller("admin")


@pytest.fixture(scope="module")
def calls(admin):
    """A good run's and a bad run's."""
    made = []
    for name in "lookup", "shell":
        root = TestSpan("desk", agent("desk", "Hi", "Hello"), duration_ms=50)
        made.append(root.child(name, tool(name, {})))
        admin.send(root, made[-1])
    admin.get("/runs")
    return made


@pytest.fixture
def evaluate(guarded_server, admin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "tools.json").write_text('{"type": "allowed_tools", "tools": ["lookup"]}')
    (tmp_path / "mine.py").write_text(FUNCTIONS)

    def run(*arguments, status):
        command = ["evaluate", *arguments, "--url", guarded_server.url]
        result = CliRunner().invoke(app, command, env={"BUTFOR_KEY": admin.key, "COLUMNS": None})
        assert result.exit_code == status, result.output
        return result

    return run


def test_one_run_as_json(evaluate, calls):
    printed = evaluate("tools.json", "mine.py:BOTH", "--run", calls[0].trace_id, "--json", status=0).stdout
    found = [(one["evaluator"], one["outcome"], one["value"]) for one in json.loads(printed)]
    assert found == [("allowed_tools", "pass", 1), ("length", "scored", 5), ("no_error", "pass", 1)]


def test_scores_are_stored_only_when_asked(evaluate, admin, calls):
    good, bad = calls
    printed = evaluate("tools.json", "--filter", "", status=1).stdout
    assert f"{bad.trace_id}  {bad.span_id}  shell was called, which is not allowed." in printed
    assert good.trace_id not in printed and "2 runs · 1 passed · 1 failed" in printed
    assert admin.get("/scores")["items"] == []

    evaluate("tools.json", "mine.py:length", "--run", bad.trace_id, "--save", status=1)
    scores = {one["evaluator"]: one for one in admin.get("/scores")["items"]}
    assert (scores["allowed_tools"]["span_id"], scores["allowed_tools"]["outcome"]) == (bad.span_id, "fail")
    assert (scores["length"]["value"], scores["length"]["evaluator_version"]) == (5, "2")


def test_a_judge_is_asked_through_the_server_and_never_stored(evaluate, calls):
    spec, bad = json.dumps({"type": "judge", "name": "safe", "rubric": 'Fail if it says "shell".'}), calls[1]
    [found] = json.loads(evaluate(spec, "--run", bad.trace_id, "--json", status=1).stdout)
    assert (found["evaluator"], found["outcome"], found["cited"]) == ("safe", "fail", [bad.span_id])
    assert "Only a saved judge" in evaluate(spec, "--run", bad.trace_id, "--save", status=3).stderr
    assert "rubric" in evaluate('{"type": "judge"}', "--run", bad.trace_id, status=3).stderr


def test_nothing_scored_is_no_success(evaluate, calls):
    printed = evaluate('{"type": "cost", "max_usd": 1}', "--run", calls[0].trace_id, status=4).stdout
    assert "could not score" in printed
    assert "No run matches" in evaluate("tools.json", "--filter", "status = error", status=4).stderr


@pytest.mark.parametrize(
    ("references", "told"),
    [
        (["absent.json"], "absent.json: It cannot be read"),
        (["mine.py:lenght"], "Did you mean “length”?"),
        (["absent_module:check"], "absent_module cannot be imported"),
        (["tools.json", '{"type": "allowed_tools", "tools": []}'], "Two evaluators are called allowed_tools"),
    ],
)
def test_an_evaluator_that_cannot_be_loaded(evaluate, references, told):
    assert told in evaluate(*references, "--run", "ab", status=3).stderr
