import asyncio
import json
import re
from dataclasses import fields
from pathlib import Path

import pytest
from evaluators.steps import action, outcome, run, tool

from butfor import evaluators as e

MANUAL = (Path(__file__).parents[2] / "docs" / "evaluators.md").read_text()


@pytest.mark.parametrize(
    ("spec", "told"),
    [
        ("no_error", "A spec is an object"),
        ({}, "A spec needs a “type”. The types are answer, citations"),
        ({"type": "alowed_tools"}, "Did you mean “allowed_tools”?"),
        ({"type": "cost", "max": 1}, "cost has no field “max”. Did you mean “max_usd”?"),
        ({"type": "cost"}, "cost needs “max_usd”."),
        ({"type": "cost", "max_usd": "0.05"}, "“max_usd” must be a number, not “0.05”."),
        ({"type": "cost", "max_usd": float("nan")}, "only what JSON can"),
        ({"type": "calls", "max": True}, "must be a whole number"),
        ({"type": "calls", "min": 2, "max": 1}, "above “max”"),
        ({"type": "calls", "max": 1, "where": ["a"]}, "“where” must be an object"),
        ({"type": "argument", "tool": "t", "path": "a"}, "Give equals, one_of"),
        ({"type": "argument", "tool": "t", "path": "a[", "min": 1}, "cannot be read from “[”"),
        ({"type": "answer", "pattern": "(?=a)"}, "Patterns are RE2"),
        ({"type": "expected_steps", "order": "inorder"}, "Did you mean “in_order”?"),
        ({"type": "expected_steps", "steps": [{"name": "a", "argument": {}}]}, "Did you mean “arguments”?"),
        ({"type": "schema", "schema": {"type": "text"}}, "The schema is not valid at type"),
        ({"type": "answer", "equals": "x" * 300_000}, "at most 256 KiB"),
        ({"type": "function", "function": "os:system"}, "No evaluator has the type “function”."),
    ],
    ids=range(18),
)
def test_a_wrong_spec_is_refused_with_the_cause(spec, told):
    with pytest.raises(e.SpecError, match=re.escape(told)):
        e.validate(spec)


def test_the_version_changes_with_what_is_demanded_and_with_nothing_else():
    version = e.version_of({"type": "allowed_tools", "tools": ["a"]})
    assert e.version_of({"tools": "a", "forbidden": None, "name": "mine", "type": "allowed_tools"}) == version
    assert e.version_of(e.allowed_tools("b")) != version
    assert e.name_of(e.argument("crm_*", "items[*].n", max=1)) == "argument:crm_:items.n"


def test_a_judge_is_left_to_the_server():
    assert outcome({"type": "judge", "rubric": "Is it kind?"}, run()) == "unscored"


@pytest.mark.parametrize("kind", e.catalogue(), ids=lambda kind: kind.type)
def test_each_type_has_an_example_a_constructor_and_its_rows_in_the_manual(kind):
    assert e.validate(kind.example) == kind.example
    assert e.describe(kind.example).endswith(".")
    assert callable(getattr(e, kind.type))
    row = next(line for line in MANUAL.splitlines() if line.startswith(f"| `{kind.type}` |"))
    assert [one.name for one in kind.fields if f"`{one.name}`" not in row] == []


def test_a_misspelt_type_has_no_constructor():
    assert not hasattr(e, "cots")


def test_the_manual_has_every_field_of_the_format():
    names = {one.name for shape in (e.Trajectory, e.TrajectoryStep, e.Result) for one in fields(shape)}
    assert {name for name in names if f"`{name}`" not in MANUAL} == set()


def test_a_trajectory_survives_json_and_the_fields_of_a_later_release():
    judged = run(tool("get", {"id": 1}), action("pay"))
    written = json.loads(json.dumps(judged.to_json()))
    written["steps"][0]["novelty"] = written["novelty"] = 1
    assert e.Trajectory.from_json(written) == judged


