"""Versions that differ from those of the good runs. A new version alone is never an alarm."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Signs, Suspicion
from butfor.server.analysis.graph.task_graph import INSTRUCTIONS, MODEL, RELEASE, TaskGraph, Version
from butfor.server.model.explanation import Statement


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


def detect(case: Case) -> Signs:
    return (_statement(case, change) for change in changes(case))


DETECTOR = Detector(detect, precedence=180, finds="hints")
