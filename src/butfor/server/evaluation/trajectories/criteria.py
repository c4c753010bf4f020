"""Acceptance criteria from a finding."""

from typing import Any

from butfor.evaluators.trajectory import Trajectory
from butfor.server.model.explanation import Explanation


def criteria_of(explanation: Explanation, run: Trajectory) -> list[dict[str, Any]]:
    return []
