"""Whether content is recorded, and what stands in its place when it is not.

Content never enters the OpenTelemetry span, so the host's exporters do not receive it. The caller takes a
quick copy, and the sending thread makes text or a digest of that.
"""

import hmac
import json
import marshal
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from butfor.contract.attributes import (
    CONTENT_DIGEST_PREFIX,
    CONTENT_PURPOSE,
    CONTENT_REFERENCE_PREFIX,
    MEMORY_CONTENT,
    OUTPUT,
    RESULT_FORM,
)
from butfor.contract.kinds import ResultForm
from butfor.sdk.values import as_json, as_text

MAX_CONTENT_CHARACTERS = 8 * 2**20
# Larger content is reduced at once where it will not be sent, so that it does not wait in memory.
_LARGEST_HELD = 4096
_RESULTS = (OUTPUT, MEMORY_CONTENT, "gen_ai.tool.call.result")

Attributes = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Reference:
    """Give this for any content to record where your own store holds it, and with `content` its digest."""

    uri: str
    content: object = None


def frozen(value: Any) -> str | bytes:
    """A copy that the application cannot change."""
    if type(value) is str:
        return value
    try:
        return marshal.dumps(value)
    except ValueError:
        return marshal.dumps(json.loads(as_json(value)))


def thawed(copy: str | bytes) -> Any:
    return copy if isinstance(copy, str) else marshal.loads(copy)


def _form(result: object) -> dict[str, ResultForm]:
    if isinstance(result, str):
        return {RESULT_FORM: "text"} if result.lstrip().startswith(("{", "[")) else {}
    return {RESULT_FORM: "json"} if isinstance(result, int | float) else {}


class ContentPolicy:
    def __init__(self, purpose: str, digest_key: bytes) -> None:
        self.purpose = purpose
        self._keyed = hmac.new(digest_key, digestmod="sha256")

    def digest(self, value: object) -> str:
        keyed = self._keyed.copy()
        keyed.update(as_text(value, sort_keys=True).encode("utf-8", "surrogatepass"))
        return "hmac-sha256:" + keyed.hexdigest()[:32]

    def attributes(self, name: str, value: object) -> Attributes:
        if self.purpose and len(text := as_text(value)) <= MAX_CONTENT_CHARACTERS:
            return {name: text, CONTENT_PURPOSE: self.purpose} | (_form(value) if name in _RESULTS else {})
        return {CONTENT_DIGEST_PREFIX + name: self.digest(value)}


Render = Callable[[ContentPolicy, str, Any], Attributes]


class Aside:
    """What a step says beside its span: its content, and its attributes uncut by the host's span limits."""

    __slots__ = ("attributes", "held", "is_evidence", "policy")

    def __init__(self, policy: ContentPolicy, attributes: Attributes, is_evidence: bool) -> None:
        self.policy = policy
        self.attributes = attributes
        self.is_evidence = is_evidence
        self.held: dict[str, tuple[Render, str | bytes] | Attributes] = {}

    def hold(self, name: str, value: Any, render: Render) -> None:
        if type(value) is Reference:
            self.held[name] = self._referenced(name, value)
        elif len(copy := frozen(value)) > _LARGEST_HELD and not self.policy.purpose:
            self.held[name] = render(self.policy, name, thawed(copy))
        else:
            self.held[name] = render, copy

    def _referenced(self, name: str, reference: Reference) -> Attributes:
        attributes = {CONTENT_REFERENCE_PREFIX + name: str(reference.uri)}
        if reference.content is not None:
            attributes[CONTENT_DIGEST_PREFIX + name] = self.policy.digest(thawed(frozen(reference.content)))
        return attributes

    def content(self) -> Attributes:
        attributes: Attributes = {}
        for name, held in self.held.items():
            attributes |= held if isinstance(held, dict) else held[0](self.policy, name, thawed(held[1]))
        return attributes
