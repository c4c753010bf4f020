"""What each version of each guardrail did."""

from dataclasses import dataclass
from itertools import islice

from butfor.server.guardrails.figures import Census, Figure, Tone
from butfor.server.model.guarding import ActivationFacts

MAX_GUARDRAILS = 500

_ENFORCED: dict[str, tuple[str, Tone]] = {
    "block": ("blocked", "plain"),
    "validate": ("sent back", "plain"),
    "filter": ("filtered", "plain"),
    "escalate": ("escalated", "plain"),
}
_WOULD_HAVE = {
    "block": "would have blocked",
    "validate": "would have sent back",
    "filter": "would have filtered",
    "escalate": "would have escalated",
    "unknown": "would have acted",
}
NOT_SHADOW = ("enforcing", "unknown")


@dataclass(slots=True)
class GuardrailSummary:
    name: str
    version: str | None
    agents: list[str]  # within which it ran
    modes: list[str]  # enforcing, shadow or unknown; the most frequent first
    targets: list[str]
    activations: Figure
    passed: Figure
    failed: Figure
    errors: Figure
    unknown: Figure  # its span gives no verdict
    enforced: list[Figure]  # one for each action that it took
    unenforced: list[Figure]  # failures and errors on which nothing is known to have been done


def unenforced(activations: Census[ActivationFacts]) -> list[Figure]:
    shadow = activations.where(mode="shadow", verdict="fail").by("on_fail")
    live = activations.where(mode=NOT_SHADOW)
    figures = [
        *(found.figure(f"shadow.{action}", _WOULD_HAVE[action], "warn") for action, found in shadow.items()),
        live.where(verdict="error", enforced="none").figure("failed_open", "failed open", "bad"),
        live.where(verdict="fail", enforced="none").figure("let_through", "failed, and let through", "bad"),
        live.where(verdict=("fail", "error"), enforced="unknown").figure(
            "action_unknown", "with no action recorded", "warn"
        ),
    ]
    return [figure for figure in figures if figure.count]


def _summary(name: str, version: str, found: Census[ActivationFacts]) -> GuardrailSummary:
    return GuardrailSummary(
        name=name,
        version=version or None,
        agents=list(found.by("agent")),
        modes=list(found.by("mode")),
        targets=list(found.by("target")),
        activations=found.figure("activations", "activations"),
        passed=found.where(verdict="pass").figure("verdict.pass", "passed"),
        failed=found.where(verdict="fail").figure("verdict.fail", "failed"),
        errors=found.where(verdict="error").figure("verdict.error", "could not check", "warn"),
        unknown=found.where(verdict="unknown").figure("verdict.unknown", "gave no verdict", "warn"),
        enforced=found.figures("enforced", _ENFORCED),
        unenforced=unenforced(found),
    )


def summaries(activations: Census[ActivationFacts]) -> tuple[list[GuardrailSummary], int]:
    """The most active first, and how many more versions there are."""
    versions = (
        (name, version, found)
        for name, of_name in activations.by("name").items()
        for version, found in of_name.by("version").items()
    )
    listed = [_summary(*one) for one in islice(versions, MAX_GUARDRAILS)]
    return listed, len({(facts.name, facts.version) for facts in activations.found}) - len(listed)
