"""The guardrails in force in one step or block, applied to what the step is given and what it returns."""

import inspect
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping
from contextlib import nullcontext
from typing import Any

from opentelemetry import context as otel
from opentelemetry.trace import format_span_id, set_span_in_context

from butfor.contract import attributes as names
from butfor.contract.kinds import GuardrailTarget
from butfor.guardrails.guardrail import Guardrail
from butfor.guardrails.live import streams
from butfor.guardrails.live.carrying import Carrier
from butfor.guardrails.live.feeding import WRITES, Feed
from butfor.guardrails.live.roles import role_of
from butfor.guardrails.live.screening import Examination, applying
from butfor.guardrails.live.values import UNKNOWN
from butfor.guardrails.subjects import Subject
from butfor.sdk.coroutines import finished
from butfor.sdk.guarding import GuardrailError, GuardrailRefused, Refusal
from butfor.sdk.scope import FRAME
from butfor.sdk.steps import Step
from butfor.sdk.wrapping import Invocation

_STATED = "A value that is stated, and not passed or returned, cannot be filtered."


class StepWatch(Feed):
    guardrails: tuple[Guardrail, ...] = ()
    own: tuple[Guardrail, ...] = ()
    _is_streamed = False

    async def opened(self, step: Step, waits: bool) -> None:
        if step.kind == "tool":
            self.tool_called(step, step.fields.get("input"))
            if not step.has("input"):
                await self._examine(step, "tool_arguments", UNKNOWN, waits, _STATED)
        await self._admit_model_call(step, waits)
        await self._stated(step, step.fields, waits)

    def stated(self, step: Step, fields: Mapping[str, Any]) -> None:
        finished(self._stated(step, fields, waits=False))

    def call(self, step: Step, invocation: Invocation) -> Any:
        try:
            finished(self._before(step, invocation, waits=False))
            result = invocation.make(step)
        except GuardrailRefused as refused:
            return self._handed_back(step, refused)
        return finished(self._after(step, result, waits=False))

    async def call_async(self, step: Step, invocation: Invocation) -> Any:
        try:
            await self._before(step, invocation, waits=True)
            result = await invocation.make(step)
        except GuardrailRefused as refused:
            return self._handed_back(step, refused)
        return await self._after(step, result, waits=True)

    async def produce(self, step: Step, invocation: Invocation, waits: bool) -> Any:
        await self._before(step, invocation, waits)
        return self.stream(step, invocation.make(step))

    def stream(self, step: Step, chunks: AsyncIterable[Any] | Iterable[Any]) -> Any:
        """An enforcing guardrail holds the chunks back until it has seen them all."""
        if self._is_streamed or not self._may_wrap(step, chunks):
            return chunks
        return self._followed(step, chunks, nullcontext())

    def _followed(self, step: Step, chunks: Any, producing: Carrier | nullcontext[None]) -> Any:
        self._is_streamed = True
        holds = any(one.mode == "enforcing" for one in self._on_result(step))
        course = streams.Course(holds, producing, lambda chunk: self.gave(step, chunk))
        if isinstance(chunks, AsyncIterable):
            return streams.examined_async(chunks, course, lambda whole: self._result(step, whole, True))
        return streams.examined(chunks, course, lambda whole: finished(self._result(step, whole, False)))

    def flowed(self, step: Step, chunk: object) -> None:
        if not self._is_streamed:
            self.gave(step, chunk)

    def streamed(self, step: Step, whole: object) -> None:
        if not self._is_streamed:
            finished(self._result(step, whole, waits=False))

    def _may_wrap(self, step: Step, chunks: object) -> bool:
        """A provider's stream has attributes of its own, which a shadow must not take from it."""
        return any(_is_generator(chunks) or one.mode == "enforcing" for one in self._on_result(step))

    async def _stated(self, step: Step, fields: Mapping[str, Any], waits: bool) -> None:
        role = role_of(step)
        for field, value in fields.items():
            if value is None:
                continue
            if field in role.given and not (step.is_call and field == "input"):
                await self._given(step, field, value, waits, _STATED)
            elif field in role.results and not step.is_call:
                self.returned(step, await self._examine(step, role.results[field], value, waits, _STATED))

    async def _given(self, step: Step, field: str, value: Any, waits: bool, fixed: str = "") -> Any:
        target = role_of(step).given[field]
        if step.kind == "memory":
            written = {"key": step.name, "content": value}
            return (await self._examine(step, target, written, waits, fixed)).get("content")
        value = await self._examine(step, target, value, waits, fixed)
        self.given(step, value)
        return value

    async def _before(self, step: Step, invocation: Invocation, waits: bool) -> None:
        named = invocation.named()
        if step.kind == "tool":
            self.tool_called(step, named)
            if not self.guardrails:
                return
        elif step.kind == "retrieval":
            self.was_asked(named or None)
        await self._admit_model_call(step, waits)
        await self._stated(step, step.fields, waits)
        if "input" not in role_of(step).given or (step.kind == "memory" and step.has("content")):
            return
        is_lone = step.kind != "tool" and len(named) == 1
        defaults = invocation.parameters.defaults() if step.kind == "tool" and self.guardrails else {}
        value = next(iter(named.values())) if is_lone else defaults | named
        if step.kind != "tool" and not named:
            return
        if (passed := await self._given(step, "input", value, waits)) is not value:
            changed = dict.fromkeys(named, passed) if is_lone else passed
            invocation.change(
                {k: v for k, v in changed.items() if k in named or v is not defaults.get(k, UNKNOWN)}
            )
            if step.fields.get("capture", True):
                step.capture("input", step.input_of(invocation.named()))

    async def _after(self, step: Step, result: Any, waits: bool) -> Any:
        if step._is_streaming:
            return result
        if inspect.iscoroutine(result) and self._cares_for_result(step):
            return self._once_awaited(step, result)
        if _is_generator(result) and self._cares_for_result(step):
            return self._followed(step, result, self._carrier())
        if not self.guardrails:
            self.returned(step, result)
            return result
        if isinstance(result, Iterator | AsyncIterator) and self._may_wrap(step, result):
            return self._followed(step, result, self._carrier())
        return await self._result(step, result, waits)

    def _cares_for_result(self, step: Step) -> bool:
        return bool(self.guardrails or role_of(step).source)

    def _carrier(self) -> Carrier | nullcontext[None]:
        return Carrier(self) if self.guardrails else nullcontext()

    async def _once_awaited(self, step: Step, coroutine: Any) -> Any:
        with self._carrier():
            result = await coroutine
        return await self._after(step, result, waits=True)

    async def _result(self, step: Step, result: Any, waits: bool) -> Any:
        if (target := role_of(step).results.get("output")) is None:
            return result
        if step.kind == "plan" and result is None:
            return None
        try:
            result = await self._examine(step, target, result, waits)
        except GuardrailRefused as refused:
            return self._handed_back(step, refused)
        self.returned(step, result)
        return result

    def _handed_back(self, step: Step, refused: GuardrailRefused) -> Refusal:
        """Frameworks show the model what a tool returns, and many end the run on what it raises."""
        if step.kind != "tool":
            raise refused
        step.fail(refused)
        return Refusal(refused.feedback or refused)

    async def _admit_model_call(self, step: Step, waits: bool) -> None:
        if step.kind != "llm":
            return
        self.model_asked(step)
        subject = Subject("input", UNKNOWN, str(step.fields.get("model") or step.name or ""), "llm")
        if guardrails := applying(self.guardrails, subject):
            await self._screen(step, subject, guardrails, waits, _STATED)

    def _subject(self, step: Step, target: GuardrailTarget, value: Any) -> tuple[Subject, list[Guardrail]]:
        role = role_of(step)
        writes = (
            target == "tool_arguments" if step.kind == "memory" else WRITES.get(step.fields.get("effect", ""))
        )
        subject = Subject(target, value, step.name or "", step.kind if role.inherits else "other", writes)
        return subject, applying(self.guardrails if role.inherits else self.own, subject)

    def _on_result(self, step: Step) -> list[Guardrail]:
        target = role_of(step).results.get("output")
        return self._subject(step, target, None)[1] if target and self.guardrails else []

    async def _examine(
        self, step: Step, target: GuardrailTarget, value: Any, waits: bool, fixed: str = ""
    ) -> Any:
        if not self.guardrails:
            return value
        subject, guardrails = self._subject(step, target, value)
        return await self._screen(step, subject, guardrails, waits, fixed) if guardrails else value

    async def _screen(
        self, step: Step, subject: Subject, guardrails: list[Guardrail], waits: bool, fixed: str
    ) -> Any:
        span_id = step.span.get_span_context().span_id
        ids = {
            names.GUARDRAIL_SPAN_ID: format_span_id(span_id) if span_id else None,
            names.GUARDRAIL_CALL_ID: step.fields.get("call_id"),
        }
        examination = Examination(subject, lambda: self.so_far(step.scope), waits, fixed, ids=lambda _: ids)
        outside = otel.get_current()
        otel.attach(_inside(step))
        try:
            screening = await examination.by(guardrails)
        finally:
            otel.attach(outside)
        if screening.stop is None:
            return screening.value
        self._note(step, subject, screening.stop)
        raise screening.stop

    def _note(self, step: Step, subject: Subject, stop: GuardrailError) -> None:
        """A call that has answered did not fail, whatever becomes of its answer."""
        if subject.target in ("tool_result", "retrieved") or (step.kind, subject.target) == ("llm", "output"):
            step.stopped_by = stop
            if step.kind == "llm":
                self.returned(step, subject.value)
            if step.is_call and step.fields.get("capture", True):
                step.keep_stopped(subject.value)
        elif step.kind == "tool" and subject.target == "tool_arguments":
            if step.has("output") and not step.is_call:  # it is being recorded after the fact
                step.stopped_by = stop
            else:
                step.record({"attributes": {names.EXECUTION_OUTCOME: "rejected"}})


def _is_generator(value: object) -> bool:
    return inspect.isgenerator(value) or inspect.isasyncgen(value)


def _inside(step: Step) -> otel.Context:
    """A step that returned a stream or a coroutine has ended by the time that is examined."""
    return otel.set_value(FRAME, step, set_span_in_context(step.span, step.context))
