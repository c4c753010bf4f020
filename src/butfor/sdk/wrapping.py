"""A function of any sort, wrapped so that each call is a step. The wrapper is of the same sort."""

import inspect
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Mapping
from dataclasses import dataclass
from functools import wraps
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from butfor.sdk.coroutines import finished
from butfor.sdk.frameworks import supplied_parameters
from butfor.sdk.interception import Replays, interceptor
from butfor.sdk.streams import Reading
from butfor.signatures import signature_of

if TYPE_CHECKING:
    from butfor.sdk.steps import Step

Function = Callable[..., Any]
Opener = Callable[[tuple[Any, ...], dict[str, Any]], "Step"]

RECEIVERS = ("self", "cls")


def name_of(function: object) -> str:
    return getattr(function, "__name__", None) or type(function).__name__


def listed(names: Iterable[str]) -> tuple[str, ...]:
    """One name may stand bare."""
    return (names,) if isinstance(names, str) else tuple(names)


class Parameters:
    """A function's arguments by name, without those that are to be ignored."""

    def __init__(self, function: Function, ignore: Iterable[str]) -> None:
        try:
            self.all = list(signature_of(function).parameters.values())
        except (TypeError, ValueError):
            self.all = []
        self.positional = [p.name for p in self.all if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        self.ignored = [*listed(ignore), *(first for first in self.positional[:1] if first in RECEIVERS)]

    def named(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        positional = self.positional
        given = dict(zip(positional, args), **kwargs) if args else {**kwargs}  # noqa: B905
        if len(args) > len(positional):
            given["args"] = args[len(positional) :]
        for unwanted in self.ignored:
            given.pop(unwanted, None)
        return given

    def defaults(self) -> dict[str, Any]:
        return {
            p.name: p.default for p in self.all if p.default is not p.empty and p.name not in self.ignored
        }


@dataclass(slots=True)
class Invocation:
    """One call that has not been made yet, for guardrails to examine and to change."""

    function: Function
    parameters: Parameters
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def named(self) -> dict[str, Any]:
        return self.parameters.named(self.args, self.kwargs)

    def change(self, arguments: Mapping[str, Any]) -> None:
        positional, ignored = self.parameters.positional, self.parameters.ignored
        before = dict(zip(positional, self.args, strict=False), **self.kwargs)
        named = {name: value for name, value in before.items() if name in ignored} | dict(arguments)
        leading = list(takewhile(named.__contains__, positional[: len(self.args)]))
        rest = named.pop("args", ()) if len(self.args) > len(positional) else ()
        self.args, self.kwargs = (*map(named.pop, leading), *rest), named

    def make(self, step: "Step") -> Any:
        function = _chosen(step, self.function) if Replays.have_begun else self.function
        return function(*self.args, **self.kwargs)


def decorated(function: Any, kind: "type[Step]", name: str | None, fields: Mapping[str, Any]) -> Any:
    if kind.kind == "tool":
        Replays.declared.update((name or "", name_of(function)))
    if supplied := supplied_parameters(function):
        fields = {**fields, "ignore": (*listed(fields.get("ignore", ())), *supplied)}
    return wrap(function, kind, name, fields)


def wrap(function: Any, kind: "type[Step]", name: str | None, fields: Mapping[str, Any]) -> Any:
    if isinstance(function, staticmethod | classmethod):
        return type(function)(wrap(function.__func__, kind, name, fields))
    name = name or name_of(function)
    captures, parameters = fields.get("capture", True), Parameters(function, fields.get("ignore", ()))

    def opened(args: tuple[Any, ...], kwargs: dict[str, Any]) -> "Step":
        step = kind(name, fields)
        step.is_call = True
        step.start()
        if captures:
            step.capture("input", kind.input_of(parameters.named(args, kwargs)))
        return step

    if inspect.isasyncgenfunction(function):
        wrapper = _async_generator
    elif inspect.isgeneratorfunction(function):
        wrapper = _generator
    else:
        wrapper = _coroutine if is_async(function) else _plain
    return wraps(function)(wrapper(function, parameters, opened, captures))


def made(kind: "type[Step]", name: Any, fields: Mapping[str, Any]) -> Any:
    """A step, or the wrapped function where a decorator was used without brackets."""
    if name is None or isinstance(name, str):
        return kind(name, fields)
    if callable(name) or isinstance(name, classmethod):
        return kind(None, fields)(name)
    return kind(str(name), fields)


def is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def awaiting(function: Function) -> Function:
    @wraps(function)
    async def call(*args: Any, **kwargs: Any) -> Any:
        return await function(*args, **kwargs)

    return call


def _chosen(step: "Step", function: Function) -> Function:
    replay = interceptor()
    try:
        return replay.instead_of(step, function) if replay else function
    except BaseException as stop:
        step.end(stop)
        raise


def _plain(function: Function, parameters: Parameters, opened: Opener, captures: bool) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        step = opened(args, kwargs)
        if step.watch is not None:
            invocation = Invocation(function, parameters, args, kwargs)
            return step.around(step.watch.call, (step, invocation), {}, captures)
        return step.around(
            _chosen(step, function) if Replays.have_begun else function, args, kwargs, captures
        )

    return call


def _coroutine(function: Function, parameters: Parameters, opened: Opener, captures: bool) -> Function:
    async def call(*args: Any, **kwargs: Any) -> Any:
        with opened(args, kwargs) as step:
            if step.watch is not None:
                result = await step.watch.call_async(step, Invocation(function, parameters, args, kwargs))
            else:
                result = await (_chosen(step, function) if Replays.have_begun else function)(*args, **kwargs)
            if captures:
                step.returned(result)
            return result

    return call


async def _begun(call: Invocation, opened: Opener, captures: bool, waits: bool) -> tuple[Any, Reading]:
    # Wrong arguments raise here, and none of a generator's body runs.
    inner = call.function(*call.args, **call.kwargs)
    step = opened(call.args, call.kwargs)
    if step.watch is not None:
        try:
            inner = await step.watch.produce(step, call, waits)
        except BaseException as stop:
            step.end(stop)
            raise
    elif Replays.have_begun:
        inner = call.make(step)
    return inner, Reading(step, captures)


def _generator(function: Function, parameters: Parameters, opened: Opener, captures: bool) -> Function:
    def call(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        invocation = Invocation(function, parameters, args, kwargs)
        inner, reading = finished(_begun(invocation, opened, captures, waits=False))
        resume, given = inner.send, None
        try:
            while True:
                with reading.producing():
                    try:
                        chunk = reading.saw(resume(given))
                    except StopIteration as stop:
                        return stop.value
                try:
                    resume, given = inner.send, (yield chunk)
                except BaseException as thrown:
                    resume, given = inner.throw, thrown
        except BaseException as error:
            reading.finish(error)
            raise
        finally:
            reading.finish()

    return call


def _async_generator(function: Function, parameters: Parameters, opened: Opener, captures: bool) -> Function:
    async def call(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        invocation = Invocation(function, parameters, args, kwargs)
        inner, reading = await _begun(invocation, opened, captures, waits=True)
        resume, given = inner.asend, None
        try:
            while True:
                with reading.producing():
                    try:
                        chunk = reading.saw(await resume(given))
                    except StopAsyncIteration:
                        return
                try:
                    resume, given = inner.asend, (yield chunk)
                except BaseException as thrown:
                    resume, given = inner.athrow, thrown
        except BaseException as error:
            reading.finish(error)
            raise
        finally:
            reading.finish()

    return call
