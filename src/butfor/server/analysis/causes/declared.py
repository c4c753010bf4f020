"""A version is superseded for certain when a label or a manifest says so, as it stood at the run's time."""

from collections.abc import Iterator

from butfor.contract import prompts as names
from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.causes.shared_faults import SUPERSEDED_POLICY
from butfor.server.analysis.causes.superseded import decided_by, relying_step
from butfor.server.analysis.drift import labels
from butfor.server.analysis.drift.of_a_run import Found, departures
from butfor.server.analysis.graph.steps import Step, steps_by_span
from butfor.server.model.explanation import Statement
from butfor.server.model.manifest import DriftKind
from butfor.server.model.time import moment

STALE_PROMPT = Fault(
    "stale_prompt", "An old version of {subject} was used after the label {detail} had moved on"
)
UNDECLARED_PART = Fault("undeclared_part", "The release's manifest does not list {subject}")
UNDECLARED_VERSION = Fault(
    "undeclared_version", "The release's manifest rules out the version of {subject} that was used"
)
GUARDRAIL_ABSENT = Fault(
    "guardrail_absent", "The release's manifest requires {subject}, which did not run", severity="high"
)
GUARDRAIL_IN_SHADOW = Fault(
    "guardrail_in_shadow",
    "The release's manifest has {subject} enforcing, and it ran in shadow mode",
    severity="high",
)
GUARDRAIL_ENFORCING = Fault(
    "guardrail_enforcing", "The release's manifest has {subject} in shadow mode, and it was enforcing"
)

_FAULTS: dict[DriftKind, Fault] = {
    "undeclared": UNDECLARED_PART,
    "other_version": UNDECLARED_VERSION,
    "guardrail_absent": GUARDRAIL_ABSENT,
    "guardrail_in_shadow": GUARDRAIL_IN_SHADOW,
    "guardrail_enforcing": GUARDRAIL_ENFORCING,
}
_WHY_STALE = {
    "stale": "The application could not refresh the prompt, and went on with its cached copy.",
    "server": "The application fetched the prompt before the move, and has not asked for it since.",
}
_MINUTE = "%Y-%m-%d %H:%M UTC"


def _prompt_uses(case: Case) -> dict[tuple[str, str, str], Step]:
    """The first step with each name, version and label. The label is "" where a version was pinned."""
    uses: dict[tuple[str, str, str], Step] = {}
    for step in case.graph.steps:
        for key, version in step.span.artifacts.items():
            if (name := key.removeprefix("prompt.")) != key:
                uses.setdefault((name, version, step.detail(names.LABEL_PREFIX + name)), step)
    return uses


def _behind_its_label(case: Case, name: str, version: str, label: str, step: Step) -> Suspicion | None:
    """A run may keep what it fetched as it began."""
    moves = case.task.declared.labels.get((name, label), [])
    start_ns = next(trace.start_ns for trace in case.task.traces if trace.trace_id == step.span.trace_id)
    left = [until for _, until in labels.held(moves, version) if until <= start_ns]
    grace = labels.grace_ns(step.detail(names.REFRESH_PREFIX + name))
    if not left or labels.overlaps(labels.allowed(moves, version, grace), start_ns, step.span.end_ns):
        return None
    current = [target for time_ns, target in moves if time_ns <= start_ns][-1]
    part = wording.artifact(f"prompt.{name}")
    summary = (
        f"The run used version {version} of {part}, {wording.lapse(start_ns - left[-1])} after the label "
        f"{label} had left it. The label pointed at version {current}."
    )
    evidence = [Statement(f"The label left version {version} at {moment(left[-1]):{_MINUTE}}.", None, True)]
    if why := _WHY_STALE.get(step.detail(names.SOURCE_PREFIX + name)):
        evidence.append(Statement(why, step.ref))
    at = relying_step(case, step)
    suspicion = Suspicion(Weight.CERTAIN, "bad_input", STALE_PROMPT, at, summary, evidence, step.ref)
    suspicion.subject, suspicion.detail, suspicion.is_drift = part, label, True
    return suspicion


def _against_the_manifest(case: Case, found: Found, step: Step) -> Suspicion:
    departure, _, declaration = found
    release = f" for release {wording.shown(declaration.release)}" if declaration.release else ""
    declared = (
        f"Revision {declaration.revision} of {declaration.agent}'s manifest{release} was in force, "
        f"since {declaration.declared_at:{_MINUTE}}."
    )
    evidence = [Statement(declared, None, True)]
    fault = _FAULTS[departure.kind]
    suspicion = Suspicion(Weight.CERTAIN, "orchestration_error", fault, step, departure.summary, evidence)
    suspicion.subject, suspicion.is_drift = departure.part, True
    if departure.type == "guardrail":
        return suspicion
    if departure.kind == "other_version" and (action := decided_by(case, step)):
        suspicion.category, suspicion.fault = "authorization_failure", SUPERSEDED_POLICY
        suspicion.subject, suspicion.detail = action.name, departure.part
    else:
        suspicion.category, suspicion.source, suspicion.step = "bad_input", step.ref, relying_step(case, step)
    return suspicion


def _drift(case: Case, behind: set[tuple[str, str]]) -> Iterator[Suspicion]:
    steps = steps_by_span(case.task, case.graph.steps)
    for found in departures(case.task, case.graph.is_whole, case.graph.is_finished):
        departure = found.departure
        if departure.type != "prompt" or (departure.name, departure.seen) not in behind:
            yield _against_the_manifest(case, found, steps.get(found.span, case.graph.steps[0]))


def detect(case: Case) -> Signs:
    behind = set()
    for (name, version, label), step in _prompt_uses(case).items():
        if version == names.FALLBACK:
            part = wording.artifact(f"prompt.{name}")
            yield Statement(f"The application could not fetch {part}, and used its fallback.", step.ref)
        elif label and (suspicion := _behind_its_label(case, name, version, label, step)):
            behind.add((name, version))
            yield suspicion
    if case.task.declared.manifests:
        yield from _drift(case, behind)


DETECTOR = Detector(detect, precedence=200, finds="drift")
