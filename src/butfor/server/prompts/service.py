"""Keeps prompts."""

from butfor.server.parts import Parts


class Prompts:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