@pytest.mark.parametrize(
    ("steps", "told"),
    [("none", "“steps” cannot be"), ([7], "must be a JSON object"), ([{"kind": "tool"}], "needs “name”")],
)
def test_a_trajectory_of_the_wrong_shape_is_refused(steps, told):
    with pytest.raises(ValueError, match=told):
        e.Trajectory.from_json({"steps": steps})


@pytest.mark.parametrize(
    ("outcomes", "wanted"),
    [("pass scored", "pass"), ("pass unscored", "unscored"), ("unscored fail", "fail"), ("", "unscored")],
)
def test_what_could_not_be_scored_is_no_pass_overall(outcomes, wanted):
    assert e.overall(map(e.Result, outcomes.split())) == wanted


@pytest.mark.parametrize(
    ("returned", "wanted"),
    [
        (True, ("pass", 1, None)),
        (False, ("fail", 0, None)),
        (0, ("scored", 0, None)),
        ("polite", ("scored", None, "polite")),
        ((False, "too long"), ("fail", 0, None)),
        (e.Result("pass", value=0.7), ("pass", 0.7, None)),
        *(
            (nothing, ("unscored", None, None))
            for nothing in (None, float("nan"), float("inf"), 10**400, [1])
        ),
        (e.Result("pass", value=float("nan")), ("unscored", None, None)),
        (e.Result("unscored", value=0), ("unscored", None, None)),
    ],
    ids=range(13),
)
def test_what_a_function_may_return(returned, wanted):
    result = e.evaluate(lambda run: returned, run())
    assert (result.outcome, result.value, result.label) == wanted


def test_a_function_that_raises_could_not_score():
    @e.function(name="ratio", version=3)
    def broken(output):
        return 1 / 0

    result = e.evaluate(broken, run())
    assert result.reason == "The evaluator raised ZeroDivisionError: division by zero"
    assert (result.outcome, result.evaluator, result.evaluator_version) == ("unscored", "ratio", "3")


def test_a_function_is_given_what_its_parameters_name():
    def seen(input, answer, /, expected, metadata, run, other="kept"):
        return f"{input} {answer} {expected} {metadata['k']} {len(run.steps)} {other}"

    result = e.evaluate(seen, run(input="Q", output="A"), expected="E", metadata={"k": "M"})
    assert result.label == "Q A E M 1 kept"
    assert outcome(lambda output: False, run(output=None, unrecorded=["output"])) == "unscored"
    with pytest.raises(e.SpecError, match="Did you mean “expected”"):
        e.function(lambda output, expectd: True)


def test_an_async_function_runs_with_or_without_a_loop():
    async def is_done(output):
        await asyncio.sleep(0)
        return output == "Done."

    async def within_a_loop():
        return outcome(is_done, run()), (await e.evaluate_async(is_done, run())).outcome

    assert (outcome(is_done, run()), *asyncio.run(within_a_loop())) == ("pass", "pass", "pass")


SPECS = [{"type": "no_error"}, {"type": "answer", "contains": ["é"]}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("as_lines", [False, True])
def test_a_file_of_specs(tmp_path, encoding, as_lines):
    written = [json.dumps(one, ensure_ascii=False, indent=None if as_lines else 2) for one in SPECS]
    text = "\r\n\r\n".join(written) if as_lines else f"[{','.join(written)}]\r\n"
    (tmp_path / "specs").write_bytes(text.encode(encoding))
    assert e.load_specs(tmp_path / "specs") == SPECS


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('{"type": "no_error"}\n{"type": }', "line 2, column 10"),
        ("[]", "no spec"),
        ('[{"type": "cost"}]', "Spec 1"),
    ],
)
def test_a_wrong_file_names_the_place(tmp_path, text, told):
    (tmp_path / "specs").write_text(text)
    with pytest.raises(e.SpecError, match=told):
        e.load_specs(tmp_path / "specs")
