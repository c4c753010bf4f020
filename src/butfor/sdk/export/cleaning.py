"""What a span may say outside the process: no secrets, no withheld values, and content only if it is on."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.trace import Link, Status

from butfor.contract import attributes as names
from butfor.contract.attestations import ATTESTATIONS, unchecked_claims
from butfor.contract.integers import MAX_INT64, MIN_INT64
from butfor.contract.jsontext import decoded, whole_characters
from butfor.redaction import might_hold_secret, redact_bytes, redact_text, redact_value
from butfor.redaction.rule import REDACTED
from butfor.sdk.content import Aside, Attributes, ContentPolicy
from butfor.sdk.export.foreign_content import OWN_VALUES_MARKER, content_group
from butfor.sdk.faults import Contained
from butfor.sdk.values import as_json

_STATUS = "otel.status_description"
_REMEMBERED_TRACES = 10_000

Mask = Callable[[str, Any], Any]

_masking = Contained("run the mask function, so it left an attribute out")


def without(values: Collection[str], text: str) -> str:
    for value in values:
        text = text.replace(value, REDACTED)
    return text


def _encodable(value: Any) -> Any:
    if isinstance(value, str):
        return value if value.isascii() else whole_characters(value)
    if isinstance(value, bytes):
        return redact_bytes(value)
    if isinstance(value, list | tuple):
        return [_encodable(item) for item in value]
    if isinstance(value, Mapping):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    return str(value) if isinstance(value, int) and not MIN_INT64 <= value <= MAX_INT64 else value


class _Copy(ReadableSpan):
    """Keeps the counts of what the host's limits dropped."""

    original: ReadableSpan

    @property
    def dropped_attributes(self) -> int:
        return self.original.dropped_attributes

    @property
    def dropped_events(self) -> int:
        return self.original.dropped_events

    @property
    def dropped_links(self) -> int:
        return self.original.dropped_links


