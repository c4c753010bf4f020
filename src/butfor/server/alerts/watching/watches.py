"""Hands each kind of condition to its watch."""

from typing import assert_never

from butfor.server.alerts import conditions
from butfor.server.alerts.conditions import AlertCondition, MetricCondition
from butfor.server.alerts.lifecycle import Sighting
from butfor.server.alerts.watching.budgets import BudgetWatch
from butfor.server.alerts.watching.judges import JudgeWatch
from butfor.server.alerts.watching.look import Episode, Look, Seen
from butfor.server.alerts.watching.measures import MetricWatch
from butfor.server.alerts.watching.runs import RunWatch
from butfor.server.alerts.watching.silence import SilenceWatch
from butfor.server.alerts.watching.windows import question_of
from butfor.server.evaluation.service import Evaluation
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.traffic.catalogue import METRICS
from butfor.server.traffic.metrics import Metrics


class Watches:
    def __init__(self, parts: Parts, metrics: Metrics, evaluation: Evaluation) -> None:
        self._parts, self._metrics, self._evaluation = parts, metrics, evaluation
        self._runs, self._silence = RunWatch(parts), SilenceWatch(parts)
        self._measures, self._budgets = MetricWatch(metrics), BudgetWatch(metrics)
        self._judges = JudgeWatch(evaluation)

    def check(self, scope: Scope, condition: AlertCondition) -> None:
        """A mistake is refused while someone is there to read about it."""
        if isinstance(condition, conditions.JudgeDisagreementCondition):
            if (name := condition.evaluator) and self._evaluation.scores.evaluators.get(
                scope, name
            ).type != "judge":
                raise BadQuestionError(f"“{name}” is no judge, so people do not label runs for it.")
            return
        if isinstance(condition, MetricCondition | conditions.BudgetCondition):
            self._metrics.check(scope, question_of(condition))
        if isinstance(condition, conditions.ThresholdCondition):
            is_rate, threshold = METRICS[condition.metric].unit == "ratio", condition.threshold
            if is_rate and not 0 <= threshold <= 1:
                raise BadQuestionError(f"{condition.metric} runs from 0 to 1. For 5%, give 0.05.")
        chosen = self._parts.run_lists.filter(scope, Selection(condition.filter))
        if condition.filter:  # the store refuses some filters that the language takes
            self._parts.stores.runs.page(scope, chosen, "newest", None, 1)

    def now(self, look: Look) -> Seen[Sighting]:
        match condition := look.rule.condition:
            case conditions.DuplicatedWriteCondition():
                return self._runs.duplicates(look, condition)
            case conditions.UnverifiedWriteCondition():
                return self._runs.unverified(look, condition)
            case conditions.IncidentCondition():
                return self._runs.incidents(look, condition)
            case conditions.ThresholdCondition() | conditions.ChangeCondition():
                return self._measures.now(look, condition)
            case conditions.BudgetCondition():
                return self._budgets.now(look, condition)
            case conditions.JudgeDisagreementCondition():
                return self._judges.now(look, condition)
            case conditions.SilenceCondition():
                return self._silence.now(look, condition)
        assert_never(condition)

    def past(self, look: Look, since_ns: int) -> Seen[Episode]:
        match condition := look.rule.condition:
            case conditions.DuplicatedWriteCondition():
                return self._runs.past_duplicates(look, condition, since_ns)
            case conditions.UnverifiedWriteCondition():
                return self._runs.past_unverified(look, condition, since_ns)
            case conditions.IncidentCondition():
                return self._runs.past_incidents(look, condition, since_ns)
            case conditions.ThresholdCondition() | conditions.ChangeCondition():
                return self._measures.past(look, condition, since_ns)
            case conditions.BudgetCondition():
                return self._budgets.past(look, condition, since_ns)
            case conditions.JudgeDisagreementCondition():
                return self._judges.past(look, condition, since_ns)
            case conditions.SilenceCondition():
                return self._silence.past(look, condition, since_ns)
        assert_never(condition)
