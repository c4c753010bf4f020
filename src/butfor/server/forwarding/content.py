"""What a backend's content policy leaves of a record."""

from collections.abc import Callable
from functools import partial
from typing import Any

import orjson
import re2

from butfor.contract import attributes as names
from butfor.contract.attestations import claimed_name
from butfor.server import dialects
from butfor.server.capture import sorts
from butfor.server.capture.door import NEVER_LEFT_OUT, Door
from butfor.server.capture.policy import glob_matcher
from butfor.server.ingest.media import detach_media, might_hold_media
from butfor.server.model.capture import POLICY_VERSION, TAKEN, listing, stand_in
from butfor.server.model.labels import is_label
from butfor.server.model.raw import Attributes, Event, Origin, RawSpan
from butfor.server.model.span import Span
from butfor.server.store.sent_rows import SentRow, change_values, replace_media

# Nobody can list the attributes that hold someone's words, so without content only known ones go.
_CONTRACT = frozenset(name for name in vars(names).values() if isinstance(name, str))
_GENERAL = """
    service.namespace service.instance.id telemetry.sdk.* telemetry.distro.* cloud.provider cloud.region
    http.request.method http.response.status_code http.method http.status_code rpc.system rpc.method
    rpc.grpc.status_code db.system db.system.name db.operation.name messaging.system
    gen_ai.request.temperature gen_ai.request.top_p gen_ai.request.top_k gen_ai.request.max_tokens
    gen_ai.response.finish_reasons gen_ai.response.time_to_first_chunk gen_ai.tool.type gen_ai.agent.id"""
_IS_GENERAL = glob_matcher(_GENERAL.split()).fullmatch
_UNDER_OWN_NAMES = (names.KEY_PREFIX, names.ARTIFACT_PREFIX)
_NEVER = frozenset(("logfire.msg_template", "hidden_params"))  # they mark a dialect, and hold free text
# These name a thing, and may have spaces and any script. The others go only as numbers or short codes.
_NAMES = frozenset(
    (
        *(names.ACTION_NAME, names.GUARDRAIL_NAME, names.HANDOFF_TARGET, "gen_ai.evaluation.name"),
        *(names.SERVICE, names.RELEASE, names.ENVIRONMENT),
        *dialects.attributes_of("workflow"),
        *dialects.attributes_of("tenant"),
        *("gen_ai.agent.name", "agent.name", "gen_ai.tool.name", "tool.name"),
        *("gen_ai.request.model", "gen_ai.response.model", "llm.model_name", "mlflow.spanType"),
    )
)
_IDS = frozenset(
    (
        *(name for fact in ("user_id", "session_id") for name in dialects.attributes_of(fact)),
        *(names.TASK_ID, names.PRINCIPAL, names.DECISION_APPROVER, claimed_name(names.TENANT)),
        *(names.ACTION_ID, names.DECISION_ID, names.EXECUTION_IDEMPOTENCY_KEY),
    )
)
_RESTATED = {
    "kind": names.KIND,
    "tool": "gen_ai.tool.name",
    "requested_model": "gen_ai.request.model",
    "response_model": "gen_ai.response.model",
}
_RESTATED_COUNTS = {
    "input": "gen_ai.usage.input_tokens",
    "output": "gen_ai.usage.output_tokens",
    "cache_read": "gen_ai.usage.cache_read.input_tokens",
    "cache_write": "gen_ai.usage.cache_write.input_tokens",
    "reasoning": "gen_ai.usage.reasoning.output_tokens",
}
_LONGEST_NAME = 128
_IS_EVENT_NAME = re2.compile(r"exception|[a-z][a-z0-9_]{0,40}(?:\.[a-z0-9_]{1,40}){1,6}").fullmatch


def _kind(row: SentRow) -> str:
    return row.mapped.kind if row.mapped else "other"


def _is_known(name: str) -> bool:
    if name.startswith("butfor."):
        return name in _CONTRACT or name in _IDS or name.startswith(_UNDER_OWN_NAMES)
    return name not in _NEVER and bool(sorts.is_needed(name) or _IS_GENERAL(name.encode()))


def _may_go(name: str, value: Any, among: frozenset[str]) -> bool:
    if len(name) > _LONGEST_NAME or not _is_known(name) or dialects.is_content(name, among):
        return False
    if isinstance(value, str) and (name in _NAMES or name in _IDS):
        return len(value) <= _LONGEST_NAME
    return all(map(is_label, value)) if isinstance(value, list) else is_label(value)


