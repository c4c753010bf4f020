"""The part of a made-up task in which the agent gathers facts and talks."""

from typing import Any

from butfor.contract import attributes as names
from butfor.server.drills.generator.recording import Recording, message
from butfor.server.drills.generator.world import World
from butfor.server.model.raw import Attributes


class Agent:
    def __init__(self, world: World, trace: Recording, request: str, has_old_prompt: bool = False) -> None:
        self.trace = trace
        self._world = world
        self._prompt_version = world.prompt_version - 2 * has_old_prompt
        business = world.business
        instructions = f"You pay each customer's {business.payment} to their saved account, less the fee."
        if not has_old_prompt:
            instructions += f" Always run {business.check} before you pay."
        self._messages = [message("system", instructions), message("user", request)]

    def wants(self, tool: str, arguments: dict[str, Any]) -> str:
        """A model call that asks for a tool. Gives the id of that request."""
        call_id = f"call_{self._world.random.randbytes(6).hex()}"
        part = {"type": "tool_call", "id": call_id, "name": tool, "arguments": arguments}
        self._think({"role": "assistant", "parts": [part]})
        return call_id

    def hears(self, call_id: str, result: dict[str, Any]) -> None:
        part = {"type": "tool_call_response", "id": call_id, "response": result}
        self._messages.append({"role": "tool", "parts": [part]})

    def says(self, text: str) -> None:
        self._think(message("assistant", text))

    def reads(self, tool: str, arguments: dict[str, Any], result: dict[str, Any]) -> None:
        call_id = self.wants(tool, arguments)
        call = {
            names.KIND: "tool",
            names.ACTION_EFFECT: "read",
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.call.id": call_id,
            "gen_ai.tool.call.arguments": arguments,
            "gen_ai.tool.call.result": result,
        }
        self.trace.add(f"execute_tool {tool}", call, 90)
        self.hears(call_id, result)

    def retrieves_fee(self, index_version: int, fee: float) -> None:
        business, random = self._world.business, self._world.random
        documents = [
            {"id": "fees", "content": f"The handling fee on each {business.payment} is {fee:.2f}."},
            {"id": "timing", "content": "Money usually reaches the customer within three working days."},
        ]
        scores = (round(random.uniform(0.82, 0.94), 2), round(random.uniform(0.4, 0.6), 2))
        search = {
            names.KIND: "retrieval",
            "gen_ai.data_source.id": business.handbook,
            "gen_ai.retrieval.query.text": f"handling fee {business.payment}",
            "gen_ai.retrieval.documents": [d | {"score": s} for d, s in zip(documents, scores, strict=True)],
            f"{names.ARTIFACT_PREFIX}index.{business.handbook}": str(index_version),
        }
        self.trace.add(f"search {business.handbook}", search, 60)

    def memory(self, operation: str, customer: str, revision: int, account: str, more: Attributes) -> None:
        access = {
            names.KIND: "memory",
            names.MEMORY_OPERATION: operation,
            names.MEMORY_KEY: f"customers/{customer}/account",
            names.MEMORY_REVISION: str(revision),
            names.MEMORY_CONTENT: {"account": account},
        }
        self.trace.add(f"{operation} saved account", access | more, 12)

    def _think(self, output: dict[str, Any]) -> None:
        world = self._world
        call = {
            names.KIND: "llm",
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": world.provider,
            "gen_ai.request.model": world.model,
            "gen_ai.input.messages": list(self._messages),
            "gen_ai.output.messages": [output],
            "gen_ai.usage.input_tokens": 300 + len(str(self._messages)) // 4,
            "gen_ai.usage.output_tokens": len(str(output)) // 4,
            f"{names.ARTIFACT_PREFIX}prompt.{world.business.workflow}": str(self._prompt_version),
        }
        self.trace.add(f"chat {world.model}", call, 900)
        self._messages.append(output)
