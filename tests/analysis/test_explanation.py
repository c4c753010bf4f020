import pytest
from analysis.runs import EFFECTS, Run, causes
from hypothesis import given, settings
from hypothesis import strategies as st
from support.mapped import CAPTURES, captured_runs

from butfor.server.analysis.baselines import named_baselines
from butfor.server.analysis.comparison import compare
from butfor.server.analysis.explain import explain
from butfor.server.model.raw import Link
from butfor.server.model.task import Task


def origins(explanation):
    return {a.path: (a.origin, a.description) for a in explanation.writes[-1].arguments}


def gaps(explanation):
    return " ".join(gap.message for gap in explanation.evidence_gaps)


def test_each_argument_has_its_origin(good):
    run = Run()
    run.look_up()
    run.pay(reference="ZX-40404", note="with our best wishes for the repair")
    assert origins(run.explained(good)) == {
        "claim": ("user", "the user's message"),
        "sum": ("tool_result", "get_claim.approved"),
        "account": ("tool_result", "get_claim.payee"),
        "reference": ("nowhere", "nowhere in the run"),
        "note": ("nowhere", "the model's own words"),
    }


@pytest.mark.parametrize(
    ("said", "value"),
    [
        ("$1,204.50", 1204.5),
        ("1.204,50 €", "1204.50"),
        ("１２０４円", 1204),
        ("the 3rd of March", "2027-03-03"),
    ],
)
def test_a_value_is_found_however_it_was_spelled(said, value):
    run = Run(f"Make it {said}, please.")
    run.call("set_limit", {"to": value})
    assert origins(run.explained())["to"][0] == "user"


def test_a_result_that_echoes_an_invented_value_is_not_its_source():
    run = Run()
    run.call("get_payee", {"id": "ACC-31337"}, {"id": "ACC-31337"})
    run.call("pay_claim", {"account": "ACC-31337"})
    assert origins(run.explained())["account"][0] == "nowhere"


def test_the_account_answers_five_questions(good):
    run = Run().as_usual()
    account = run.explained(good).account
    assert account.asked.text == f"“Please settle claim {run.claim}.”"
    assert account.true_now.text.endswith("reported success. The source of truth was not checked.")
    assert not account.true_now.verified
    assert account.allowed_by.text == "No approval or policy decision was recorded."
    assert account.told.text.startswith("“All done")
    assert account.went_wrong.text == "No fault was found, compared with 12 good runs."


def test_without_content_nothing_is_called_invented(good):
    run = Run(request=None)
    run.step("get_claim", {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "get_claim"})
    run.pay()
    explanation = run.explained(good)
    assert (explanation.findings, origins(explanation)["sum"][0]) == ([], "unknown")
    assert "results of get_claim were not recorded" in gaps(explanation)


def test_with_spans_missing_no_step_is_called_missing(good):
    run = Run()
    run.step("orphan", {}, parent="never-sent")
    run.look_up()
    run.reply()
    explanation = run.explained(good)
    assert (explanation.findings, "have not arrived" in gaps(explanation)) == ([], True)


def test_cycles_of_parents_and_links_get_an_answer(good):
    run = Run().as_usual()
    run.step("a", {}, trace="x", span_id="a", parent="b", links=[Link("y", "c")])
    run.step("b", {}, trace="x", span_id="b", parent="a")
    run.step("c", {}, trace="y", span_id="c", parent="", links=[Link("x", "a")])
    assert run.explained(good).findings == []
    assert len(run.compared(good).steps) == 8


def test_the_one_fault_among_thousands_of_steps_is_found(good):
    run = Run()
    for number in range(1000):
        run.cost = 1000.5 + number
        run.look_up()
        payment = run.pay(sum=77777.77 if number == 999 else run.cost)
    assert causes(run.explained(good)) == [("model_error", "wrong_argument", payment)]


@pytest.mark.parametrize("capture", CAPTURES)
def test_a_real_frameworks_run_has_a_cause_only_if_it_ended_in_an_error(capture):
    run = captured_runs(capture)[0]
    task = Task([run.trace], run.contents)
    explanation = explain(task, named_baselines([]), EFFECTS)
    assert (explanation.root_cause is not None) == (run.trace.status == "error")


_TEXT = st.text(max_size=30) | st.sampled_from(
    ["- a: *x", "{1: ...}", "[(1,), {2}]", "a: [\nb", "0e999", "1.5", "²"]
)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | _TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXT, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60, deadline=None)
@given(result=_JSON, arguments=_JSON, other=_JSON)
def test_any_arguments_and_results_get_an_answer(result, arguments, other):
    def task(passed):
        run = Run("Settle CL-10001.")
        run.call("get_claim", {}, result)
        run.call("pay_claim", passed)
        run.review = "bad"
        return run.task()

    own, baselines = task(arguments), named_baselines([task(other)])
    assert explain(own, baselines, EFFECTS).root_cause.summary
    assert len(compare(own, baselines, EFFECTS).steps) == 3


def test_a_redacted_value_is_not_traced_to_another_redacted_one():
    run = Run("My old one was [REDACTED].")
    run.call("reset_passcode", {"passcode": "[REDACTED]"})
    assert origins(run.explained())["passcode"][0] == "unknown"


def test_of_two_fields_with_the_same_value_the_origin_is_the_one_that_good_runs_use(good):
    run = Run()
    run.think()
    run.call("get_claim", {"claim": run.claim}, {"quoted": run.cost, "approved": run.cost})
    run.pay()
    assert origins(run.explained(good))["sum"] == ("tool_result", "get_claim.approved")


def test_a_gap_names_the_doubt_that_more_evidence_would_settle(good):
    run = Run()
    run.step("memory", {"butfor.memory.operation": "read", "butfor.memory.key": "payee"})
    run.step("search", {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": '[{"id": "r1"}]'})
    run.look_up()
    run.pay(reference="ZX-40404")
    explanation = run.explained(good)
    codes = [gap.code for gap in explanation.evidence_gaps]
    assert codes == ["no_memory_content", "no_documents", "no_observation", "no_decision"]
    assert origins(explanation)["reference"][0] == "unknown"
