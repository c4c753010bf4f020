"""All that follows from one task's own spans. Each part is worked out when first needed, and kept."""

from bisect import bisect_left
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from butfor.language import text
from butfor.language.verbs import effect_in_name
from butfor.server.analysis.graph.actions import staged_actions
from butfor.server.analysis.graph.calls import Call, collect_calls
from butfor.server.analysis.graph.flow import Argument, Flow
from butfor.server.analysis.graph.passages import (
    Passage,
    is_recall,
    outside_passages,
    recalled_by,
    spoken_passages,
)
from butfor.server.analysis.graph.steps import Step, ordered_steps
from butfor.server.analysis.guarding.standing import Guarding
from butfor.server.analysis.lazy import lazy
from butfor.server.model.capture import lost
from butfor.server.model.removal import EXPIRED
from butfor.server.model.task import Task

RELEASE, MODEL, INSTRUCTIONS = "release", "model", "instructions"
_RECENT_READS = 8
_SAMPLED_CALLS = 50


@dataclass(frozen=True, slots=True)
class Version:
    value: str
    step: Step  # the first that used it


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    step: Step
    wording: frozenset[str]


class TaskGraph:
    def __init__(self, task: Task) -> None:
        self.trace = task.traces[0]
        self._is_waiting = task.traces[-1].status == "paused"
        self.is_cut, self.is_thinned = task.is_cut, task.is_thinned
        self.steps = ordered_steps(task)
        self.actions = staged_actions(self.steps)
        self.calls, self.earlier_calls = collect_calls(self.steps, self.actions)
        self.guarding = Guarding(task, self.steps, self.calls)
        for call in self.guarding.refused():
            call.outcome = "held"
        self._arguments: dict[Call, list[Argument]] = {}

    @lazy
    def _likeness(self) -> "WeakKeyDictionary[TaskGraph, float]":
        return WeakKeyDictionary()

    @lazy
    def spoken(self) -> list[Passage]:
        return spoken_passages(self.steps)

    @lazy
    def outside(self) -> list[Passage]:
        return outside_passages(self.steps, self.earlier_calls + self.calls)

    @lazy
    def flow(self) -> Flow:
        return Flow(self.spoken, self.outside)

    def arguments(self, call: Call) -> list[Argument]:
        if call not in self._arguments:
            self._arguments[call] = [self.flow.trace(leaf, call.position) for leaf in call.leaves]
        return self._arguments[call]

    @lazy
    def sampled_calls(self) -> frozenset[Call]:
        """The first calls of each tool. In a good run, only these show where values come from."""
        by_tool: dict[str, list[Call]] = {}
        for call in self.calls:
            by_tool.setdefault(call.name, []).append(call)
        return frozenset(call for calls in by_tool.values() for call in calls[:_SAMPLED_CALLS])

    @lazy
    def calls_at(self) -> dict[Step, list[Call]]:
        """The calls that each step records. Every stage of an action records its call."""
        found: dict[Step, list[Call]] = {}
        for call in self.calls:
            for step in call.action.steps if call.action else [call.step]:
                found.setdefault(step, []).append(call)
        return found

    @lazy
    def memory_reads(self) -> list[Step]:
        return list(filter(is_recall, self.steps))

    @lazy
    def blind_reads(self) -> list[Step]:
        """The reads of memory whose content was not recorded."""
        return [read for read in self.memory_reads if recalled_by(read) is None]

    def blind_reads_before(self, position: int) -> list[Step]:
        end = bisect_left(self.blind_reads, position, key=lambda step: step.position)
        return self.blind_reads[max(0, end - _RECENT_READS) : end][::-1]

    @lazy
    def _by_place(self) -> dict[str, list[Passage]]:
        found: dict[str, list[Passage]] = {}
        for passage in sorted(self.spoken + self.outside, key=lambda passage: passage.position):
            found.setdefault(passage.place, []).append(passage)
        return found

    def latest_at(self, place: str, position: float) -> Passage | None:
        passages = self._by_place.get(place, [])
        end = bisect_left(passages, position, key=lambda passage: passage.position)
        return passages[end - 1] if end else None

    @lazy
    def shows_all_inputs(self) -> bool:
        """Whether a value that is in no passage really had no source."""
        reads = (call for call in self.calls if call.outcome == "done" and not call.action)
        unrecorded = any(call.result is None and effect_in_name(call.name) != "write" for call in reads)
        parts = (part for p in self.requests[:1] for m in p.step.content.input_messages for part in m.parts)
        has_media = any(part.get("type") in ("blob", "uri", "file") for part in parts)
        has_holes = unrecorded or has_media or self.expired or self.taken or self.is_thinned
        return bool(self.requests) and self.is_whole and not has_holes

    @lazy
    def has_content(self) -> bool:
        """Whether anything that was said was captured. Tools' payloads have a switch of their own."""
        said = (step.content for step in self.steps if step.span.kind in ("llm", "agent") or not step.parent)
        return any(
            content.input is not None
            or content.output is not None
            or any(message.text for message in (*content.input_messages, *content.output_messages))
            for content in said
        )

    @lazy
    def requests(self) -> list[Passage]:
        return [passage for passage in self.spoken if passage.kind == "user"]

    @lazy
    def request_words(self) -> frozenset[str]:
        return frozenset(word for passage in self.requests for word in passage.phrase.split())

    def likeness(self, other: "TaskGraph") -> float:
        """The overlap of two requests' words. The same good runs meet again in every explanation."""
        if other not in self._likeness:
            self._likeness[other] = other._likeness[self] = text.overlap(
                self.request_words, other.request_words
            )
        return self._likeness[other]

    @lazy
    def subjects(self) -> frozenset[str]:
        """The identifiers that say what the task is about."""
        said = (token for passage in self.requests for token in text.beyond_letters(passage.tokens))
        passed = (
            token for call in self.calls[:1] for leaf in call.leaves for token in text.tokens(str(leaf.value))
        )
        named = frozenset(filter(text.is_identifier, said)) or frozenset(filter(text.is_identifier, passed))
        return named | {key.casefold() for key in self.trace.keys.values()}

    @lazy
    def wordings(self) -> frozenset[str]:
        """The sentences of outside prose that the run was shown."""
        prose = (passage for passage in self.outside if passage.is_outside_prose)
        return frozenset(sentence.wording for passage in prose for sentence in passage.sentences)

    @lazy
    def tools(self) -> frozenset[str]:
        return frozenset(call.name for call in self.calls)

    @lazy
    def preparations(self) -> dict[str, Step]:
        """The first call, check, retrieval or recall of each name."""
        named = [(call.name, call.step) for call in self.calls]
        named += [
            (step.name, step) for step in self.steps if step.span.kind in ("guardrail", "retrieval", "memory")
        ]
        firsts: dict[str, Step] = {}
        for name, step in named:
            firsts.setdefault(name, step)
        return firsts

    @lazy
    def last_word(self) -> Step:
        """Where the model ended the run."""
        thoughts = (step for step in reversed(self.steps) if step.span.kind == "llm")
        return next(thoughts, self.reply.step if self.reply else self.steps[-1])

    @lazy
    def reply(self) -> Reply | None:
        """The last thing that the user was told."""
        outer = [step for step in reversed(self.steps) if not step.inside_tool and step.span.kind != "tool"]
        returned = {s.content.output for s in outer if s.parent is None and isinstance(s.content.output, str)}
        # A model may be called after the answer, to take notes. What the run returned is what was told.
        answers = [s for s in outer if any(message.text in returned for message in s.content.output_messages)]
        is_one_run = len({step.span.trace_id for step in outer if step.span.kind == "llm"}) == 1
        for step in [*answers, *outer] if is_one_run else outer:
            said = [message.text for message in step.content.output_messages if message.role == "assistant"]
            if step.span.kind == "llm" and any(
                part.get("type") == "tool_call" for m in step.content.output_messages for part in m.parts
            ):
                continue
            if step.parent is None and isinstance(step.content.output, str):
                said.insert(0, step.content.output)
            if last := next(filter(None, reversed(said)), None):
                return Reply(last, step, frozenset(text.wording(last)))
        return None

    @lazy
    def versions(self) -> dict[str, Version]:
        found: dict[str, Version] = {}
        for step in self.steps:
            span = step.span
            stated = span.artifacts | {RELEASE: span.release}
            if span.kind == "llm":
                stated[MODEL] = span.response_model or span.requested_model
            found |= {
                name: Version(value, step) for name, value in stated.items() if value and name not in found
            }
        if instructions := next((passage for passage in self.spoken if passage.kind == "instructions"), None):
            found[INSTRUCTIONS] = Version(instructions.wording, instructions.step)
        return found

    @lazy
    def crash(self) -> Step | None:
        """Where the error began that ended the run, if one did."""
        roots = [step for step in self.steps if not step.span.parent_id] or self.steps[-1:]
        if not roots or roots[-1].span.status != "error":
            return None
        last_child = {step.parent: step for step in self.steps if step.parent}
        step = roots[-1]
        while step in last_child and last_child[step].span.status == "error":
            step = last_child[step]
        return step

    @lazy
    def expired(self) -> set[str]:
        """What retention has taken: "content", or "trace" where spans are gone too."""
        return {step.detail(EXPIRED) for step in self.steps} - {""}

    @lazy
    def taken(self) -> list[str]:
        """What the capture policy dropped, digested, masked or cut."""
        return sorted({what for step in self.steps if step.span.details for what in lost(step.span.details)})

    @lazy
    def is_whole(self) -> bool:
        return self.has_all_evidence and "trace" not in self.expired

    @lazy
    def has_all_evidence(self) -> bool:
        return self.is_connected and not (self.is_cut or self.is_thinned)

    @lazy
    def is_connected(self) -> bool:
        """Whether every span hangs from one top span per trace, which may have an untraced caller."""
        tops = [step.span for step in self.steps if step.parent is None]
        return len(tops) == len({span.trace_id for span in tops}) or not any(span.parent_id for span in tops)

    @lazy
    def is_finished(self) -> bool:
        """Whether the record shows the run to its end, so that a step which is not there did not happen."""
        return self.is_whole and self.crash is None and not self._is_waiting


def graph_of(task: Task) -> TaskGraph:
    if "graph" not in task.derived:
        task.derived["graph"] = TaskGraph(task)
    graph: TaskGraph = task.derived["graph"]
    return graph
