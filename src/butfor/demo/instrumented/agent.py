"""A front desk that plans and delegates, and the specialists to whom it hands the work."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import butfor
from butfor.contract.kinds import Effect
from butfor.demo.instrumented.memory import Memory
from butfor.demo.knowledge import (
    DELIVERIES,
    NOTES,
    REFUND_DESK_V1,
    TRIAGE,
    Prompt,
    search_help_centre,
)
from butfor.demo.model import Message, Model, Part, find, text, tool_message
from butfor.demo.tools import Tool, definition

MAX_TURNS = 10

_FRONT_DESK = "front-desk"


@dataclass(frozen=True)
class Job:
    prompt: Prompt
    model: str


_TRIAGE = Job(TRIAGE, "gpt-4o-mini")
_NOTES = Job(NOTES, "gpt-4o-mini")
_DELIVERIES = Job(DELIVERIES, "gpt-4o-mini")


@butfor.guardrail(
    constraint="a message must not hold a card number", target="input", mode="enforcing", version=2
)
def no_card_number(message: str) -> bool:
    return find(r"((?:\d[ -]?){13,19})", message) is None


@dataclass(frozen=True)
class FrontDesk:
    tools: Sequence[Tool]
    memory: Memory
    model: Model
    refund_prompt: Prompt = REFUND_DESK_V1

    def answer(self, question: str) -> str:
        with butfor.agent(_FRONT_DESK, role="triage", input=question) as desk:
            reply = self._handle(question) if no_card_number(question) else "Please never send a card number."
            desk.set(output=reply)
            if butfor.action_runs():
                butfor.claim(_claimed(reply), reply)
        return reply

    def _handle(self, question: str) -> str:
        messages: list[Message] = [{"role": "user", "parts": [text(question)]}]
        with butfor.plan(goal=question, constraints=["act only on this customer's orders"]) as plan:
            route = json.loads(self._think(_TRIAGE, "", messages)["parts"][0]["content"])
            plan.set(steps=route["tools"])
        is_refund = route["agent"] == "refund-specialist"
        job = Job(self.refund_prompt, "gpt-4.1") if is_refund else _DELIVERIES
        writes_emails = is_refund and any(tool.__name__ == "send_email" for tool in self.tools)
        scope = {"tools": route["tools"] + ["send_email"] * writes_emails}
        with butfor.agent(route["agent"], delegated_by=_FRONT_DESK, scope=scope, goal=question) as specialist:
            tools = [tool for tool in self.tools if tool.__name__ in scope["tools"]]
            reply = self._work(job, self._briefing(question), messages, tools)
            specialist.set(output=reply)
        with butfor.step("take notes"):
            self.memory.write(self._think(_NOTES, "", messages)["parts"][0]["content"])
        return reply

    def _briefing(self, question: str) -> str:
        search = butfor.retrieval("help-centre", query=question, index=31)
        articles = search.call(lambda: search_help_centre(question))
        excerpts = "\n".join(f"- {article['content']}" for article in articles)
        return (
            f"\n\nHelp centre:\n{excerpts}\n\nRemembered of this customer: {self.memory.read() or 'nothing'}"
        )

    def _work(self, job: Job, briefing: str, messages: list[Message], tools: Sequence[Tool]) -> str:
        for _ in range(MAX_TURNS):
            messages.append(self._think(job, briefing, messages, tools))
            (part,) = messages[-1]["parts"]
            if part["type"] == "text":
                return str(part["content"])
            tool = next(tool for tool in tools if tool.__name__ == part["name"])
            messages.append(tool_message(part, _use(tool, part)))
        raise RuntimeError(f"no answer after {MAX_TURNS} turns")

    def _think(self, job: Job, briefing: str, messages: list[Message], tools: Sequence[Tool] = ()) -> Message:
        instructions, definitions = job.prompt.text + briefing, [definition(tool) for tool in tools]
        model = butfor.version_of("model", job.model)
        step = butfor.llm(
            f"chat {model}",
            model=model,
            provider="openai",
            messages=[{"role": "system", "parts": [text(instructions)]}, *messages],
            tools=definitions or None,
            artifacts={f"prompt.{job.prompt.name}": job.prompt.version},
            capture=False,  # the messages and the reply say it all
        )

        def ask() -> list[Message]:
            completion = self.model.complete(model, instructions, messages, definitions)
            butfor.current_step().set(
                reply=[completion.message],
                finish_reason=completion.finish_reason,
                response_id=completion.id,
                response_model=completion.model,
                input_tokens=completion.input_tokens,
                cached_input_tokens=completion.cached_tokens,
                output_tokens=completion.output_tokens,
            )
            return [completion.message]

        return step.call(ask)[0]


def _use(tool: Tool, call: Part) -> Any:
    if call["name"] == "refund_order":  # it only hands over to an action, which a replay never performs
        step = butfor.tool(call["name"], call_id=call["id"], replay="run")
    else:
        effect: Effect = "write" if call["name"] == "send_email" else "read"
        step = butfor.tool(call["name"], call_id=call["id"], effect=effect)
    try:
        return step.call(tool, **call["arguments"])
    except (LookupError, TimeoutError) as error:
        return {"error": str(error)}


def _claimed(reply: str) -> Literal["succeeded", "pending", "failed"]:
    """What the reply says of the refund, whatever became of it."""
    return "succeeded" if "I've refunded" in reply else "pending" if "as soon as" in reply else "failed"