def _bare(door: Door, attributes: Attributes, kind: str) -> Attributes:
    kept, among = {}, frozenset(attributes)
    for name, value in attributes.items():
        if _may_go(name, value, among):
            kept[name] = value
        elif name not in (TAKEN, POLICY_VERSION):
            sort = sorts.sort_of(name[: sorts.LONGEST_NAME], kind, sorts.OWN_VALUES_MARKER in among)
            door.note(sort or "attributes", "dropped")
            kept |= {name: stand_in()} if name in NEVER_LEFT_OUT else {}
    return kept


def _empty_event(door: Door, event: Event, kind: str) -> None:
    """Logging libraries give a message as the event's name."""
    if event.body is not None:
        door.note(sorts.sort_of_body(event.name), "dropped")
    event.name, event.body = event.name if _IS_EVENT_NAME(event.name) else "", None
    event.attributes = _bare(door, event.attributes, kind)
    if "event.name" in event.attributes:
        event.attributes["event.name"] = event.name


def _restate(record: RawSpan, mapped: Span) -> None:
    """Some dialects show a span's kind, model or usage only within its content."""
    left, attributes = dialects.map_span(record), record.attributes
    for fact, name in _RESTATED.items():
        if (value := getattr(mapped, fact)) not in ("", getattr(left, fact)) and _may_go(
            name, value, frozenset()
        ):
            attributes[name] = value
    if mapped.tokens and mapped.tokens != left.tokens:
        counts = {name: getattr(mapped.tokens, fact) for fact, name in _RESTATED_COUNTS.items()}
        attributes |= {name: count for name, count in counts.items() if count}


def _empty(door: Door, row: SentRow) -> None:
    if not isinstance(record := row.record, RawSpan):
        _empty_event(door, record.event, "llm")
        return
    if record.status_message:
        door.note("errors", "dropped")
    record.attributes, record.status_message = _bare(door, record.attributes, _kind(row)), ""
    record.trace_state = ""
    for event in record.events:
        _empty_event(door, event, _kind(row))
    record.events = [event for event in record.events if event.name]
    for link in record.links:
        link.attributes = _bare(door, link.attributes, "other")
    if row.mapped:
        _restate(record, row.mapped)


def _drop_files(door: Door, row: SentRow) -> None:
    """Nothing can find a person in a picture."""

    def dropped(*_: object) -> str:
        door.note("media", "dropped")
        return stand_in("a file")

    if row.blobs:
        change_values(row.record, partial(replace_media, replacement=dropped))
    if might_hold_media(orjson.dumps(row.record)):
        change_values(row.record, partial(detach_media, keep=dropped, sieve=dropped))


class Sifter:
    """For the records of one batch, which it changes. The door masks every kind of personal data."""

    def __init__(self, door: Door) -> None:
        self._door = door
        self._origins: dict[tuple[bytes, bool], tuple[Origin, Origin]] = {}

    def mask(self, row: SentRow) -> None:
        self._sift(row, _drop_files)

    def empty(self, row: SentRow) -> None:
        self._sift(row, _empty)

    def _origin(self, origin: Origin, is_bare: bool) -> tuple[Origin, Origin]:
        """The one that the door knows, and what it made of it."""
        if (key := (orjson.dumps(origin), is_bare)) not in self._origins:
            if is_bare:
                origin = Origin(
                    _bare(self._door, origin.resource, ""), origin.scope_name, origin.scope_version
                )
            self._origins[key] = origin, self._door.origin(origin)
        return self._origins[key]

    def _sift(self, row: SentRow, first: Callable[[Door, SentRow], None]) -> None:
        door, record = self._door, row.record
        holder = record if isinstance(record, RawSpan) else record.event
        policy, taken = holder.attributes.pop(POLICY_VERSION, None), holder.attributes.pop(TAKEN, "")
        known, record.origin = self._origin(record.origin, is_bare=first is _empty)
        door.begin()
        first(door, row)
        door.look_over(orjson.dumps(record), known)
        if isinstance(record, RawSpan):
            door.span(record, _kind(row))
        else:
            door.event(record.event, "llm")
        earlier = re2.findall(r"([a-z0-9_]{1,30}):(dropped|digested|cut|masked|pseudonymised)", str(taken))
        if all_taken := listing([*door.taken, *earlier]):
            holder.attributes[TAKEN] = all_taken
        if is_label(policy):
            holder.attributes[POLICY_VERSION] = policy
