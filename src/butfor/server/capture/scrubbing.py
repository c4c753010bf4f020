"""Replaces personal data, and what a project's own patterns match, by pseudonyms or masks."""

import hmac
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
import re2

from butfor.contract.jsontext import whole_characters
from butfor.redaction.documents import Number, Object, read_document, spacing_of, written
from butfor.redaction.personal import DETECTORS, Found
from butfor.redaction.rule import byte_options, pattern
from butfor.server.capture.patterns import OwnPatterns, TooSlowError
from butfor.server.capture.policy import OwnPattern, Policy, compiled
from butfor.server.model.capture import KEYED_DIGEST, PSEUDONYM, PSEUDONYM_PATTERN, TOO_SLOW, stand_in

_MAX_LAYERS = 8
_SHORTEST_NUMBER = 1000
# What the policy, redaction or the media store wrote. A pattern must not find anything in these.
_OURS = pattern(rf"{PSEUDONYM_PATTERN}|(?:sha256:|butfor-media:)[0-9a-f]{{16,}}|\[REDACTED[^\]]{{0,80}}\]")
_ESCAPED_ASCII = rb"\\u00[2-7]"
_DEPENDS_ON_JSON = compiled(r'(?:^|[^\[])\^|\$|"|\\[\\Az]|\\x')


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value, order="sorted").decode()


class Keyring:
    """One project's keyed hashes."""

    def __init__(self, secret: bytes, project: str) -> None:
        self._key = hmac.digest(secret, project.encode(), "sha256")

    def mark(self, purpose: str, data: bytes) -> str:
        return hmac.digest(self._key, purpose.encode() + b"\n" + data, "sha256").hex()[:32]

    def pseudonym(self, kind: str, canonical: str) -> str:
        """One word, so that search and the tracing of values take it as one identifier."""
        return f"{PSEUDONYM}{kind}_{self.mark(kind, canonical.encode(errors='replace'))[:16]}"

    def of_whole(self, value: Any) -> str:
        text = _as_text(value)
        is_ours = text.startswith(PSEUDONYM) and _OURS.fullmatch(text.encode(errors="replace"))
        return text if is_ours or not text else self.pseudonym("id", text)

    def digest(self, value: Any) -> str:
        data = value if isinstance(value, bytes) else _as_text(value).encode(errors="replace")
        return KEYED_DIGEST + self.mark("digest", data)


@dataclass(slots=True)
class Pass:
    """One walk through a value. Ids get pseudonyms in place of masks, so that they still join and differ."""

    is_id: bool = False
    found: set[tuple[str, str]] = field(default_factory=set)  # each kind, with what was done to it
    seen: dict[tuple[str, bytes, bool, bool], tuple[str, set[tuple[str, str]]]] = field(default_factory=dict)


