"""From good runs to the contract that all of them keep."""

from collections.abc import Sequence
from dataclasses import replace

from butfor.contract.kinds import KINDS
from butfor.contract_tests.fields import ONCE, in_order
from butfor.contract_tests.model import MAX_SIBLINGS, Contract, ContractError, Identity, Step
from butfor.contract_tests.names import matches
from butfor.contract_tests.recording import Recording
from butfor.contract_tests.seen import Seen, by_run, tops_of

NO_SPANS = "No span arrived. Check that tracing is switched on, and that spans are flushed before the end."

_STAGES = ("", "propose", "normalize", "authorize", "intent", "execute", "reconcile")

Runs = Sequence[Sequence[Seen]]  # the calls at one place in the tree, for each run that has the place


def _rank(step: Step) -> tuple[object, ...]:
    """Not the order of the calls, which differs from run to run."""
    name, kind, tool, action, stage = step.identity
    return KINDS.index(kind), action, _STAGES.index(stage) if stage in _STAGES else len(_STAGES), name, tool


def _fields(calls: Sequence[Seen]) -> tuple[set[str], set[str]]:
    """Those that each call has, and those that each run has on some call."""
    each, once, runs = set(), set(), by_run(calls)
    for name in {name for call in calls for name in call.fields}:
        owing = [call for call in calls if call.owes(name)]
        is_hollow = any(call.fields.get(name, "present") != "present" for call in owing)
        if not owing or (name in ONCE and is_hollow):
            continue
        if name not in ONCE and all(call.has(name) for call in owing):
            each.add(name)
        elif all(any(c.has(name) and c.owes(name) for c in run) for run in runs if _owes(run, name)):
            once.add(name)
    return each, once


def _owes(run: Sequence[Seen], name: str) -> bool:
    return any(call.owes(name) for call in run)


def _grouped(runs: Runs, earlier: Sequence[Step]) -> dict[Step, list[tuple[int, Seen]]]:
    """By the step that a check would take each call for, with the number of its run."""
    calls = [(number, call) for number, run in enumerate(runs) for call in run]
    patterns = {call.pattern for _, call in calls if not call.best_of(earlier)}
    if len(earlier) + len(patterns) > MAX_SIBLINGS:
        raise ContractError(
            f"Over {MAX_SIBLINGS} different steps stand side by side, such as {max(patterns)}. If their "
            "names vary, record a smaller run, and put a * in its contract."
        )
    steps = [*earlier, *map(Step, sorted(patterns))]
    best: dict[tuple[Identity, ...], Step] = {}
    groups: dict[Step, list[tuple[int, Seen]]] = {}
    for number, call in calls:
        if (same := tuple(call.identities)) not in best:
            best[same] = call.best_of(steps) or Step(call.identity)
        groups.setdefault(best[same], []).append((number, call))
    return groups


def _steps(runs: Runs, earlier: Sequence[Step], *, is_known: bool, widens: bool) -> list[Step]:
    """What `earlier` leaves out or leaves optional stays so. `is_known` says that their parent was there."""
    groups, steps = _grouped(runs, earlier), []
    for step, members in groups.items():
        calls, was_there = [call for _, call in members], step in earlier
        each, once = _fields(calls)
        if was_there:
            excused = {name for name in (*step.fields, *step.once) if not _owes(calls, name)}
            once = (once | each | excused) & {*step.once, *step.fields}
            each = (each | excused) & set(step.fields)
        is_optional = (
            step.is_optional
            or len({number for number, _ in members}) < len(runs)
            or (not was_there and ((widens and is_known) or all(call.is_plumbing for call in calls)))
        )
        inner = [[child for call in run for child in call.children] for run in by_run(calls)]
        below = _steps(inner, step.steps, is_known=was_there, widens=widens)
        steps.append(Step(step.identity, in_order(each), in_order(once - each), is_optional, below))
    unseen = (step for step in earlier if step not in groups)
    steps += (
        replace(step, is_optional=True)
        for step in unseen
        if widens or (step.is_optional and not _is_replaced(step, groups))
    )
    return sorted(steps, key=_rank)


def _is_replaced(step: Step, groups: dict[Step, list[tuple[int, Seen]]]) -> bool:
    """Whether another step now stands for its tool, or has its name."""
    return any(
        (step.identity.tool and matches(step.identity._replace(name="*"), other.identity))
        or step.identity._replace(kind=other.identity.kind) == other.identity
        for other in groups
    )


def _contract(
    recordings: Sequence[Recording], workflow: str | None, earlier: Contract | None, *, widens: bool
) -> Contract:
    runs = [tops_of(recording, workflow) for recording in recordings]
    if not runs or not all(runs):
        raise ContractError(no_spans(recordings, workflow))
    return Contract(_steps(runs, earlier.steps if earlier else [], is_known=bool(earlier), widens=widens))


def no_spans(recordings: Sequence[Recording], workflow: str | None) -> str:
    if workflow is not None and any(recording.spans for recording in recordings):
        return f"No run is of the workflow “{workflow}”."
    return NO_SPANS


def describe(*recordings: Recording, workflow: str | None = None) -> Contract:
    """A step that some of the runs lack is optional. Raises ContractError if a recording has no spans."""
    return _contract(recordings, workflow, None, widens=False)


def widened(contract: Contract, *recordings: Recording, workflow: str | None = None) -> Contract:
    """The contract that these runs keep as well as those that it was made from."""
    return _contract(recordings, workflow, contract, widens=True)


def accepted(contract: Contract, *recordings: Recording, workflow: str | None = None) -> Contract:
    """The contract of these runs, with the earlier one's patterns, optional steps and omitted fields."""
    return _contract(recordings, workflow, contract, widens=False)
