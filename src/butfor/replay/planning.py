"""A server's plan for a replay, with what the user has chosen."""

from dataclasses import dataclass, replace
from typing import Any, TypedDict, Unpack, cast, get_args

from butfor.client import ButforError, Client
from butfor.client.errors import NotFoundError
from butfor.contract.prompts import FALLBACK
from butfor.evaluators.trajectory import Trajectory, known_fields
from butfor.replay.change import Change, ChangeKind
from butfor.sdk.values import plain
from butfor.templates import name_fault


class CannotReplayError(ButforError):
    """The record lacks content, the agent cannot be intercepted, or there is nothing to test."""


class Choice(TypedDict, total=False):
    memory: str | None
    tool: str | None
    document: str | None
    prompt: str | None
    model: str | None
    to: str | int | None
    value: Any
    absent: bool


@dataclass(slots=True)
class Plan:
    recording: Trajectory
    criteria: list[dict[str, Any]]
    root_cause: str | None
    suspect: Change | None
    change: Change | None
    suspects: list[Change]

    def required_change(self) -> Change:
        if self.change is not None:
            return self.change
        if self.suspect is not None:
            how = "--to" if self.suspect.kind in ("prompt", "model") else "--value"
            raise CannotReplayError(
                f"Good runs show nothing to put in place of {self.suspect.suspect}. Give it with {how}."
            )
        why = (
            "The root cause has no source that a replay can change"
            if self.root_cause
            else "The run has no root cause"
        )
        flags = ", ".join(f"--{one.kind} {one.name}" for one in self.suspects[:20])
        raise CannotReplayError(
            f"{why}. " + (f"Name a suspect: {flags}." if flags else "It read nothing to change.")
        )


def _change(value: dict[str, Any] | None) -> Change | None:
    return Change(**known_fields(Change, value)) if value else None


def plan_for(client: Client, trace_id: str, **choice: Unpack[Choice]) -> Plan:
    if unknown := choice.keys() - Choice.__annotations__.keys():
        raise TypeError(f"A replay has no option {min(unknown)!r}.")
    named = [
        (kind, cast(str, name)) for kind in get_args(ChangeKind) if (name := choice.get(kind)) is not None
    ]
    to, is_absent = choice.get("to"), choice.get("absent", False)
    if len(named) > 1:
        raise ValueError("A replay changes one thing. Name one memory, tool, document, prompt or model.")
    if (to is not None) + ("value" in choice) + is_absent > 1:
        raise ValueError("Give one replacement: another version, a value, or absent.")
    kind, name = named[0] if named else (None, None)
    sent = client.replays.plan(trace_id, kind=kind, name=name, to=None if to is None else str(to))
    suspect, change = _change(sent["suspect"]), _change(sent["change"])
    recording = Trajectory.from_json(sent["recording"])
    if suspect and (is_absent or "value" in choice):
        if suspect.kind in ("prompt", "model") or (is_absent and suspect.kind == "tool"):
            raise ValueError(f"A {suspect.kind} cannot be {'absent' if is_absent else 'given a value'}.")
        change = replace(suspect, absent=is_absent, value=plain(choice.get("value")))
    if change and change.kind == "prompt":
        change = replace(change, version=_stored_version(client, change))
    if change and _changes_nothing(change, recording):
        raise CannotReplayError(f"The replacement for {change.suspect} is what the run had already.")
    suspects = [found for one in sent["suspects"] if (found := _change(one))]
    return Plan(recording, sent["criteria"], sent["root_cause"], suspect, change, suspects)


def _stored_version(client: Client, change: Change) -> str | None:
    """The number that a label stands for. A prompt that the application holds itself may have any version."""
    if change.version in (None, FALLBACK) or name_fault(change.name):
        return change.version
    try:
        client.prompts.get(change.name)
    except ButforError:
        return change.version
    try:
        return str(client.prompts.version(change.name, str(change.version))["version"])
    except NotFoundError as error:
        raise CannotReplayError(str(error)) from None


def _changes_nothing(change: Change, run: Trajectory) -> bool:
    """Such a replay would refute any suspect."""
    if change.kind in ("prompt", "model"):
        return change.version == (change.original or change.name)
    if change.kind == "document":
        found = [
            one for s in run.steps if s.kind == "retrieval" and isinstance(s.output, list) for one in s.output
        ]
        return not change.absent and all(
            one.get("content") == change.value for one in found if str(one.get("id")) == change.name
        )
    reads = [
        step
        for step in run.steps
        if (step.kind, step.name) == (change.kind, change.name)
        and (
            step.span_id == change.span_id
            if change.span_id
            else not step.writes and step.version == change.original
        )
    ]
    return all(
        step.output == change.value and not step.error and "output" not in step.unrecorded for step in reads
    )
