"""The agents that the traces show."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from butfor.server.analysis import wording
from butfor.server.analysis.makeup.stable_text import stable_text
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.filter import AllOf, where
from butfor.server.model.makeup import DIGEST, runs_of
from butfor.server.model.registry import (
    NO_RELEASE,
    AgentDetail,
    AgentList,
    AgentSummary,
    Owner,
    PartChange,
    PartText,
    Release,
    ReleaseComparison,
    ReleaseOutcome,
)
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.registry.changes import Changes, release_name
from butfor.server.registry.inventory import Inventory, Seen, inventories
from butfor.server.registry.outcomes import Side, outcomes
from butfor.server.registry.text_changes import texts_needed
from butfor.server.registry.texts import Texts, sampled
from butfor.server.store.makeups import PARENT
from butfor.server.store.manifests import ManifestStore
from butfor.server.store.release_outcomes import tallies
from butfor.server.store.tables.core import fit_in_a_key
from butfor.server.store.tables.registry import part_owners

MAX_AGENTS = 1_000
MAX_RELEASES = 200  # of one agent

_USUAL_LAG_SECONDS = 30
_ITSELF = ""


def _close_to(name: str, known: Sequence[str]) -> str:
    folded = {one.casefold(): one for one in known}
    close = get_close_matches(name.casefold(), folded, 1)
    return f" Did you mean {folded[close[0]]}?" if close else ""


def _chosen(releases: list[Inventory], release: str) -> Inventory:
    known = {one.release: one for one in releases}
    if found := known.get(release) or (release == NO_RELEASE and known.get("")):
        return found
    others = wording.listed([name or NO_RELEASE for name in known])
    agent = releases[0].agent
    raise NotFoundError(f"No run of {agent} has the release “{release or NO_RELEASE}”. It has had {others}.")


def _part_named(inventory: Inventory, part: str) -> Seen:
    if seen := inventory.parts.get(part):
        return seen
    where_sought = f"{inventory.agent} in {release_name(inventory.release)}"
    raise NotFoundError(f"{where_sought} has no part “{part}”.{_close_to(part, list(inventory.parts))}")


def _summary(changes: list[PartChange], found: list[ReleaseOutcome]) -> str:
    certain = sum(change.change in ("changed", "added", "removed") for change in changes)
    parts = f"{wording.counted(certain, 'change')}." if certain else "No part is known to have changed."
    moved = [one for one in found if one.verdict in ("higher", "lower")]
    worse = sum(one.better not in (None, one.verdict) for one in moved)
    better = sum(one.better == one.verdict for one in moved)
    tally = {"worse": worse, "better": better, "different": len(moved) - worse - better}
    if moved:
        return f"{parts} Outcomes: {', '.join(f'{n} {word}' for word, n in tally.items() if n)}."
    if all(one.verdict == "too_few" for one in found):
        return f"{parts} There are too few runs to tell what happened to outcomes."
    return f"{parts} No outcome differs by more than chance would."


class Registry:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._stores = parts.stores
        self._index = parts.run_index.makeups
        self._manifests = ManifestStore(parts.stores.records)

    def work(self, project: Scope) -> Iterator[None]:
        return self._index.work(project)

    def agents(self, scope: Scope) -> AgentList:
        lag_seconds = self._index.catch_up(scope)
        by_agent: dict[str, list[Inventory]] = defaultdict(list)
        for inventory in inventories(self._stores.makeups.of_agents(scope)):
            by_agent[inventory.agent].append(inventory)
        recent = sorted(by_agent.values(), key=lambda all: -max(one.itself.use.last_ns for one in all))
        return AgentList([self._agent_summary(scope, one) for one in recent[:MAX_AGENTS]], lag_seconds)

    def releases(self, scope: Scope, agent: str) -> list[Release]:
        """The newest first. None for an agent that no run shows."""
        self._index.catch_up(scope)
        return [one.summary() for one in inventories(self._stores.makeups.of_agents(scope, agent))]

    def agent(self, scope: Scope, agent: str, release: str | None = None) -> AgentDetail:
        """In its newest release, unless one is named."""
        lag_seconds = self._index.catch_up(scope)
        everyone = inventories(self._stores.makeups.of_agents(scope))
        releases = self._among(everyone, agent)
        (inventory,) = self._in_full(scope, releases[0] if release is None else _chosen(releases, release))
        owners, seen = self._owners(scope, inventory), inventory.summary()
        below = [one for one in everyone if agent in one.itself.values(PARENT)]
        return AgentDetail(
            name=agent,
            release=inventory.release,
            role=inventory.role,
            parents=inventory.itself.values(PARENT),
            sub_agents=sorted({one.agent for one in below}),
            owner=owners.get(_ITSELF),
            runs=seen.runs,
            first_seen_at=seen.first_seen_at,
            last_seen_at=seen.last_seen_at,
            filter=seen.filter,
            releases=[one.summary() for one in releases[:MAX_RELEASES]],
            parts=list(inventory.shown_parts(scope, owners, self._parts.traces.price_book(scope))),
            lag_seconds=lag_seconds,
        )

    def text(self, scope: Scope, agent: str, release: str | None, part: str, digest: str | None) -> PartText:
        """Without a digest: the most used text, or what stays the same in one that varies."""
        self._index.catch_up(scope)
        releases = self._releases(scope, agent)
        (inventory,) = self._in_full(scope, releases[0] if release is None else _chosen(releases, release))
        seen = _part_named(inventory, part)
        wanted = [one for one in seen.sightings(DIGEST) if digest in (None, one.value)]
        if not wanted:
            which = f"with the digest {digest}" if digest else "that spans recorded"
            raise NotFoundError(f"{part} has no text {which} in {release_name(inventory.release)}.")
        wanted = sampled(seen) if seen.varies and not digest else wanted[:1]
        if not (texts := Texts(self._index, scope, wanted).of(seen, wanted)):
            raise NotFoundError(f"The text of {part} has gone with the content of its runs.")
        text = stable_text([one.text for one in texts]) if len(texts) > 1 else texts[0].text
        return PartText(text, texts[0].span, len(texts))

    def compare(
        self, scope: Scope, agent: str, from_release: str | None = None, to_release: str | None = None
    ) -> ReleaseComparison:
        """Unless they are named: the newest release, and the one before it."""
        lag_seconds = self._index.catch_up(scope)
        self._parts.verdict_index.catch_up_signals(scope)
        before, after = self._in_full(scope, *self._pair(scope, agent, from_release, to_release))
        texts = Texts(self._index, scope.with_every_right(), texts_needed(before, after))
        changes = Changes(scope, before, after, texts)
        sides = self._side(scope, before), self._side(scope, after)
        found = outcomes(*sides)
        return ReleaseComparison(
            agent=agent,
            before=before.summary(),
            after=after.summary(),
            summary=_summary(changes.found, found),
            changes=changes.found,
            unchanged=changes.unchanged,
            outcomes=found,
            notes=list(self._notes(scope, sides, lag_seconds)),
        )

    def set_owner(self, scope: Scope, agent: str, part: str | None, owner: str | None) -> None:
        """For all the agent's releases. With no owner, what manifests or spans say holds again."""
        key, table = part or _ITSELF, part_owners
        if not owner and self._stores.records.delete(
            scope, table, table.c.agent == agent, table.c.part == key
        ):
            return
        self._index.catch_up(scope)
        releases = self._releases(scope, agent)
        if part:
            known = {key for one in self._in_full(scope, *releases[:MAX_RELEASES]) for key in one.parts}
            if part not in known:
                raise NotFoundError(f"{agent} has no part “{part}”.{_close_to(part, list(known))}")
        if owner and not fit_in_a_key(agent, key):
            raise BadQuestionError("The name of the part is too long for it to have an owner.")
        if owner:
            self._stores.records.put(scope, table, {"agent": agent, "part": key, "owner": owner})

    def _among(self, everyone: list[Inventory], agent: str) -> list[Inventory]:
        if found := [one for one in everyone if one.agent == agent]:
            return found
        known = list({one.agent for one in everyone})[:MAX_AGENTS]
        raise NotFoundError(f"No run shows an agent called “{agent}”.{_close_to(agent, known)}")

    def _releases(self, scope: Scope, agent: str) -> list[Inventory]:
        return self._among(inventories(self._stores.makeups.of_agents(scope)), agent)

    def _in_full(self, scope: Scope, *chosen: Inventory) -> list[Inventory]:
        facts = self._stores.makeups.of_releases(scope, chosen[0].agent, [one.release for one in chosen])
        found = {one.release: one for one in inventories(facts)}
        return [found.get(one.release, one) for one in chosen]

    def _pair(self, scope: Scope, agent: str, earlier: str | None, later: str | None) -> list[Inventory]:
        releases = self._releases(scope, agent)
        after = releases[0] if later is None else _chosen(releases, later)
        if earlier is not None:
            before = _chosen(releases, earlier)
        elif older := releases[releases.index(after) + 1 :]:
            before = older[0]
        else:
            raise BadQuestionError(
                f"{agent} has no release before {after.release or NO_RELEASE} to compare it with. "
                "A release is the `service.version` of its spans."
            )
        if before is after:
            raise BadQuestionError(f"Both releases are {after.release or NO_RELEASE}. Name two that differ.")
        return [before, after]

    def _owners(self, scope: Scope, inventory: Inventory) -> dict[str, Owner]:
        histories = self._manifests.histories(scope, [inventory.release])
        history = histories.get((inventory.agent, inventory.release))
        declared = manifest.owners_by_part if history and (manifest := history[-1].manifest) else {}
        rows = self._stores.records.rows(scope, part_owners, part_owners.c.agent == inventory.agent)
        return {key: Owner(name, "manifest") for key, name in declared.items()} | {
            row.part: Owner(row.owner, "person") for row in rows
        }

    def _agent_summary(self, scope: Scope, found: list[Inventory]) -> AgentSummary:
        newest, releases = found[0], [one.summary() for one in found]
        return AgentSummary(
            name=newest.agent,
            role=next(filter(None, (one.role for one in found)), None),
            parents=newest.itself.values(PARENT),
            owner=self._owners(scope, newest).get(_ITSELF),
            runs=sum(one.runs for one in releases),
            first_seen_at=releases[-1].first_seen_at,
            last_seen_at=max(one.last_seen_at for one in releases),
            filter=runs_of(newest.agent),
            releases=releases[:MAX_RELEASES],
        )

    def _side(self, scope: Scope, inventory: Inventory) -> Side:
        chosen = AllOf((where("agent", "=", inventory.agent), where("agent_release", "=", inventory.release)))
        return Side(tallies(self._stores.engine, scope, chosen, inventory.runs), inventory.filter())

    def _notes(self, scope: Scope, sides: Sequence[Side], lag_seconds: float) -> Iterator[str]:
        if lag_seconds:
            yield f"Runs that arrived in the last {lag_seconds:,.0f} s are not counted yet."
        if (waited := self._parts.verdict_index.lag_seconds(scope)) > _USUAL_LAG_SECONDS:
            yield f"Runs that arrived in the last {waited:,.0f} s may not have their cause yet."
        if unpriced := sum(side.tallies.unpriced for side in sides):
            yield f"The mean cost leaves out {wording.counted(unpriced, 'run')} with an unpriced model."
        if not scope.may("content"):
            yield "How a prompt or a tool's definition changed is shown only with the right to content."
