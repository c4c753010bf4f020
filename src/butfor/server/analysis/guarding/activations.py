"""What a guardrail's span says. What it leaves out is unknown, and never a pass."""

from dataclasses import dataclass
from typing import Any

from butfor.contract import attributes
from butfor.server.analysis.graph.steps import Step
from butfor.server.model.guarding import GUARDING_CHOICES, ActivationFacts
from butfor.server.model.span import Span

REFUSING = ("block", "validate")


def _word(span: Span, attribute: str) -> Any:
    said = span.details.get(attribute, "").lower()
    return said if said in GUARDING_CHOICES[attribute.removeprefix("butfor.")] else "unknown"


def facts_of(span: Span) -> ActivationFacts:
    name = span.details.get(attributes.GUARDRAIL_NAME) or span.name
    verdict, enforced = _word(span, attributes.GUARDRAIL_VERDICT), _word(span, attributes.GUARDRAIL_ENFORCED)
    mode = _word(span, attributes.GUARDRAIL_MODE)
    if verdict == "unknown" and span.status == "error" and enforced in ("none", "unknown"):
        verdict = "error"
    return ActivationFacts(
        name=name,
        version=span.artifacts.get(f"guardrail.{name}", ""),
        mode=mode,
        target=_word(span, attributes.GUARDRAIL_TARGET),
        verdict=verdict,
        enforced="none" if enforced == "unknown" and (verdict == "pass" or mode == "shadow") else enforced,
        on_fail=_word(span, attributes.GUARDRAIL_ON_FAIL),
    )


@dataclass(frozen=True, eq=False)
class Activation:
    step: Step
    facts: ActivationFacts

    @property
    def name(self) -> str:
        return self.facts.name

    @property
    def position(self) -> int:
        return self.step.position

    @property
    def digest(self) -> str:
        return self.step.detail(attributes.GUARDRAIL_DIGEST)

    @property
    def subject(self) -> str:
        return self.step.detail(attributes.GUARDRAIL_SUBJECT)

    @property
    def refuses(self) -> bool:
        return self.facts.enforced in REFUSING

    @property
    def holds(self) -> bool:
        """Whether the call may not go on, at least until a person says so."""
        return self.refuses or self.facts.enforced == "escalate"


def activations_of(steps: list[Step]) -> list[Activation]:
    return [Activation(step, facts_of(step.span)) for step in steps if step.span.kind == "guardrail"]
