"""What differs between the parts of two releases."""

from collections.abc import Iterator
from dataclasses import replace

from butfor.server.analysis import wording
from butfor.server.analysis.makeup.schema_changes import schema_changes
from butfor.server.model.makeup import CHECKED_TOOL, DIGEST, SYSTEM_PROMPT
from butfor.server.model.registry import PartChange
from butfor.server.model.scope import Scope
from butfor.server.registry.inventory import (
    CALLED,
    OFFERED,
    OWNER,
    Inventory,
    Seen,
    differs,
    is_missed,
    place_of,
)
from butfor.server.registry.text_changes import TextChange, TextChanges
from butfor.server.registry.texts import Texts
from butfor.server.store.makeup_sql import hides_digest
from butfor.server.store.makeups import VERSION
from butfor.templates.differences import line_difference

_MOST_DETAILS = 40
_REPLACEABLE = ("model", "embedder", "reranker")
_FACT_NAMES = {"base": "base model", "on_fail": "action on a failure", "on_error": "behaviour on an error"}
_PERHAPS_A_VALUE = "A few runs had a new text, which may differ only in values that were written into it."
_ORDER = ("changed", "added", "removed", "newly_seen", "not_seen")


def release_name(release: str) -> str:
    return f"release {release}" if release else "the runs with no release"


def _offering_runs(inventory: Inventory) -> int:
    return max((seen.runs(OFFERED) for seen in inventory.parts.values()), default=0)


def _absence(seen: Seen, having: Inventory, lacking: Inventory) -> tuple[bool, str]:
    """Whether the part is really absent from the other release, and the grounds."""
    where, other = release_name(having.release), release_name(lacking.release)
    if seen.runs(OFFERED) and _offering_runs(lacking):
        if seen.runs(OFFERED) == _offering_runs(having):
            return True, f"It is always offered to the model in {where}, and never in {other}."
    elif seen.runs(OFFERED) and not is_missed(seen.runs(CALLED), having, lacking):
        return False, f"The record of {other} does not say which tools were offered."
    has_texts = any(DIGEST in one.facts for one in lacking.parts.values())
    if seen.key == f"prompt.{SYSTEM_PROMPT}" and not has_texts:
        return False, f"The record of {other} may lack what the model was sent."
    counts = (
        f"It is in {seen.use.runs:,} of {wording.counted(having.runs, 'run')} in {where}, "
        f"and in none of {lacking.runs:,} in {other}"
    )
    if is_missed(seen.use.runs, having, lacking):
        return True, f"{counts}."
    return False, f"{counts}, which may be chance."


def _is_mainstay(seen: Seen, having: Inventory, lacking: Inventory) -> bool:
    """A model that stands in now and then is in one release and not in the other by chance."""
    return 2 * seen.use.runs > having.runs or is_missed(seen.use.runs, having, lacking)


class Changes:
    """`texts` are read with every right, and only what `scope` may see is told of them."""

    def __init__(self, scope: Scope, before: Inventory, after: Inventory, texts: Texts) -> None:
        self._scope, self._before, self._after = scope, before, after
        self._texts = TextChanges(before, after, texts)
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
                [
                    one
                    for one in gone
                    if one.type == part_type and _is_mainstay(one, self._before, self._after)
                ],
                [
                    one
                    for one in new
                    if one.type == part_type and _is_mainstay(one, self._after, self._before)
                ],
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

    def _change(self, was: Seen, now: Seen) -> PartChange | None:
        change, said = self._between(was, now), []
        had, has = was.sightings(VERSION), now.sightings(VERSION)
        if is_new_version := differs(had, has, self._before, self._after):
            versions = (wording.listed([one.value for one in side]) for side in (has, had))
            said.append("Its version is now {}, was {}.".format(*versions))
        if text := self._texts.of(was, now, not is_new_version if had and has else None):
            self._tell(change, text)
            if text.is_certain and not is_new_version:
                what = "The system prompt" if now.type == "prompt" else "Its definition"
                said.append(f"{what} changed{' under the same version' if had and has else ''}.")
        said += self._of_facts(was, now)
        if said:
            return replace(change, summary=" ".join(said))
        return replace(change, change="newly_seen", summary=_PERHAPS_A_VALUE) if text else None

    def _of_facts(self, was: Seen, now: Seen) -> Iterator[str]:
        for fact in (*now.described(self._scope), OWNER):
            if fact != CHECKED_TOOL and differs(
                was.sightings(fact), now.sightings(fact), self._before, self._after
            ):
                after, before = (wording.listed(sorted(seen.values(fact))) for seen in (now, was))
                yield f"Its {_FACT_NAMES.get(fact, fact)} is now {after}, was {before}."

    def _tell(self, change: PartChange, text: TextChange) -> None:
        if not self._scope.may("content"):
            return
        for old, new in text.pairs:
            change.diffs.append(line_difference(old.text, new.text))
            if old.definition and new.definition:
                change.details += schema_changes(old.definition, new.definition)
        change.details = list(dict.fromkeys(change.details))[:_MOST_DETAILS]
        if not text.pairs:
            change.details.append("the text can no longer be read from the runs")
