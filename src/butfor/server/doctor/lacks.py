"""What one run lacks to answer each question."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from butfor.contract import attributes as names
from butfor.contract.jsontext import decoded
from butfor.contract.questions import Question
from butfor.contract.shapes.content import Message
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.gaps import gaps_in_the_record
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.substance import substance
from butfor.server.model.capture import TAKEN, Sort, lost
from butfor.server.model.prompt_calls import prompts_of

SDK = "butfor"

_WORK = ("agent", "llm", "tool", "action", "retrieval", "memory", "embedding")


@dataclass(frozen=True, slots=True)
class Lack:
    code: str
    step: Step
    subject: str = ""  # a tool, a model or a sort of content; never a value of the run


# None where the question does not apply.
Lacks = Iterable[Lack] | None


def _says(value: object) -> bool:
    return substance(value) == "present"


def _speaks(messages: list[Message]) -> bool:
    parts = (part for message in messages if message.role != "system" for part in message.parts)
    return any(
        _says([part.get(key) for key in ("content", "arguments", "response", "uri")]) for part in parts
    )


def _has_detail(step: Step, prefix: str) -> bool:
    return any(name.startswith(prefix) for name in step.span.details)


def _is_withheld(step: Step) -> bool:
    return _has_detail(step, names.CONTENT_DIGEST_PREFIX) or bool(lost(step.span.details))


class Examination:
    def __init__(self, case: Case) -> None:
        self._case, self._graph = case, case.graph
        self._steps = case.graph.steps
        self.top = next(step for step in self._steps if step.parent is None)
        self._model_calls = [step for step in self._steps if step.span.kind == "llm"]
        self._answered_calls = [step for step in self._model_calls if step.span.status == "ok"]
        self._converses = any(step.span.kind in ("llm", "agent") for step in self._steps)
        # Context is best stated through the library that records the work, and not a span around it.
        self._worker = next((step for step in self._steps if step.span.kind in _WORK), self.top)

    @cached_property
    def _gaps(self) -> dict[str, str]:
        return gaps_in_the_record(self._case)

    def _known_gaps(self, step: Step, *codes: str) -> list[Lack]:
        return [Lack(code, step, self._gaps[code]) for code in codes if code in self._gaps]

    def _no_content(self, step: Step, sort: Sort) -> Iterator[Lack]:
        """By whoever took it. Advice to switch content on is wrong where the server removed it."""
        if self._graph.expired:
            yield Lack("expired", step)
        elif sort in self._graph.taken:
            yield Lack("capture_policy", step, sort)
        elif _has_detail(step, names.CONTENT_REFERENCE_PREFIX):
            return  # the record says where the application keeps it
        elif _has_detail(step, names.CONTENT_DIGEST_PREFIX) and not lost(step.span.details):
            yield Lack("sdk_content_off", step)
        elif step.span.emitter == SDK:
            yield Lack(f"sdk_no_{sort}", step)
        else:
            if "attributes:dropped" in step.detail(TAKEN):
                yield Lack("dropped_by_policy", step)
            yield Lack("content_off", step, sort)

    def _whole(self) -> Lacks:
        if "trace" in self._graph.expired:
            return [Lack("expired", self.top)]
        codes = "sampled_out", "missing_spans", "dropped_attributes", "too_many_traces"
        found = self._known_gaps(self.top, *codes)
        if not any(step.span.kind in _WORK for step in self._steps):
            found.append(Lack("no_kinds", self.top))
        elif len(self._steps) == 1 and self._model_calls:
            messages = (*self.top.content.input_messages, *self.top.content.output_messages)
            if any(part.get("type") == "tool_call" for message in messages for part in message.parts):
                found.append(Lack("no_enclosing_span", self.top))
        return found

    def _asked(self) -> Lacks:
        if not self._converses:
            return None
        if any(_says(request.text) for request in self._graph.requests) or _says(self.top.content.input):
            return []
        return self._no_content(next(iter(self._model_calls), self._worker), "messages")

    @cached_property
    def _made_calls(self) -> list[Call]:
        return [call for call in self._graph.calls if call.outcome != "held"]

    @cached_property
    def _unseen_tools(self) -> list[Lack]:
        """Several turns of a model, with neither their words nor any tool's span, may hide any call."""
        silent = [step for step in self._answered_calls if not _speaks(step.content.output_messages)]
        is_blind = len(silent) > 1 and not self._graph.calls and not any(s.content.output for s in silent)
        return list(self._no_content(silent[0], "messages")) if is_blind else []

    def _sent(self) -> Lacks:
        found = [*self._unseen_tools]
        # Where tools have spans, a call that has none is the framework's own, such as a handoff.
        has_spans = any(call.step.span.kind == "tool" for call in self._made_calls)
        for call in self._made_calls:
            if call.step.span.kind == "llm":
                found += [] if has_spans else [Lack("no_tool_spans", call.step, call.name)]
            elif call.action and substance(call.arguments) is None and not self._graph.taken:
                found.append(Lack("no_action_arguments", call.step, call.name))
            elif substance(call.arguments) in (None, "placeholder"):
                found += self._no_content(call.step, "action_arguments" if call.action else "tool_arguments")
        return found if found or self._made_calls else None

    def _returned(self) -> Lacks:
        found = [*self._unseen_tools]
        for call in self._made_calls:
            step = call.result_step or call.step
            # An action's attempt states its outcome, and a function that returns nothing has no more to say.
            is_told = call.action or call.error or (step.span.emitter == SDK and _says(call.arguments))
            is_told = is_told and (call.action or not _is_withheld(step))
            if not is_told and substance(call.result) in (None, "placeholder"):
                found += self._no_content(step, "tool_results")
        return found if found or self._made_calls else None

    @cached_property
    def _unknown_effects(self) -> list[Lack]:
        effects, case = self._case.norms.effects, self._case
        unknown = (c for c in self._made_calls if effects.is_unknown(c.name, c.annotated))
        lacks = [Lack("unknown_effect", call.step, call.name) for call in unknown if not case.action_of(call)]
        return lacks + self._unseen_tools

    def _true_now(self) -> Lacks:
        found, sent = [*self._unknown_effects], self._case.sent_writes()
        for call in sent:
            if self._case.state_of(call)[0] != "unverified":
                continue
            if self._case.look_in_vain(call):
                found.append(Lack("failed_observation", call.step, call.name))
            else:
                code = "no_observation" if call.action else "no_tool_observation"
                found.append(Lack(code, call.step, call.name))
        return found if found or sent else None

    def _allowed(self) -> Lacks:
        found, writes = [*self._unknown_effects], self._case.writes
        for call in writes:
            if call.outcome != "held" and not (call.action and call.action.decisions):
                found.append(Lack("no_decision", call.step, call.name))
        if writes:
            found += self._known_gaps(writes[0].step, "no_policy_version", "no_digest")
        return found if found or writes else None

    def _told(self) -> Lacks:
        claims = [claim for action in self._graph.actions for claim in action.claims]
        reply = self._graph.reply
        if any(_says(claim.content.output) for claim in claims) or (reply and _says(reply.text)):
            return []
        if not self._converses or self._graph.crash or self._case.task.traces[-1].status == "paused":
            return None
        if _says(self.top.content.output):
            return []
        last = self._answered_calls[-1] if self._answered_calls else self._worker
        if _speaks(last.content.output_messages):
            return None if last is self.top else [Lack("no_reply", self.top)]
        return self._no_content(last, "messages")

    def _stated(self, code: str, *facts: str) -> Lacks:
        is_stated = any(getattr(trace, fact) for trace in self._case.task.traces for fact in facts)
        return [] if is_stated else [Lack(code, self._worker)]

    def _seen(self) -> Lacks:
        calls = self._model_calls
        blind = (s for s in calls if not _speaks(s.content.input_messages) and not _says(s.content.input))
        return [lack for step in blind for lack in self._no_content(step, "messages")] if calls else None

    def _proposed(self) -> Lacks:
        def is_recorded(step: Step) -> bool:
            parts = [part for message in step.content.output_messages for part in message.parts]
            is_bare_call = _speaks(step.content.input_messages) and any(
                part.get("name") and not decoded(part.get("arguments")) for part in parts
            )
            return is_bare_call or _speaks(step.content.output_messages) or _says(step.content.output)

        calls = self._answered_calls
        silent = (step for step in calls if not is_recorded(step))
        return [lack for step in silent for lack in self._no_content(step, "messages")] if calls else None

    def _sources(self) -> Lacks:
        retrievals = [s for s in self._steps if s.span.kind == "retrieval" and s.span.status == "ok"]
        found: list[Lack] = []
        for step in retrievals:
            documents, content = step.content.documents, step.content
            is_blind = not documents and not _says(content.input) and not _says(content.output)
            if is_blind or not all(_says(document.content) for document in documents):
                found += self._no_content(step, "documents")
            elif not all(document.id or document.metadata for document in documents):
                found.append(Lack("no_document_ids", step))
        blind_reads = set(self._graph.blind_reads)
        for read in self._graph.memory_reads:
            is_blind = read in blind_reads
            if is_blind and (read.detail(names.MEMORY_REVISION) or _is_withheld(read)):
                found += self._no_content(read, "memory")
            if not read.detail(names.MEMORY_REVISION) and (not is_blind or _is_withheld(read)):
                found.append(Lack("no_memory_revision", read))
        return found if retrievals or self._graph.memory_reads else None

    def _model(self) -> Lacks:
        calls = self._model_calls
        unnamed = (step for step in calls if not (step.span.response_model or step.span.requested_model))
        return [Lack("no_model", step) for step in unnamed] if calls else None

    def _prompt(self) -> Lacks:
        if not self._model_calls:
            return None
        is_stated = any(prompts_of(step.span) for step in self._steps)
        return [] if is_stated else [Lack("no_prompt_version", self._model_calls[0])]

    def _cost(self) -> Lacks:
        if not self._answered_calls:
            return None
        nodes = (node for trace in self._case.task.traces for node in trace.nodes)
        counted = {node.span.ref: node.usage for node in nodes if node.usage}
        has_total = any(s.ref in counted and s.span.kind not in ("llm", "embedding") for s in self._steps)
        found = []
        for step in self._steps:
            span = step.span
            if step.ref in counted and counted[step.ref].cost is None:
                model = span.response_model or span.requested_model
                found.append(Lack("no_price", step, model) if model else Lack("no_model", step))
            elif span.kind == "llm" and span.status == "ok" and not (step.ref in counted or has_total):
                found.append(Lack("no_usage", step))
        return found

    def lacks(self) -> dict[Question, list[Lack]]:
        """For each question that applies to the run, but `baseline`, which is about its workflow."""
        asking: dict[Question, Callable[[], Lacks]] = {
            "whole": self._whole,
            "asked": self._asked,
            "sent": self._sent,
            "returned": self._returned,
            "true_now": self._true_now,
            "allowed": self._allowed,
            "told": self._told,
            "findable": lambda: self._stated("no_user", "user_id", "session_id", "keys"),
            "seen": self._seen,
            "proposed": self._proposed,
            "sources": self._sources,
            "user": lambda: self._stated("no_user", "user_id", "principal"),
            "release": lambda: self._stated("no_release", "release"),
            "model": self._model,
            "prompt": self._prompt,
            "cost": self._cost,
            "tenant": lambda: self._stated("no_tenant", "tenant"),
        }
        return {question: list(found) for question, ask in asking.items() if (found := ask()) is not None}
