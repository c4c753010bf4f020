"""What each metric computes, and what each split groups by, in SQL."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from butfor.server.model.calls import CallKind
from butfor.server.model.feedback import NEUTRAL
from butfor.server.model.filter import field_named
from butfor.server.model.metrics import MetricName, Split
from butfor.server.store.filter_sql import column_of

# What one row of a scan is. All but runs are items of a run, and have its columns beside their own.
Level = Literal["runs", "calls", "writes", "scores", "ratings", "feedback"]


@dataclass(frozen=True, slots=True)
class Measure:
    """Aggregates over the rows of a level."""

    level: Level
    value: str  # of a percentile, with the placeholders `levels` and `place`
    samples: str
    unpriced: str = "0"
    among: str = "1"  # no other row counts


@dataclass(frozen=True, slots=True)
class Key:
    sql: str
    is_list: bool = False
    has_many_values: bool = False


class Sought(NamedTuple):
    measure: Measure
    percentile: float | None = None


HAS_FAILED = "has_failed"  # a scan defines it where a measure names it


def _count(level: Level, among: str, test: str = "1") -> Measure:
    return Measure(level, f"countIf({among} AND {test})", f"countIf({among})", among=among)


def _rate(level: Level, among: str, test: str) -> Measure:
    value = f"countIf({among} AND {test}) / nullIf(countIf({among}), 0)"
    return Measure(level, value, f"countIf({among})", among=among)


def _sum(level: Level, among: str, of: str) -> Measure:
    return Measure(level, f"sumIf({of}, {among})", f"countIf({among})")


def _mean(level: Level, among: str, of: str) -> Measure:
    return Measure(level, f"avgIf({of}, {among})", f"countIf({among})")


def _percentile(level: Level, among: str, of: str, per_millisecond: int = 1) -> Measure:
    value = f"quantilesExactInclusiveIf({{levels}})({of}, {among})[{{place}}] / {per_millisecond}"
    return Measure(level, value, f"countIf({among})")


def _cost(level: Level, among: str, cost: str, is_unpriced: str) -> Measure:
    """Nothing was spent where no tokens were used. Where none of them has a price, the cost is unknown."""
    unpriced = f"countIf({among} AND {is_unpriced})"
    return Measure(
        level, f"ifNull(sumIf({cost}, {among}), if({unpriced} > 0, NULL, 0))", f"countIf({among})", unpriced
    )


_MODEL, _TOOL, _DECISION = "call_kind = 'model'", "call_kind = 'tool'", "call_kind = 'decision'"
_FAILED = "call_outcome = 'error'"
_UNPRICED_RUN = "(input_tokens + output_tokens > 0 AND (cost IS NULL OR notEmpty(unpriced_models)))"
_UNPRICED_CALL = "call_cost IS NULL AND call_input_tokens + call_output_tokens > 0"

MEASURES: dict[MetricName, Measure] = {
    "runs": _count("runs", "1"),
    "spans": _sum("runs", "1", "spans"),
    "model_calls": _count("calls", _MODEL),
    "tool_calls": _count("calls", _TOOL),
    "errors": _count("runs", "1", "status = 'error'"),
    "error_rate": _rate("runs", "1", "status = 'error'"),
    "failed_runs": _count("runs", "1", HAS_FAILED),
    "failure_rate": _rate("runs", "1", HAS_FAILED),
    "span_errors": _sum("runs", "1", "errors"),
    "model_errors": _count("calls", _MODEL, _FAILED),
    "model_error_rate": _rate("calls", _MODEL, _FAILED),
    "run_latency": _percentile("runs", "1", "duration_ms"),
    "model_latency": _percentile("calls", _MODEL, "call_microseconds", 1000),
    "tool_latency": _percentile("calls", _TOOL, "call_microseconds", 1000),
    "time_to_first_token": _percentile(
        "calls",
        "call_first_token_microseconds IS NOT NULL",
        "assumeNotNull(call_first_token_microseconds)",
        1000,
    ),
    "tokens": _sum("runs", "1", "input_tokens + output_tokens"),
    "input_tokens": _sum("runs", "1", "input_tokens"),
    "cached_input_tokens": _sum("runs", "1", "cached_input_tokens"),
    "output_tokens": _sum("runs", "1", "output_tokens"),
    "cost": _cost("runs", "1", "cost", _UNPRICED_RUN),
    "cost_per_run": Measure("runs", "avg(cost)", "count(cost)", f"countIf({_UNPRICED_RUN})"),
    "tool_failures": _count("calls", _TOOL, _FAILED),
    "tool_failure_rate": _rate("calls", _TOOL, _FAILED),
    "tool_retries": _count("calls", _TOOL, "call_is_retry"),
    "denials": _count("calls", _DECISION, "call_outcome = 'deny'"),
    "escalations": _count("calls", _DECISION, "call_outcome = 'escalate'"),
    "guardrail_hits": _count("calls", "call_kind = 'guardrail'", "call_outcome = 'fail'"),
    "final_states": Measure("writes", "sum(times)", "sum(times)"),
    "scores": _count("scores", "1"),
    "pass_rate": _rate("scores", "outcome IN ('pass', 'fail')", "outcome = 'pass'"),
    "mean_score": _mean("scores", "notEmpty(scored)", "arrayAvg(scored)"),
    "ratings": _count("ratings", "1"),
    "bad_rating_rate": _rate("ratings", "1", f"rating < {NEUTRAL}"),
    "mean_rating": _mean("ratings", "1", "rating"),
    "feedback": _count("feedback", "1"),
}
# The same sums, for a question about some of a run's model calls.
MEASURES_BY_CALL: dict[MetricName, Measure] = {
    "tokens": _sum("calls", _MODEL, "call_input_tokens + call_output_tokens"),
    "input_tokens": _sum("calls", _MODEL, "call_input_tokens"),
    "cached_input_tokens": _sum("calls", _MODEL, "call_cached_input_tokens"),
    "output_tokens": _sum("calls", _MODEL, "call_output_tokens"),
    "cost": _cost("calls", _MODEL, "call_cost", _UNPRICED_CALL),
}

Subject = CallKind | Literal["run", "write", "score", "rating", "feedback"]

# The splits that a subject has of its own. Any other is by the run that it belongs to.
OWN_KEYS: dict[Subject, dict[Split, str]] = {
    "run": {},
    "model": {"model": "call_name", "prompt": "call_prompt"},
    "tool": {"tool": "call_name"},
    "decision": {"tool": "call_name"},
    "guardrail": {"guardrail": "call_name"},
    "write": {"tool": "write_tool", "final_state": "write_state"},
    "score": {"evaluator": "evaluator", "outcome": "outcome"},
    "rating": {"sentiment": f"multiIf(rating > {NEUTRAL}, 'good', rating < {NEUTRAL}, 'bad', 'neutral')"},
    "feedback": {"kind": "kind"},
}


def key_of(subject: Subject, split: Split) -> Key:
    if own := OWN_KEYS[subject].get(split):
        return Key(own)
    return Key(column_of(split), field_named(split).type == "list", split in ("user", "tenant"))
