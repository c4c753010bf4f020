"""A guardrail: a check, where it applies, and what is done about its verdict."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Any, Required, TypedDict, Unpack, get_args

from butfor.contract.digests import digest_of
from butfor.contract.kinds import GuardrailAction, GuardrailMode, GuardrailOnError, GuardrailTarget
from butfor.evaluators.fields import UNSET, SpecError, SpecField, checked, nearest
from butfor.evaluators.values import is_named, listed, shown
from butfor.guardrails.base import TARGETS, Check
from butfor.guardrails.functions import Errors, FunctionCheck, crashed
from butfor.guardrails.subjects import RunSoFar, Subject, Verdict
from butfor.guardrails.waiting import Waiter
from butfor.sdk.guarding import IsGuardrail

DEFAULT_TIMEOUT_SECONDS = 10.0
_LONGEST_NAME = 100

Ask = Callable[[Subject, Verdict], Any]


def _choice(name: str, help: str, words: Any, default: str | None) -> SpecField:
    return SpecField(name, "choice", help, default is None, default, list(get_args(words)))


SETTINGS = [
    _choice(
        "on_error", "If it cannot tell: closed stops the step, open lets it go on.", GuardrailOnError, None
    ),
    _choice("on_fail", "What is done about a failure.", GuardrailAction, "block"),
    _choice("mode", "In shadow, verdicts are recorded and nothing is done.", GuardrailMode, "enforcing"),
    SpecField("targets", "texts", "What it examines.", False, None, list(TARGETS)),
    SpecField("only", "texts", "The tools, agents or sources. * stands for any characters.", False, None, []),
    SpecField("name", "text", "What its activations are called.", False, None, []),
    SpecField("version", "text", "By default, a digest of its configuration.", False, None, []),
]


class Settings(TypedDict, total=False):
    on_error: Required[GuardrailOnError]
    on_fail: GuardrailAction
    mode: GuardrailMode
    targets: GuardrailTarget | Sequence[GuardrailTarget]
    only: str | Sequence[str]
    name: str
    version: str | int
    ask: Ask


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    known = {one.name: one for one in SETTINGS}
    if strange := [name for name in given if name not in known]:
        advice = nearest(strange[0], known, "settings")
        raise SpecError(f"A guardrail has no setting {shown(strange[0])}. {advice}", strange[0])
    if given.get("on_error") is None:
        raise SpecError(f"A guardrail needs “on_error”. {known['on_error'].help}", "on_error")
    stated = {
        name: list(one) if isinstance(one, tuple) else one for name, one in given.items() if one is not None
    }
    if type(stated.get("version")) is int:
        stated["version"] = str(stated["version"])
    return {name: checked(known[name], value) for name, value in stated.items()}


class Guardrail(IsGuardrail):
    """`check(value)` returns True to pass, False or a message to fail, or a `Verdict`. It may be async.

    It is also given `subject` and `run`, if it has such parameters. With `raises`, it fails by raising one
    of those. Any other exception is an error, as is taking longer than `timeout` seconds.
    """

    def __init__(
        self,
        check: Check | Callable[..., Any],
        /,
        *,
        timeout: float | None = DEFAULT_TIMEOUT_SECONDS,
        raises: Errors = (),
        **settings: Unpack[Settings],
    ) -> None:
        given: dict[str, Any] = dict(settings)
        self.ask: Ask | None = given.pop("ask", None)
        stated = _checked(given)
        self.on_error: GuardrailOnError = stated["on_error"]
        self.on_fail: GuardrailAction = stated.get("on_fail", "block")
        self.mode: GuardrailMode = stated.get("mode", "enforcing")
        self.only: list[str] | None = stated.get("only")
        self.check: Check | FunctionCheck
        self.spec: dict[str, Any] | None = None
        if isinstance(check, Check):
            values = {one.name: getattr(check, one.name) for one in fields(check)}
            own = {one.name: values[one.name] for one in fields(check) if values[one.name] != one.default}
            self.check, self.spec = check, {"type": check.type, **own, **stated}
            name, usual, possible = check.type, check.default_targets, check.possible_targets
            identity: object = [check.type, check.revision, own]
        elif callable(check):
            if timeout is not None and not 0 < timeout < 1e6:
                raise SpecError("“timeout” is a number of seconds above 0, or None.", "timeout")
            self.check = function = FunctionCheck(check, raises)
            self._waiter = Waiter(function, timeout)
            name, usual, possible = function.name, (), TARGETS
            identity = function.identity
        else:
            raise SpecError(f"A guardrail's check is a function, and not {type(check).__name__}.")
        self.name: str = stated.get("name") or name
        self.targets: tuple[GuardrailTarget, ...] = tuple(stated.get("targets", usual))
        self._validate(possible)
        configuration = [identity, sorted(self.targets), self.only, self.on_fail, self.on_error]
        self.version: str = stated.get("version") or digest_of(configuration).removeprefix("sha256:")[:12]
        self._constraint = self.check.describe()

    def _validate(self, possible: Sequence[str]) -> None:
        name = self.name
        if name == "<lambda>":
            raise SpecError("A guardrail that is made of a lambda needs a “name”.", "name")
        if len(name) > _LONGEST_NAME:
            raise SpecError(f"A guardrail's name has at most {_LONGEST_NAME} characters.", "name")
        if not self.targets:
            raise SpecError(f"{name} needs “targets”, among {listed(possible)}.", "targets")
        if strange := [target for target in self.targets if target not in possible]:
            advice = nearest(strange[0], possible, "targets")
            raise SpecError(f"{name} cannot examine {shown(strange[0])}. {advice}", "targets")
        if self.only == []:
            raise SpecError("With an empty “only”, the guardrail would examine nothing.", "only")
        if self.on_fail == "filter" and not self.check.can_filter:
            raise SpecError(f"{name} cannot filter: it has no other value to go on with.", "on_fail")
        if self.ask is not None and self.on_fail != "escalate":
            raise SpecError("“ask” is for a guardrail whose “on_fail” is escalate.", "ask")

    def __repr__(self) -> str:
        return f"<Guardrail {self.name} {self.version}>"

    def describe(self) -> str:
        """What it demands, in a sentence."""
        return self._constraint

    def applies_to(self, subject: Subject) -> bool:
        is_named_here = self.only is None or any(is_named(subject.name, one) for one in self.only)
        return subject.target in self.targets and is_named_here and self.check.takes(subject)

    def judge(self, subject: Subject, run: RunSoFar) -> Verdict:
        """The verdict alone: nothing is recorded or enforced. A fault of the check is the verdict `error`."""
        try:
            if isinstance(self.check, Check):
                return _explained(self.check.judge(subject, run))
            return _explained(self._waiter.verdict(subject, run))
        except Exception as error:
            return crashed(error)

    async def judge_async(self, subject: Subject, run: RunSoFar) -> Verdict:
        if isinstance(self.check, Check):
            return self.judge(subject, run)
        try:
            return _explained(await self._waiter.verdict_async(subject, run))
        except Exception as error:
            return crashed(error)

    def action_on(self, verdict: Verdict) -> GuardrailAction | None:
        """What it does about the verdict when it is enforcing."""
        if verdict.outcome == "pass" or (verdict.outcome == "error" and self.on_error == "open"):
            return None
        if verdict.outcome == "error":
            return "escalate" if self.on_fail == "escalate" else "block"
        return "block" if self.on_fail == "filter" and verdict.replacement is UNSET else self.on_fail


def _explained(verdict: Verdict) -> Verdict:
    if verdict.reason or verdict.outcome == "pass":
        return verdict
    return replace(
        verdict, reason="The check failed." if verdict.outcome == "fail" else "The check could not tell."
    )
