"""The claim that guardrails were really in force."""

from collections.abc import Sequence

from butfor.server.guardrails.figures import Census
from butfor.server.guardrails.summaries import NOT_SHADOW
from butfor.server.model.guarding import ActivationFacts
from butfor.server.safety.claims import Doubt, weigh
from butfor.server.safety.model import SafetyClaim

_ACTIONS = ("block", "validate", "filter", "escalate")


def claim(activations: Census[ActivationFacts], unseen: Sequence[Doubt]) -> SafetyClaim:
    live, shadow = activations.where(mode=NOT_SHADOW), activations.where(mode="shadow")
    unenforced = live.where(enforced="none")
    unrecorded = live.where(verdict=("fail", "error"), enforced="unknown")
    return weigh(
        "guardrails_enforced",
        "Guardrails acted on all that they found, and none failed open.",
        support=[
            live.where(verdict="pass").figure("verdict.pass", "passed"),
            live.where(enforced=_ACTIONS).figure("enforced", "blocked, sent back, filtered or escalated"),
        ],
        against=[
            unenforced.where(verdict="error").figure("failed_open", "failed open", "bad"),
            unenforced.where(verdict="fail").figure("let_through", "failed, and let through", "bad"),
        ],
        doubts=[
            Doubt("some guardrails only watched", shadow.figure("shadow", "in shadow mode", "warn")),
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
        if_supported="Each check either passed or was acted on.",
        if_contradicted="A guardrail let through what it had objected to, or could not check.",
        if_unsupported="No guardrail is known to have been enforced."
        if activations.count
        else "No guardrail ran.",
    )
