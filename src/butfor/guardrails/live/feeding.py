"""What the SDK's own steps tell the run. It needs neither `init`, nor sampling, nor content capture."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from functools import partial
from typing import Any

from opentelemetry.trace import format_span_id, get_current_span

from butfor.contract.shapes.messages import read_request
from butfor.contract.shapes.values import count
from butfor.guardrails.live.roles import role_of
from butfor.guardrails.live.run import LiveRun, Recording
from butfor.guardrails.subjects import (
    UNSAMPLED,
    ModelCall,
    RunSoFar,
    Source,
    SourceKind,
    ToolCall,
    sources_in,
)
from butfor.sdk.content import Reference, frozen, thawed
from butfor.sdk.faults import warn
from butfor.sdk.kinds.messages import usage_in
from butfor.sdk.runtime import SCOPE_NAME
from butfor.sdk.scope import IDENTITY, Scope
from butfor.sdk.steps import Step
from butfor.sdk.streams import joined
from butfor.sdk.values import plain

WRITES = {"write": True, "read": False}
_CONTEXT = ("task_id", "user", "tenant", "session", "principal")


class Feed:
    delegated = False  # it lies in a tool or a subagent, where the "user" is a model
    delegates = False  # what lies in it does
    is_in_agent = False
    is_in_work = False  # of an agent or a workflow, which hands on what its parts found
    tool_call: ToolCall | None = None  # of the tool or action that it is, or lies in
    wraps = False  # it is an action directly inside that tool
    asked: Any = None  # its arguments, or its query
    _model_key: object = None
    _began_ns = 0
    _usage: dict[str, Any] | None = None
    _unread_chunks: list[Any] | None = None

    def __init__(self, run: LiveRun, task_id: str) -> None:
        self.run, self.task_id = run, task_id

    def so_far(self, scope: Scope) -> RunSoFar:
        stated = {
            name: scope.attributes[IDENTITY[name]] for name in _CONTEXT if IDENTITY[name] in scope.attributes
        }
        run = self.run.so_far(stated, self._model_key or self.tool_call)
        span = get_current_span().get_span_context()
        is_unsampled = span.is_valid and not span.trace_flags.sampled
        if is_unsampled and not run.model_calls and self._model_key is None:
            run.incomplete = run.incomplete or UNSAMPLED
        return run

    def read(self, value: Any, sources: Callable[[Any], Iterable[Source]]) -> None:
        """A copy is taken now, since the application may change the value."""
        try:
            if (value := value.content if type(value) is Reference else value) is not None:
                copy = frozen(value)
                self.run.read(lambda: sources(plain(thawed(copy))), len(copy))
        except Exception as error:
            warn("Butfor could not keep a value for the guardrails.", error=error)
            self.run.lacks("A step of the run could not be read.")

    def _source(self, kind: SourceKind, name: str, span_id: str) -> partial[Source]:
        return partial(
            Source,
            kind,
            name=name,
            span_id=span_id,
            delegated=self.delegated,
            arguments=self.asked,
            turn=self.run.turn,
        )

    def saw(self, kind: SourceKind, value: Any, name: str = "", span_id: str = "") -> None:
        source = self._source(kind, name, span_id)
        if _is_out_of_sight(value):
            self.run.read(lambda: [source(None, partial=True)])
        else:
            self.read(value, lambda copy: [source(copy)])

    def gave(self, step: Step, chunk: Any) -> None:
        """A reader may act on a chunk at once. Those between two checks are one source."""
        if (kind := role_of(step).source) is None:
            return
        if (unread := self._unread_chunks) is not None:
            unread.append(chunk)
            return
        self._unread_chunks = chunks = [chunk]
        source = self._source(kind, step.name or "", _id_of(step))

        def reading() -> list[Source]:
            self._unread_chunks = None
            return [source(plain(joined(chunks)))]

        self.run.read(reading)

    def given(self, step: Step, value: Any) -> None:
        if step.kind == "llm":
            where = _id_of(step), self.delegated, self.run.turn
            self.read(value, lambda copy: sources_in(read_request(copy), *where))
        elif role_of(step).takes_the_user and not self.delegated:
            self.saw("user", value, step.name or "", _id_of(step))

    def was_asked(self, arguments: Any) -> None:
        try:
            self.asked = plain(arguments)
        except Exception:
            self.asked = None

    def returned(self, step: Step, value: Any) -> None:
        if step.kind == "llm":
            try:
                self._usage = usage_in(value)
            except Exception:
                self._usage = None
        elif kind := role_of(step).source:
            if self.asked is None:
                self.was_asked(step.fields.get("query") or step.fields.get("input"))
            self.saw(kind, value, step.name or "", _id_of(step))

    def count_call(self, name: str, arguments: Any, writes: bool | None) -> None:
        """A tool that only wraps the action of its name is one call with it."""
        self.was_asked(arguments)
        if self.tool_call is None or self.tool_call.name != name or not self.wraps:
            self.tool_call = ToolCall(name, self.asked, writes)
            self.run.tool_called(self.tool_call, Recording(SCOPE_NAME, time.time_ns()))

    def tool_called(self, step: Step, arguments: Any) -> None:
        self.count_call(step.name or step.kind, arguments, WRITES.get(step.fields.get("effect", "")))

    def model_asked(self, step: Step) -> None:
        """It counts from now, so that calls made side by side cannot all take a budget's last place."""
        self._model_key, self._began_ns = object(), time.time_ns()
        self.run.model_asked(self._model_key, ModelCall(str(step.fields.get("model") or ""), 0, 0, 0.0))

    def ended(self, step: Step, has_failed: bool) -> None:
        if self._model_key is None:
            return
        stated = {**(self._usage or {}), **{k: v for k, v in step.fields.items() if v is not None}}
        model = str(stated.get("response_model") or stated.get("model") or "")
        tokens = count(stated.get("input_tokens")), count(stated.get("output_tokens"))
        recording = Recording(SCOPE_NAME, self._began_ns, step.span.get_span_context().span_id)
        self.run.model_answered(self._model_key, ModelCall(model, *tokens, failed=has_failed), recording)


def _is_out_of_sight(value: object) -> bool:
    if type(value) is Reference:
        return value.content is None
    return type(value) not in (str, dict, list) and isinstance(value, Iterator | AsyncIterator | Awaitable)


def _id_of(step: Step) -> str:
    span_id = step.span.get_span_context().span_id
    return format_span_id(span_id) if span_id else ""
