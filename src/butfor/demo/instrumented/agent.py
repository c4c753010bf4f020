"""A front desk that plans and delegates, and the specialists to whom it hands the work."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import butfor
from butfor.demo.instrumented.loop import Loop
from butfor.demo.instrumented.memory import Memory
from butfor.demo.knowledge import (
    DELIVERIES,
    NOTES,
    REFUND_DESK_V1,
    TRIAGE,
    Prompt,
    quoted,
    search_help_centre,
)
from butfor.demo.model import Message, Model, find, text
from butfor.demo.tools import Tool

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
            route = json.loads(self._loop(_TRIAGE).run([*messages]))
            plan.set(steps=route["tools"])
        is_refund = route["agent"] == "refund-specialist"
        job = Job(self.refund_prompt, "gpt-4.1") if is_refund else _DELIVERIES
        writes_emails = is_refund and any(tool.__name__ == "send_email" for tool in self.tools)
        scope = {"tools": route["tools"] + ["send_email"] * writes_emails}
        with butfor.agent(route["agent"], delegated_by=_FRONT_DESK, scope=scope, goal=question) as specialist:
            tools = [tool for tool in self.tools if tool.__name__ in scope["tools"]]
            search = butfor.retrieval("help-centre", query=question, index=31)
            articles = search.call(lambda: search_help_centre(question))
            remembered = f"\n\nRemembered of this customer: {self.memory.read() or 'nothing'}"
            reply = self._loop(job, quoted(articles) + remembered, tools).run(messages)
            specialist.set(output=reply)
        with butfor.step("take notes"):
            self.memory.write(self._loop(_NOTES, remembered).run(messages))
        return reply

    def _loop(self, job: Job, briefing: str = "", tools: Sequence[Tool] = ()) -> Loop:
        artifacts = {f"prompt.{job.prompt.name}": job.prompt.version}
        return Loop(self.model, job.model, job.prompt.text + briefing, artifacts, tools)


def _claimed(reply: str) -> Literal["succeeded", "pending", "failed"]:
    """What the reply says of the refund, whatever became of it."""
    return "succeeded" if "I've refunded" in reply else "pending" if "as soon as" in reply else "failed"
