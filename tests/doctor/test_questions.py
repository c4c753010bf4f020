import re
import shlex
import tomllib
from pathlib import Path

import pytest
from support.mapped import CAPTURES, captured_spans, raw, truth_of
from support.refund_run import ARGUMENTS, RESULT, added, changed, joined, refund_run

from butfor.contract.questions import QUESTIONS
from butfor.contract_tests import Recording
from butfor.contract_tests.examining import checkup_of

CONTEXT = {
    "user.id": "u",
    "butfor.tenant": "acme",
    "service.version": "1",
    "butfor.artifact.prompt.main": "3",
}
CONTENT = ("gen_ai.input", "gen_ai.output", RESULT, ARGUMENTS)
MEMORY = {"butfor.memory.operation": "read", "butfor.memory.key": "k", "butfor.memory.content": "N26"}


def reading(tools=("lookup_order",), without=None, **more):
    return refund_run(tools, {name: value for name, value in CONTEXT.items() if name != without}, **more)


def retrieving(documents):
    stated = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": documents}
    return added(reading(), stated, "search")


def examined(*recordings):
    return checkup_of(joined(*recordings), None, 20).workflows[0]


def mends_of(*recordings):
    return {mend.code: mend.questions for mend in examined(*recordings).mends if mend.code != "few_good_runs"}


def answers_of(*recordings):
    return {answer.question: answer for answer in examined(*recordings).answers}


def test_a_workflow_that_only_reads_needs_no_authority():
    checkup = examined(reading(), reading(), reading())
    assert checkup.mends == []
    assert {one.question for one in checkup.answers if one.state != "answered"} == {
        "true_now",
        "allowed",
        "sources",
    }
    assert {one.summary for one in checkup.answers if one.question == "allowed"} == {
        "Does not apply: no run writes."
    }


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: reading(without="user.id"), {"no_user": ["findable", "user"]}),
        (
            lambda: changed(reading(without="user.id"), "root", put={"butfor.key.order": "A-1"}),
            {"no_user": ["user"]},
        ),
        (lambda: reading(without="butfor.tenant"), {"no_tenant": ["tenant"]}),
        (lambda: reading(without="service.version"), {"no_release": ["release"]}),
        (lambda: reading(without="butfor.artifact.prompt.main"), {"no_prompt_version": ["prompt"]}),
        (
            lambda: reading(("issue_refund",)),
            {"no_tool_observation": ["true_now"], "no_decision": ["allowed"]},
        ),
        (lambda: reading(("frobnicate",)), {"unknown_effect": ["true_now", "allowed"]}),
        (
            lambda: changed(reading(), drop=CONTENT),
            {"content_off": ["asked", "sent", "returned", "told", "seen", "proposed"]},
        ),
        (
            lambda: changed(reading(()), drop=CONTENT, put={"butfor.content.digest.input.value": "hmac"}),
            {"sdk_content_off": ["asked", "told", "seen", "proposed"]},
        ),
        (
            lambda: changed(
                reading(()), drop=CONTENT, put={"butfor.content.reference.input.value": "s3://a"}
            ),
            {},
        ),
        (lambda: changed(reading(), "lookup", drop=(RESULT, ARGUMENTS)), {}),  # the model calls quote them
        (lambda: changed(reading(), "lookup", put={RESULT: "<redacted>"}), {"content_off": ["returned"]}),
        (
            lambda: Recording([s for s in reading().spans if s.span_id != "lookup_order"]),
            {"no_tool_spans": ["sent"]},
        ),
        (lambda: changed(reading(), "chat1", drop=("gen_ai.usage",)), {"no_usage": ["cost"]}),
        (lambda: changed(reading(), "chat", drop=("gen_ai.request.model",)), {"no_model": ["model"]}),
        (lambda: changed(reading(), "lookup", parent_id="gone"), {"missing_spans": ["whole"]}),
        (lambda: changed(reading(), "chat0", dropped=4), {"dropped_attributes": ["whole"]}),
        (lambda: Recording([raw(CONTEXT, "GET /")]), {"no_kinds": ["whole"]}),
        (lambda: retrieving('[{"id": "d1", "content": "30 days"}]'), {}),
        (lambda: retrieving('[{"id": "d1"}]'), {"content_off": ["sources"]}),
        (lambda: retrieving('[{"content": "30 days"}]'), {"no_document_ids": ["sources"]}),
        (lambda: added(reading(), MEMORY, "recall"), {"no_memory_revision": ["sources"]}),
        (lambda: added(reading(), MEMORY | {"butfor.memory.revision": "4"}, "recall"), {}),
    ],
)
def test_a_lack_opens_just_its_own_questions(make, expected):
    assert mends_of(make()) == expected


def test_silent_model_calls_are_not_taken_for_a_run_without_writes():
    run = Recording(
        [span for span in changed(reading(), drop=CONTENT).spans if span.span_id != "lookup_order"]
    )
    assert answers_of(run)["allowed"].state == "unanswered"


def test_an_answer_counts_its_runs_and_says_when_the_newest_give_it():
    old = reading(without="service.version")
    answers = answers_of(old, reading(start=2000), reading(start=4000))
    release = answers["release"]
    assert (release.state, release.summary) == ("partly", "Answered in 2 of 3 runs, the newest.")
    assert release.example.trace_id == old.spans[0].trace_id
    assert next(iter(answers)) == "release"
    assert (answers["baseline"].state, answers_of(old)["baseline"].state) == ("answered", "partly")
    assert answers_of(changed(reading(), "root", status_code=2))["baseline"].state == "unanswered"


@pytest.mark.parametrize(
    ("scope", "switch"),
    [
        ("pydantic-ai", "include_content=True"),
        ("openinference.instrumentation.openai_agents", "OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA=true"),
        (
            "opentelemetry.instrumentation.openai_v2",
            "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental",
        ),
        ("com.anthropic.sdk.python", "ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE=content"),
        ("our-own", '"gen_ai.tool.call.result": json.dumps(result)'),
    ],
)
def test_the_mend_fits_the_emitter(scope, switch):
    assert switch in examined(changed(reading(scope=scope), drop=CONTENT)).mends[0].snippet


def test_a_tool_s_name_stays_text_in_a_snippet():
    odd = "x'; echo \"$HOME"
    snippets = {mend.code: mend.snippet for mend in examined(reading((odd, f"delete {odd}"))).mends}
    assert shlex.split(snippets["unknown_effect"], comments=True) == ["butfor", "tools", "set", odd, "read"]
    assert list(tomllib.loads(snippets["no_tool_observation"])["tools"]) == [f"delete {odd}"]


@pytest.mark.parametrize("capture", CAPTURES)
def test_the_answers_of_a_capture_agree_with_what_it_is_known_to_hold(capture):
    truth = truth_of(capture)["observable"]
    workflows = checkup_of(Recording(captured_spans(capture)), None, 20).workflows
    answered = {one.question for workflow in workflows for one in workflow.answers if one.state == "answered"}
    assert ("user" in answered) == truth["user_id"]
    assert "cost" in answered or not truth["tokens"]
    assert "asked" in answered or not truth["content"]
    for workflow in workflows:
        unanswered = {one.question for one in workflow.answers if one.state in ("partly", "unanswered")}
        assert unanswered == {question for mend in workflow.mends for question in mend.questions}


def test_the_manual_lists_the_questions_in_order():
    manual = (Path(__file__).parents[2] / "docs/doctor.md").read_text()
    assert re.findall(r"(?m)^\| `(\w+)` \| (.+?\?)", manual) == list(QUESTIONS.items())
