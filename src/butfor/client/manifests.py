"""`Client.manifests`. A manifest is a dict with the keys of its file."""

import time
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, Literal, TypedDict, cast

from butfor.client.arguments import given
from butfor.client.section import Section

_POLL_SECONDS = 0.5

Listed = dict[str, list[str]] | None


class DeclaredGuardrail(TypedDict):
    mode: Literal["enforcing", "shadow"]
    version: list[str]
    tools: list[str]
    required: bool


class Manifest(TypedDict):
    agent: str
    release: str
    models: Listed
    prompts: Listed
    toolkits: Listed
    tools: Listed
    adapters: Listed
    indexes: Listed
    embedders: Listed
    rerankers: Listed
    policies: Listed
    flags: Listed
    guardrails: dict[str, DeclaredGuardrail]
    owners: dict[str, str]


class Declaration(TypedDict):
    agent: str
    release: str
    revision: int
    manifest: Manifest | None
    note: str
    actor: str
    declared_by: str
    declared_at: str


class SavedManifest(TypedDict):
    created: bool
    declaration: Declaration


class Drift(TypedDict):
    kind: Literal[
        "undeclared", "other_version", "guardrail_absent", "guardrail_in_shadow", "guardrail_enforcing"
    ]
    type: str
    name: str
    declared: list[str]
    seen: str | None
    runs: int
    filter: str
    summary: str


class DriftReport(TypedDict):
    agent: str
    release: str
    declaration: Declaration | None
    runs: int
    drift: list[Drift]
    is_cut: bool
    lag_seconds: float


class Manifests(Section):
    def all(self, agent: str | None = None) -> Iterator[Declaration]:
        """Those in force, the last to be declared first."""
        return self._every("manifests", agent=agent)

    def history(self, agent: str, release: str) -> Iterator[Declaration]:
        """Newest first. A revision with no manifest withdrew it."""
        return self._every("manifests", "history", agent=agent, release=release)

    def declare(self, manifest: Mapping[str, Any], *, note: str = "") -> SavedManifest:
        return cast(SavedManifest, self._reply("POST", "manifests", json={**manifest, "note": note}))

    def withdraw(self, agent: str, release: str) -> None:
        self._reply("DELETE", "manifests", params={"agent": agent, "release": release})

    def draft(
        self,
        agent: str,
        release: str | None = None,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Manifest:
        """What the runs used, by default those of the newest release."""
        which = given(agent=agent, release=release, since=since, until=until)
        return cast(Manifest, self._get("manifests", "draft", **which))

    def drift(
        self, agent: str, release: str, *, since: datetime | None = None, until: datetime | None = None
    ) -> DriftReport:
        """Each run against the revision of its time."""
        which = given(agent=agent, release=release, since=since, until=until)
        return cast(DriftReport, self._get("manifests", "drift", **which))

    def check(
        self,
        manifest: Mapping[str, Any],
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        wait: float = 60,
    ) -> DriftReport:
        """Every run of the release against this manifest.

        It waits up to `wait` seconds for the server to take in the runs that it had by this call. If it
        has not, the report's `lag_seconds` is above `wait`.
        """
        began = time.monotonic()
        while True:
            waited = time.monotonic() - began
            report: DriftReport = self._reply(
                "POST", "manifests", "checks", params=given(since=since, until=until), json=dict(manifest)
            )
            if report["lag_seconds"] <= waited or waited >= wait:
                return report
            time.sleep(_POLL_SECONDS)
