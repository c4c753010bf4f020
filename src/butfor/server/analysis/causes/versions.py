"""Versions that differ from those of the good runs. A new version alone is never an alarm."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case, Signs, Suspicion, Weight
from butfor.server.analysis.graph import text
from butfor.server.analysis.graph.task_graph import INSTRUCTIONS, MODEL, RELEASE, TaskGraph, Version
from butfor.server.analysis.norms import ENOUGH_RUNS, MOST
from butfor.server.model.explanation import Statement

_RECENT_RUNS = 10
_LONG_AGO_NS = 3600 * 10**9


@dataclass(frozen=True, slots=True)
class Change:
    name: str
    version: Version
    usual: str
    example: TaskGraph  # a good run on the usual version

    @property
    def clause(self) -> str:
        if self.name == INSTRUCTIONS:
            return "the agent's instructions changed"
        before, now = wording.shown(self.usual), wording.shown(self.version.value)
        return f"{wording.artifact(self.name)} changed from {before} to {now}"


def _instructions(run: TaskGraph) -> dict[str, str]:
    passage = next(passage for passage in run.spoken if passage.kind == "instructions")
    return {sentence.wording: sentence.text for sentence in passage.sentences}


def _statement(case: Case, change: Change) -> Statement:
    said = f"{wording.capitalized(change.clause)}."
    if change.name == INSTRUCTIONS:
        now, before = _instructions(case.graph), _instructions(change.example)
        if added := [now[key] for key in now if key not in before]:
            said = f"New in the instructions: {wording.quoted(' '.join(added))}"
        elif dropped := [before[key] for key in before if key not in now]:
            said = f"No longer in the instructions: {wording.quoted(' '.join(dropped))}"
    return Statement(said, change.version.step.ref)


def changes(case: Case, runs: Sequence[TaskGraph] | None = None) -> list[Change]:
    """Versions that the runs did not have. The most specific first: an artifact, the model, the release."""
    found = []
    for name, version in case.graph.versions.items():
        stating = [run for run in (case.others if runs is None else runs) if name in run.versions]
        counts = Counter(run.versions[name].value for run in stating)
        varies_anyway = len(counts) > max(1, len(stating) // 2)
        others = [run for run in stating if run.versions[name].value != version.value]
        if others and not varies_anyway and not case.norms.is_precedent(counts[version.value]):
            nearest = min(others, key=lambda run: abs(run.trace.start_ns - case.graph.trace.start_ns))
            found.append(Change(name, version, nearest.versions[name].value, nearest))
    return sorted(found, key=lambda change: {INSTRUCTIONS: 1, MODEL: 2, RELEASE: 3}.get(change.name, 0))


def blame_change(case: Case, suspicion: Suspicion, witnesses: Sequence[TaskGraph] | None = None) -> Suspicion:
    """Put a slip down to a version, if none of the runs that show the right way had that version."""
    before = [c for c in changes(case, witnesses) if c.version.step.position <= suspicion.step.position]
    suspicion.witnesses, suspicion.changed = witnesses or (), [change.name for change in before]
    suspicion.evidence += [_statement(case, change) for change in before]
    if before and before[0].name not in (RELEASE, MODEL):
        suspicion.category, suspicion.source = "bad_input", before[0].version.step.ref
    if before:
        suspicion.summary = f"After {before[0].clause}, {suspicion.summary[0].lower()}{suspicion.summary[1:]}"
    return suspicion


def _numbers(version: str) -> list[int]:
    return [int(part) for word in text.words(version) if (part := word.lstrip("v")[:18]).isdecimal()]


def _successor(case: Case, name: str, value: str) -> str | None:
    """The version that the runs of this environment and tenant had long moved on to."""
    own = case.graph.trace
    earlier = [
        (run.trace.start_ns, run.versions[name].value)
        for run in case.others
        if name in run.versions
        and run.trace.start_ns < own.start_ns
        and (run.trace.environment, run.trace.tenant) == (own.environment, own.tenant)
    ]
    recent = sorted(earlier)[-_RECENT_RUNS:]
    if len(recent) < ENOUGH_RUNS or any(version == value for _, version in recent):
        return None
    current = recent[-1][1]
    on_current = [start for start, version in earlier if version == current]
    settled = len(on_current) >= MOST * len(recent) and own.start_ns - min(on_current) > _LONG_AGO_NS
    is_older = any(version == value for _, version in earlier) or [] < _numbers(value) < _numbers(current)
    return current if settled and is_older else None


def detect(case: Case) -> Signs:
    for name, version in case.graph.versions.items():
        if name in (RELEASE, MODEL, INSTRUCTIONS) or not (current := _successor(case, name, version.value)):
            continue
        step = version.step
        used, successor = wording.shown(version.value), wording.shown(current)
        stale = (
            f"version {used} of {wording.artifact(name)}, long after other runs had moved on to {successor}"
        )
        write = next((call for call in case.writes if call.position >= step.position), None)
        action = next((action for action in case.graph.actions if step in action.decisions), None)
        if action:
            summary = f"{action.name} was decided under {stale}."
            suspicion = Suspicion(Weight.LIKELY, "authorization_failure", "superseded_policy", step, summary)
        else:
            at, summary = write.step if write else step, f"The run relied on {stale}."
            suspicion = Suspicion(Weight.LIKELY, "bad_input", "superseded_version", at, summary, [], step.ref)
        suspicion.detail = wording.artifact(name)
        yield suspicion
    yield from (_statement(case, change) for change in changes(case))
