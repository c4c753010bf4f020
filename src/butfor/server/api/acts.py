"""What the access log says of a request. A text is hashed unless it is known to be harmless."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import islice
from string import hexdigits
from typing import Any, get_args

from fastapi import Request
from pydantic import SecretBytes, SecretStr, TypeAdapter

from butfor.redaction import redact_text
from butfor.redaction.names import Secrecy, secrecy
from butfor.server.access.log import Act, EntryType
from butfor.server.access.marks import marks
from butfor.server.api.query import parameters
from butfor.server.model.blast_radius import SourceKind
from butfor.server.model.run import RunOrder
from butfor.server.model.scope import Scope
from butfor.server.store.subjects import Subjects

# Parameters whose values are Butfor's own ids, and so stand as they are when they look like one.
_IDS = frozenset(
    (
        *("trace_id", "baseline", "media_id", "incident_id", "drill_id", "key_id", "person_id"),
        *("alert_id", "mute_id", "delivery_id"),
        *("invitation_id", "sign_in_id", "erasure_id", "hold_id", "audit_id", "span_id"),
        *("dashboard_id", "filter_id"),
        *("rule_id", "score_id", "feedback_id", "replay_id", "experiment_id", "baseline_id", "batch_id"),
    )
)
# What the team calls its settings. In the entry of a change these stand as they are, less any secret.
_SETTINGS_IN_A_PATH = frozenset(("name", "model", "label", "version"))
_SETTINGS_IN_A_BODY = {
    "create_project": ("name",),
    "rename_project": ("name",),
    "create_alert_destination": ("name",),
    "create_alert_rule": ("destinations",),
    "change_alert_rule": ("destinations",),
    "create_dataset": ("name",),
    "put_agent_owner": ("agent", "part"),
    "add_issuer": ("name", "iss"),
    "add_backend": ("name",),
}
_OWN_WORDS = frozenset(
    (
        "csv",
        "json",
        "jsonl",
        "parquet",
        "otlp",
        *get_args(RunOrder),
        *get_args(SourceKind),
        *get_args(EntryType),
    )
)
_SEARCHES = ("q", "identifier")
_PAGING = ("cursor", "limit")
_TIMES = ("since", "until")

_TO_THE_MINUTE = len("2030-01-31T12:00")
_MAX_ID_CHARACTERS = 64
_MAX_TEXT_CHARACTERS = 200
_MAX_ITEMS = 200
_MAX_VALUES = 1000
_MAX_VALUES_OF_A_REFUSAL = 50


def question(request: Request) -> list[object]:
    """What makes two reads the same. A page that shows the last hour asks for a new `since` each time."""
    given = request.query_params.multi_items()
    asked = [(name, value[:_TO_THE_MINUTE] if name in _TIMES else value) for name, value in given]
    return [request.scope["path"], asked]


@dataclass(frozen=True, slots=True)
class _Body:
    adapter: TypeAdapter[Any]
    vocabulary: frozenset[str]  # the names of its fields, and the choices that it offers


def _vocabulary(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        words = (*schema.get("properties", ()), *schema.get("enum", ()), schema.get("const"))
        yield from (word for word in words if isinstance(word, str))
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from _vocabulary(part)


@cache
def _body_of(annotation: Any) -> _Body:
    adapter: TypeAdapter[Any] = TypeAdapter(annotation)
    return _Body(adapter, frozenset(_vocabulary(adapter.json_schema())))


def _is_id(text: str) -> bool:
    return 0 < len(text) <= _MAX_ID_CHARACTERS and not text.strip(hexdigits)


class _Describer:
    def __init__(self, subjects: Subjects, scope: Scope, settings: frozenset[str], room: int) -> None:
        self._subjects = subjects
        self._scope = scope
        self._settings = settings
        self._room = self._max_marks = room
        self.vocabulary = _OWN_WORDS
        self.marks: dict[str, None] = {}

    @property
    def _items_left(self) -> int:
        return max(min(self._room, _MAX_ITEMS), 0)

    def fields(self, values: Mapping[Any, Any], is_setting: bool = False) -> dict[str, Any]:
        described: dict[str, Any] = {}
        for key, value in islice(values.items(), self._items_left):
            name = str(key)
            if is_setting or name in self.vocabulary:
                described[_harmless(name)] = self.value(name, value, is_setting or name in self._settings)
            else:
                described[self._hashed(name)] = self.value(name, str(value), False)
        return described

    def value(self, name: str, value: Any, is_setting: bool) -> Any:
        self._room -= 1
        if self._room < 0:
            return "[more]"
        if value is None or isinstance(value, bool):
            return value
        if (
            isinstance(value, SecretStr | SecretBytes)
            or secrecy(name.encode(errors="replace")) != Secrecy.NONE
        ):
            return "[secret]"  # not even its hash, against which an auditor could try guesses
        if isinstance(value, int | float) and not name.endswith("_id"):
            return value
        if isinstance(value, datetime):
            return value.isoformat()
        if isinstance(value, Mapping):
            return self.fields(value, is_setting)
        if isinstance(value, list | tuple | set | frozenset):
            return [self.value(name, item, is_setting) for item in islice(value, self._items_left)]
        text = str(value)
        if name in _IDS and _is_id(text):
            return text.lower()
        if name in _TIMES:
            with suppress(ValueError):
                return datetime.fromisoformat(text).isoformat()
        if is_setting or not text or (text in self.vocabulary and name not in _SEARCHES):
            return _harmless(text)
        return self._hashed(text)

    def _hashed(self, text: str) -> str:
        found = marks(self._subjects, self._scope, text, max(self._max_marks - len(self.marks), 0))
        self.marks |= dict.fromkeys(found)
        return f"[hash {self._subjects.mark(self._scope, ascii(text))[:8]}]"


def _harmless(text: str) -> str:
    return redact_text(text.encode(errors="replace").decode())[:_MAX_TEXT_CHARACTERS]


async def _valid_body(request: Request, body: _Body) -> Mapping[str, Any]:
    """Nothing of one that the route is going to turn down."""
    try:
        value = body.adapter.validate_python(await request.json())
    except (ValueError, RecursionError):
        return {}
    given = body.adapter.dump_python(value, exclude_unset=True, warnings=False)
    return given if isinstance(given, dict) else {"body": given}


async def describe(request: Request, subjects: Subjects, scope: Scope, type: EntryType) -> Act:
    route = request.scope["route"]
    settings = _SETTINGS_IN_A_PATH.intersection(request.path_params)
    settings = settings.union(_SETTINGS_IN_A_BODY.get(route.name, ()))
    room = _MAX_VALUES_OF_A_REFUSAL if type == "refusal" else _MAX_VALUES
    describer = _Describer(subjects, scope, settings if type == "change" else frozenset(), room)
    given: dict[str, Any] = {}
    for name, _ in parameters(route.dependant):
        if name not in _PAGING and any(values := request.query_params.getlist(name)):
            given[name] = values if len(values) > 1 else values[0]
    in_path = {name: value for name, value in request.path_params.items() if name != "project_id"}
    describer.vocabulary |= {"body", *in_path, *given}
    if route.body_field:
        body = _body_of(route.body_field.field_info.annotation)
        describer.vocabulary |= body.vocabulary
        given |= await _valid_body(request, body)
    details = describer.fields(in_path | {name: given[name] for name in given if name not in in_path})
    target = next((details[name] for name in in_path if not str(details[name]).startswith("[")), "")
    # A tenant's key may be in the hands of an end user, whose address is an identifier.
    address = request.client.host if request.client and not scope.tenant else ""
    return Act(route.name, target, details, list(describer.marks), address)