class Scrubber:
    def __init__(
        self,
        keyring: Keyring,
        handlings: Mapping[str, str],
        patterns: Sequence[OwnPattern],
        region: str | None,
    ) -> None:
        self._keyring, self._region = keyring, region
        self._kinds = [kind for kind in DETECTORS if handlings.get(kind, "keep") != "keep"]
        self._own = OwnPatterns(patterns)
        self._masked = {kind for kind in self._kinds if handlings[kind] == "mask"}
        self._masked |= {own.name for own in patterns if own.action == "mask"}
        self._depends_on_json = any(_DEPENDS_ON_JSON.search(own.pattern.encode()) for own in patterns)
        self._triggers = re2.Set.SearchSet(byte_options())
        for trigger in (*(DETECTORS[kind].trigger.encode() for kind in self._kinds), _ESCAPED_ASCII):
            self._triggers.Add(trigger)
        self._triggers.Compile()
        self.is_idle = not (self._kinds or patterns)

    @classmethod
    def of(cls, keyring: Keyring, policy: Policy) -> "Scrubber":
        personal = policy.personal_data
        return cls(keyring, personal.model_dump(), policy.patterns, personal.phone_region)

    @classmethod
    def masking_all(cls, keyring: Keyring, policy: Policy) -> "Scrubber":
        return cls.of(keyring, policy.masking_all())

    def might_find(self, serialised: bytes) -> bool:
        """False only if nothing is found in the value that has this JSON form."""
        return bool(self._own or (self._kinds and self._triggers.Match(serialised)))

    def _finds(self, text: bytes, name: bytes) -> list[Found]:
        triggered = self._triggers.Match(name + b" " + text) or ()
        finds = [
            Found(start, end, kind, canonical)
            for kind in (self._kinds[index] for index in triggered if index < len(self._kinds))
            for start, end, canonical in DETECTORS[kind].find(text, name, self._region)
        ]
        if self._own:
            finds += self._own.find(text)
        if finds:
            finds += (Found(match.start(), match.end(), "", "") for match in _OURS.finditer(text))
        return sorted(finds, key=lambda find: (find.start, -find.end, find.kind))

    def _replacement(self, find: Found, walk: Pass) -> str:
        if find.kind in self._masked and not walk.is_id:
            walk.found.add((find.kind, "masked"))
            return stand_in(find.kind)
        walk.found.add((find.kind, "pseudonymised"))
        return self._keyring.pseudonym(find.kind, find.canonical)

    def _plain_text(self, text: str, encoded: bytes, name: bytes, walk: Pass) -> str:
        pieces, at = [], 0
        for find in self._finds(encoded, name):
            if find.end <= at:
                continue
            if not find.kind:
                pieces.append(encoded[at : find.end])
            elif not isinstance(text, Number) or find.end - find.start == len(encoded):
                pieces += [encoded[at : find.start], self._replacement(find, walk).encode()]
            else:
                continue
            at = find.end
        changed = b"".join([*pieces, encoded[at:]]) if pieces else encoded
        return text if changed == encoded else changed.decode(errors="replace")

    def _is_clean_json(self, encoded: bytes, name: bytes) -> bool:
        """Saves reading it. An escape, or the quotes around a string, could hide a match."""
        if not self._own or self._depends_on_json or b"\\" in encoded:
            return False
        return not (self._triggers.Match(name + b" " + encoded) or self._own.find(encoded))

    def _new_text(self, text: str, name: bytes, walk: Pass, layer: int) -> str:
        encoded = text.encode(errors="replace")
        if not self.might_find(name + b" " + encoded):
            return text
        try:
            if layer < _MAX_LAYERS and encoded.lstrip()[:1] in (b"{", b"[", b'"'):
                if self._is_clean_json(encoded, name):
                    return text
                with suppress(ValueError, RecursionError):
                    document = read_document(text)
                    changed = self._value(document, name, walk, layer + 1)
                    return (
                        text if changed is document else whole_characters(written(changed, spacing_of(text)))
                    )
            return self._plain_text(text, encoded, name, walk)
        except TooSlowError:
            walk.found.add((TOO_SLOW, "dropped"))
            return self._keyring.of_whole(text) if walk.is_id else stand_in("the patterns took too long")

    def _text(self, text: str, name: bytes, walk: Pass, layer: int) -> str:
        """Each call of a model repeats the conversation so far, so what was made of a text is remembered."""
        if (known := walk.seen.get(key := (text, name, walk.is_id, isinstance(text, Number)))) is None:
            own = Pass(walk.is_id, seen=walk.seen)
            known = walk.seen[key] = self._new_text(text, name, own, layer), own.found
        if not known[1]:
            return text
        walk.found |= known[1]
        return known[0]

    def _value(self, value: Any, name: bytes, walk: Pass, layer: int) -> Any:
        """The very same object if nothing was found in it."""
        if isinstance(value, str):
            return self._text(value, name, walk, layer)
        if isinstance(value, dict | Object):
            members = list(value.items() if isinstance(value, dict) else value)
            of_keys = Pass(True, walk.found, walk.seen)
            changed = [
                (
                    self._text(key, b"", of_keys, _MAX_LAYERS),
                    self._value(item, key.encode(errors="replace"), walk, layer),
                )
                for key, item in members
            ]
            is_same = all(
                new[0] is old[0] and new[1] is old[1] for new, old in zip(changed, members, strict=True)
            )
            return value if is_same else type(value)(changed)
        if isinstance(value, list):
            items = [self._value(item, name, walk, layer) for item in value]
            return value if all(new is old for new, old in zip(items, value, strict=True)) else items
        if type(value) is int and value >= _SHORTEST_NUMBER:
            digits = Number(value)
            return value if (text := self._text(digits, name, walk, layer)) is digits else text
        return value

    def scrub(self, value: Any, name: str, walk: Pass) -> Any:
        """The value given is not changed, and is what comes back if nothing is found."""
        return value if self.is_idle else self._value(value, name.encode(errors="replace"), walk, 0)

    def spellings(self, text: str) -> Iterator[str]:
        """How the text may have been stored: as it stands, or where the words around it said what it is."""
        for name in ("", "phone", "ssn"):
            yield self.scrub(text, name, Pass(is_id=True))
        for kind in self._own.with_context:
            yield self._keyring.pseudonym(kind, text.casefold())
