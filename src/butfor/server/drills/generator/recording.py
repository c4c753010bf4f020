"""Writes one made-up trace, span after span, on a clock of its own."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from random import Random
from typing import Any

from butfor.contract import attributes as names
from butfor.server.model.raw import STATUS_ERROR, Attributes, Link, Origin, RawSpan

_MILLISECOND = 1_000_000


def _as_sent(attributes: Attributes) -> Attributes:
    return {
        name: json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
        for name, value in attributes.items()
        if value is not None
    }


def message(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "parts": [{"type": "text", "content": text}]}


class Recording:
    def __init__(self, random: Random, resource: Attributes, start_ns: int) -> None:
        self.trace_id = random.randbytes(16).hex()
        self.spans: list[RawSpan] = []
        self.now_ns = start_ns
        self._random = random
        self._origin = Origin(resource, "butfor.drills")
        self._open: list[str] = []

    @contextmanager
    def around(self, name: str, attributes: Attributes, after: Sequence[RawSpan] = ()) -> Iterator[RawSpan]:
        """A span that holds those added within, and `follows` the spans of other traces named."""
        self.now_ns += self._random.randint(1, 6) * _MILLISECOND
        ids = (self.trace_id, self._random.randbytes(8).hex(), self._open[-1] if self._open else "")
        span = RawSpan(*ids, name, self.now_ns, self.now_ns, attributes, self._origin)
        span.links = [Link(link.trace_id, link.span_id, {names.LINK_TYPE: "follows"}) for link in after]
        self.spans.append(span)
        self._open.append(span.span_id)
        yield span
        self._open.pop()
        self.now_ns += _MILLISECOND
        span.end_ns, span.attributes = self.now_ns, _as_sent(span.attributes)

    def add(self, name: str, attributes: Attributes, about_ms: int = 4, error: str = "") -> RawSpan:
        with self.around(name, attributes) as span:
            self.now_ns += int(about_ms * self._random.uniform(0.7, 1.4) * _MILLISECOND)
        if error:
            span.status_code, span.status_message = STATUS_ERROR, error
        return span
