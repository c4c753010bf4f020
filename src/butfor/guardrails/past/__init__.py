"""What a guardrail would have said of a recorded run."""

from butfor.guardrails.past.judging import TrialFinding, Tried, findings_in, tried_on
from butfor.guardrails.past.walking import Stated

__all__ = ["Stated", "TrialFinding", "Tried", "findings_in", "tried_on"]
