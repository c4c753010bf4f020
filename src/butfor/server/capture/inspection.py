"""Tallies which attributes each library sends and what they hold. No value is kept."""

import time
from collections.abc import Callable, Collection, Container, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

import orjson
import re2

from butfor.redaction import might_hold_secret, redact_text, redact_value
from butfor.server.capture import sorts
from butfor.server.capture.arrivals import Sample
from butfor.server.capture.scrubbing import Pass, Scrubber
from butfor.server.capture.sizes import size_of
from butfor.server.model.capture import TOO_SLOW, Sort
from butfor.server.model.time import SECOND

SPAN_NAME, STATUS_MESSAGE, LOG_BODY, TRACE_STATE = (
    "(span name)",
    "(status message)",
    "(body)",
    "(trace state)",
)
OTHERS = "(others)"
SECRETS = ("secret", "card")
NAMED = "named"  # by its name, it holds personal data of no fixed shape

MAX_LIBRARIES, MAX_ATTRIBUTES = 100, 500  # the second, of each library
FORGOTTEN_AFTER_NS = 30 * 86_400 * SECOND

Place = Literal["span", "event", "link", "log", "resource", "scope"]

_MAX_VERSIONS = 5
_LONGEST_NAME = 200
_INSPECTED_CHARACTERS = 256 * 2**10  # of one value
_CARD = b"[REDACTED card"
_INDEX = re2.compile(r"\.[0-9]+\b")
_NAMES_A_PERSON = re2.compile(
    r"(?i)(?:^|[._-])(?:(?:user|enduser|customer|patient|first|last|full|given|family)[._-]?name|surname"
    r"|(?:street|home|postal|billing|shipping)[._-]?address|street|post(?:al)?[._-]?code|zip[._-]?code"
    r"|date[._-]?of[._-]?birth|birth[._-]?(?:date|day)|dob|passport(?:[._-]?number)?|geo\.location\.l\w+)$"
)


@dataclass(slots=True)
class AttributeTally:
    place: Place
    name: str  # with * for each index
    sort: Sort | None
    count: int = 0
    total_bytes: int = 0
    largest_bytes: int = 0
    holds: dict[str, int] = field(default_factory=dict)  # in how many values each kind was found
    example: str = ""  # a trace, and one with a find if there is any
    seen_ns: int = 0

    def add(self, later: "AttributeTally") -> None:
        if later.holds or not self.holds:
            self.example = later.example
        for kind, count in later.holds.items():
            self.holds[kind] = self.holds.get(kind, 0) + count
        self.count, self.total_bytes = self.count + later.count, self.total_bytes + later.total_bytes
        self.largest_bytes = max(self.largest_bytes, later.largest_bytes)
        self.seen_ns = max(self.seen_ns, later.seen_ns)


@dataclass(slots=True)
class LibraryTally:
    versions: list[str] = field(default_factory=list)
    records: int = 0
    inspected: int = 0
    seen_ns: int = 0
    attributes: dict[str, AttributeTally] = field(default_factory=dict)

    def attribute(self, place: Place, name: str, sort: Sort | None) -> AttributeTally:
        if (key := f"{place} {sort} {name}") not in self.attributes:
            if name == OTHERS or len(self.attributes) >= MAX_ATTRIBUTES:
                key, place, name, sort = OTHERS, "span", OTHERS, None
            self.attributes.setdefault(key, AttributeTally(place, name, sort))
        return self.attributes[key]

    def note_version(self, version: str) -> None:
        self.versions = [*(one for one in self.versions if one != version), version][-_MAX_VERSIONS:]

    def add(self, later: "LibraryTally") -> None:
        self.records, self.inspected = self.records + later.records, self.inspected + later.inspected
        self.seen_ns = max(self.seen_ns, later.seen_ns)
        for version in later.versions:
            self.note_version(version)
        for one in later.attributes.values():
            self.attribute(one.place, one.name, one.sort).add(one)


@dataclass(slots=True)
class Tally:
    since_ns: int = field(default_factory=time.time_ns)
    libraries: dict[str, LibraryTally] = field(default_factory=dict)

    def library(self, name: str) -> LibraryTally:
        is_one_too_many = name not in self.libraries and len(self.libraries) >= MAX_LIBRARIES
        return self.libraries.setdefault(OTHERS if is_one_too_many else name, LibraryTally())

    def add(self, later: "Tally") -> None:
        for name, library in later.libraries.items():
            self.library(name).add(library)

    def clear(self) -> None:
        self.since_ns, self.libraries = time.time_ns(), {}

    def forget(self, values: Collection[str]) -> None:
        folded = [
            spelt for value in values for spelt in {value.casefold(), _INDEX.sub(".*", value.casefold())}
        ]

        def is_clean(name: str) -> bool:
            return not any(value in name.casefold() for value in folded)

        self.libraries = {name: library for name, library in self.libraries.items() if is_clean(name)}
        for library in self.libraries.values():
            library.versions = [*filter(is_clean, library.versions)]
            library.attributes = {key: one for key, one in library.attributes.items() if is_clean(one.name)}

    def forget_traces(self, trace_ids: Container[str]) -> None:
        """A name that only these traces had may itself be personal. Any other soon comes back."""
        self._keep_only(lambda one: one.example not in trace_ids)

    def _keep_only(self, stays: Callable[[AttributeTally], bool]) -> None:
        for name, library in list(self.libraries.items()):
            library.attributes = {key: one for key, one in library.attributes.items() if stays(one)}
            if not library.attributes:
                del self.libraries[name]

    def forget_before(self, since_ns: int) -> None:
        self._keep_only(lambda one: one.seen_ns >= since_ns)


