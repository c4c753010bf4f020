"""A front desk that plans and delegates, and the specialists to whom it hands the work."""

import json
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import butfor
from butfor.demo import scripts
from butfor.demo.instrumented.memory import Memory
from butfor.demo.knowledge import (
    DELIVERIES_V4,
    NOTES_V2,
    REFUNDS_V21,
    TRIAGE_V3,
    Prompt,
    search_help_centre,
)
from butfor.demo.model import Message, Part, ScriptedModel, Situation, find, text, tool_message
from butfor.demo.tools import Tool, definition

MAX_TURNS = 10
HASTE = 8  # how many times quicker than a real one the model answers

_FRONT_DESK = "front-desk"


@dataclass(frozen=True)
class Job:
    prompt: Prompt
    model: str
    script: Callable[[Situation], Part]


_TRIAGE = Job(TRIAGE_V3, "gpt-4o-mini", scripts.triage)
_NOTES = Job(NOTES_V2, "gpt-4o-mini", scripts.take_notes)
_SPECIALISTS = {
    "refund-specialist": Job(REFUNDS_V21, "gpt-4.1", scripts.serve),
    "delivery-specialist": Job(DELIVERIES_V4, "gpt-4o-mini", scripts.serve),
}


@butfor.guardrail(constraint="a message must not hold a card number", target="input", version=2)
def no_card_number(message: str) -> bool:
    return find(r"((?:\d[ -]?){13,19})", message) is None


@dataclass(frozen=True)
class FrontDesk:
    tools: Sequence[Tool]
    memory: Memory
    chance: random.Random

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
        scope = {"tools": route["tools"]}
        with butfor.agent(route["agent"], delegated_by=_FRONT_DESK, scope=scope, goal=question) as specialist:
            tools = [tool for tool in self.tools if tool.__name__ in scope["tools"]]
            reply = self._work(_SPECIALISTS[route["agent"]], self._briefing(question), messages, tools)
            specialist.set(output=reply)
        with butfor.step("take notes"):
            self.memory.write(self._think(_NOTES, "", messages)["parts"][0]["content"])
        return reply

    def _briefing(self, question: str) -> str:
        with butfor.retrieval("help-centre", query=question, index=31) as search:
            articles = search_help_centre(question)
            search.set(documents=articles)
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
        model = ScriptedModel(job.script, lambda seconds: time.sleep(seconds / HASTE), self.chance)
        with butfor.llm(
            model=job.model,
            provider="openai",
            messages=[{"role": "system", "parts": [text(instructions)]}, *messages],
            tools=definitions or None,
            artifacts={f"prompt.{job.prompt.name}": job.prompt.version},
        ) as step:
            completion = model.complete(job.model, instructions, messages, definitions)
            step.set(
                reply=completion.message,
                finish_reason=completion.finish_reason,
                response_id=completion.id,
                response_model=completion.model,
                input_tokens=completion.input_tokens,
                cache_read_tokens=completion.cached_tokens,
                output_tokens=completion.output_tokens,
            )
        return completion.message


def _use(tool: Tool, call: Part) -> Any:
    try:
        with butfor.tool(call["name"], call_id=call["id"], input=call["arguments"]) as step:
            result = tool(**call["arguments"])
            step.set(output=result)
    except (LookupError, TimeoutError) as error:
        return {"error": str(error)}
    return result


def _claimed(reply: str) -> Literal["succeeded", "pending", "failed"]:
    """What the reply says of the refund, whatever became of it."""
    return "succeeded" if "I've refunded" in reply else "pending" if "as soon as" in reply else "failed"
