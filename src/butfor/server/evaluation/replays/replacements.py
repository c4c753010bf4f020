"""What takes a suspect's place: a revision from the memory's history, or what good runs got."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import re2

from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.replay.change import Change
from butfor.server.evaluation.replays.suspects import documents_of, holds, versions_in
from butfor.server.evaluation.trajectories.service import Trajectories
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.investigation.memory_history import MemoryHistory
from butfor.server.model.memory import MemoryUse
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts

_MOST_USES = 500
_MOST_REVISIONS_READ = 20
_SENTENCE = re2.compile(r"(?s).+?(?:[.!?]\s+|\n+|$)")


@dataclass(frozen=True, slots=True)
class Setting:
    scope: Scope
    run: Trajectory
    good_runs: list[Trajectory]
    bad_values: list[object]  # which a replacement must not hold
    is_stale: bool  # the finding is that the memory had a newer revision


class Replacements:
    def __init__(self, parts: Parts, trajectories: Trajectories) -> None:
        self._history = MemoryHistory(parts.stores, parts.traces)
        self._trajectories = trajectories

    def completed(self, setting: Setting, suspect: Change, version: str | None) -> Change | None:
        """None where nothing sensible is known, and the user must say."""
        if suspect.kind == "memory":
            return self._memory(setting, suspect, version)
        if suspect.kind in ("prompt", "model"):
            version = version or usual_version(setting, suspect)
            return replace(suspect, version=version) if version else None
        if version:
            raise BadQuestionError(f"A {suspect.kind} has no versions to choose from. Give a value instead.")
        return _document(setting, suspect) if suspect.kind == "document" else _tool(setting, suspect)

    def _memory(self, setting: Setting, suspect: Change, wanted: str | None) -> Change:
        scope = setting.scope
        read = next(
            step
            for step in setting.run.steps
            if (step.kind, step.name, step.version, step.writes)
            == ("memory", suspect.name, suspect.original, False)
        )
        past = self._history.past(scope, read.trace_id, read.span_id)
        uses = self._history.page(scope, suspect.name, past.tenant or "", None, None, _MOST_USES).items
        if wanted is None and setting.is_stale and past.latest_write:
            wanted = past.latest_write.revision
            uses = [past.latest_write, *uses]
        if wanted is not None:
            for _, content in self._contents(scope, [use for use in uses if use.revision == wanted]):
                return replace(suspect, version=wanted, value=content)
            known = (
                ", ".join(list(dict.fromkeys(use.revision for use in uses if use.revision))[:20]) or "none"
            )
            raise BadQuestionError(
                f"The content of revision {wanted} of {suspect.name} is not on record. Seen: {known}."
            )
        made = (
            past.basis.at
            if past.basis
            else next((u.at for u in uses if u.span.span_id == read.span_id), None)
        )
        earlier = [
            use for use in uses if made and use.at < made and use.revision not in (None, suspect.original)
        ]
        earlier.sort(key=lambda use: use.operation == "read")
        for revision, content in self._contents(scope, earlier):
            if content != read.output and not holds(content, setting.bad_values):
                return replace(suspect, version=revision, value=content)
        return replace(suspect, absent=True)

    def _contents(self, scope: Scope, uses: list[MemoryUse]) -> Iterator[tuple[str | None, Any]]:
        for use in [use for use in uses if use.status != "error"][:_MOST_REVISIONS_READ]:
            run = self._trajectories.of_traces(scope, [use.span.trace_id]).get(use.span.trace_id)
            step = run.step_of(use.span.span_id) if run else None
            if step and ("input" if step.writes else "output") not in step.unrecorded:
                yield use.revision, step.input if step.writes else step.output


def usual_version(setting: Setting, suspect: Change) -> str | None:
    own = versions_in(setting.run)
    usual = [one for good in setting.good_runs for one in versions_in(good) - own if one.kind == suspect.kind]
    if suspect.kind == "model":
        counts = Counter(one.name for one in usual)
    else:
        counts = Counter(one.original for one in usual if one.name == suspect.name and one.original)
    return max(sorted(counts), key=counts.__getitem__, default=None)


def _good_steps(setting: Setting) -> Iterator[TrajectoryStep]:
    return (step for good in setting.good_runs for step in good.steps if "output" not in step.unrecorded)


def _document(setting: Setting, suspect: Change) -> Change:
    def contents(steps: Any) -> list[object]:
        found = (one for step in steps for one in documents_of(step) if str(one["id"]) == suspect.name)
        return [one["content"] for one in found if "content" in one]

    own = contents(setting.run.steps)
    for content in contents(_good_steps(setting)):
        if content not in own and not holds(content, setting.bad_values):
            return replace(suspect, value=content)
    return replace(suspect, absent=True)


def _tool(setting: Setting, suspect: Change) -> Change | None:
    """A good run's result serves only for the same arguments: another order's would change much more."""
    call = next(
        step
        for step in setting.run.steps
        if (step.kind, step.name, step.span_id) == ("tool", suspect.name, suspect.span_id)
    )
    for good in _good_steps(setting):
        is_alike = (good.kind, good.name, good.input, good.outcome) == ("tool", call.name, call.input, "done")
        if is_alike and good.output != call.output and not holds(good.output, setting.bad_values):
            return replace(suspect, value=good.output)
    cleaned = without_planted(call.output, setting.bad_values)
    return replace(suspect, value=cleaned) if cleaned != call.output else None


def without_planted(value: Any, planted: list[object]) -> Any:
    """Prose loses the sentences that hold a planted value. A field that is that value stays."""
    if isinstance(value, dict):
        return {name: without_planted(item, planted) for name, item in value.items()}
    if isinstance(value, list):
        return [without_planted(item, planted) for item in value]
    if isinstance(value, str) and holds(value, planted) and value not in map(str, planted):
        return "".join(part for part in _SENTENCE.findall(value) if not holds(part, planted)).strip()
    return value
