"""Which tools write, as `Client.tools`."""

from butfor.client.replies import Tool
from butfor.client.section import Section
from butfor.contract.kinds import Effect


class Tools(Section):
    def all(self) -> list[Tool]:
        """Every tool seen or declared, with whether it counts as reading or writing, and on what basis."""
        return self._list("tools")

    def set_effect(self, name: str, effect: Effect) -> None:
        """Declare whether a tool changes anything outside the agent."""
        self._reply("PUT", "tools", name, json={"effect": effect})

    def delete_effect(self, name: str) -> None:
        """Let the server infer it again."""
        self._reply("DELETE", "tools", name)
