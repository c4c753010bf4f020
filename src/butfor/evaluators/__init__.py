"""Evaluators that need no model and no server, and the view of a run that they judge."""

from typing import TYPE_CHECKING

from butfor.evaluators import constructors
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
from butfor.evaluators.loading import load as load
from butfor.evaluators.loading import load_specs as load_specs
from butfor.evaluators.result import Result, overall
from butfor.evaluators.running import Evaluator, evaluate, evaluate_all, evaluate_async
from butfor.evaluators.running import name_of as name_of
from butfor.evaluators.running import version_of as version_of
from butfor.evaluators.specs import EvaluatorType, Spec, catalogue, describe, validate
from butfor.evaluators.specs import validate_all as validate_all
from butfor.evaluators.trajectory import Trajectory, TrajectoryStep

# The other names here are for Butfor's own parts, and may change.
__all__ = [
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
    "no_duplicate_writes",
    "no_error",
    "overall",
    "policy",
    "postcondition",
    "precondition",
    "schema",
    "tokens",
    "validate",
]

if not TYPE_CHECKING:  # which would then accept any misspelt name
    __getattr__ = constructors.by_keywords
