"""Steps that judge: guardrails and evaluations."""

from collections.abc import Callable
from typing import Any, ClassVar, Self, Unpack, overload

from butfor.contract import attributes as names
from butfor.contract.kinds import GuardrailEnforced, GuardrailMode, GuardrailVerdict
from butfor.sdk.content import Attributes
from butfor.sdk.fields import COMMON, StepFields, Writer, Writers, content, fact, label, structure
from butfor.sdk.steps import P, R, Step
from butfor.sdk.wrapping import made


class GuardrailFields(StepFields, total=False):
    constraint: object
    target: str | None
    mode: GuardrailMode | None
    verdict: GuardrailVerdict | None
    enforced: GuardrailEnforced | None
    reason: str | None
    version: object


class GuardrailStep(Step):
    kind = "guardrail"
    is_evidence = True
    writers: ClassVar[Writers] = {
        **COMMON,
        "constraint": structure(names.GUARDRAIL_CONSTRAINT),
        "target": label(names.GUARDRAIL_TARGET),
        "mode": label(names.GUARDRAIL_MODE),
        "verdict": label(names.GUARDRAIL_VERDICT),
        "enforced": label(names.GUARDRAIL_ENFORCED),
        "reason": structure(names.GUARDRAIL_REASON),
    }

    def set(self, **fields: Unpack[GuardrailFields]) -> Self:
        return self.record(fields)

    def writer_of(self, field: str) -> Writer | None:
        if field == "version":
            return label(f"{names.ARTIFACT_PREFIX}guardrail.{self.name or self.kind}")
        return super().writer_of(field)

    def returned(self, result: object) -> None:
        if isinstance(result, bool) and not self.has("verdict"):
            self.record({"verdict": "pass" if result else "fail"})
        else:
            super().returned(result)


@overload
def guardrail(name: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def guardrail(name: str | None = None, /, **fields: Unpack[GuardrailFields]) -> GuardrailStep: ...
def guardrail(name: Any = None, /, **fields: Any) -> Any:
    """A check that your code makes. Decorating, it takes True for `pass` and False for `fail`."""
    return made(GuardrailStep, name, fields)


class EvaluationFields(StepFields, total=False):
    case: object
    score: float | None
    label: str | None
    explanation: object
    evaluator_version: object
    rubric: object
    judge_model: str | None


class EvaluationStep(Step):
    kind = "evaluation"
    is_evidence = True
    writers: ClassVar[Writers] = {
        **COMMON,
        "case": label(names.EVALUATION_CASE),
        "score": fact("gen_ai.evaluation.score.value"),
        "label": label("gen_ai.evaluation.score.label"),
        "explanation": content("gen_ai.evaluation.explanation"),
        "evaluator_version": label(names.EVALUATION_EVALUATOR_VERSION),
        "rubric": structure(names.EVALUATION_RUBRIC),
        "judge_model": label(names.EVALUATION_JUDGE_MODEL),
    }

    def set(self, **fields: Unpack[EvaluationFields]) -> Self:
        return self.record(fields)

    def describe(self, attributes: Attributes) -> str:
        attributes["gen_ai.evaluation.name"] = name = self.name or self.kind
        return name

    def returned(self, result: object) -> None:
        if isinstance(result, int | float) and not self.has("score"):
            self.record({"score": float(result)})
        else:
            super().returned(result)


@overload
def evaluation(name: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def evaluation(name: str | None = None, /, **fields: Unpack[EvaluationFields]) -> EvaluationStep: ...
def evaluation(name: Any = None, /, **fields: Any) -> Any:
    """A score by the metric `name`. Decorating, it takes a returned number for the score."""
    return made(EvaluationStep, name, fields)
