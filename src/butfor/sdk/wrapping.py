"""A function of any sort, wrapped so that each call is a step. The wrapper is of the same sort."""

import inspect
from collections.abc import AsyncGenerator, Callable, Generator, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any

from butfor.sdk.interception import Replays, interceptor
from butfor.sdk.streams import Reading

if TYPE_CHECKING:
    from butfor.sdk.steps import Step

Function = Callable[..., Any]
Opener = Callable[[tuple[Any, ...], dict[str, Any]], "Step"]

RECEIVERS = ("self", "cls")


def name_of(function: object) -> str:
    return getattr(function, "__name__", None) or type(function).__name__


def _positional_names(function: Function) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def decorated(function: Any, kind: "type[Step]", name: str | None, fields: Mapping[str, Any]) -> Any:
    if kind.kind == "tool":
        Replays.declared.update((name or "", name_of(function)))
    return wrap(function, kind, name, fields)


def wrap(function: Any, kind: "type[Step]", name: str | None, fields: Mapping[str, Any]) -> Any:
    if isinstance(function, staticmethod | classmethod):
        return type(function)(wrap(function.__func__, kind, name, fields))
    name = name or name_of(function)
    captures, positional = fields.get("capture", True), _positional_names(function)
    ignored = [*fields.get("ignore", ()), *(first for first in positional[:1] if first in RECEIVERS)]

    def opened(args: tuple[Any, ...], kwargs: dict[str, Any]) -> "Step":
        step = kind(name, fields)
        step.is_call = True
        step.start()
        if not captures:
            return step
        given = dict(zip(positional, args), **kwargs) if args else {**kwargs}  # noqa: B905
        if len(args) > len(positional):
            given["args"] = args[len(positional) :]
        for unwanted in ignored:
            given.pop(unwanted, None)
        step.capture("input", kind.input_of(given))
        return step

    if inspect.isasyncgenfunction(function):
        wrapper = _async_generator
    elif inspect.isgeneratorfunction(function):
        wrapper = _generator
    else:
        wrapper = _coroutine if is_async(function) else _plain
    return wraps(function)(wrapper(function, opened, captures))


def made(kind: "type[Step]", name: Any, fields: Mapping[str, Any]) -> Any:
    """A step, or the wrapped function where a decorator was used without brackets."""
    if name is None or isinstance(name, str):
        return kind(name, fields)
    if callable(name) or isinstance(name, classmethod):
        return decorated(name, kind, None, fields)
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


def _plain(function: Function, opened: Opener, captures: bool) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        step = opened(args, kwargs)
        return step.around(
            _chosen(step, function) if Replays.have_begun else function, args, kwargs, captures
        )

    return call


def _coroutine(function: Function, opened: Opener, captures: bool) -> Function:
    async def call(*args: Any, **kwargs: Any) -> Any:
        with opened(args, kwargs) as step:
            result = await (_chosen(step, function) if Replays.have_begun else function)(*args, **kwargs)
            if captures:
                step.returned(result)
            return result

    return call


def _begun(function: Function, opened: Opener, captures: bool, args: Any, kwargs: Any) -> tuple[Any, Reading]:
    inner = function(*args, **kwargs)  # wrong arguments raise here, and none of a generator's body runs
    step = opened(args, kwargs)
    if Replays.have_begun:
        inner = _chosen(step, function)(*args, **kwargs)
    return inner, Reading(step, captures)


def _generator(function: Function, opened: Opener, captures: bool) -> Function:
    def call(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        inner, reading = _begun(function, opened, captures, args, kwargs)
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


def _async_generator(function: Function, opened: Opener, captures: bool) -> Function:
    async def call(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner, reading = _begun(function, opened, captures, args, kwargs)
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
