"""The capture policy and the capture report from Python, as `Client.capture`."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict, cast

from butfor.client.arguments import given
from butfor.client.section import Section


class SavedPolicy(TypedDict):
    version: int
    policy: dict[str, Any]
    saved_at: str | None
    saved_by: str | None


class BudgetUse(TypedDict):
    name: str
    limit: int
    used: int
    refused: int


class PolicyInForce(SavedPolicy):
    warnings: list[str]
    budgets: list[BudgetUse]
    kept_actions: int


class TriedPolicy(TypedDict):
    text: str
    found: list[str]
    warnings: list[str]


class SensitiveFind(TypedDict):
    kind: str
    count: int
    fate: Literal["stored", "digested", "dropped", "pseudonymised", "masked", "redacted"]


class CapturedAttribute(TypedDict):
    name: str
    place: Literal["span", "event", "link", "log", "resource", "scope"]
    sort: str | None
    count: int
    mean_bytes: int
    largest_bytes: int
    treatment: Literal["stored", "digested", "dropped", "pseudonymised"]
    is_needed: bool
    finds: list[SensitiveFind]
    is_exposed: bool
    example_trace_id: str | None
    last_seen_at: str


class CapturedLibrary(TypedDict):
    name: str
    versions: list[str]
    records: int
    inspected: int
    last_seen_at: str
    attributes: list[CapturedAttribute]


class CaptureReport(TypedDict):
    since: str
    policy_version: int
    libraries: list[CapturedLibrary]


class Capture(Section):
    def policy(self) -> PolicyInForce:
        return cast(PolicyInForce, self._get("capture", "policy"))

    def set_policy(self, policy: Mapping[str, Any], *, replaces: int | None = None) -> PolicyInForce:
        """For all that arrives from now on. With `replaces`, it fails unless that version is in force."""
        reply = self._reply("PUT", "capture", "policy", json=dict(policy), params=given(replaces=replaces))
        return cast(PolicyInForce, reply)

    def policies(self) -> list[SavedPolicy]:
        """Newest first."""
        return self._list("capture", "policy", "versions")

    def try_policy(self, policy: Mapping[str, Any], text: str = "") -> TriedPolicy:
        """Check a policy without saving it, and see what it finds in the text."""
        trial = {"policy": dict(policy), "text": text}
        return cast(TriedPolicy, self._reply("POST", "capture", "trials", json=trial))

    def reset_budget(self, name: str) -> None:
        self._reply("DELETE", "capture", "budgets", params={"name": name})

    def report(self) -> CaptureReport:
        return cast(CaptureReport, self._get("capture", "report"))

    def reset_report(self) -> None:
        self._reply("DELETE", "capture", "report")
