"""A generator or a coroutine that a step returned runs later, and takes the step's guardrails along."""

from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING, Any

from opentelemetry import context as otel

from butfor.sdk.scope import FRAME, Frame, current_frame, current_scope

if TYPE_CHECKING:
    from butfor.guardrails.live.watch import StepWatch


class Carrier:
    """It brings the guardrails and their run alone. The task and the parent span stay the reader's."""

    def __init__(self, watch: "StepWatch") -> None:
        self._watch = watch
        self._context: otel.Context | None = None

    def __enter__(self) -> None:
        self._token = otel.attach(self._first() if self._context is None else self._context)

    def __exit__(self, *_: object) -> None:
        self._context = otel.get_current()
        with suppress(ValueError):  # an abandoned coroutine is closed wherever the collector happens to run
            self._token.var.reset(self._token)

    def _first(self) -> otel.Context:
        reader, frame, watch = current_frame(), Frame(), copy(self._watch)
        frame.scope, frame.watch = current_scope(), watch
        watch.task_id = frame.scope.task_id
        if reader is not None:
            frame.step, frame.anchor = reader.innermost_step(), reader.anchor
            around: Any = getattr(reader.watch, "guardrails", ())
            watch.guardrails = (*dict.fromkeys(around + watch.guardrails),)
        return otel.set_value(FRAME, frame)
