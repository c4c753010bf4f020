from itertools import permutations

import pytest
from support.mapped import CAPTURES, captured_spans, raw
from support.refund_run import ARGUMENTS, RESULT, added, changed, joined, refund_run
from support.spans import chat, tool

from butfor.contract_tests import ContractError, Recording, accepted, check, describe, widened
from butfor.contract_tests.files import parse, written

CONTRACT = describe(refund_run())
LOOKUP, CHAT, ROOT = "“execute_tool lookup_order”", "“chat *”", "“invoke_agent support”"
STAGES = ("propose", "authorize", "execute")


def said(recording, contract=CONTRACT, **options):
    return [breach.message for breach in check(contract, recording, **options).breaches]


def with_action(stages=STAGES):
    run = refund_run()
    for stage in stages:
        stated = {"id": "a1", "name": "refund", "stage": stage, "arguments": '{"cents": 5990}'}
        attributes = {f"butfor.action.{name}": value for name, value in stated.items()}
        added(run, attributes, f"{stage} refund", "issue_refund", span_id=stage)
    return run


def in_openinference():
    run = changed(refund_run(), "lookup_order", drop=("gen_ai.",))
    spelt = {"openinference.span.kind": "TOOL", "tool.name": "lookup_order"}
    return changed(run, "lookup_order", put=spelt | {"input.value": '{"order": "B"}', "output.value": "paid"})


