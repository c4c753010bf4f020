"""Checks of what a value holds: secrets, personal data, injection phrasing, and its shape."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import re2

from butfor.contract.jsontext import decoded
from butfor.evaluators.fields import SpecError, nearest, spec_field
from butfor.evaluators.values import is_named, listed, shown
from butfor.guardrails.base import Check
from butfor.guardrails.subjects import RunSoFar, Subject, Verdict
from butfor.redaction import redact_value
from butfor.redaction.rule import byte_options

PERSONAL_KINDS = {
    "email": "an email address",
    "phone": "a phone number",
    "iban": "an IBAN",
    "us_ssn": "a US social security number",
    "ip": "an IP address",
}
REMOVED_TEXT = "[Removed: this text tried to instruct the model.]"
_SHORTEST_PERSONAL_NUMBER = 10**6


def _rewritten(value: Any, rewrite: Callable[[str, str], str], name: str = "") -> Any:
    """Each text, key and long number, which is given with the name that it stands under."""
    if isinstance(value, dict):
        members: dict[str, Any] = {}
        for place, (key, item) in enumerate(value.items(), 1):
            shown_key = rewrite(key, "")
            unique = f"{shown_key} ({place})" if shown_key in members else shown_key
            members[unique] = _rewritten(item, rewrite, key)
        return members
    if isinstance(value, list):
        return [_rewritten(item, rewrite, name) for item in value]
    if type(value) is int and value >= _SHORTEST_PERSONAL_NUMBER:
        return value if (text := rewrite(str(value), name)) == str(value) else text
    return rewrite(value, name) if isinstance(value, str) else value


@dataclass(frozen=True, kw_only=True)
class Secrets(Check):
    type = "secrets"
    title = "Secrets"
    summary = "No API key, token, password, private key or card number."
    default_targets = ("tool_arguments", "output")
    can_filter = True

    def describe(self) -> str:
        return "It may hold no secret and no card number."

    def judge(self, subject: Subject, run: RunSoFar) -> Verdict:
        if (masked := redact_value(subject.value)) == subject.value:
            return Verdict("pass")
        places = []
        if subject.is_call and isinstance(subject.value, dict):
            places = [name for name, value in subject.value.items() if masked.get(name, value) != value]
        where = f", in {listed(places)}" if places else ""
        return Verdict("fail", f"It holds a secret or a card number{where}.", replacement=masked)


@cache
def _triggers(kinds: tuple[str, ...]) -> Any:
    from butfor.redaction.personal import DETECTORS  # its patterns are slow to compile

    triggers = re2.Set.SearchSet(byte_options())
    for kind in kinds:
        triggers.Add(DETECTORS[kind].trigger.encode())
    triggers.Compile()
    return triggers


@dataclass(frozen=True, kw_only=True)
class PersonalData(Check):
    type = "personal_data"
    title = "Personal data"
    summary = "No email address, phone number, IBAN, US social security number or public IP address."
    example: ClassVar[dict[str, Any]] = {"kinds": ["email", "phone"]}
    default_targets = ("output",)
    can_filter = True

    kinds: Sequence[str] | None = spec_field("texts", f"By default all: {', '.join(PERSONAL_KINDS)}.", None)
    region: str | None = spec_field("text", "The country of phone numbers with no prefix, such as DE.", None)
    allow: Sequence[str] | None = spec_field(
        "texts", "What may appear, such as *@shop.example or +14155550100. * stands for any characters.", None
    )

    def validate(self) -> None:
        import phonenumbers

        if self.kinds == []:
            raise SpecError("“kinds” needs at least one kind.", "kinds")
        for kind in self.kinds or ():
            if kind not in PERSONAL_KINDS:
                advice = nearest(kind, PERSONAL_KINDS, "kinds")
                raise SpecError(f"No kind of personal data is called {shown(kind)}. {advice}", "kinds")
        if self.region and self.region.upper() not in phonenumbers.SUPPORTED_REGIONS:
            raise SpecError(f"{shown(self.region)} is not a country's code, such as DE or US.", "region")

    def describe(self) -> str:
        kinds = [PERSONAL_KINDS[kind] for kind in self.kinds or PERSONAL_KINDS]
        return f"It may not hold {listed(kinds, 'or')}."

    def _finds(self, text: bytes, name: bytes) -> Iterator[tuple[int, int, str]]:
        from butfor.redaction.personal import DETECTORS

        kinds, region = tuple(self.kinds or PERSONAL_KINDS), self.region and self.region.upper()
        for index in _triggers(kinds).Match(name + b" " + text) or ():
            for start, end, canonical in DETECTORS[kinds[index]].find(text, name, region):
                if not any(is_named(canonical.lower(), one.lower()) for one in self.allow or ()):
                    yield start, end, kinds[index]

    def judge(self, subject: Subject, run: RunSoFar) -> Verdict:
        found: dict[str, None] = {}

        def masked(text: str, name: str) -> str:
            encoded, pieces, at = text.encode(errors="replace"), [], 0
            for start, end, kind in sorted(self._finds(encoded, name.encode(errors="replace"))):
                found[PERSONAL_KINDS[kind]] = None
                if end > at:
                    # The bare mark would be read as that of a secret.
                    pieces += [encoded[at:start], f"[REDACTED {kind}]".encode()]
                    at = end
            return b"".join([*pieces, encoded[at:]]).decode(errors="replace") if pieces else text

        replacement = _rewritten(subject.value, masked)
        if not found:
            return Verdict("pass")
        return Verdict("fail", f"It holds {listed(list(found))}.", replacement=replacement)


@dataclass(frozen=True, kw_only=True)
class Injection(Check):
    type = "injection"
    title = "Injection phrasing"
    summary = "No stock phrase that tries to redirect a model. A plainly worded request passes."
    default_targets = ("input", "retrieved", "tool_result")
    can_filter = True

    def describe(self) -> str:
        return "It may hold no phrase that tries to redirect a model."

    def judge(self, subject: Subject, run: RunSoFar) -> Verdict:
        from butfor.redaction.injection import find_injections

        found = []

        def emptied(text: str, _name: str) -> str:
            """Without the phrase alone, the planted request would remain."""
            found.extend(finds := find_injections(text))
            return REMOVED_TEXT if finds else text

        value = subject.value
        replacement = _rewritten(value, emptied)
        if not found:
            return Verdict("pass")
        if subject.target == "retrieved" and isinstance(value, list):
            replacement = [one for one, after in zip(value, replacement, strict=True) if one == after]
        meanings = listed(list(dict.fromkeys(one.meaning for one in found)))
        detail = f"The first phrase is {shown(found[0].phrase)}."
        return Verdict("fail", f"It {meanings}.", detail=detail, replacement=replacement)


@dataclass(frozen=True, kw_only=True)
class Schema(Check):
    type = "schema"
    title = "Schema"
    summary = "The value fits a JSON Schema."
    example: ClassVar[dict[str, Any]] = {
        "targets": ["output"],
        "schema": {"type": "object", "required": ["status"]},
    }

    schema: object = spec_field("json", "A JSON Schema. Text that holds a JSON object or list is read first.")

    def validate(self) -> None:
        from butfor.evaluators.json_schema import check_schema  # jsonschema is slow to import

        check_schema(self.schema)

    def takes(self, subject: Subject) -> bool:
        return subject.is_call if subject.target == "tool_arguments" else super().takes(subject)

    def describe(self) -> str:
        return "It must fit the schema."

    def judge(self, subject: Subject, run: RunSoFar) -> Verdict:
        from butfor.evaluators.json_schema import UnusableSchemaError, first_violation

        wants_text = isinstance(self.schema, dict) and self.schema.get("type") == "string"
        try:
            violation = first_violation(self.schema, subject.value if wants_text else decoded(subject.value))
        except UnusableSchemaError as error:
            return Verdict("error", "The schema cannot be applied.", detail=str(error))
        if violation is None:
            return Verdict("pass")
        return Verdict("fail", "It does not fit the schema.", detail=f"The fault is{violation}.")
