"""The metrics that can be asked for."""

from dataclasses import dataclass
from typing import Literal

from butfor.server.model.calls import EVIDENCE_KINDS
from butfor.server.model.metrics import Metric, MetricName, Split, Statistic, Unit
from butfor.server.store.measures import OWN_KEYS, Subject

_OF_RUNS: tuple[Split, ...] = (
    *("workflow", "release", "model", "prompt", "tool", "tenant", "user"),
    *("service", "environment", "status"),
)
_SEVERAL_A_RUN: tuple[Split, ...] = ("model", "prompt", "tool")
_OF_COUNTS_ONLY: tuple[Split, ...] = ("outcome", "sentiment")
_USUAL_SPLITS: dict[Subject, Split] = {
    "guardrail": "guardrail",
    "write": "final_state",
    "score": "evaluator",
    "feedback": "kind",
}
_ERROR, _FAILED, _CALL_ERROR = "status = error", "(status = error or cause != none)", "call.outcome = error"


@dataclass(frozen=True, slots=True)
class Definition:
    title: str
    description: str
    subject: Subject  # what is counted or measured
    unit: Unit = "count"
    statistic: Statistic = "sum"
    only: str = ""  # a filter for the subjects that count
    trouble: str = ""  # of a rate, a filter for those that went wrong
    worse: Literal["higher", "lower"] | None = None


def _bad(title: str, description: str, subject: Subject, only: str) -> Definition:
    return Definition(title, description, subject, only=only, worse="higher")


def _rate(title: str, description: str, subject: Subject, trouble: str) -> Definition:
    return Definition(title, description, subject, "ratio", "rate", trouble=trouble, worse="higher")


def _latency(title: str, description: str, subject: Subject, only: str = "") -> Definition:
    return Definition(title, description, subject, "milliseconds", "percentile", only, worse="higher")


_GROUPS: dict[str, dict[MetricName, Definition]] = {
    "Volume": {
        "runs": Definition("Runs", "Traces that started.", "run"),
        "spans": Definition("Spans", "The spans of those runs.", "run"),
        "model_calls": Definition("Model calls", "Calls to a model, embeddings included.", "model"),
        "tool_calls": Definition("Tool calls", "Calls to a tool, and attempts at an action.", "tool"),
    },
    "Errors": {
        "errors": _bad("Errors", "Runs that ended in an error.", "run", _ERROR),
        "error_rate": _rate("Error rate", "The share of runs that ended in an error.", "run", _ERROR),
        "failed_runs": _bad(
            "Failed runs", "Runs that ended in an error or have a root cause.", "run", _FAILED
        ),
        "failure_rate": _rate(
            "Failure rate", "The share of runs with an error or a root cause.", "run", _FAILED
        ),
        "span_errors": _bad(
            "Failed spans", "Spans that failed, even if the run recovered.", "run", "errors > 0"
        ),
        "model_errors": _bad("Model errors", "Model calls that failed.", "model", _CALL_ERROR),
        "model_error_rate": _rate(
            "Model error rate", "The share of model calls that failed.", "model", _CALL_ERROR
        ),
    },
    "Latency": {
        "run_latency": _latency("Run latency", "From a run's first start to its last end.", "run"),
        "model_latency": _latency("Model latency", "How long model calls took.", "model"),
        "tool_latency": _latency("Tool latency", "How long tool calls took.", "tool"),
        "time_to_first_token": _latency(
            "Time to first token", "Of the model calls that report it.", "model", "call.first_token >= 0ms"
        ),
    },
    "Tokens and cost": {
        "tokens": Definition("Tokens", "Input and output tokens together.", "model", "tokens"),
        "input_tokens": Definition("Input tokens", "With the cached ones.", "model", "tokens"),
        "cached_input_tokens": Definition(
            "Cached tokens", "Input tokens read from a cache.", "model", "tokens"
        ),
        "output_tokens": Definition("Output tokens", "With those for reasoning.", "model", "tokens"),
        "cost": Definition("Cost", "Of the model calls that have a price.", "model", "usd", worse="higher"),
        "cost_per_run": Definition(
            "Cost per run",
            "The mean over runs that have a cost.",
            "run",
            "usd",
            "mean",
            "cost >= 0",
            worse="higher",
        ),
    },
    "Tools": {
        "tool_failures": _bad(
            "Tool failures", "Tool calls that failed or were rejected.", "tool", _CALL_ERROR
        ),
        "tool_failure_rate": _rate(
            "Tool failure rate", "The share of tool calls that failed.", "tool", _CALL_ERROR
        ),
        "tool_retries": _bad(
            "Tool retries", "Tool calls that repeat a failed one.", "tool", "call.retry = true"
        ),
    },
    "Actions": {
        "denials": _bad("Denials", "Decisions that denied an action.", "decision", "call.outcome = deny"),
        "escalations": _bad(
            "Escalations", "Decisions that asked a person.", "decision", "call.outcome = escalate"
        ),
        "guardrail_hits": _bad("Guardrail hits", "Checks that failed.", "guardrail", "call.outcome = fail"),
        "final_states": Definition(
            "Final states",
            "Writes that were sent, by what is true now.",
            "write",
            only="write.outcome = sent",
        ),
    },
    "Scores": {
        "scores": Definition("Scores", "One for each run and each evaluator that looked at it.", "score"),
        "pass_rate": Definition(
            "Pass rate", "Passes among passes and failures.", "score", "ratio", "rate", worse="lower"
        ),
        "mean_score": Definition("Mean score", "Of the scores that have a value.", "score", "number", "mean"),
    },
    "Feedback": {
        "ratings": Definition("Ratings", "Ratings that users gave.", "rating"),
        "bad_rating_rate": _rate(
            "Bad ratings", "The share of ratings that are bad.", "rating", "feedback.rating = bad"
        ),
        "mean_rating": Definition("Mean rating", "From 0 to 1.", "rating", "number", "mean", worse="lower"),
        "feedback": Definition("Feedback", "One for each run and each kind of feedback on it.", "feedback"),
    },
}


def _metric(name: MetricName, group: str, defined: Definition) -> Metric:
    own = [
        split
        for split in OWN_KEYS[defined.subject]
        if defined.statistic == "sum" or split not in _OF_COUNTS_ONLY
    ]
    is_judged = defined.subject in ("write", "score", "rating", "feedback") or _FAILED in (
        defined.only,
        defined.trouble,
    )
    return Metric(
        name=name,
        title=defined.title,
        group=group,
        description=defined.description,
        unit=defined.unit,
        statistic=defined.statistic,
        splits=tuple(dict.fromkeys((*_OF_RUNS, *own))),
        overlapping_splits=tuple(split for split in _SEVERAL_A_RUN if split not in own),
        usual_split="sentiment" if name == "ratings" else _USUAL_SPLITS.get(defined.subject),
        worse=defined.worse,
        needs_evidence=is_judged or defined.subject in EVIDENCE_KINDS,
    )


DEFINITIONS = {name: defined for group in _GROUPS.values() for name, defined in group.items()}
METRICS = {name: _metric(name, title, one) for title, group in _GROUPS.items() for name, one in group.items()}
