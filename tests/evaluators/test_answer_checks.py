import socket

import pytest
from evaluators.steps import action, fault, model_call, outcome, run, search, tool
from pydantic import BaseModel

from butfor import evaluators as e
from butfor.evaluators import json_schema


@pytest.mark.parametrize(
    ("spec", "answer", "wanted"),
    [
        (e.answer("Paris"), " Paris\n", "pass"),
        (e.answer("Paris"), "paris", "fail"),
        (e.answer("STRASSE", ignore_case=True), "Straße", "pass"),
        (e.answer(contains="cafe\u0301"), "At the caf\u00e9", "pass"),
        (e.answer(42), "42.0", "pass"),
        (e.answer(True), "true", "pass"),
        (e.answer({"a": 1, "b": 2}), '{"b": 2, "a": 1}', "pass"),
        (e.answer("sent", path="refund.status"), {"refund": {"status": "sent"}}, "pass"),
        (e.answer("sent", path="refund.status"), "sent", "fail"),
        (e.answer(contains=["$5", "sorry"]), "Sorry, here is $5", "fail"),
        (e.answer(contains=["$5", "sorry"], ignore_case=True), "Sorry, here is $5", "pass"),
        (e.answer(not_contains="guarantee"), "I guarantee it", "fail"),
        (e.answer(pattern=r"\bR-\d{4}\b"), "Your id is R-7781.", "pass"),
        (e.answer(pattern="(a+)+$"), "a" * 50_000 + "!", "fail"),
    ],
    ids=range(14),
)
def test_answers(spec, answer, wanted):
    assert outcome(spec, run(output=answer)) == wanted


def test_the_case_says_what_is_expected():
    judged = run(output="It is Paris.")
    result = e.evaluate(e.answer(), judged, expected="Paris")
    assert (result.target, result.reason) == (
        "answer",
        "The answer is “It is Paris.”, and should be “Paris”.",
    )
    assert outcome(e.answer(expected="contains"), judged, expected="Paris") == "pass"
    assert outcome(e.answer(), run(output="0"), expected=0) == "pass"
    assert outcome(e.answer(), judged) == "unscored"


@pytest.mark.parametrize("spec", [e.answer("x"), e.schema({"type": "object"}), e.citations()], ids=e.name_of)
def test_an_answer_that_was_not_recorded_differs_from_none(spec):
    assert outcome(spec, run(output=None, unrecorded=["output"])) == "unscored"
    assert outcome(spec, run(output=None, error="Boom")) == "fail"


def test_a_masked_answer_is_judged_as_far_as_it_shows():
    judged = run(output="Mail [REDACTED] for a refund", unrecorded=["output"])
    assert outcome(e.answer(contains="refund"), judged) == "pass"
    assert outcome(e.answer(not_contains="refund"), judged) == "fail"
    assert (
        outcome(e.answer(contains="@"), judged) == outcome(e.answer(not_contains="@"), judged) == "unscored"
    )
    assert (
        outcome(e.answer(pattern="^[^@]*$"), judged) == outcome(e.answer(judged.output), judged) == "unscored"
    )


DOCUMENTS = (
    {"id": "window", "content": "30 days. See also [warranty]."},
    {"id": "fees", "metadata": {"url": "https://shop.example/fees,2"}},
)


@pytest.mark.parametrize(
    ("answer", "wanted"),
    [
        ("Within 30 days [window].", "pass"),
        ("Both [window, fees].", "pass"),
        ("See [our fees](https://shop.example/fees,2).", "pass"),
        ("By rank [1][2].", "pass"),
        ("By rank [3].", "fail"),
        ("Only mentioned [warranty].", "fail"),
        ("Half a name [win].", "fail"),
        ("No source at all.", "fail"),
        ("As [Source 1, source: fees] say.", "pass"),
        ('[Fees](https://shop.example/fees,2 "Our fees")', "pass"),
        ("- [x] Read `items[9]` [sic] [fees] ![logo](a.png) [Write](mailto:a@b.example)", "pass"),
        ("```\nrows[7]\n```\n[fees]", "pass"),
        ("- [x] Only a box.", "fail"),
        ("One real [fees] and one made up [doc-9].", "fail"),
        ("One real [fees] and a footnote [^tax].", "fail"),
        ("It is free [fees]. Yours, [Your name]", "unscored"),
    ],
)
def test_citations(answer, wanted):
    assert outcome(e.citations(), run(search(*DOCUMENTS), output=answer)) == wanted


