import json
from typing import get_type_hints

import pytest
from client.test_reply_types import declared_fields, served_fields
from scores.desk import run_of
from typer.testing import CliRunner

from butfor.cli import app
from butfor.client.evaluators import Evaluators
from butfor.client.rules import Rules
from butfor.client.scores import Scores

FILE = '''
[[evaluators]]
name = "tools"
description = "Reads only"
type = "allowed_tools"
tools = ["look_up"]

[[evaluators]]
name = "polite"
type = "judge"
rubric = """Be fair.
Fail if it says "sorry"."""
'''


@pytest.fixture
def butfor(desk):
    def run(*arguments, status=0):
        settings = {"BUTFOR_URL": desk.server.url, "BUTFOR_KEY": desk.admin.key, "COLUMNS": None}
        result = CliRunner().invoke(app, list(map(str, arguments)), env=settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


def test_from_a_file_of_evaluators_to_an_export_of_scores(desk, butfor, tmp_path):
    good, bad = desk.send(run_of("look_up"), run_of("refund", answer="So sorry"))
    file, export = tmp_path / "evaluators.toml", tmp_path / "scores.jsonl"
    file.write_text(FILE, "utf-8-sig")
    assert butfor("evaluators", "save", "--file", file) == "tools@1 saved\npolite@1 saved\n"
    file.write_text(FILE.replace("fair", "strict"))
    assert butfor("evaluators", "save", "--file", file) == "tools@1 unchanged\npolite@2 saved\n"
    changed = [line for line in butfor("evaluators", "diff", "polite").splitlines()[2:] if line[0] in "+-"]
    assert changed == ['-  "rubric": "Be fair.\\n', '+  "rubric": "Be strict.\\n']
    assert "Reads only" in butfor("evaluators")
    assert "It says sorry." in butfor("evaluators", "try", bad, "polite").partition("Opinion")[2]

    assert "2 of 2 runs, 2 passed, 2 failed" in butfor(
        "rules", "create", "tools", "polite", "--history", "--wait"
    )
    assert [" ".join(line.split()[:3]) for line in butfor("scores", "summary").splitlines()[1:]] == [
        "polite judge 50.0%",
        "tools check 50.0%",
    ]
    butfor("scores", "add", good, "tone", "fail", "--reason", "Curt \x1b[31m")
    assert "Curt \\u001b[31m" in butfor("scores", "show", good)
    butfor("scores", "--outcome", "fail", "--evaluator", "tools@1", "--output", export)
    exported = json.loads(export.read_text())
    assert exported["trace_id"] == bad
    assert "This agrees" in butfor("scores", "repeat", exported["id"])


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("e.json", '{"type": "no_error",}', "is not JSON"),
        ("e.json", '[{"type": "no_error"}, 3]', "must hold a spec"),
        ("e.json", '{"type": "no_error"}', "Give a NAME"),
        ("e.toml", "type = no_error", "is not TOML"),
        ("e.toml", "equals = 2030-01-31", "Put it in quotation marks"),
    ],
)
def test_a_file_that_holds_no_evaluator_says_why(tmp_path, name, content, said):
    (tmp_path / name).write_text(content)
    result = CliRunner().invoke(app, ["evaluators", "save", "--file", str(tmp_path / name)])
    assert (result.exit_code, said in result.output) == (3, True), result.output


def test_replies_have_the_fields_that_their_types_declare(desk):
    document = desk.admin.get("/openapi.json")
    for method, path, call in [
        ("get", "/scores", Scores.all),
        ("get", "/scores/summary", Scores.summary),
        ("get", "/traces/{trace_id}/scores", Scores.of_run),
        ("post", "/scores/{score_id}/repeat", Scores.repeat),
        ("get", "/evaluators", Evaluators.all),
        ("get", "/evaluation-rules", Rules.all),
    ]:
        reply = document["paths"][f"/api/v1{path}"][method]["responses"]["200"]["content"]["application/json"]
        served = served_fields(reply["schema"], document["components"]["schemas"])
        assert declared_fields(get_type_hints(call)["return"]) == served
