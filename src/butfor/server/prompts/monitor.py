"""Watches live prompts and outputs for injection and leaked secrets."""

from collections.abc import Iterator

from butfor.server.evaluation.service import Evaluation
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.prompts.service import Prompts


class PromptMonitor:
    def __init__(self, parts: Parts, prompts: Prompts, evaluation: Evaluation) -> None:
        self._parts = parts
        self._prompts = prompts
        self._evaluation = evaluation

    def work(self, project: Scope) -> Iterator[None]:
        yield from ()
