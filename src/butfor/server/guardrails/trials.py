"""Tries a guardrail on past traffic."""

from butfor.server.evaluation.service import Evaluation
from butfor.server.parts import Parts


class GuardrailTrials:
    def __init__(self, parts: Parts, evaluation: Evaluation) -> None:
        self._parts = parts
        self._evaluation = evaluation
