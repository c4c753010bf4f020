"""Users' own Python functions as evaluators. They run only in the user's process."""

import hashlib
import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, get_args, overload

from butfor.evaluators.fields import SpecError, nearest
from butfor.evaluators.result import Outcome, Result, Target
from butfor.evaluators.trajectory import Side, Trajectory
from butfor.signatures import signature_of

_GIVEN = ("trajectory", "run", "input", "output", "answer", "expected", "metadata")
_SIDE_OF: dict[str, Side] = {"input": "input", "output": "output", "answer": "output"}
_LONGEST_REASON = 2_000


@dataclass(frozen=True, slots=True)
class Function:
    """It can still be called as the function itself."""

    function: Callable[..., Any]
    name: str
    version: str
    wants: Mapping[str, str]  # what each parameter is given

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @property
    def target(self) -> Target:
        sees_steps = not {"trajectory", "run"}.isdisjoint(self.wants.values())
        return "trajectory" if sees_steps else "answer"

    def begin(self, run: Trajectory, expected: Any, metadata: Mapping[str, Any] | None) -> Any:
        """What the function returns, which may have to be awaited."""
        for side in (_SIDE_OF[wanted] for wanted in self.wants.values() if wanted in _SIDE_OF):
            if side in run.unrecorded:
                return Result("unscored", f"The run's {side} was not recorded in full.")
        values = dict(
            zip(_GIVEN, (run, run, run.input, run.output, run.output, expected, metadata or {}), strict=True)
        )
        parameters = signature_of(self.function).parameters
        by_place = [name for name in self.wants if parameters[name].kind is inspect.Parameter.POSITIONAL_ONLY]
        named = {name: values[wanted] for name, wanted in self.wants.items() if name not in by_place}
        return self.function(*(values[self.wants[name]] for name in by_place), **named)


@overload
def function(
    given: Callable[..., Any], /, *, name: str | None = None, version: object = None
) -> Function: ...
@overload
def function(
    *, name: str | None = None, version: object = None
) -> Callable[[Callable[..., Any]], Function]: ...
def function(
    given: Callable[..., Any] | None = None, /, *, name: str | None = None, version: object = None
) -> Function | Callable[[Callable[..., Any]], Function]:
    """Make an evaluator of a function. Unless it is stated, the version is a digest of its source."""
    if given is None:
        return lambda decorated: function(decorated, name=name, version=version)
    if isinstance(given, Function):
        return replace(
            given, name=name or given.name, version=given.version if version is None else str(version)
        )
    name = name or getattr(given, "__name__", type(given).__name__)
    return Function(
        given, name, digest_of_source(given) if version is None else str(version), _wants(given, name)
    )


def digest_of_source(given: Callable[..., Any]) -> str:
    try:
        source = inspect.getsource(given if inspect.isroutine(given) else type(given))
    except (OSError, TypeError):
        return "unversioned"
    return hashlib.sha256(source.encode()).hexdigest()[:12]


def _wants(given: Callable[..., Any], name: str) -> dict[str, str]:
    try:
        parameters = signature_of(given).parameters.values()
    except ValueError:
        raise SpecError(f"The parameters of {name} cannot be read. Wrap it in a function.") from None
    named = [one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    wants = {one.name: one.name for one in named if one.name in _GIVEN}
    others = [one.name for one in named if one.name not in _GIVEN and one.default is one.empty]
    if len(others) == 1 and not wants:
        return {others[0]: "trajectory"}
    if others:
        raise SpecError(f"{name} cannot be given “{others[0]}”. {nearest(others[0], _GIVEN, 'parameters')}")
    return wants


def failure(error: BaseException) -> Result:
    return Result("unscored", f"The evaluator raised {type(error).__name__}: {error}"[:_LONGEST_REASON])


def as_result(returned: Any) -> Result:
    if isinstance(returned, tuple) and len(returned) == 2 and isinstance(returned[1], str):
        return replace(as_result(returned[0]), reason=returned[1])
    if type(returned).__module__ == "numpy" and getattr(returned, "shape", None) == ():
        returned = returned.item()
    if isinstance(returned, Result):
        return _sound(returned)
    if isinstance(returned, bool):
        return Result("pass" if returned else "fail", f"The evaluator returned {returned}.")
    if isinstance(returned, Real | Decimal):
        return _sound(Result("scored", value=float(returned)))
    if isinstance(returned, str) and returned:
        return Result("scored", label=returned)
    if returned is None:
        return Result("unscored", "The evaluator returned None.")
    return Result("unscored", f"The evaluator returned a {type(returned).__name__}, which is no score.")


def _sound(result: Result) -> Result:
    if result.outcome not in get_args(Outcome):
        return Result("unscored", f"The evaluator returned the outcome {result.outcome!r}, which is unknown.")
    if result.outcome == "unscored":
        return replace(result, value=None, label=None)
    if result.value is not None and not math.isfinite(result.value):
        return Result("unscored", f"The evaluator returned {result.value}, which is no score.")
    if result.outcome == "scored" and result.value is None and result.label is None:
        return Result("unscored", "The evaluator returned neither a value nor a label.")
    return replace(result, value=None if result.value is None else float(result.value))
