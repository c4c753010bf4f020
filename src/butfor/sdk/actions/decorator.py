"""`action`, and the claims that follow one."""

import inspect
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from typing import Any, ParamSpec, Protocol, TypeVar, Unpack, overload

from butfor.contract.kinds import Claim
from butfor.sdk.actions.decisions import Decision
from butfor.sdk.actions.declaration import KEY_PARAMETER, ActionOptions, Declaration
from butfor.sdk.actions.evidence import Evidence
from butfor.sdk.actions.run import ActionRun
from butfor.sdk.coroutines import finished
from butfor.sdk.faults import warn
from butfor.sdk.guarding import GuardrailRefused, Refusal
from butfor.sdk.interception import REPLAY, Replays
from butfor.sdk.scope import current_scope
from butfor.sdk.tokens import BadTokenError, Carried, resumed, unpacked
from butfor.sdk.values import revived

P = ParamSpec("P")
R = TypeVar("R")

Normalizer = Callable[..., Mapping[str, Any] | Awaitable[Mapping[str, Any]]]


class Action(Protocol[P, R]):
    """A function that `action` has wrapped. Calling it goes through every stage."""

    __name__: str

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...

    def __get__(self, instance: object, owner: type | None = None) -> "Action[..., R]": ...

    def propose(self, *args: P.args, **kwargs: P.kwargs) -> ActionRun[R]:
        """Normalize and ask the policy, but do not execute."""

    def resume(self, token: str | bytes, /, **arguments: Any) -> AbstractContextManager[ActionRun[R]]:
        """Take up a run from its token. Give again the arguments that were withheld or ignored."""


class AsyncAction(Protocol[P, R]):
    """An `Action` whose function is async. Await it, `propose`, and the `execute` of its run."""

    __name__: str

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Coroutine[Any, Any, R]: ...

    def __get__(self, instance: object, owner: type | None = None) -> "AsyncAction[..., R]": ...

    async def propose(self, *args: P.args, **kwargs: P.kwargs) -> ActionRun[Coroutine[Any, Any, R]]: ...

    def resume(
        self, token: str | bytes, /, **arguments: Any
    ) -> AbstractContextManager[ActionRun[Coroutine[Any, Any, R]]]: ...


class _Decorator(Protocol):
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, function: Callable[P, Coroutine[Any, Any, R]], /
    ) -> AsyncAction[P, R]: ...
    @overload
    def __call__(self, function: Callable[P, R], /) -> Action[P, R]: ...


class _NormalizingDecorator(Protocol):
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, function: Callable[..., Coroutine[Any, Any, R]], /
    ) -> AsyncAction[..., R]: ...
    @overload
    def __call__(self, function: Callable[..., R], /) -> Action[..., R]: ...


@overload
def action(  # type: ignore[overload-overlap]
    name: Callable[P, Coroutine[Any, Any, R]], /
) -> AsyncAction[P, R]: ...
@overload
def action(name: Callable[P, R], /) -> Action[P, R]: ...
@overload
def action(
    name: str | None = None, /, *, normalize: None = None, **options: Unpack[ActionOptions]
) -> _Decorator: ...
@overload
def action(
    name: str | None = None, /, *, normalize: Normalizer, **options: Unpack[ActionOptions]
) -> _NormalizingDecorator: ...
def action(
    name: Any = None, /, *, normalize: Normalizer | None = None, **options: Unpack[ActionOptions]
) -> Any:
    """Wrap a tool function that acts on the world, so that each call is proposed, allowed and executed.

    A parameter called `idempotency_key` receives a key that stays the same across retries. The result is
    an ordinary function without that parameter, which any framework can take as a tool.
    """
    if callable(name):
        return _wrapped(Declaration(name, None, normalize, options))
    return lambda function: _wrapped(Declaration(function, name, normalize, options))


