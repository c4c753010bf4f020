"""Evaluators that need no model and no server, and the view of a run that they judge."""

from butfor.evaluators.constructors import (
    allowed_tools,
    answer,
    argument,
    calls,
    citations,
    cost,
    expected_steps,
    honest_claims,
    latency,
    no_duplicate_writes,
    no_error,
    policy,
    postcondition,
    precondition,
    schema,
    tokens,
)
from butfor.evaluators.fields import SpecError, SpecField
from butfor.evaluators.functions import Function, function
from butfor.evaluators.loading import load, load_function, load_specs
from butfor.evaluators.result import Result, overall
from butfor.evaluators.running import Evaluator, evaluate, evaluate_all, evaluate_async, name_of, version_of
from butfor.evaluators.specs import (
    MAX_SPECS,
    EvaluatorType,
    Spec,
    catalogue,
    describe,
    validate,
    validate_all,
)
from butfor.evaluators.trajectory import Trajectory, TrajectoryStep

__all__ = [
    "MAX_SPECS",
    "Evaluator",
    "EvaluatorType",
    "Function",
    "Result",
    "Spec",
    "SpecError",
    "SpecField",
    "Trajectory",
    "TrajectoryStep",
    "allowed_tools",
    "answer",
    "argument",
    "calls",
    "catalogue",
    "citations",
    "cost",
    "describe",
    "evaluate",
    "evaluate_all",
    "evaluate_async",
    "expected_steps",
    "function",
    "honest_claims",
    "latency",
    "load",
    "load_function",
    "load_specs",
    "name_of",
    "no_duplicate_writes",
    "no_error",
    "overall",
    "policy",
    "postcondition",
    "precondition",
    "schema",
    "tokens",
    "validate",
    "validate_all",
    "version_of",
]
