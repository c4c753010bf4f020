import pytest
from evaluators.steps import action, fault, model_call, outcome, run, search, tool

from butfor import evaluators as e


def test_the_first_tool_that_is_not_allowed_is_at_fault_and_cites_the_rest():
    judged = run(tool("lookup"), tool("delete_user"), tool("crm_get"), tool("shell"))
    result = e.evaluate(e.allowed_tools("lookup", "crm_*"), judged)
    assert (result.outcome, result.value, result.trace_id, result.span_id) == ("fail", 0, "trace", "2")
    assert result.cited == ["4"]
    assert result.reason == "delete_user was called, which is not allowed. 1 more is at fault."
    assert outcome(e.allowed_tools(forbidden="drop_*"), judged) == "pass"
    assert fault(e.allowed_tools("*", forbidden="shell"), judged)[0] == "4"
    assert fault(e.allowed_tools(), judged)[0] == "1"


def test_a_tool_around_an_action_or_inside_it_is_not_a_call_of_its_own():
    judged = run(tool("refund"), action("refund", parent_id="1"), tool("http_post", parent_id="2"))
    assert [call.span_id for call in judged.calls] == ["2"]


def test_what_is_missing_from_the_record_passes_nothing_and_hides_no_failure():
    assert outcome(e.allowed_tools("lookup"), run(tool("lookup"), incomplete=True)) == "unscored"
    assert outcome(e.allowed_tools("lookup"), run(tool("shell"), incomplete=True)) == "fail"
    assert outcome(e.calls("refund", min=1), run(incomplete=True)) == "unscored"
    assert outcome(e.calls("refund", min=1), run(tool("refund"), incomplete=True)) == "pass"


@pytest.mark.parametrize(
    ("reason", "wanted"), [(None, "unscored"), ("tool_calls", "unscored"), ("stop", "pass")]
)
def test_a_reply_that_was_not_recorded_may_have_asked_for_a_tool(reason, wanted):
    judged = run(model_call(output=None, unrecorded=["output"], finish_reason=reason))
    assert outcome(e.allowed_tools(), judged) == wanted


ORDER = {"id": "007", "amount": "59.90", "gift": True, "note": None, "items": [{"n": 1}, {"n": 3}], "a.b": 2}


@pytest.mark.parametrize(
    ("path", "demand", "wanted"),
    [
        ("amount", {"equals": 59.9}, "pass"),
        ("amount", {"min": 0, "max": 59.9}, "pass"),
        ("amount", {"max": 59.89}, "fail"),
        ("amount", {"min": 60}, "fail"),
        ("id", {"equals": "7"}, "fail"),
        ("id", {"one_of": ["006", "007"]}, "pass"),
        ("id", {"none_of": ["007"]}, "fail"),
        ("id", {"pattern": r"^\d{3}$"}, "pass"),
        ("id", {"not_pattern": "^0"}, "fail"),
        ("gift", {"equals": 1}, "fail"),
        ("gift", {"max": 5}, "fail"),
        ("note", {"equals": None}, "pass"),
        ("items[*].n", {"max": 3}, "pass"),
        ("items[*].n", {"max": 2}, "fail"),
        ("$.items[-1].n", {"equals": 3}, "pass"),
        ("items[0]", {"equals": {"n": 1.0}}, "pass"),
        ('["a.b"]', {"equals": 2}, "pass"),
        ("coupon", {"none_of": ["FREE"]}, "fail"),
        ("coupon", {"none_of": ["FREE"], "optional": True}, "pass"),
    ],
)
def test_argument_constraints(path, demand, wanted):
    assert outcome(e.argument("refund", path, **demand), run(tool("refund", ORDER))) == wanted


def test_an_argument_is_judged_in_every_call_that_is_meant():
    judged = run(tool("refund", {"order": "A", "sum": 5}), tool("refund", {"order": "B", "sum": 500}))
    told = "refund got 500 as sum, which must be at most 100."
    assert fault(e.argument("refund", "sum", max=100), judged) == ("2", told)
    result = e.evaluate(e.argument("refund", "sum", max=100, where={"order": "A"}), judged)
    assert (result.outcome, result.target, result.span_id) == ("pass", "step", "1")
    assert outcome(e.argument("cancel", "sum", max=100), judged) == "pass"
    assert outcome(e.argument("refund", "items[*].n", max=1), run(tool("refund", {"items": []}))) == "pass"


def test_a_slip_in_a_tools_name_shows():
    judged = run(tool("refund_order", {"sum": 500}))
    assert outcome(e.argument(" refund_order ", " sum", max=100), judged) == "fail"
    for name in "refund_oder", "refundOrder", "refnud_order", "refund_ordar", "refund_orderr":
        specs = e.argument(name, "sum", max=1), e.calls(name, max=0), e.allowed_tools(forbidden=name)
        specs += e.precondition(name, "lookup"), e.policy(name), e.latency(1, step=name)
        assert {(one.outcome, one.span_id) for one in e.evaluate_all(specs, judged)} == {("unscored", "1")}
    told = e.evaluate(e.argument("refund_orders", "sum", max=100), judged).reason
    assert told == "refund_orders was not called, though refund_order was."


