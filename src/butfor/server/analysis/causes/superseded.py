"""A version that the other runs had moved on from. A new version, a canary and a rollback are not that."""

from collections import Counter

from butfor.contract.prompts import SOURCE_PREFIX
from butfor.language import text
from butfor.language.verbs import may_be_noun
from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.causes.shared_faults import SUPERSEDED_POLICY
from butfor.server.analysis.graph.actions import StagedAction
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.norms import ENOUGH_RUNS, MOST

SUPERSEDED_VERSION = Fault("superseded_version", "{subject} relied on a superseded version of {detail}")

_NEAREST_RUNS = 10
_LONG_AGO_NS = 3600 * 10**9


def _numbers(version: str) -> list[int]:
    return [int(part) for word in text.words(version) if (part := word.lstrip("v")[:18]).isdecimal()]


def _is_older(value: str, current: str, earlier: list[str]) -> bool:
    if value in earlier and earlier.index(value) < earlier.index(current):
        # The runs at hand may begin in the middle of a canary.
        return not [] < _numbers(current) < _numbers(value) or earlier[:ENOUGH_RUNS] == [value] * ENOUGH_RUNS
    return [] < _numbers(value) < _numbers(current)


def _successor(case: Case, name: str, value: str) -> str | None:
    """The version that the runs of this environment and tenant had long moved on to."""
    own = case.graph.trace
    uses = sorted(
        (run.trace.start_ns, run.versions[name].value)
        for run in case.norms.neighbours
        if name in run.versions
        and run is not case.graph
        and (run.trace.environment, run.trace.tenant) == (own.environment, own.tenant)
    )
    earlier = [version for start, version in uses if start < own.start_ns]
    recent, later = earlier[-_NEAREST_RUNS:], [version for _, version in uses[len(earlier) :]][:_NEAREST_RUNS]
    if len(recent) < ENOUGH_RUNS:
        return None
    if later.count(value) >= max(ENOUGH_RUNS, MOST * len(later)):
        return None
    current, count = Counter(recent).most_common(1)[0]
    if recent[recent.index(current) :].count(value) >= ENOUGH_RUNS:
        return None
    # In a busy workflow the runs at hand all lie within the hour, and the change lies before them all.
    is_long_ago = own.start_ns - uses[earlier.index(current)][0] > _LONG_AGO_NS or (
        len(earlier) >= _NEAREST_RUNS and value not in earlier
    )
    is_settled = count >= MOST * len(recent) and is_long_ago
    return current if is_settled and _is_older(value, current, earlier) else None


def decided_by(case: Case, step: Step) -> StagedAction | None:
    actions = (call.action for call in case.graph.calls_at.get(step, []))
    return next((action for action in actions if action and step in action.decisions), None)


def relying_step(case: Case, step: Step) -> Step:
    """The first write that could depend on what the step used."""
    later = (call for call in case.writes if call.position >= step.position)
    write = min(later, key=lambda call: not call.annotated and may_be_noun(call.name), default=None)
    return step if step in case.graph.calls_at or write is None else write.step


def _is_spoken_for(case: Case, key: str, value: str, step: Step) -> bool:
    """A fetched prompt's label or pin, or a manifest, says what is right. Other runs do not."""
    part_type, _, name = key.partition(".")
    manifests = (declaration.manifest for declaration in case.task.declared.manifests.values())
    listed = (manifest.listed(part_type) or {} for manifest in manifests if manifest)
    is_fetched = part_type == "prompt" and bool(step.detail(SOURCE_PREFIX + name))
    return is_fetched or any(value in versions.get(name, ()) for versions in listed)


def _suspicion(case: Case, name: str, step: Step, current: str) -> Suspicion:
    used, successor = wording.shown(step.span.artifacts[name]), wording.shown(current)
    stale = f"version {used} of {wording.artifact(name)}, after other runs had moved on to {successor}"
    if action := decided_by(case, step):
        summary = f"{action.name} was decided under {stale}."
        suspicion = Suspicion(Weight.LIKELY, "authorization_failure", SUPERSEDED_POLICY, step, summary)
    else:
        at, summary = relying_step(case, step), f"The run relied on {stale}."
        suspicion = Suspicion(Weight.LIKELY, "bad_input", SUPERSEDED_VERSION, at, summary, source=step.ref)
    suspicion.detail = wording.artifact(name)
    return suspicion


def detect(case: Case) -> Signs:
    first_uses = {use: step for step in reversed(case.graph.steps) for use in step.span.artifacts.items()}
    for (name, value), step in first_uses.items():
        if not _is_spoken_for(case, name, value, step) and (current := _successor(case, name, value)):
            yield _suspicion(case, name, step, current)


DETECTOR = Detector(detect, precedence=170, finds="hints")
