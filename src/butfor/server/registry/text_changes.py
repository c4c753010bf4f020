"""Whether the text of a prompt or of a tool's definition differs between two releases."""

from collections.abc import Iterator
from dataclasses import dataclass

from butfor.server.analysis.makeup.stable_text import has_own_wording, most_alike, stable_text
from butfor.server.model.makeup import DIGEST
from butfor.server.registry.inventory import Inventory, Seen, differs, is_missed, unmatched
from butfor.server.registry.texts import Text, Texts, sampled
from butfor.server.store.makeups import Sighting

_MOST_DIFFS = 3
# With fewer, a value that was written in looks like the text's own wording.
_FEWEST_SAMPLES = 3


@dataclass(frozen=True, slots=True)
class TextChange:
    pairs: list[tuple[Text, Text]]  # before and after; none if they can no longer be read
    is_certain: bool = True


def _may_differ(was: Seen, now: Seen) -> bool:
    had, has = set(was.values(DIGEST)), set(now.values(DIGEST))
    return bool(had and has) and (was.varies or now.varies or had != has)


def texts_needed(before: Inventory, after: Inventory) -> Iterator[Sighting]:
    for key, was in before.parts.items():
        if (now := after.parts.get(key)) and _may_differ(was, now):
            for seen in was, now:
                yield from (*seen.steady, *sampled(seen)) if seen.varies else seen.sightings(DIGEST)


class TextChanges:
    def __init__(self, before: Inventory, after: Inventory, texts: Texts) -> None:
        self._before, self._after, self._texts = before, after, texts

    def of(self, was: Seen, now: Seen, is_same_version: bool | None) -> TextChange | None:
        """`is_same_version` is None unless both releases state one."""
        if not _may_differ(was, now):
            return None
        had, has = was.sightings(DIGEST), now.sightings(DIGEST)
        gone, new = unmatched(had, has), unmatched(has, had)
        if was.varies or now.varies or now.type == "prompt":
            if found := self._in_wording(was, now, is_same_version):
                return found
            if was.varies or now.varies or is_same_version:
                return None
        if not differs(had, has, self._before, self._after):
            return None
        pairs = self._pairs(was, now, gone, new)
        if now.type != "prompt":
            return TextChange(pairs)
        is_certain = any(is_missed(one.runs, self._before, self._after) for one in gone) or any(
            is_missed(one.runs, self._after, self._before) for one in new
        )
        return TextChange(pairs[:1], is_certain or is_same_version is False)

    def _in_wording(self, was: Seen, now: Seen, is_same_version: bool | None) -> TextChange | None:
        """A change that values written into the text cannot account for."""
        gone, new = unmatched(was.steady, now.sightings(DIGEST)), unmatched(now.steady, was.sightings(DIGEST))
        is_replaced = bool(gone and new)
        if is_same_version or was.varies or now.varies:
            is_replaced = is_replaced and min(gone[0].runs, new[0].runs) >= _FEWEST_SAMPLES
        pairs = (self._pairs(was, now, gone, new) if is_replaced else []) + self._stable_pair(was, now)
        return TextChange(pairs) if pairs or is_replaced else None

    def _pairs(
        self, was: Seen, now: Seen, gone: list[Sighting], new: list[Sighting]
    ) -> list[tuple[Text, Text]]:
        """Each text that is new, or else each that is gone, with the one most like it on the other side."""
        old = self._texts.of(was, gone or was.sightings(DIGEST))
        fresh = self._texts.of(now, new or now.sightings(DIGEST))
        if not old or not fresh:
            return []
        if new:
            return [(old[most_alike(one.text, [o.text for o in old])], one) for one in fresh[:_MOST_DIFFS]]
        return [(one, fresh[most_alike(one.text, [f.text for f in fresh])]) for one in old[:_MOST_DIFFS]]

    def _stable_pair(self, was: Seen, now: Seen) -> list[tuple[Text, Text]]:
        """What the runs of each release have in common, if that differs."""
        old, new = self._texts.of(was, sampled(was)), self._texts.of(now, sampled(now))
        if not old or not new:
            return []
        had, has = [one.text for one in old], [one.text for one in new]
        sides = ((had, has), (has, had))
        if not any(len(own) >= _FEWEST_SAMPLES and has_own_wording(own, other) for own, other in sides):
            return []
        return [(Text(stable_text(had), old[0].span), Text(stable_text(has), new[0].span))]
