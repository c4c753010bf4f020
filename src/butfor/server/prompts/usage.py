"""A version's runs, cost, latency, scores and incidents."""

from butfor.server.evaluation.service import Evaluation
from butfor.server.parts import Parts
from butfor.server.prompts.service import Prompts


class PromptUsage:
    def __init__(self, parts: Parts, prompts: Prompts, evaluation: Evaluation) -> None:
        self._parts = parts
        self._prompts = prompts
        self._evaluation = evaluation