def test_citations_in_other_forms_and_from_tools():
    found = search(*DOCUMENTS)
    listing = run(found, output={"sources": ["fees", "tax"]})
    told = "The answer cites “tax”, which this run did not retrieve."
    assert fault(e.citations(path="sources"), listing) == ("0", told)
    assert (
        outcome(e.citations(pattern=r"\(source: (\w+)\)"), run(found, output="Yes (source: fees).")) == "pass"
    )
    assert outcome(e.citations(min=2), run(found, output="[fees] and [fees]")) == "fail"
    browsed = run(
        tool("web", result={"hits": [{"url": "https://a.example"}]}), output="[A](https://a.example)"
    )
    assert [outcome(e.citations(tools=tools), browsed) for tools in (None, "web")] == ["fail", "pass"]
    worded = tool("web", result="Found kb-12.")
    found = [outcome(e.citations(tools="web"), run(worded, output=one)) for one in ("[kb-12]", "[kb-1]")]
    assert found == ["pass", "fail"]
    assert outcome(e.citations(), run(search(unrecorded=["output"]), output="[fees]")) == "unscored"


class Line(BaseModel):
    sku: str


class Receipt(BaseModel):
    total: float
    lines: list[Line]


def test_a_schema_names_the_place_that_does_not_fit():
    spec = e.schema(Receipt)
    assert outcome(spec, run(output='{"total": 5, "lines": [{"sku": "a"}]}')) == "pass"
    told = "The answer does not fit the schema at lines[0].sku: 7 is not of type 'string'."
    assert fault(spec, run(output={"total": 5, "lines": [{"sku": 7}]})) == ("0", told)
    assert outcome(spec, run(output="Sure! Here it is.")) == "fail"
    assert outcome(e.schema({"type": "integer"}), run(output="7")) == "pass"


def test_arguments_are_held_to_the_definition_that_the_model_was_given():
    parameters = {"type": "object", "properties": {"amount": {"type": "number"}}, "required": ["amount"]}
    offer = model_call(tools=[{"name": "pay", "parameters": parameters}])
    normalized = action("pay", {"cents": 500}, proposed={"amount": 5})
    assert outcome(e.schema(tool="*"), run(offer, normalized)) == "pass"
    assert fault(e.schema(tool="*"), run(offer, tool("pay", {"amount": "5"})))[0] == "2"
    assert outcome(e.schema(tool="*"), run(offer, tool("mail"))) == "unscored"
    assert outcome(e.schema({"type": "array"}, tool="mail", side="output"), run(tool("mail"))) == "fail"


def test_no_reference_is_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/schema.json"
        with pytest.raises(e.SpecError, match="Nothing is fetched"):
            e.schema({"properties": {"a": {"$ref": address}}})
        offer = model_call(tools=[{"name": "pay", "parameters": {"$ref": address}}])
        assert outcome(e.schema(tool="pay"), run(offer, tool("pay"))) == "unscored"
        hidden = {
            "$id": address,
            "$ref": "#/$defs/a/const",
            "$defs": {"a": {"const": {"$ref": address + "2"}}},
        }
        assert outcome(e.schema(hidden), run()) == "unscored"
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_no_pattern_of_a_schema_backtracks():
    draft, slow, text = {"$schema": "http://json-schema.org/draft-07/schema#"}, "^(a+)+$", "a" * 200 + "!"
    nested = draft | {"properties": {"x": draft | {"pattern": slow}}}
    assert outcome(e.schema(nested), run(output={"x": text})) == "fail"
    closed = {"patternProperties": {slow: {"type": "integer"}}, "additionalProperties": False}
    found = [outcome(e.schema(closed), run(output=one)) for one in ({text: 1}, {"aa": "x"}, {"aa": 1})]
    assert found == ["fail", "fail", "pass"]


def test_a_schema_that_never_ends_is_not_scored(monkeypatch):
    monkeypatch.setattr(json_schema, "MAX_KEYWORD_CHECKS", 1000)
    levels = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(30)} | {"30": {}}
    result = e.evaluate(e.schema({"$ref": "#/$defs/0", "$defs": levels}), run())
    assert (result.outcome, result.reason) == (
        "unscored",
        "The schema takes more than 1,000 checks on this value.",
    )
    assert outcome(e.schema({"$ref": "#"}), run()) == "unscored"
