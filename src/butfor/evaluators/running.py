"""Running an evaluator of either sort on a trajectory."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from butfor.evaluators.checks.slips import slip_in
from butfor.evaluators.functions import Function, as_result, failure, function
from butfor.evaluators.result import Result, Target
from butfor.evaluators.specs import name_of_spec, parse, validate, version_of_spec
from butfor.evaluators.trajectory import Trajectory

Evaluator = Mapping[str, Any] | Function | Callable[..., Any]
Metadata = Mapping[str, Any] | None


def name_of(evaluator: Evaluator) -> str:
    return function(evaluator).name if callable(evaluator) else name_of_spec(validate(evaluator))


def version_of(evaluator: Evaluator) -> str:
    """Of a spec, a digest of what it demands."""
    return function(evaluator).version if callable(evaluator) else version_of_spec(validate(evaluator))


def evaluate(
    evaluator: Evaluator, run: Trajectory, *, expected: Any = None, metadata: Metadata = None
) -> Result:
    """Raises SpecError for an evaluator that is not valid. What a function raises is "could not score"."""
    if not callable(evaluator):
        return _by_spec(evaluator, run, expected)
    own = function(evaluator)
    try:
        returned = own.begin(run, expected, metadata)
        result = as_result(_finished(returned) if inspect.isawaitable(returned) else returned)
    except Exception as error:
        result = failure(error)
    return _signed(result, run, own.name, own.version, own.target)


async def evaluate_async(
    evaluator: Evaluator, run: Trajectory, *, expected: Any = None, metadata: Metadata = None
) -> Result:
    """`evaluate`, with an async function awaited in the caller's loop."""
    if not callable(evaluator):
        return _by_spec(evaluator, run, expected)
    own = function(evaluator)
    try:
        returned = own.begin(run, expected, metadata)
        result = as_result(await returned if inspect.isawaitable(returned) else returned)
    except Exception as error:
        result = failure(error)
    return _signed(result, run, own.name, own.version, own.target)


def evaluate_all(
    evaluators: Iterable[Evaluator], run: Trajectory, *, expected: Any = None, metadata: Metadata = None
) -> list[Result]:
    """A result for each evaluator, in their order."""
    return [evaluate(evaluator, run, expected=expected, metadata=metadata) for evaluator in evaluators]


def _finished(pending: Awaitable[Any]) -> Any:
    """In a thread of its own, since this one may already run a loop, as a notebook's does."""

    async def wait() -> Any:
        return await pending

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(copy_context().run, asyncio.run, wait()).result()


def _by_spec(spec: Any, run: Trajectory, expected: Any) -> Result:
    valid, check = parse(spec)
    try:
        result = (
            check.judge(run, expected) if check else Result("unscored", "A judge runs only on the server.")
        )
        if check and result.outcome == "pass":
            result = slip_in(check, run) or result
    except (ValueError, TypeError, OverflowError, RecursionError) as error:  # as in a case edited by hand
        result = Result("unscored", f"The run holds a value that cannot be judged: {error}.")
    target = check.target if check else "trajectory"
    return _signed(result, run, name_of_spec(valid), version_of_spec(valid), target)


def _signed(result: Result, run: Trajectory, name: str, version: str, target: Target) -> Result:
    result.evaluator, result.evaluator_version = name, version
    if result.value is None and result.outcome in ("pass", "fail"):
        result.value = float(result.outcome == "pass")
    if result.target == "trajectory":
        result.target = target
    if result.target == "step" and not result.span_id:
        result.target = "trajectory"
    if not result.span_id:
        whole = run.steps[0].span_id if run.steps else ""
        result.span_id = (result.target == "answer" and run.answer_span_id) or whole
    step = run.step_of(result.span_id)
    result.trace_id = result.trace_id or (step.trace_id if step else "") or run.trace_id
    return result