class Cleaner:
    def __init__(self, content: ContentPolicy, mask: Mask | None, resource: Attributes) -> None:
        self._content = content
        self._mask = mask
        self._stated_resource = resource
        self._last_resource: tuple[Resource, Resource] | None = None
        self._withheld: dict[int, tuple[str, ...]] = {}

    def withhold(self, trace_id: int, values: tuple[str, ...]) -> None:
        """An error or a tool span around an action repeats what the action withheld."""
        self._withheld[trace_id] = tuple(dict.fromkeys(values + self._withheld.pop(trace_id, ())))[:1000]
        if len(self._withheld) > _REMEMBERED_TRACES:
            for oldest in list(self._withheld)[: _REMEMBERED_TRACES // 10]:
                self._withheld.pop(oldest, None)

    def clean(self, span: ReadableSpan, aside: Aside | None) -> ReadableSpan:
        status = span.status
        withheld = self._withheld.get(span.context.trace_id, ()) if span.context else ()
        attributes = self._governed({**(span.attributes or {}), **(aside.attributes if aside else {})})
        if withheld:
            attributes |= _hidden(withheld, {k: v for k, v in attributes.items() if content_group(k)})
        if aside:
            attributes |= _hidden(withheld, aside.content())
        if status.description:
            told = self._safe(_hidden(withheld, {_STATUS: status.description})).get(_STATUS)
            status = Status(status.status_code, str(told) if told else None)
        safe = self._safe(attributes)
        if names.ACTION_ID in safe and (masked := _masked_fields(attributes, safe)):
            stated = decoded(safe.get(names.ACTION_WITHHELD, []))
            safe[names.ACTION_WITHHELD] = as_json(list(dict.fromkeys([*stated, *masked])))
            safe |= _expected_of(attributes, safe)
        copy = _Copy(
            redact_text(_encodable(str(span.name))),
            span.context,
            span.parent,
            self._resource(span.resource),
            safe,
            [self._event(event, withheld) for event in span.events],
            [Link(link.context, self._safe(link.attributes or {})) for link in span.links],
            span.kind,
            status=status,
            start_time=span.start_time,
            end_time=span.end_time,
            instrumentation_scope=span.instrumentation_scope,
        )
        copy.original = span
        return copy

    def outside_a_span(self, trace_id: int, attributes: Attributes) -> Attributes:
        """What is said of a trace, with the mask applied and no secret or withheld value."""
        return self._safe(_hidden(self._withheld.get(trace_id, ()), attributes))

    def _event(self, event: Event, withheld: tuple[str, ...]) -> Event:
        attributes = dict(event.attributes or {})
        is_message = event.name.startswith("gen_ai.") and event.name.endswith((".message", ".choice"))
        if is_message and not self._content.purpose:
            attributes = {names.CONTENT_DIGEST_PREFIX + event.name: self._content.digest(attributes)}
        attributes = self._safe(_hidden(withheld, self._governed(attributes)))
        return Event(redact_text(_encodable(event.name)), attributes, event.timestamp)

    def _governed(self, attributes: Attributes) -> Attributes:
        kept: Attributes = {}
        groups: dict[str, Attributes] = {}
        has_own_values = OWN_VALUES_MARKER in attributes
        for name, value in attributes.items():
            group = name if has_own_values and "." not in name else content_group(name)
            (groups.setdefault(group, {}) if group else kept)[name] = value
        if groups and self._content.purpose:
            return attributes | {names.CONTENT_PURPOSE: self._content.purpose}
        for group, parts in groups.items():
            whole = parts[group] if parts.keys() == {group} else parts
            kept[names.CONTENT_DIGEST_PREFIX + group] = self._content.digest(whole)
        return kept

    def _safe(self, attributes: Mapping[str, Any]) -> Attributes:
        safe: Attributes = _encodable(self._masked(self._mask, attributes) if self._mask else attributes)
        if might_hold_secret(as_json(safe).encode()):
            return {k: v if _is_attestation(k, v) else redact_value(v, k) for k, v in safe.items()}
        return safe

    @staticmethod
    def _masked(mask: Mask, attributes: Mapping[str, Any]) -> Attributes:
        masked = {}
        for name, value in attributes.items():
            with _masking:
                if (shown := mask(name, value)) is not None:
                    masked[name] = shown
        return masked

    def _resource(self, given: Resource) -> Resource:
        last = self._last_resource
        if last is None or last[0] is not given:
            attributes = self._safe({**given.attributes, **self._stated_resource})
            attributes[names.CONTRACT_VERSION] = names.LATEST_VERSION
            last = self._last_resource = given, Resource(attributes, given.schema_url)
        return last[1]


def _is_attestation(name: str, value: Any) -> bool:
    """It looks like a secret and opens nothing. An access token that is given in its place is masked."""
    return name in ATTESTATIONS and unchecked_claims(value, ATTESTATIONS[name]) is not None


def _masked_fields(before: Attributes, after: Attributes) -> list[str]:
    """A reconciler that looked up a masked value would find nothing, and take the effect for absent."""
    masked = []
    for name, value in before.items():
        if after.get(name) == value:
            continue
        if name in names.LOOKUP_VALUES:
            masked.append(names.LOOKUP_VALUES[name])
        elif name.startswith(names.KEY_PREFIX):
            masked.append(name.removeprefix(names.KEY_PREFIX))
        elif name in (names.ACTION_ARGUMENTS, names.ACTION_EXPECTED) and isinstance(
            fields := decoded(value), dict
        ):
            left = shown if isinstance(shown := decoded(after.get(name)), dict) else {}
            masked += [field for field in fields if left.get(field) != fields[field]]
    return masked


def _expected_of(before: Attributes, after: Attributes) -> Attributes:
    """What a mask put in a field's place would differ from the record, and be taken for a mismatch."""
    fields, shown = (decoded(side.get(names.ACTION_EXPECTED)) for side in (before, after))
    if not isinstance(fields, dict) or not isinstance(shown, dict) or fields == shown:
        return {}
    marked = {name: value if value == fields.get(name) else REDACTED for name, value in shown.items()}
    return {names.ACTION_EXPECTED: as_json(marked)}


def _hidden(withheld: tuple[str, ...], attributes: Attributes) -> Attributes:
    return {k: without(withheld, v) if isinstance(v, str) else v for k, v in attributes.items()}
