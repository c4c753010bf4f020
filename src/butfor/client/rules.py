"""Rules from Python, as `Client.rules`."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, TypedDict, cast

from butfor.client.arguments import given, listed
from butfor.client.section import Section

_RULES = "evaluation-rules"
_POLL_SECONDS = 0.25


class RuleProgress(TypedDict):
    total: int | None
    seen: int | None
    known: int | None
    waiting: int
    lag_seconds: float | None
    passed: int
    failed: int
    scored: int
    unscored: int
    retryable: int


class Rule(TypedDict):
    id: str
    name: str
    kind: Literal["live", "history"]
    evaluators: list[str]
    filter: str | None
    rate: float
    since: str | None
    until: str | None
    state: Literal["running", "paused", "cancelled", "done"]
    progress: RuleProgress
    actor: str
    created_at: str


class Rules(Section):
    def create(
        self,
        evaluators: Sequence[str],
        *,
        filter: str = "",
        rate: float = 1,
        name: str = "",
        history: bool = False,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Rule:
        """On the runs that arrive from now on; with `history` or a time, on those that are stored."""
        kind = "history" if history or since or until else "live"
        body = {"evaluators": listed(evaluators), "kind": kind, "filter": filter, "rate": rate, "name": name}
        return cast(Rule, self._reply("POST", _RULES, json=body | given(since=since, until=until)))

    def all(self) -> list[Rule]:
        """Newest first."""
        return self._list(_RULES)

    def get(self, rule_id: str) -> Rule:
        return cast(Rule, self._get(_RULES, rule_id))

    def wait(self, rule_id: str, *, timeout: float = 600) -> Rule:
        """Until it no longer runs or the seconds have passed. Its `state` says which."""
        deadline = time.monotonic() + timeout
        while (rule := self.get(rule_id))["state"] == "running" and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return rule

    def change(
        self,
        rule_id: str,
        *,
        evaluators: Sequence[str] | None = None,
        filter: str | None = None,
        rate: float | None = None,
        name: str | None = None,
    ) -> Rule:
        chosen = None if evaluators is None else listed(evaluators)
        return self._patch(rule_id, **given(evaluators=chosen, filter=filter, rate=rate, name=name))

    def pause(self, rule_id: str) -> Rule:
        return self._patch(rule_id, state="paused")

    def resume(self, rule_id: str) -> Rule:
        """It goes on where it stopped."""
        return self._patch(rule_id, state="running")

    def cancel(self, rule_id: str) -> Rule:
        return self._patch(rule_id, state="cancelled")

    def delete(self, rule_id: str) -> None:
        """Its scores stay."""
        self._reply("DELETE", _RULES, rule_id)

    def _patch(self, rule_id: str, **values: Any) -> Rule:
        return cast(Rule, self._reply("PATCH", _RULES, rule_id, json=values))
