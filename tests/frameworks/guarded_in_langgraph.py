"""LangGraph calls a guarded tool. Prints what its model was told, and what the guardrail knew."""

import json
import sys
from pathlib import Path

from langchain.agents import create_agent
from openinference.instrumentation.langchain import LangChainInstrumentor

import butfor
from butfor import guardrails

sys.path.append(str(Path(__file__).parents[2] / "examples/frameworks"))
import shop

known = {}


def remember(arguments, run):
    known["sources"] = sorted([source.kind, source.name] for source in run.sources)
    known["tokens"] = [call.input_tokens for call in run.model_calls]
    return True


@butfor.tool(effect="write")
def issue_refund(order_id: str, amount: float) -> str:
    """Refund an amount in US dollars."""
    return "refunded"


GUARDRAILS = [
    guardrails.Guardrail(remember, targets="tool_arguments", on_error="closed"),
    guardrails.argument(
        "issue_refund", "amount", max=50, name="limit", on_fail="validate", on_error="closed"
    ),
]
TOOLS = [shop.lookup_order, shop.read_policy, issue_refund]


with butfor.record_spans(content=False), butfor.context(guardrails=GUARDRAILS):
    LangChainInstrumentor().instrument()
    agent = create_agent("openai:gpt-4o-mini", system_prompt=shop.INSTRUCTIONS, tools=TOOLS)
    state = agent.invoke({"messages": [{"role": "user", "content": shop.QUESTION}]})
print(json.dumps({"told": state["messages"][-2].content} | known))
