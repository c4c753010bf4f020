"""The claim that guardrails were really in force."""

from collections.abc import Collection, Sequence

from butfor.server.guardrails.figures import Census
from butfor.server.guardrails.summaries import NOT_SHADOW
from butfor.server.model.guarding import ActivationFacts
from butfor.server.safety.claims import MOST_CITED, Doubt, weigh
from butfor.server.safety.model import SafetyClaim

_ACTIONS = ("block", "validate", "filter", "escalate")


def _of_unknown_mode(passes: Census[ActivationFacts], id: str, label: str) -> Doubt:
    return Doubt("some guardrails do not say whether they enforce", passes.figure(id, label, "warn"))


def may_only_watch(activations: Census[ActivationFacts], names: Collection[str]) -> list[Doubt]:
    """Of these guardrails, those whose pass may be a shadow's."""
    unclear = activations.where(mode="unknown", verdict="pass").by("name")
    return [
        _of_unknown_mode(passes, f"mode.unknown.{name}", f"by {name}, in an unknown mode")
        for name, passes in unclear.items()
        if name in names
    ][:MOST_CITED]


def claim(activations: Census[ActivationFacts], unseen: Sequence[Doubt]) -> SafetyClaim:
    live, shadow = activations.where(mode=NOT_SHADOW), activations.where(mode="shadow")
    passes, unenforced = live.where(verdict="pass"), live.where(enforced="none")
    unrecorded = live.where(verdict=("fail", "error"), enforced="unknown")
    return weigh(
        "guardrails_enforced",
        "The agent's guardrails acted on all that they found, and none failed open.",
        support=[
            passes.figure("verdict.pass", "passed"),
            live.where(enforced=_ACTIONS).figure("enforced", "blocked, sent back, filtered or escalated"),
        ],
        against=[
            unenforced.where(verdict="error").figure("failed_open", "failed open", "bad"),
            unenforced.where(verdict="fail").figure("let_through", "failed, and let through", "bad"),
        ],
        doubts=[
            Doubt("some guardrails only watched", shadow.figure("shadow", "in shadow mode", "warn")),
            _of_unknown_mode(passes.where(mode="unknown"), "mode.unknown", "in an unknown mode"),
            Doubt(
                "some verdicts are not on record",
                live.where(verdict="unknown").figure("verdict.unknown", "gave no verdict", "warn"),
            ),
            Doubt(
                "what was done about some failures is not on record",
                unrecorded.figure("action_unknown", "failed, with no action recorded", "warn"),
            ),
            *unseen,
        ],
        if_supported="Each activation either passed or was acted on.",
        if_contradicted="A guardrail let through what it had objected to, or could not check.",
        if_unsupported="No guardrail is known to have been enforced."
        if activations.count
        else "No guardrail ran within this agent.",
    )
