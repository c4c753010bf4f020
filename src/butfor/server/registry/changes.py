"""What differs between the parts of two releases."""

import math
from collections.abc import Iterator
from dataclasses import replace

from butfor.server.analysis import wording
from butfor.server.analysis.makeup.schema_changes import schema_changes
from butfor.server.analysis.makeup.stable_text import has_own_wording, most_alike, stable_text
from butfor.server.analysis.proportions import Count, log_chance
from butfor.server.model.makeup import DIGEST, SYSTEM_PROMPT
from butfor.server.model.registry import PartChange
from butfor.server.model.scope import Scope
from butfor.server.registry.inventory import CALLED, OFFERED, OWNER, Inventory, Seen, place_of
from butfor.server.registry.texts import Text, Texts, sampled
from butfor.server.store.makeup_sql import hides_digest
from butfor.server.store.makeups import VERSION, Sighting
from butfor.templates.differences import line_difference

BY_CHANCE = 0.05

_MOST_DIFFS = 3
_MOST_DETAILS = 40
_FEWEST_STEADY_RUNS = 3
_REPLACEABLE = ("model", "embedder", "reranker")
_FACT_NAMES = {"base": "base model", "on_fail": "action on a failure", "on_error": "behaviour on an error"}
_ORDER = ("changed", "added", "removed", "newly_seen", "not_seen")


def release_name(release: str) -> str:
    return f"release {release}" if release else "the runs with no release"


def texts_needed(before: Inventory, after: Inventory) -> Iterator[Sighting]:
    for key in before.parts.keys() & after.parts.keys():
        was, now = before.parts[key], after.parts[key]
        if was.varies or now.varies or set(was.values(DIGEST)) != set(now.values(DIGEST)):
            yield from (*sampled(was), *sampled(now))


def _is_missed(runs: int, having: Inventory, lacking: Inventory) -> bool:
    """Whether the other release has had enough runs to show something that is as common as this."""
    chance = log_chance(Count(having.runs, runs), Count(having.runs + lacking.runs, runs))
    return chance <= math.log(BY_CHANCE) + 1e-9


def _offering_runs(inventory: Inventory) -> int:
    return max((seen.runs(OFFERED) for seen in inventory.parts.values()), default=0)


def _absence(seen: Seen, having: Inventory, lacking: Inventory) -> tuple[bool, str]:
    """Whether the part is really absent from the other release, and the grounds."""
    where, other = release_name(having.release), release_name(lacking.release)
    if seen.runs(OFFERED) and _offering_runs(lacking):
        if seen.runs(OFFERED) == _offering_runs(having):
            return True, f"It is always offered to the model in {where}, and never in {other}."
    elif seen.runs(OFFERED) and not _is_missed(seen.runs(CALLED), having, lacking):
        return False, f"The record of {other} does not say which tools were offered."
    has_texts = any(DIGEST in one.facts for one in lacking.parts.values())
    if seen.key == f"prompt.{SYSTEM_PROMPT}" and not has_texts:
        return False, f"The record of {other} may lack what the model was sent."
    counts = (
        f"It is in {seen.use.runs:,} of {wording.counted(having.runs, 'run')} in {where}, "
        f"and in none of {lacking.runs:,} in {other}"
    )
    if _is_missed(seen.use.runs, having, lacking):
        return True, f"{counts}."
    return False, f"{counts}, which may be chance."


def _unmatched(sightings: list[Sighting], others: list[Sighting]) -> list[Sighting]:
    known = {one.value for one in others}
    return [one for one in sightings if one.value not in known]


