"""A check on a misspelt tool would pass every run, since no run calls that tool."""

from butfor.evaluators.checks.base import Check, result
from butfor.evaluators.result import Result
from butfor.evaluators.trajectory import Trajectory

_SHORTEST = 4


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _is_slip(written: str, name: str) -> bool:
    """In case or separators, or by one letter. Tools do differ as get and set, v1 and v2, or by a plural."""
    short, long = sorted((_letters(written), _letters(name)), key=len)
    if short == long:
        return True
    if len(short) < _SHORTEST or len(long) - len(short) > 1 or long == f"{short}s":
        return False
    at = next((at for at, letter in enumerate(short) if letter != long[at]), len(short))
    if at == 0 or long[at].isdigit():
        return False
    if len(short) < len(long):
        return short[at:] == long[at + 1 :]
    is_swapped = short[at : at + 2] == long[at : at + 2][::-1]
    return short[at + 1 + is_swapped :] == long[at + 1 + is_swapped :]


def slip_in(check: Check, run: Trajectory) -> Result | None:
    if not (written := [name for name in check.named_steps() if "*" not in name]):
        return None
    steps = {step.name: step for step in reversed(run.steps)}
    offered = {str(one.get("name")) for step in run.steps for one in step.tools if isinstance(one, dict)}
    calls = {call.name: call for call in reversed(run.calls)}
    for name in (name for name in written if name not in steps and name not in offered):
        if near := next((call for call in calls.values() if _is_slip(name, call.name)), None):
            told = f"The run has no {name}, but called {near.name}."
            return result("unscored", f"{told} Correct the spec, or write {name}* if it is right.", near)
    return None
