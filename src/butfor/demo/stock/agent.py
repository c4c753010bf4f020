"""A plain tool-calling loop, traced in the OpenTelemetry GenAI conventions."""

from dataclasses import dataclass, field
from typing import Any

from butfor.contract.attributes import ARTIFACT_PREFIX, KEY_PREFIX, SESSION_ID, USER_ID
from butfor.demo.knowledge import Prompt, quoted, search_help_centre
from butfor.demo.model import Message, Part, ScriptedModel, text, tool_message
from butfor.demo.stock.recording import Recorder
from butfor.demo.tools import Tool, definition

MAX_TURNS = 10


@dataclass
class Session:
    id: str
    customer_id: str
    history: list[Message] = field(default_factory=list)


@dataclass
class Agent:
    name: str
    prompt: Prompt
    model_name: str
    tools: list[Tool]
    model: ScriptedModel
    recorder: Recorder
    catches_tool_errors: bool = True

    def answer(self, session: Session, question: str) -> str:
        asked: Message = {"role": "user", "parts": [text(question)]}
        attributes = {
            "gen_ai.agent.name": self.name,
            "gen_ai.conversation.id": session.id,
            "gen_ai.input.messages": [asked],
            SESSION_ID: session.id,
            USER_ID: session.customer_id,
        }
        with self.recorder.span("invoke_agent", self.name, attributes) as run:
            instructions = self._instructions(session, question)
            messages = [*session.history, asked]
            for _ in range(MAX_TURNS):
                reply = self._think(instructions, messages)
                messages.append(reply)
                (part,) = reply["parts"]
                if part["type"] == "text":
                    run["gen_ai.output.messages"] = [reply]
                    session.history += [asked, reply]
                    return str(part["content"])
                result = self._act(part)
                if isinstance(result, dict) and "order_id" in result:
                    run[f"{KEY_PREFIX}order"] = result["order_id"]
                messages.append(tool_message(part, result))
            raise RuntimeError(f"no answer after {MAX_TURNS} turns")

    def _instructions(self, session: Session, question: str) -> str:
        attributes = {"gen_ai.data_source.id": "help-centre", "gen_ai.retrieval.query.text": question}
        with self.recorder.span("retrieval", "help-centre", attributes) as span:
            span["gen_ai.retrieval.documents"] = articles = search_help_centre(question)
        return f"{self.prompt.text}\n\nThe customer is {session.customer_id}.{quoted(articles)}"

    def _think(self, instructions: str, messages: list[Message]) -> Message:
        definitions = [definition(tool) for tool in self.tools]
        attributes = {
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": self.model_name,
            "gen_ai.request.temperature": 0.2,
            "gen_ai.system_instructions": [text(instructions)],
            "gen_ai.input.messages": messages,
            "gen_ai.tool.definitions": definitions,
            f"{ARTIFACT_PREFIX}prompt.{self.prompt.name}": self.prompt.version,
        }
        with self.recorder.span("chat", self.model_name, attributes) as span:
            completion = self.model.complete(self.model_name, instructions, messages, definitions)
            reply, finish_reason = completion.message, completion.finish_reason
            span |= {
                "gen_ai.response.id": completion.id,
                "gen_ai.response.model": completion.model,
                "gen_ai.response.time_to_first_chunk": completion.first_token_seconds,
                "gen_ai.response.finish_reasons": (finish_reason,),
                "gen_ai.output.messages": [reply | {"finish_reason": finish_reason}],
                "gen_ai.usage.input_tokens": completion.input_tokens,
                "gen_ai.usage.cache_read.input_tokens": completion.cached_tokens,
                "gen_ai.usage.output_tokens": completion.output_tokens,
            }
        return reply

    def _act(self, call: Part) -> Any:
        tool = next(tool for tool in self.tools if tool.__name__ == call["name"])
        attributes = {
            "gen_ai.tool.name": call["name"],
            "gen_ai.tool.type": "function",
            "gen_ai.tool.call.id": call["id"],
            "gen_ai.tool.call.arguments": call["arguments"],
        }
        try:
            with self.recorder.span("execute_tool", call["name"], attributes) as span:
                span["gen_ai.tool.call.result"] = result = tool(**call["arguments"])
        except (LookupError, TimeoutError) as error:
            if not self.catches_tool_errors:
                raise
            return {"error": str(error)}
        return result
