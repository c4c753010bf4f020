"""Where in the run so far a value came from."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

from butfor.contract.jsontext import decoded
from butfor.guardrails.subjects import RunSoFar, Source
from butfor.guardrails.untrusted.fields import Leaf, covers, is_target_name, leaves, nouns_in
from butfor.guardrails.untrusted.spelling import (
    MOST_MENTIONS,
    Context,
    Text,
    Value,
    is_quotation,
    loose_words,
)
from butfor.language.literals import MAX_PARSED_CHARACTERS, python_literal
from butfor.language.verbs import effect_in_name

_SPOKEN = ("user", "instructions")


class _Reading:
    """A value's fields, with their letters in one text, so that most searches are one call of `find`."""

    def __init__(self, value: Any) -> None:
        value = decoded(value)
        if isinstance(value, str) and value[:1] in "{[" and len(value) <= MAX_PARSED_CHARACTERS:
            value = python_literal(value)
        self._leaves = list(leaves(value, with_keys=True))
        each = ["".join(loose_words(leaf.text)) + " " for leaf in self._leaves]
        self.letters, self._ends = "".join(each), list(accumulate(map(len, each)))
        # Also in an envelope, such as MCP's {"type": "text", "text": ...}.
        self.is_one_text = sum(leaf.keys[-1:] != ("type",) for leaf in self._leaves) == 1

    def holding(self, value: Value) -> Iterator[Leaf]:
        """The fields that may hold it."""
        for key in value.spellings:
            at = self.letters.find(key)
            while at >= 0:
                place = bisect_right(self._ends, at)
                yield self._leaves[place]
                at = self.letters.find(key, self._ends[place])


@dataclass(frozen=True, slots=True)
class Trust:
    trusted: Sequence[str] = ()
    untrusted: Sequence[str] = ()
    whole_fields: bool = False

    def may_vouch(self, source: Source) -> bool:
        """Whether anything in it could be trusted."""
        if source.kind in _SPOKEN or (self.whole_fields and source.kind == "tool_result"):
            return True
        return _names_part_of(self.trusted, source.name)

    def excepts(self, source: Source, leaf: Leaf) -> bool:
        """In a result that is plain text, an untrusted field may be anywhere."""
        hides_field = not leaf.keys and _names_part_of(self.untrusted, source.name)
        return not source.name or hides_field or covers(self.untrusted, source.name, leaf.keys)

    def names_field(self, source: Source, leaf: Leaf) -> bool:
        """By its own name and its tool's, and not by a wildcard for either."""
        named = [one for one in self.trusted if one.startswith(f"{source.name}.")]
        return bool(leaf.keys) and covers(
            [one for one in named if one.endswith((f".{leaf.keys[-1]}", f".{leaf.keys[-1]}[*]"))],
            source.name,
            leaf.keys,
        )


def _names_part_of(patterns: Sequence[str], name: str) -> bool:
    starts = [".".join(one.split(".")[: name.count(".") + 1]) for one in patterns]
    return covers(starts, name)


@dataclass(frozen=True, slots=True)
class Sighting:
    source: Source
    path: str
    is_clear: bool = True  # a short number also turns up by chance, as in a date


@dataclass(slots=True)
class Origin:
    trusted: Sighting | None = None
    untrusted: Sighting | None = None  # the first
    lacks_trusted: Source | None = None  # it is not whole, and might have vouched for the value
    lacks_untrusted: Source | None = None  # it is not whole, and might have planted the value
    read: dict[Context, int] = field(default_factory=dict)  # untrusted mentions, and the turn of the last
    is_stored: bool = False  # the model has written it somewhere, so any tool may now give it back


