"""Conditions, values and spans of time in words."""

from typing import assert_never

from butfor.server.alerts import conditions
from butfor.server.alerts.conditions import AlertCondition, MetricCondition
from butfor.server.analysis.wording import counted, listed, quoted
from butfor.server.model.metrics import Unit
from butfor.server.model.time import moment
from butfor.server.traffic.catalogue import METRICS

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))


def lasting(seconds: float) -> str:
    """In the largest unit that says it exactly, or to within a tenth."""
    for unit, length in _UNITS:
        if seconds >= 10 * length or (seconds >= length and seconds % length == 0):
            return counted(int(seconds // length), unit)
    return counted(int(seconds), "second")


def at(time_ns: int) -> str:
    return f"{moment(time_ns):%Y-%m-%d %H:%M} UTC"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def amount(value: float, unit: Unit) -> str:
    match unit:
        case "ratio":
            return f"{_number(value * 100)}%"
        case "usd":
            return f"${value:,.2f}" if value >= 0.1 or not value else f"${value:.2g}"
        case "milliseconds":
            return f"{_number(value / 1000)} s" if value >= 1000 else f"{_number(value)} ms"
        case _:
            return _number(value)


def metric_title(condition: MetricCondition) -> str:
    metric = METRICS[condition.metric]
    percentile = f" p{condition.percentile:g}" if metric.statistic == "percentile" else ""
    return metric.title + percentile + (f" of {quoted(condition.evaluator)}" if condition.evaluator else "")


def whose(labels: dict[str, str]) -> str:
    """` for workflow “refunds”`"""
    named = ((name.replace("_", " "), value) for name, value in labels.items())
    return "".join(
        f" for {name} {quoted(value, 60)}" if value else f" with no {name}" for name, value in named
    )


def headline(condition: AlertCondition) -> str:
    """A rule's name, unless it is given another."""
    match condition:
        case conditions.DuplicatedWriteCondition():
            return "A write is duplicated"
        case conditions.UnverifiedWriteCondition():
            write = f"A write by {quoted(condition.tool)}" if condition.tool else "A write"
            return f"{write} is unverified after {lasting(condition.after_seconds)}"
        case conditions.IncidentCondition(min_severity=severity):
            graver = {"low": "", "critical": " of critical severity"}
            return (
                f"An incident{graver.get(severity, f' of {severity} severity or worse')} is new or regresses"
            )
        case conditions.ThresholdCondition():
            threshold = amount(condition.threshold, METRICS[condition.metric].unit)
            return f"{metric_title(condition)} {condition.direction} {threshold}"
        case conditions.ChangeCondition():
            way = {"up": "higher", "down": "lower", "either": "higher or lower"}[condition.direction]
            return f"{metric_title(condition)} {way} than usual by a factor of {condition.factor:g}"
        case conditions.BudgetCondition():
            shares = listed([amount(share, "ratio") for share in condition.shares])
            return f"Spend reaches {shares} of {amount(condition.usd, 'usd')} a {condition.period}"
        case conditions.JudgeDisagreementCondition():
            judge = f"The judge {quoted(condition.evaluator)}" if condition.evaluator else "A judge"
            return f"{judge} disagrees with people on over {amount(condition.threshold, 'ratio')} of runs"
        case conditions.SilenceCondition():
            workflow = f"The workflow {quoted(condition.workflow)}" if condition.workflow else "A workflow"
            return f"{workflow} is silent for {lasting(condition.after_seconds)}"
    assert_never(condition)


def description(condition: AlertCondition) -> str:
    parts = [headline(condition)]
    if isinstance(condition, MetricCondition | conditions.JudgeDisagreementCondition):
        parts[0] += f" over {lasting(condition.window_seconds)}"
    if isinstance(condition, MetricCondition) and condition.hold_seconds:
        parts.append(f"for {lasting(condition.hold_seconds)} on end")
    if isinstance(condition, MetricCondition | conditions.BudgetCondition) and condition.split:
        parts.append(f"for any {condition.split.replace('_', ' ')}")
    if filter := getattr(condition, "filter", ""):
        parts.append(f"among runs where {filter}")
    return f"{', '.join(parts)}."