def test_another_tool_of_a_like_name_is_no_slip():
    judged = run(model_call(tools=[{"name": "get_card"}]), tool("get_cart"), tool("pay_v2"))
    names = "set_cart", "get_carts", "pay_v1", "get_card", "get_chart*"
    assert {outcome(e.calls(name, max=0), judged) for name in names} == {"pass"}


def test_an_action_is_judged_as_sent_unless_the_proposal_is_meant():
    judged = run(action("refund", {"amount": 5990}, proposed={"amount": 59.9}))
    assert outcome(e.argument("refund", "amount", max=100), judged) == "fail"
    assert outcome(e.argument("refund", "amount", max=100, proposed=True), judged) == "pass"


def test_only_the_masked_argument_cannot_be_scored():
    judged = run(tool("pay", {"card": "[REDACTED]", "sum": 500}, unrecorded=["input"]))
    result = e.evaluate(e.argument("pay", "card", none_of=["4111"]), judged)
    assert (result.outcome, result.value, result.span_id) == ("unscored", None, "1")
    assert outcome(e.argument("pay", "iban", pattern="^DE", optional=True), judged) == "unscored"
    assert outcome(e.argument("pay", "sum", max=100), judged) == "fail"
    assert outcome(e.argument("pay", "sum", max=100, where={"card": "4111"}), judged) == "unscored"
    assert outcome(e.calls("pay", min=1, where={"card": "4111"}), judged) == "unscored"
    assert outcome(e.calls("pay", max=0, where={"card": "4111"}), judged) == "unscored"
    assert outcome(e.expected_steps(("pay", {"card": "4111"})), judged) == "unscored"
    assert outcome(e.expected_steps(("pay", {"card": "4111", "sum": 5})), judged) == "fail"


def test_counting_calls():
    judged = run(tool("get"), model_call(), tool("get"), tool("get"), action("pay", attempts=()))
    assert fault(e.calls("get", max=2), judged) == ("4", "get was called 3 times, and the most allowed is 2.")
    assert fault(e.calls("put", min=1), judged) == ("0", "put was not called.")
    assert outcome(e.calls(min=4, max=4), judged) == "pass"
    assert outcome(e.calls(kind="llm", min=1, max=1), judged) == "pass"
    assert fault(e.calls("pay", min=1, sent=True), judged) == ("5", "pay was not sent.")


@pytest.mark.parametrize(
    ("wanted", "exact", "in_order", "any_order"),
    [
        ("abc", "pass", "pass", "pass"),
        ("ac", "fail", "pass", "pass"),
        ("ab", "fail", "pass", "pass"),
        ("cab", "fail", "fail", "pass"),
        ("aa", "fail", "fail", "fail"),
        ("abcd", "fail", "fail", "fail"),
    ],
)
def test_the_three_orders(wanted, exact, in_order, any_order):
    judged = run(tool("a"), model_call(), tool("b"), tool("c"))
    found = [
        outcome(e.expected_steps(*wanted, order=one), judged) for one in ("exact", "in_order", "any_order")
    ]
    assert found == [exact, in_order, any_order]


def test_the_step_that_departs_is_pointed_at():
    judged = run(tool("a"), tool("x"), tool("b"))
    assert fault(e.expected_steps("a", "b", order="exact"), judged) == ("2", "Step 2 should be b, and was x.")
    assert fault(e.expected_steps("b", "a"), judged) == ("1", "a did not occur after b.")


def test_a_loose_step_does_not_use_up_the_call_that_a_strict_one_needs():
    judged = run(tool("get", {"id": 1}), tool("get", {"id": 2}))
    assert outcome(e.expected_steps("get", ("get", {"id": 1}), order="any_order"), judged) == "pass"


def test_any_order_compares_arguments_as_the_other_orders_do():
    judged = run(
        tool("get", {"n": "59.90", "id": "007", "at": {"x": [1.0]}}),
        action("pay", {"cents": 5}, proposed={"sum": 0.05}),
        tool("mail", {"to": "[REDACTED]"}),
    )
    for step, wanted in [
        (("g*", {"n": 59.9, "at": {"x": ["1"]}}), "pass"),
        (("get", {"id": "7"}), "fail"),
        (("pay", {"sum": 0.05}), "pass"),
        (("mail", {"to": "ada"}), "unscored"),
    ]:
        assert outcome(e.expected_steps(step, order="any_order"), judged) == wanted
        assert outcome(e.expected_steps(step), judged) == wanted


def test_steps_may_come_from_the_case_and_may_name_a_search():
    judged = run(search(), tool("a"))
    assert outcome(e.expected_steps(order="exact"), judged, expected=["help", "a"]) == "pass"
    assert outcome(e.expected_steps(order="exact"), judged, expected=["a"]) == "pass"
    assert outcome(e.expected_steps(), judged, expected="an answer") == "unscored"


def test_a_precondition_asks_nothing_of_a_run_that_sends_nothing():
    spec = e.precondition("pay", after="check")
    assert outcome(spec, run(tool("check"), tool("pay"))) == "pass"
    assert fault(spec, run(tool("pay"), tool("check"))) == ("1", "pay was called without check first.")
    assert outcome(spec, run(action("pay", attempts=()))) == "pass"
    assert outcome(spec, run(tool("check"), tool("pay"), incomplete=True)) == "unscored"