class Tracer:
    """Serves one check. It goes once through the run for each value."""

    def __init__(self, run: RunSoFar, trust: Trust) -> None:
        self._run, self._trust = run, trust
        self._texts: dict[str, Text] = {}

    @cached_property
    def _writes(self) -> set[str]:
        calls = self._run.tool_calls
        return {
            call.name
            for call in calls
            if (effect_in_name(call.name) == "write" if call.writes is None else call.writes)
        }

    @cached_property
    def _seen_running(self) -> set[str]:
        """A prompt's copy of their results may have lost the fields by which they are trusted."""
        return {one.name for one in self._run.sources if one.kind == "tool_result" and not one.from_prompt}

    def _reading(self, source: Source, side: str) -> _Reading:
        """Made once in a run. The source is kept with it, so that its id is never another's."""
        notes, key = self._run.notes, (_Reading, id(source), side)
        if key not in notes:
            notes[key] = _Reading(getattr(source, side)), source
        reading: _Reading = notes[key][0]
        return reading

    def _text(self, leaf: Leaf) -> Text:
        if leaf.text not in self._texts:
            self._texts[leaf.text] = Text(leaf.text)
        return self._texts[leaf.text]

    @cached_property
    def _letters(self) -> list[tuple[Source, str, str]]:
        read = self._reading
        return [
            (one, read(one, "value").letters, read(one, "arguments").letters) for one in self._run.sources
        ]

    def _concerned(self, value: Value) -> list[Source]:
        """A write may have many targets, and most sources hold none of them."""
        places = {
            place
            for key in value.spellings
            for place, (source, letters, given) in enumerate(self._letters)
            if key in letters or key in given or source.partial
        }
        return [self._run.sources[place] for place in sorted(places)]

    def origin(self, value: Value) -> Origin:
        origin = Origin()
        for source in self._concerned(value):
            if source.kind in _SPOKEN:
                self._hear(source, value, origin)
            else:
                self._read(source, value, origin)
            if origin.trusted:
                break
            if source.partial and self._trust.may_vouch(source):
                origin.lacks_trusted = origin.lacks_trusted or source
            if source.partial and source.kind not in _SPOKEN:
                origin.lacks_untrusted = origin.lacks_untrusted or source
        return origin

    def _hear(self, source: Source, value: Value, origin: Origin) -> None:
        if source.kind == "user" and source.delegated and source.turn > 0 and not source.follows_reply:
            return  # one model's request to another
        for leaf in self._reading(source, "value").holding(value):
            said = self._text(leaf)
            if said.names(value) and not (source.from_prompt and _is_pasted(source, said, value, origin)):
                if source.from_prompt and not _is_reply(source) and origin.lacks_untrusted:
                    origin.lacks_trusted = origin.lacks_trusted or origin.lacks_untrusted
                else:
                    origin.trusted = Sighting(source, leaf.path)
                return

    def _read(self, source: Source, value: Value, origin: Origin) -> None:
        given = self._reading(source, "arguments").holding(value)
        if any(self._text(leaf).contexts(value) for leaf in given):
            origin.is_stored |= source.name in self._writes
            return
        for leaf in self._reading(source, "value").holding(value):
            if not (contexts := self._text(leaf).contexts(value)):
                continue
            if not origin.is_stored and self._vouches(source, leaf, value):
                origin.trusted = Sighting(source, leaf.path)
                return
            is_clear = not value.is_short_number or self._text(leaf).names(value)
            if origin.untrusted is None or (is_clear and not origin.untrusted.is_clear):
                origin.untrusted = Sighting(source, leaf.path, is_clear)
            if len(origin.read) < MOST_MENTIONS:
                origin.read |= dict.fromkeys(contexts, source.turn)

    def _vouches(self, source: Source, leaf: Leaf, value: Value) -> bool:
        trust, text = self._trust, self._text(leaf)
        is_copy = source.from_prompt and source.name in self._seen_running
        if trust.excepts(source, leaf) or (is_copy and not leaf.path) or not text.names(value):
            return False
        if trust.names_field(source, leaf):
            return True
        is_field = text.is_only(value)
        if is_field and value.is_short_number and leaf.keys and not _is_of_its_kind(source, leaf, value):
            return False
        if not covers(trust.trusted, source.name, leaf.keys):
            return trust.whole_fields and is_field and source.kind == "tool_result" and bool(leaf.path)
        # Trust in a tool is trust in its records, and not in a remark that somebody left in one.
        return is_field or source.kind != "tool_result" or self._reading(source, "value").is_one_text


def _is_of_its_kind(source: Source, leaf: Leaf, value: Value) -> bool:
    """Neither a size of 13 nor the event 13 is a reason to trust the file 13."""
    nouns = value.naming - {"id"}
    is_id = is_target_name(leaf.keys[-1]) or not nouns.isdisjoint(nouns_in(leaf.keys[-1]))
    return is_id and not nouns.isdisjoint(nouns_in(source.name, *leaf.keys))


def _is_reply(source: Source) -> bool:
    """Whether it is a person's answer to what the model said."""
    return source.kind == "user" and source.follows_reply and not source.delegated


def _is_pasted(source: Source, said: Text, value: Value, origin: Origin) -> bool:
    """Whether a prompt's words about a value are those of untrusted content, or a model's retelling of it."""
    if not origin.read:
        return False
    if len(origin.read) >= MOST_MENTIONS or (source.turn > 0 and not _is_reply(source)):
        return True
    # A bare value leaves no wording to go by, but a person can only answer what a model has told them.
    quotable = [
        context
        for context, turn in origin.read.items()
        if any(context) or not _is_reply(source) or turn == source.turn
    ]
    return all(any(is_quotation(one, read) for read in quotable) for one in said.contexts(value))