_Value = tuple[Place, str, Sort | None, Any]


def _attributes(place: Place, attributes: Mapping[str, Any], kind: str) -> Iterator[_Value]:
    has_own_values = sorts.OWN_VALUES_MARKER in attributes
    for name, value in attributes.items():
        sort = None
        if place not in ("resource", "scope") and not sorts.is_frame(short := name[: sorts.LONGEST_NAME]):
            sort = sorts.sort_of(short, kind, has_own_values)
            sort = sort or ("other" if sorts.is_long(value) and not sorts.is_needed(short) else None)
        yield place, name, sort, value


def _values(sample: Sample, sent: Any) -> Iterator[_Value]:
    if sample.record == "resource":
        yield from _attributes("resource", sent["resource"], "")
        yield from _attributes("scope", sent["scope_attributes"], "")
    elif sample.record == "log":
        yield from _attributes("log", sent["attributes"], sample.kind)
        if sent["body"] is not None:
            yield (
                "log",
                LOG_BODY,
                sorts.sort_of_body(sent["attributes"].get("event.name") or sent["name"]),
                sent["body"],
            )
    else:
        name, attributes, events, links, status_message, trace_state = sent
        texts: list[_Value] = [
            ("span", SPAN_NAME, None, name),
            ("span", STATUS_MESSAGE, "errors", status_message),
            ("span", TRACE_STATE, None, trace_state),
        ]
        yield from (text for text in texts if text[3])
        yield from _attributes("span", attributes, sample.kind)
        for event in events:
            yield from _attributes("event", event["attributes"], sample.kind)
        for link in links:
            yield from _attributes("link", link["attributes"], "other")


class Inspector:
    """`scrubber` finds every kind of personal data, and the project's own patterns."""

    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        self._harmless = lru_cache(8192)(self._without_data)

    def _without_data(self, name: str) -> tuple[str, frozenset[str]]:
        """The name as it can be shown, and what it says or holds."""
        walk = Pass()
        shown = _INDEX.sub(".*", self._scrubber.scrub(redact_text(name), "", walk))[:_LONGEST_NAME]
        kinds = {kind for kind, _ in walk.found} | ({NAMED} if _NAMES_A_PERSON.search(shown) else set())
        return shown, frozenset(kinds)

    def library(self, tally: Tally, name: str) -> LibraryTally:
        library = tally.library(self._harmless(name)[0])
        library.seen_ns = time.time_ns()
        return library

    def _holds(self, name: str, value: Any, walk: Pass, has_secret: bool, has_personal: bool) -> set[str]:
        kinds = set()
        if has_secret and (redacted := redact_value(value, name)) != value:
            before, after = orjson.dumps(value), orjson.dumps(redacted)
            cards = after.count(_CARD) - before.count(_CARD)
            kinds |= {"card"} if cards else set()
            if not cards or after.count(b"[REDACTED") - before.count(b"[REDACTED") > cards:
                kinds.add("secret")
            value = redacted
        if has_personal:
            walk.found.clear()
            self._scrubber.scrub(value, name, walk)
            kinds.update(kind for kind, _ in walk.found)
        return kinds

    def inspect(self, tally: Tally, sample: Sample) -> None:
        library, sent, walk = self.library(tally, sample.library), orjson.loads(sample.serialised), Pass()
        if sample.record != "resource":
            library.inspected += 1
        elif version := self._scrubber.scrub(
            redact_text(sent["scope_version"][:_LONGEST_NAME]), "version", Pass()
        ):
            library.note_version(version)
        signs = might_hold_secret(sample.serialised), self._scrubber.might_find(sample.serialised)
        for place, name, sort, value in _values(sample, sent):
            shown, in_name = self._harmless(name[: sorts.LONGEST_NAME])
            one, size = library.attribute(place, shown, sort), size_of(value)
            value = value[:_INSPECTED_CHARACTERS] if isinstance(value, str) else value
            kinds = (in_name | self._holds(name, value, walk, *signs)) - {TOO_SLOW}
            if kinds or not one.holds:
                one.example = sample.trace_id
            for kind in kinds:
                one.holds[kind] = one.holds.get(kind, 0) + 1
            one.count, one.total_bytes = one.count + 1, one.total_bytes + size
            one.largest_bytes, one.seen_ns = max(one.largest_bytes, size), library.seen_ns
