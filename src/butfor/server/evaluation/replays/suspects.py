"""What in a recording can be changed, and which of those a finding blames."""

import re2

from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.replay.change import Change
from butfor.server.model.explanation import ArgumentOrigin, Explanation, Finding

_PROMPT = "prompt."


def documents_of(step: TrajectoryStep) -> list[dict[str, object]]:
    found = step.output if step.kind == "retrieval" and isinstance(step.output, list) else []
    return [document for document in found if isinstance(document, dict) and document.get("id") is not None]


def _of_step(step: TrajectoryStep) -> list[Change]:
    found = [
        Change("prompt", name.removeprefix(_PROMPT), original=version)
        for name, version in step.versions.items()
        if name.startswith(_PROMPT)
    ]
    if step.kind == "memory" and not step.writes:
        return [Change("memory", step.name, original=step.version), *found]
    if step.kind == "tool":
        return [Change("tool", step.name, span_id=step.span_id), *found]
    if step.kind == "llm":
        called = step.called_with.get("model") if isinstance(step.called_with, dict) else None
        return [*found, Change("model", called if isinstance(called, str) else step.name)]
    return [*(Change("document", str(document["id"])) for document in documents_of(step)), *found]


def suspects_in(run: Trajectory) -> list[Change]:
    """Each once, and with no replacement yet."""
    calls = {step.name for step in run.calls if step.kind == "tool"}
    found = (one for step in run.steps for one in _of_step(step) if one.kind != "tool" or one.name in calls)
    firsts: dict[tuple[str, str], Change] = {}
    for one in found:
        firsts.setdefault((one.kind, one.name), one)
    return list(firsts.values())


def blamed_arguments(explanation: Explanation, finding: Finding, run: Trajectory) -> list[ArgumentOrigin]:
    """Those of the faulty write that the finding names."""
    step = run.step_of(finding.span_id)
    span_ids = step.span_ids if step else [finding.span_id]
    return [
        argument
        for write in explanation.writes
        if write.span_id in span_ids
        for argument in write.arguments
        if re2.search(rf"(with|in) {re2.escape(argument.path)}(\W|$)", finding.summary)
    ]


def holds(content: object, values: list[object]) -> bool:
    return any(str(value) in str(content) for value in values)


def versions_in(run: Trajectory) -> set[Change]:
    return {one for one in suspects_in(run) if one.kind in ("prompt", "model")}


def source_of(explanation: Explanation, run: Trajectory, good_runs: list[Trajectory]) -> Change | None:
    """Where the root cause's source lies in an earlier run, this is the memory that brought it here."""
    if (finding := explanation.root_cause) is None:
        return None
    arguments = blamed_arguments(explanation, finding, run)
    step = run.step_of(finding.source.span_id) if finding.source else None
    if finding.source and (step is None or (step.kind == "memory" and step.writes)):
        cited = (run.step_of(said.evidence.span_id) for said in reversed(finding.evidence) if said.evidence)
        step = next((one for one in cited if one and one.kind == "memory" and not one.writes), None)
    if step and step.kind in ("memory", "tool") and not step.writes and step.span_id != finding.span_id:
        return _of_step(step)[0]
    if step and (document := _blamed_document(step, [argument.value for argument in arguments], good_runs)):
        return document
    if finding.source is None and finding.category != "model_error":
        return None
    usual = {one for good in good_runs for one in versions_in(good)}
    others = {_slot(one) for one in usual - versions_in(run)}
    # Good runs may share a version that the finding blames: it need not harm every request.
    candidates = _of_step(step) if step else [one for one in suspects_in(run) if one not in usual]
    return next((one for one in candidates if _slot(one) in others), None)


def _slot(version: Change) -> tuple[str, str]:
    return version.kind, "" if version.kind == "model" else version.name


def _blamed_document(
    step: TrajectoryStep, values: list[object], good_runs: list[Trajectory]
) -> Change | None:
    documents = documents_of(step)
    usual = [
        (one["id"], one.get("content")) for good in good_runs for s in good.steps for one in documents_of(s)
    ]
    holding = [one for one in documents if holds(one.get("content"), values)]
    unusual = [one for one in documents if (one["id"], one.get("content")) not in usual]
    found = next((some for some in (holding, unusual) if len(some) == 1), None)
    return Change("document", str(found[0]["id"])) if found else None