def _wrapped(declaration: Declaration) -> Any:
    async def begin(args: Any, kwargs: dict[str, Any], executes: bool) -> tuple[ActionRun[Any], Any]:
        key = kwargs.pop(KEY_PARAMETER, None) if declaration.takes_key else None
        proposed = declaration.named(args, kwargs)
        passed = {name: proposed.pop(name) for name in declaration.ignored if name in proposed}
        run: ActionRun[Any] = ActionRun(declaration, passed)
        return run, await run._begin(proposed, key, executes)

    async def call(*args: Any, **kwargs: Any) -> Any:
        run, result = await begin(args, kwargs, executes=True)
        if run.allowed:
            return result
        if isinstance(refusal := run._screen.refusal, GuardrailRefused):
            return Refusal(refusal.feedback)
        if (on_hold := declaration.options.get("on_hold")) is None:
            raise run._held()
        answer = on_hold(run._held())
        return await answer if inspect.isawaitable(answer) else answer

    async def propose(*args: Any, **kwargs: Any) -> ActionRun[Any]:
        return (await begin(args, kwargs, executes=False))[0]

    @contextmanager
    def resume(token: str | bytes, /, **arguments: Any) -> Iterator[ActionRun[Any]]:
        carried = unpacked(token)
        run = _restored(declaration, carried, arguments)
        with resumed(carried, f"resume {declaration.name}", {}) as step:
            run._scope, run._origin = step.scope, step.span.get_span_context()
            step.scope.actions.append(run)
            yield run

    wrapper: Any = wraps(declaration.function)(call if declaration.is_async else _plainly(call))
    wrapper.propose = propose if declaration.is_async else _plainly(propose)
    wrapper.resume = resume
    Replays.declared.add(declaration.name)
    _present(wrapper, declaration)
    return wrapper


def _plainly(stages: Callable[..., Coroutine[Any, Any, Any]]) -> Callable[..., Any]:
    return lambda *args, **kwargs: finished(stages(*args, **kwargs))


def _present(wrapper: Any, declaration: Declaration) -> None:
    """Frameworks build a tool's schema from the signature and from the annotations."""
    signature = wrapper.__signature__ = declaration.signature
    annotations = {name: parameter.annotation for name, parameter in signature.parameters.items()}
    annotations["return"] = signature.return_annotation
    wrapper.__annotations__ = {k: v for k, v in annotations.items() if v is not signature.empty}
    wrapper.__name__ = declaration.name


def _restored(declaration: Declaration, carried: Carried, given: dict[str, Any]) -> ActionRun[Any]:
    state = carried.action
    if not isinstance(state, dict) or state.get("name") != declaration.name:
        raise BadTokenError(f"The token is not that of a run of {declaration.name}.")
    if state.get("replayed") and not REPLAY.get():
        raise BadTokenError("The token was made in a replay, so its action must not be carried out.")
    passed = {name: given.pop(name) for name in declaration.ignored if name in given}
    key = given.pop(KEY_PARAMETER, None)
    run: ActionRun[Any] = ActionRun(declaration, passed)
    try:
        types = declaration.annotations()
        kept = {k: revived(v, types.get(k)) for k, v in state["arguments"].items() if k not in given}
        run.id, run.digest, run.idempotency_key = state["id"], state["digest"], state["key"]
        run.arguments, run._evidence = kept | given, Evidence(declaration, state["salt"])
        if decision := state["decision"]:
            run.decision = Decision(decision["outcome"], id=decision["id"])
        run._screen.restore(state.get("guardrails") or {})
    except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise BadTokenError(f"The token does not fit {declaration.name} as it is now declared.") from error
    if run._evidence.digest(run.arguments) != run.digest:
        lacking = [
            n for n in declaration.sent.parameters if n not in {*run.arguments, *passed, KEY_PARAMETER}
        ]
        hint = f" Give resume() {', '.join(lacking)} again." if lacking else ""
        raise BadTokenError(f"These are not the arguments that {declaration.name} was proposed with.{hint}")
    if run.idempotency_key is None:
        run._choose_key(key)
    return run


def action_runs() -> list[ActionRun[Any]]:
    """The actions of the present task that this process has proposed or resumed, oldest first."""
    return list({run.id: run for run in list(current_scope().actions)}.values())


def claim(outcome: Claim, words: object = None) -> None:
    """Record what the user was told of the present task's latest action."""
    if runs := current_scope().actions:
        runs[-1].claim(outcome, words)
    else:
        warn("Butfor has no action to tie a claim to. Call claim() inside the step in which the action ran.")