class Changes:
    """`texts` are read with every right, and only what `scope` may see is told of them."""

    def __init__(self, scope: Scope, before: Inventory, after: Inventory, texts: Texts) -> None:
        self._scope, self._before, self._after, self._texts = scope, before, after, texts
        had, has = (
            {key: seen for key, seen in one.parts.items() if seen.is_shown_to(scope)}
            for one in (before, after)
        )
        kept = [self._change(had[key], has[key]) for key in has if key in had]
        changes = [change for change in kept if change]
        self.unchanged = len(kept) - len(changes)
        gone, new = ([one[key] for key in one if key not in other] for one, other in ((had, has), (has, had)))
        changes += self._replacements(gone, new)
        changes += [self._lone(seen, before, after) for seen in gone]
        changes += [self._lone(seen, after, before) for seen in new]
        if before.role and after.role and before.role != after.role:
            said = f"Its role is now {after.role}, was {before.role}."
            changes.append(PartChange("agent", after.agent, "changed", said))
        self.found = sorted(
            changes, key=lambda one: (_ORDER.index(one.change), place_of(f"{one.type}.{one.name}"))
        )

    def _shown_versions(self, seen: Seen) -> list[str]:
        is_hidden = seen.varies or hides_digest(self._scope.may("content"), seen.key)
        return seen.values(VERSION) or ([] if is_hidden else seen.values(DIGEST))

    def _between(self, was: Seen, now: Seen) -> PartChange:
        return PartChange(
            now.type,
            now.name,
            "changed",
            "",
            before=self._shown_versions(was),
            after=self._shown_versions(now),
            before_filter=self._before.filter(was.key),
            after_filter=self._after.filter(now.key),
        )

    def _replacements(self, gone: list[Seen], new: list[Seen]) -> list[PartChange]:
        """One model for another is one change. Takes them out of the lists."""
        changes = []
        for part_type in _REPLACEABLE:
            match (
                [one for one in gone if one.type == part_type],
                [one for one in new if one.type == part_type],
            ):
                case [was], [now]:
                    gone.remove(was)
                    new.remove(now)
                    base = f", a fine-tune of {now.latest('base')}," if now.latest("base") else ""
                    said = f"{now.name}{base} took the place of {was.name}."
                    changes.append(replace(self._between(was, now), summary=said))
        return changes

    def _lone(self, seen: Seen, having: Inventory, lacking: Inventory) -> PartChange:
        is_absent, grounds = _absence(seen, having, lacking)
        versions, runs = self._shown_versions(seen), having.filter(seen.key)
        change = PartChange(seen.type, seen.name, "changed", grounds)
        if having is self._after:
            return replace(
                change, change="added" if is_absent else "newly_seen", after=versions, after_filter=runs
            )
        return replace(
            change, change="removed" if is_absent else "not_seen", before=versions, before_filter=runs
        )

    def _differs(self, was: list[Sighting], now: list[Sighting]) -> bool:
        """A rare version that the later release has not shown yet is no change."""
        if not was or not now:
            return False
        gone = _unmatched(was, now)
        return bool(_unmatched(now, was)) or any(
            _is_missed(one.runs, self._before, self._after) for one in gone
        )

    def _change(self, was: Seen, now: Seen) -> PartChange | None:
        change, said = self._between(was, now), []
        # A model that answers under the name that it was asked by says nothing of its version.
        had, has = ([one for one in seen.sightings(VERSION) if one.value != seen.name] for seen in (was, now))
        if is_new_version := self._differs(had, has):
            versions = (wording.listed([one.value for one in side]) for side in (has, had))
            said.append("Its version is now {}, was {}.".format(*versions))
        if self._take_text(change, was, now) and not is_new_version:
            what = "The system prompt" if now.type == "prompt" else "Its definition"
            said.append(f"{what} changed{' under the same version' if had and has else ''}.")
        before, after = (
            seen.described(self._scope) | {OWNER: sorted(seen.values(OWNER))} for seen in (was, now)
        )
        for fact in after:
            if before.get(fact) and after[fact] and before[fact] != after[fact]:
                values = f"{wording.listed(after[fact])}, was {wording.listed(before[fact])}"
                said.append(f"Its {_FACT_NAMES.get(fact, fact)} is now {values}.")
        return replace(change, summary=" ".join(said)) if said else None

    def _take_text(self, change: PartChange, was: Seen, now: Seen) -> bool:
        """Whether the text changed. If it did, `change` says how."""
        if was.varies or now.varies:
            pairs = self._stable_pair(was, now)
            if not pairs:
                return False
        elif self._differs(was.sightings(DIGEST), now.sightings(DIGEST)):
            pairs = self._pairs(was, now)
        else:
            return False
        if self._scope.may("content"):
            for old, new in pairs:
                change.diffs.append(line_difference(old.text, new.text))
                if old.definition and new.definition:
                    change.details += schema_changes(old.definition, new.definition)
            change.details = list(dict.fromkeys(change.details))[:_MOST_DETAILS]
            if not pairs:
                change.details.append("the text can no longer be read from the runs")
        return True

    def _pairs(self, was: Seen, now: Seen) -> list[tuple[Text, Text]]:
        """Each text that is new, or else each that is gone, with the one most like it on the other side."""
        had, has = was.sightings(DIGEST), now.sightings(DIGEST)
        gone, new = _unmatched(had, has), _unmatched(has, had)
        old, fresh = self._texts.of(was, gone or had), self._texts.of(now, new or has)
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
        # In a release with a run or two, a value that was written in looks like the prompt's own wording.
        sides = [
            (a, b)
            for seen, a, b in ((was, had, has), (now, has, had))
            if seen.use.runs >= _FEWEST_STEADY_RUNS
        ]
        if not any(has_own_wording(*side) for side in sides):
            return []
        return [(Text(stable_text(had), old[0].span), Text(stable_text(has), new[0].span))]
