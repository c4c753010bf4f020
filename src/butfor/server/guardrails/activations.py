"""What guardrails did."""

from butfor.server.parts import Parts


class Activations:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
