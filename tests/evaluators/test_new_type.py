"""A type of evaluator is one module in `butfor.evaluators.checks`."""

import json
from functools import partial

import pytest
from evaluators.added_modules import install
from scores.desk import run_of, until
from support import server as servers
from support.forked import ForkedCommand
from typer.testing import CliRunner

from butfor import Client, evaluators
from butfor.cli import app
from butfor.datasets import Case
from butfor.evaluators import checks
from butfor.experiments import run_experiment

MODULE = """
from dataclasses import dataclass

from butfor.evaluators.checks.base import Check
from butfor.evaluators.fields import spec_field
from butfor.evaluators.result import Result


@dataclass(frozen=True, kw_only=True)
class Brevity(Check):
    type = "brevity"
    title = "Brevity"
    summary = "The answer has at most so many words."
    target = "answer"
    example = {"max_words": 50}

    max_words: int = spec_field("integer", "The most words.")

    def describe(self):
        return f"The answer may have {self.max_words} words."

    def judge(self, run, expected):
        words = len(run.output.split())
        return Result("pass" if words <= self.max_words else "fail", f"It has {words} words.")
"""


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "modules").mkdir()
    install(folder)
    yield folder
    checks.__path__.pop()
    checks.check_types.cache_clear()


@pytest.mark.embedded
def test_it_serves_python_cases_the_command_line_forms_and_rules(folder, tmp_path, monkeypatch):
    (folder / "brevity.py").write_text(MODULE)
    spec = evaluators.brevity(max_words=2)
    assert spec == {"type": "brevity", "max_words": 2}
    cases = [Case("short", "Done", criteria=[spec]), Case("long", "It is done", criteria=[spec])]
    assert [case.outcome for case in run_experiment(cases, lambda said: said).cases] == ["pass", "fail"]

    monkeypatch.setattr(servers, "ForkedCommand", partial(ForkedCommand, prepare=partial(install, folder)))
    with servers.RunningServer(tmp_path, settle_seconds=0) as server, Client(server.url) as client:
        listed = server.get("/evaluator-types")
        [form] = [one for one in listed["items"] if one["type"] == "brevity"]
        assert [(one["name"], one["kind"]) for one in form["fields"]] == [("max_words", "integer")]
        words = ["evaluators", "save", "brief", "--spec", json.dumps(spec), "--url", server.url]
        assert CliRunner().invoke(app, words).exit_code == 0
        client.rules.create("brief")
        server.send(*run_of(answer="It is done"))
        [score] = until(lambda: list(client.scores.all()))
    assert (score["outcome"], score["target"], score["reason"]) == ("fail", "answer", "It has 3 words.")


def test_a_type_that_is_taken_is_refused(folder):
    (folder / "clash.py").write_text(MODULE.replace('"brevity"', '"cost"'))
    with pytest.raises(TypeError, match="both define the type cost"):
        evaluators.catalogue()
