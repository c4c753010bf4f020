"""A function of your own, or another library's checker, as a check."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any, get_args

from butfor.contract.kinds import GuardrailVerdict
from butfor.evaluators.functions import digest_of_source
from butfor.guardrails.subjects import RunSoFar, Subject, Verdict
from butfor.sdk.wrapping import is_async
from butfor.signatures import signature_of

Errors = type[Exception] | tuple[type[Exception], ...]

_FAILED = "The check failed."


def _parameters(function: Callable[..., Any]) -> list[str]:
    try:
        return list(signature_of(function).parameters)
    except (TypeError, ValueError):
        return []


def _constant(value: object) -> object:
    """What may change, or has no lasting form, is no part of a version."""
    if isinstance(value, type):
        return [value.__qualname__, _source_of_class(value)]
    if isinstance(value, tuple | frozenset):
        items = [repr(_constant(one)) for one in value]
        return items if isinstance(value, tuple) else sorted(items)
    return repr(value) if type(value) in (str, int, float, bool, Decimal) else None


def _source_of_class(given: type) -> str:
    try:
        return inspect.getsource(given)
    except (OSError, TypeError):
        return ""


def _made_with(function: Any) -> list[object]:
    """The constants that it is bound to or closes over: one source serves many limits."""
    if isinstance(function, partial):
        keywords = tuple(sorted(function.keywords.items()))
        return [*_made_with(function.func), _constant(function.args), _constant(keywords)]
    held = [getattr(function, "__self__", None), *(getattr(function, "__defaults__", None) or ())]
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # its variable has no value yet
            held.append(cell.cell_contents)
    return [one for one in map(_constant, held) if one is not None]


class FunctionCheck:
    """The function gets copies, so that nothing it does to them reaches the run or another check."""

    can_filter = reads_value = True

    def __init__(self, function: Callable[..., Any], raises: Errors) -> None:
        self.function, self.is_async, self._raises = function, is_async(function), raises
        self._inner = function.func if isinstance(function, partial) else function
        self.name: str = getattr(self._inner, "__name__", type(self._inner).__name__)
        wanted = _parameters(function)[1:]
        self.reads_run, self._reads_subject = "run" in wanted, "subject" in wanted

    @property
    def identity(self) -> list[object]:
        return [digest_of_source(self._inner), *_made_with(self.function)]

    def takes(self, subject: Subject) -> bool:
        return subject.kind != "llm"

    def describe(self) -> str:
        return (
            (inspect.getdoc(self._inner) or "").partition("\n")[0] if inspect.isroutine(self._inner) else ""
        )

    def call(self, subject: Subject, run: RunSoFar) -> Any:
        """What the function returns, which may have to be awaited."""
        own = replace(subject, value=deepcopy(subject.value))
        asked: dict[str, object] = {"subject": own} if self._reads_subject else {}
        if self.reads_run:
            asked["run"] = deepcopy(replace(run, notes={}))
        return self.function(own.value, **asked)

    def verdict_of(self, answer: object) -> Verdict:
        """Only a clear yes passes."""
        if isinstance(answer, Verdict) and answer.outcome in get_args(GuardrailVerdict):
            return replace(answer, reason=str(answer.reason), detail=str(answer.detail))
        if isinstance(answer, bool):
            return Verdict("pass") if answer else Verdict("fail", _FAILED)
        if self._raises:  # such a validator returns the value, or nothing
            return Verdict("pass")
        if isinstance(answer, str) and answer:
            return Verdict("fail", _FAILED, detail=answer)
        return Verdict("error", f"The check returned {type(answer).__name__}, and not a verdict.")

    def verdict_on(self, error: BaseException) -> Verdict:
        if isinstance(error, self._raises):
            return Verdict("fail", _FAILED, detail=str(error))
        return crashed(error)


def crashed(error: BaseException) -> Verdict:
    try:
        detail = str(error)
    except Exception:
        detail = ""
    return Verdict("error", f"The check raised {type(error).__name__}.", detail=detail)
