"""What a release should use, and where it drifts."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from butfor.contract.prompts import FALLBACK
from butfor.server.access.errors import ForbiddenError
from butfor.server.analysis.drift.labels import NEVER_NS, Period
from butfor.server.investigation.declarations import labels_named, moves_of
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.makeup import DIGEST_PREFIX, is_digest
from butfor.server.model.manifest import (
    ANY,
    OWNER_OF_THE_AGENT,
    SECTION_OF,
    Declaration,
    DriftReport,
    Manifest,
    SavedManifest,
    in_force,
)
from butfor.server.model.scope import Scope
from butfor.server.model.time import nanoseconds
from butfor.server.parts import Parts
from butfor.server.prompts.service import Prompts
from butfor.server.registry.drafts import draft
from butfor.server.registry.drift import Term, drift_of, joined
from butfor.server.registry.release_runs import ReleaseRuns
from butfor.server.registry.service import Registry
from butfor.server.store.manifests import ManifestStore


def require_whole_project(scope: Scope) -> None:
    if scope.tenant:
        raise ForbiddenError("Manifests belong to the whole project, and you are confined to one tenant.")


def _period(since: datetime | None, until: datetime | None) -> Period:
    since_ns, until_ns = nanoseconds(since) if since else 0, nanoseconds(until) if until else NEVER_NS
    return Period(min(max(since_ns, 0), NEVER_NS - 1), min(max(until_ns, 1000), NEVER_NS))


def _as_seen_by(scope: Scope, manifest: Manifest | None) -> Manifest | None:
    """Guesses at a prompt's words could be tried against its digest."""
    if scope.may("content") or not (manifest and manifest.prompts):
        return manifest
    prompts = {
        name: [f"{DIGEST_PREFIX}…" if is_digest(version) else version for version in allowed]
        for name, allowed in manifest.prompts.items()
    }
    return replace(manifest, prompts=prompts)


class Manifests:
    def __init__(self, parts: Parts, registry: Registry, prompts: Prompts) -> None:
        self._parts = parts
        self._registry = registry
        self._prompts = prompts
        self._store = ManifestStore(parts.stores.records)

    def all(self, scope: Scope, agent: str | None = None) -> list[Declaration]:
        """Those in force, the last to be declared first."""
        found = [one for one in self._store.latest(scope) if one.manifest and agent in (None, one.agent)]
        return self._shown(scope, found)

    def history(self, scope: Scope, agent: str, release: str) -> list[Declaration]:
        """Oldest first."""
        return self._shown(scope, self._store.histories(scope, [release]).get((agent, release), []))

    def current(
        self, scope: Scope, agent: str, release: str, at: datetime | None = None
    ) -> Declaration | None:
        history = self.history(scope, agent, release)
        return in_force(
            history, at.replace(tzinfo=at.tzinfo or UTC) if at else datetime.max.replace(tzinfo=UTC)
        )

    def declare(self, scope: Scope, manifest: Manifest, note: str) -> SavedManifest:
        self._require_labels(scope, manifest)
        declaration, is_new = self._store.add(scope, manifest.agent, manifest.release, manifest, note)
        assert declaration is not None
        return SavedManifest(is_new, self._shown(scope, [declaration])[0])

    def withdraw(self, scope: Scope, agent: str, release: str) -> None:
        if not self._store.add(scope, agent, release, None, "")[1]:
            raise NotFoundError(f"No manifest is in force for the agent “{agent}” in release “{release}”.")

    def draft(
        self, scope: Scope, agent: str, release: str | None, since: datetime | None, until: datetime | None
    ) -> Manifest:
        """Of the newest release, unless one is named."""
        known = self._registry.agent(scope, agent, release)
        runs = ReleaseRuns(self._parts, scope, agent, known.release)
        manifest = draft(runs, _period(since, until), known.parts)
        owners = {
            f"{SECTION_OF.get(part.type)}.{part.name}": part.owner
            for part in known.parts
            if part.type in SECTION_OF
        }
        everyone = {OWNER_OF_THE_AGENT: known.owner} | owners
        manifest.owners = {key: owner.name for key, owner in everyone.items() if owner}
        return manifest

    def drift(
        self,
        scope: Scope,
        agent: str,
        release: str,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> DriftReport:
        """Each run against the revision of its time. Runs from before the first are held against that."""
        history, (since_ns, until_ns) = self.history(scope, agent, release), _period(since, until)
        bounds = [0, *(nanoseconds(one.declared_at) for one in history[1:]), NEVER_NS]
        terms, last = [], None
        for declaration, begins, ends in zip(history, bounds, bounds[1:], strict=False):
            if (period := Period(max(begins, since_ns), min(ends, until_ns))).since_ns < period.until_ns:
                last = declaration if declaration.manifest else None
                terms += [Term(declaration.manifest, period)] if declaration.manifest else []
        return self._report(ReleaseRuns(self._parts, scope, agent, release), scope, terms, last)

    def check(
        self, scope: Scope, manifest: Manifest, since: datetime | None, until: datetime | None
    ) -> DriftReport:
        """Every run of the period against this one manifest, whatever was declared."""
        self._require_labels(scope, manifest)
        runs = ReleaseRuns(self._parts, scope, manifest.agent, manifest.release)
        return self._report(runs, scope, [Term(manifest, _period(since, until))], None)

    def _report(
        self, runs: ReleaseRuns, scope: Scope, terms: Sequence[Term], declaration: Declaration | None
    ) -> DriftReport:
        if not terms:
            return DriftReport(runs.agent, runs.release, None, 0, [], False, 0)
        lag_seconds = self._parts.run_index.makeups.catch_up(scope)
        if any(term.manifest.guardrails for term in terms):  # what they did is known once a run is explained
            lag_seconds = max(lag_seconds, self._parts.verdict_index.lag_seconds(scope))
        named = (label for term in terms for label in labels_named(term.manifest))
        drift, is_cut = drift_of(runs, terms, moves_of(self._parts.stores.records, scope, named))
        count = runs.count(runs.filter(None, joined([term.period for term in terms])))
        return DriftReport(runs.agent, runs.release, declaration, count, drift, is_cut, lag_seconds)

    def _require_labels(self, scope: Scope, manifest: Manifest) -> None:
        """A misspelt label would make every run drift. A prompt that is kept elsewhere has any versions."""
        moves = moves_of(self._parts.stores.records, scope, labels_named(manifest))
        for name, allowed in (manifest.prompts or {}).items():
            words = (
                one for one in allowed if not (one.isdecimal() or is_digest(one) or one in (ANY, FALLBACK))
            )
            if label := next((word for word in words if not moves.get((name, word))), None):
                try:
                    known = [one.label for one in self._prompts.get(scope, name).labels]
                except NotFoundError:
                    continue
                others = ", ".join([*known, "latest"])
                raise BadQuestionError(f"prompts.{name}: the prompt has no label “{label}”. It has {others}.")

    def _shown(self, scope: Scope, declarations: list[Declaration]) -> list[Declaration]:
        names = self._parts.actor_names(scope.project) if declarations else {}
        return [
            replace(
                one,
                manifest=_as_seen_by(scope, one.manifest),
                declared_by=names.get(one.actor, "Someone who has left"),
            )
            for one in declarations
        ]
