"""What scores and feedback say of a run."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from butfor.contract.feedback import Sentiment
from butfor.server.model.feedback import sentiment_of
from butfor.server.model.span import SpanRef

OUTCOMES = ("fail", "unscored", "pass", "scored")  # of several for one evaluator, the first stands for all

_DISCONTENT = frozenset(("retry", "abandonment", "escalation"))


@dataclass(slots=True)
class FailedEvaluation:
    evaluator: str
    version: str
    source: str  # check, judge, function or person
    is_opinion: bool  # a model's
    judge_model: str | None
    span: SpanRef
    value: float | None
    reason: str | None  # it takes the right to content


@dataclass(frozen=True, slots=True)
class Merit:
    """How fit scores and feedback make a run to be compared with."""

    has_failed: bool = False
    has_passed: bool = False
    feedback: Sentiment | None = None

    @property
    def rules_out(self) -> bool:
        return self.has_failed or self.feedback == "bad"

    @property
    def rank(self) -> int:
        return 0 if self.rules_out else self.has_passed + (self.feedback == "good")


@dataclass(slots=True)
class Signals:
    """The scores that stand and the feedback of one trace."""

    outcomes: dict[str, str] = field(default_factory=dict)  # by evaluator
    failed: dict[str, bool] = field(default_factory=dict)  # by evaluator, whether only a judge says so
    values: list[tuple[str, float]] = field(default_factory=list)
    labels: list[tuple[str, str]] = field(default_factory=list)
    kinds: set[str] = field(default_factory=set)
    ratings: list[float] = field(default_factory=list)

    def add_score(self, evaluator: str, source: str, outcome: str) -> None:
        self.outcomes[evaluator] = min(self.outcomes.get(evaluator, outcome), outcome, key=OUTCOMES.index)
        if outcome == "fail":
            self.failed[evaluator] = self.failed.get(evaluator, True) and source == "judge"


def _overall(ratings: Iterable[float], kinds: Collection[str]) -> Sentiment | None:
    """What a user says outweighs what they do."""
    said = set(map(sentiment_of, ratings))
    if "bad" in said or "correction" in kinds:
        return "bad"
    if "good" in said:
        return "good"
    return "bad" if _DISCONTENT.intersection(kinds) else "neutral" if kinds else None


def merit_of(traces: Collection[Signals]) -> Merit:
    outcomes = {outcome for one in traces for outcome in one.outcomes.values()}
    ratings = (rating for one in traces for rating in one.ratings)
    kinds = {kind for one in traces for kind in one.kinds}
    return Merit("fail" in outcomes, "pass" in outcomes, _overall(ratings, kinds))
