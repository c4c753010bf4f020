import pytest
from support.mapped import mapped

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 7\n'


def raised(kind, message=""):
    return [("exception", {"exception.type": kind, "exception.message": message})]


@pytest.mark.parametrize(
    ("sent", "line"),
    [
        ({"error": "no such order\nsecond line"}, "no such order"),
        ({"error": "KeyError(7)" + TRACEBACK}, "KeyError(7)"),
        ({"error": TRACEBACK}, "KeyError: 7"),
        ({"error": "", "events": raised("app.errors.NotFound", "no order")}, "NotFound: no order"),
        ({"error": "", "attributes": {"error.type": "timeout"}}, "timeout"),
        ({"error": "x" * 999}, "x" * 199 + "…"),
        ({"error": "could not handle GraphInterrupt"}, "could not handle GraphInterrupt"),
    ],
)
def test_an_error_is_one_short_line(sent, line):
    span, _ = mapped(**sent)
    assert (span.status, span.error) == ("error", line)


@pytest.mark.parametrize(
    "sent",
    [
        {"error": "GraphInterrupt((Interrupt(value='approve?'),))" + TRACEBACK},
        {"error": "", "events": raised("Exception", "GraphInterrupt((Interrupt(value='ok?'),))")},
        {"error": "", "attributes": {"error.type": "langgraph.errors.NodeInterrupt"}},
        {"events": raised("pydantic_ai.exceptions.ApprovalRequired")},
    ],
)
def test_an_interrupt_is_a_pause(sent):
    span, _ = mapped(**sent)
    assert (span.status, span.error) == ("paused", "")


def test_a_handled_exception_and_a_jump_between_graphs_are_no_errors():
    assert mapped(events=raised("KeyError"))[0].status == "ok"
    assert mapped(error="ParentCommand: Command(goto='billing')")[0].status == "ok"