FAULTS = {
    "a result is removed, though the next model call quotes it": (
        lambda: changed(refund_run(), "lookup_order", drop=(RESULT,)),
        f"{LOOKUP} no longer has result.",
    ),
    "arguments are emptied": (
        lambda: changed(refund_run(), "lookup_order", put={ARGUMENTS: "{}"}),
        f"{LOOKUP} has nothing in arguments.",
    ),
    "a result is a placeholder": (
        lambda: changed(refund_run(), "lookup_order", put={RESULT: "<not serializable>"}),
        f"{LOOKUP} has a placeholder for result.",
    ),
    "one call of three loses its usage": (
        lambda: changed(refund_run(), "chat1", drop=("gen_ai.usage",)),
        f"{CHAT} no longer has input_tokens, output_tokens.",
    ),
    "only the instructions are left of the messages": (
        lambda: changed(
            refund_run(), "chat", drop=("gen_ai.input",), put={"gen_ai.system_instructions": "Be kind."}
        ),
        f"{CHAT} no longer has input_messages, tool_results.",
    ),
    "the model is lost": (
        lambda: changed(refund_run(), "chat", drop=("gen_ai.request.model",)),
        f"{CHAT} no longer has model.",
    ),
    "the user is lost": (lambda: refund_run(context={}), f"{ROOT} no longer has user."),
    "a tool's span is renamed": (
        lambda: changed(refund_run(), "lookup_order", name="running tool"),
        f"{LOOKUP} seems to be called “running tool” now.",
    ),
    "model calls are renamed": (
        lambda: changed(refund_run(), "chat", name="Generation 7"),
        f"{CHAT} seems to be called “Generation *” now.",
    ),
    "the root is renamed": (
        lambda: changed(refund_run(), "root", name="agent run"),
        f"{ROOT} seems to be called “agent run” now.",
    ),
    "a tool is no longer known as one": (
        lambda: changed(refund_run(), "lookup_order", drop=("gen_ai.",)),
        f"{LOOKUP} is now of kind other, not tool.",
    ),
    "a tool no longer says which it is": (
        lambda: changed(refund_run(), "lookup_order", drop=("gen_ai.tool.name",), name="Function"),
        f"{LOOKUP} seems to be called “Function” now.",
    ),
    "another tool is called in its place": (
        lambda: refund_run(("send_email", "issue_refund")),
        f"{LOOKUP} is missing from {ROOT}.",
    ),
    "a tool begins a trace": (
        lambda: changed(refund_run(), "lookup_order", parent_id="", trace_id="other"),
        f"{LOOKUP} is no longer inside {ROOT}: it begins a trace of its own.",
    ),
    "one call of three loses its parent": (
        lambda: changed(refund_run(), "chat1", parent_id="gone"),
        f"{CHAT} is no longer inside {ROOT}: its parent did not arrive.",
    ),
    "a tool hangs from a model call": (
        lambda: changed(refund_run(), "lookup_order", parent_id="chat0"),
        f"{LOOKUP} is no longer inside {ROOT}: it is inside {CHAT}.",
    ),
    "the root is not sent": (lambda: Recording(refund_run().spans[1:]), f"{ROOT} is missing."),
    "one run of two lacks a step": (
        lambda: joined(refund_run(), refund_run(("issue_refund",))),
        f"{LOOKUP} is missing from {ROOT}.",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_once_and_can_be_accepted(fault):
    make, message = FAULTS[fault]
    assert said(make()) == [message]
    assert said(make(), parse(written(accepted(CONTRACT, make())))) == []


HARMLESS = {
    "another order of calls": lambda: refund_run(("issue_refund", "lookup_order")),
    "more turns": lambda: changed(
        joined(refund_run(), refund_run()), "chat", "lookup", put={"app.attempt": 2}
    ),
    "another model": lambda: refund_run(model="claude-haiku-4-5"),
    "a new tool": lambda: refund_run(("lookup_order", "send_email", "issue_refund")),
    "another dialect's attributes": in_openinference,
    "older names of the usage": lambda: changed(
        refund_run(),
        "chat",
        drop=("gen_ai.usage",),
        put={"gen_ai.usage.prompt_tokens": 9, "gen_ai.usage.completion_tokens": 9},
    ),
    "a new span around the tools": lambda: changed(
        added(refund_run(), {}, "tools"), "lookup_order", "issue_refund", parent_id="tools"
    ),
    "a new span around it all": lambda: changed(
        added(refund_run(), {}, "POST /chat", parent=""), "root", parent_id="POST /chat"
    ),
    "a second layer inside a call": lambda: added(refund_run(), chat(), "openai.chat", "chat0", at=(1, 8)),
    "a second layer around a call": lambda: changed(
        added(refund_run(), chat(), "ChatOpenAI", at=(0, 9)), "chat0", parent_id="ChatOpenAI"
    ),
    "a failed attempt with no result": lambda: added(
        refund_run(),
        tool("lookup_order", {"order": "A"}, ""),
        "execute_tool lookup_order",
        error="timeout",
        at=(500, 510),
    ),
    "a secret masked within a result": lambda: changed(
        refund_run(), "lookup_order", put={RESULT: '{"paid": 5, "card": "[REDACTED]"}'}
    ),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_what_rightly_varies_passes(change):
    assert said(HARMLESS[change]()) == []


def test_a_renamed_span_still_has_its_fields_and_inner_steps_checked():
    run = changed(changed(refund_run(), "root", name="agent run"), "lookup_order", drop=(RESULT,))
    renamed, lost = check(CONTRACT, run).breaches
    assert (renamed.fault, renamed.span_id) == ("renamed", "root")
    assert (lost.fault, lost.fields, lost.span_id) == ("field", ["result"], "lookup_order")
    assert lost.step == ["invoke_agent support", "execute_tool lookup_order"]


def test_an_action_keeps_each_stage_and_its_arguments():
    contract, place = describe(with_action()), "“execute_tool issue_refund”"
    assert said(with_action(), contract) == []
    assert said(with_action(("propose", "execute")), contract) == [
        f"“authorize refund” is missing from {place}."
    ]
    assert said(changed(with_action(), "execute", drop=("butfor.action.stage",)), contract) == [
        "“execute refund” no longer names its stage, which was “execute”."
    ]
    assert said(changed(with_action(), "propose", drop=("butfor.action.arguments",)), contract) == [
        "“propose refund” no longer has action.arguments."
    ]


def test_a_step_of_only_some_runs_is_optional_and_still_checked():
    longer = refund_run(("lookup_order", "read_policy", "issue_refund"))
    contract = describe(joined(refund_run(), longer))
    assert (
        written(contract)
        == written(widened(CONTRACT, longer))
        == written(widened(describe(longer), refund_run()))
    )
    assert said(refund_run(), contract) == []
    assert said(changed(longer, "read_policy", name="policy", drop=(RESULT,)), contract) == [
        "“execute_tool read_policy” seems to be called “policy” now.",
        "“execute_tool read_policy” no longer has result.",
    ]


def test_accepting_keeps_what_the_user_edited():
    edited = written(CONTRACT).replace("invoke_agent support", "invoke_agent *").replace(", user]", "]")
    after = written(accepted(parse(edited), changed(refund_run(), "lookup_order", drop=(RESULT,))))
    before, _, rest = edited.rpartition("[arguments, result]")
    assert after == f"{before}[arguments]{rest}"


def test_a_new_step_is_a_note_unless_the_check_is_strict():
    run, new = HARMLESS["a new tool"](), f"“execute_tool send_email”, of kind tool, is new inside {ROOT}."
    assert check(CONTRACT, run).notes == [new]
    assert said(run, strict=True) == [new]


def test_a_step_that_only_failed_is_said_to_be_unchecked():
    outcome = check(CONTRACT, changed(refund_run(), "lookup_order", drop=(RESULT,), status_code=2))
    assert (outcome.passed, outcome.notes) == (True, [f"{LOOKUP} did not succeed, so result went unchecked."])


def test_nothing_to_check_is_never_a_pass():
    assert [breach.fault for breach in check(CONTRACT, Recording()).breaches] == ["no_spans"]
    assert not check(CONTRACT).passed
    assert not check(CONTRACT, refund_run(), Recording()).passed
    assert said(refund_run(), workflow="billing") == ["No run is of the workflow “billing”."]
    all_optional = parse("butfor_contract: 1\nsteps: [{name: other, kind: agent, optional: true}]")
    assert not check(all_optional, refund_run()).passed
    with pytest.raises(ContractError, match="No span arrived"):
        describe(Recording())


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("Turn 12 of crew 3f2b8c1e-9a4d-4e7b-8c21-0d5e6f7a8b9c", "Turn * of crew *"),
        ("GET /orders/1042/items", "GET /orders/*/items"),
        ("refund A-1042 for ann@example.com", "refund * for *"),
        ("job_9f86d081884c call_Ab3dEf6hIj9kLmNoPq", "job_* call_*"),
        ("took 0.02s", "took *"),
        ("profile of maria", "profile of *"),
        ("search: red shoes", "search: *"),
        ("InMemoryBM25Retriever.run s3_upload v2", "InMemoryBM25Retriever.run s3_upload v2"),
    ],
)
def test_a_name_keeps_no_id_or_content(name, pattern):
    run = Recording([raw({"user.id": "maria", "input.value": '{"query": "red shoes"}'}, name)])
    contract = describe(run)
    assert contract.steps[0].identity.name == pattern
    assert said(run, parse(written(contract))) == []


def test_a_very_deep_trace_is_recorded_and_checked():
    run = Recording([raw({}, "step", span_id=f"s{n}", parent=f"s{n - 1}" * bool(n)) for n in range(1200)])
    assert said(run, parse(written(describe(run)))) == []


def test_names_that_all_differ_are_refused():
    names = ("".join(letters) for letters in permutations("klmnop"))
    with pytest.raises(ContractError, match="Over 300 different steps"):
        describe(Recording([raw({}, name) for name in names]))


@pytest.mark.parametrize("capture", CAPTURES)
def test_a_capture_keeps_its_contract_which_holds_none_of_its_values(capture):
    spans = captured_spans(capture)
    text = written(describe(Recording(spans)))
    assert not [value for value in ("A-1042", "sess-", "user-42", "gpt-4o", "59.9") if value in text]
    assert said(Recording(spans[::-1]), parse(text), strict=True) == []
