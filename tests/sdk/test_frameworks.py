"""What the SDK does for agent frameworks. tests/frameworks runs it with LangGraph and OpenAI Agents."""

import inspect

from mcp.server.mcpserver import Context

import butfor


def test_a_frameworks_context_is_passed_on_and_not_recorded(butfor_spans):
    @butfor.action
    def refund(context: Context, order: str):
        return context

    @butfor.tool
    def look_up(order: str, context: "Context | None" = None):
        return context is not None

    class Desk:
        @butfor.step
        @classmethod
        def greet(cls, customer: "OnlyForTypeChecking"):  # noqa: F821
            return customer

    assert Desk.greet("Ada") == "Ada"
    assert refund("the conversation", "A-1") == "the conversation"
    assert look_up("A-1", "the conversation") is True
    assert list(inspect.signature(refund).parameters) == ["context", "order"]
    assert butfor_spans.one(stage="propose")["butfor.action.arguments"] == {"order": "A-1"}
    assert butfor_spans.one(kind="tool")["gen_ai.tool.call.arguments"] == {"order": "A-1"}


def test_an_applications_own_class_of_that_name_is_an_argument(butfor_spans):
    class Context(dict):
        pass

    @butfor.action
    def refund(context: Context):
        pass

    refund(Context(desk="north"))
    assert butfor_spans.one(stage="propose")["butfor.action.arguments"] == {"context": {"desk": "north"}}


def test_a_missing_instrumentation_is_named(butfor_spans, faults):
    butfor.init("support", instrument=None)
    butfor.init("support", instrument="LangGraph")
    [message] = faults()
    assert "cannot trace 'LangGraph': install openinference-instrumentation-langchain." in message
