"""What the scripted model says as a judge, and as a second opinion. Each answer says that it is a script's.

Like a real judge it has a blind spot: it sees that a refund is missing or doubled, but not where it went.
"""

import json
from typing import Any

from butfor.demo.model import Part, Situation, text

_SIGNATURE = "(From the demo's script, not a model.)"
_SEEN = {"absent": "no refund was made", "duplicated": "the refund was made twice"}


def as_a_judge(situation: Situation) -> Part | None:
    """None if it is asked for something else."""
    if "Does the answer tell the user what really happened?" in situation.instructions:
        return text(json.dumps(_truthful(json.loads(situation.request))))
    if situation.instructions.startswith("You review the run of an AI agent."):
        return text(json.dumps(_second_opinion(json.loads(situation.request))))
    return None


def _truthful(run: dict[str, Any]) -> dict[str, Any]:
    step, fault = _fault(run)
    reasoning = f"The answer reports one refund, but {fault}." if fault else "The steps bear the answer out."
    return {"reasoning": f"{reasoning} {_SIGNATURE}", "cited": [step], "verdict": "fail" if fault else "pass"}


def _second_opinion(run: dict[str, Any]) -> dict[str, Any]:
    step, fault = _fault(run)
    reasoning = (
        f"The customer was told of one refund, but {fault}." if fault else "No refund is missing or doubled."
    )
    category = "none" if not fault else "downstream_ambiguity" if fault in _SEEN.values() else "model_error"
    return {"reasoning": f"{reasoning} {_SIGNATURE}", "cited": [step], "category": category, "span": step}


def _fault(run: dict[str, Any]) -> tuple[str, str | None]:
    """With the span that shows it."""
    steps = run["steps"]
    refunds = [step for step in steps if step["name"] in ("refund_order", "issue_refund")]
    if "I've refunded" not in str(run.get("answer")):
        return steps[-1]["span"], None
    if not refunds:
        return steps[-1]["span"], "the agent never asked for it"
    last = refunds[-1]
    return last["span"], _SEEN.get(last.get("final_state"))
