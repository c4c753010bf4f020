"""Holds the spans of this process against a contract, for a test."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk import trace as tracing

from butfor.contract_tests.checking import check
from butfor.contract_tests.describing import accepted, describe
from butfor.contract_tests.files import read_contract, write_contract
from butfor.contract_tests.model import ContractError, Outcome
from butfor.contract_tests.recording import Recording
from butfor.sdk.testing import RecordedSpans, record_spans
from butfor.server.otlp import Encoding

# OpenTelemetry 1.46 took the underscore off these modules.
_PRIVATE = "" if find_spec("opentelemetry.sdk.logs") else "_"
_LOGS = import_module(f"opentelemetry.sdk.{_PRIVATE}logs._internal")
_LOG_ENCODER = import_module(f"opentelemetry.exporter.otlp.proto.common.{_PRIVATE}log_encoder")


class Watch:
    """Each check takes the spans that have ended since the one before."""

    def __init__(self, own: RecordedSpans, folder: Path, accepts: bool, advice: str) -> None:
        self.is_checked = False
        self._own, self._folder, self._accepts, self._advice = own, folder, accepts, advice
        self.spans: list[tracing.ReadableSpan] = []
        self.logs: list[Any] = []

    def take(self) -> Recording:
        ended, logs = self.spans[:], self.logs[:]
        del self.spans[: len(ended)], self.logs[: len(logs)]
        # The SDK keeps its content beside the span, so only its own copy is whole.
        whole = {recorded.span.context.span_id: recorded.span for recorded in self._own}
        spans = [
            whole.get(span.context.span_id, span)
            for span in ended
            if span.context.trace_flags.sampled or span.context.span_id in whole
        ]
        recording = Recording()
        recording.add("traces", encode_spans(spans).SerializeToString(), Encoding.PROTOBUF)
        recording.add("logs", _LOG_ENCODER.encode_logs(logs).SerializeToString(), Encoding.PROTOBUF)
        return recording

    def check(self, path: str | Path, *, workflow: str | None = None, strict: bool = False) -> Outcome:
        """Raises AssertionError, which names each span and field that breaks the contract in the file."""
        __tracebackhide__ = True
        self.is_checked, file, recording = True, self._folder / path, self.take()
        try:
            if not file.exists():
                if not self._accepts:
                    raise ContractError(f"There is no contract {file}. To record it, {self._advice}.")
                write_contract(describe(recording, workflow=workflow), file)
            contract = read_contract(file)
            outcome = check(contract, recording, workflow=workflow, strict=strict)
            if self._accepts and not outcome.passed:
                write_contract(contract := accepted(contract, recording, workflow=workflow), file)
                outcome = check(contract, recording, workflow=workflow, strict=strict)
        except ContractError as error:
            raise AssertionError(str(error)) from None
        if not outcome.passed:
            lines = [f"  {breach.message}" for breach in outcome.breaches]
            lines += [f"If the change is meant, {self._advice}."] * bool(outcome.spans)
            raise AssertionError("\n".join([f"The spans break the contract {file}:", *lines]))
        return outcome


def _also(method: Callable[[Any, Any], None], keep: Callable[[Any], None]) -> Callable[[Any, Any], None]:
    def both(processor: Any, record: Any) -> None:
        keep(record)
        method(processor, record)

    return both


@contextmanager
def watching(own: RecordedSpans, folder: Path, accepts: bool, advice: str) -> Iterator[Watch]:
    """A library may be given a provider that is not the global one, so this listens to them all."""
    watched = Watch(own, folder, accepts, advice)
    with ExitStack() as stack:
        for way in ("Synchronous", "Concurrent"):
            for processor, name, records in (
                (getattr(tracing, f"{way}MultiSpanProcessor"), "on_end", watched.spans),
                (getattr(_LOGS, f"{way}MultiLogRecordProcessor"), "on_emit", watched.logs),
            ):
                listening = _also(getattr(processor, name), records.append)
                stack.enter_context(patch.object(processor, name, listening))
        yield watched


@contextmanager
def watch(*, accept: bool = False) -> Iterator[Watch]:
    """Outside pytest. With `accept`, a check writes its contract where that is missing or broken."""
    with record_spans() as own, watching(own, Path(), accept, "pass accept=True to `watch` once") as watched:
        yield watched
