"""Recorded values and errors, made again into what the agent's code expects."""

import inspect
import json
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from butfor.sdk.values import as_text, plain, revived
from butfor.sdk.wrapping import is_async
from butfor.signatures import signature_of

Function = Callable[..., Any]


class Members(dict[str, Any]):
    """A recorded object whose class nothing names. It serves both `reply["id"]` and `reply.id`."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(
                f"The recorded result has no {name!r}. Annotate the function's return type to rebuild it."
            ) from None

    def model_dump(self, *, exclude_none: bool = False, **_: object) -> Any:
        return plain(_without_none(self) if exclude_none else self)


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items() if item is not None}
    return list(map(_without_none, value)) if isinstance(value, list) else value


def _with_members(value: Any) -> Any:
    if isinstance(value, dict):
        return Members({key: _with_members(item) for key, item in value.items()})
    return [_with_members(item) for item in value] if isinstance(value, list) else value


def is_stream(function: Function) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


def result_type(function: Function) -> Any:
    """Of a generator, the type of a list of its chunks."""
    stated = None
    with suppress(Exception):  # a name that is imported only for type checking
        stated = signature_of(function).return_annotation
        stated = get_type_hints(getattr(function, "func", function)).get("return")
    if isinstance(stated, str) or stated is inspect.Signature.empty:
        return None
    if is_stream(function):
        return list[get_args(stated)[0]] if get_args(stated) else None  # type: ignore[misc]
    return stated


def _required(annotation: Any) -> Any:
    is_union = get_origin(annotation) in (Union, UnionType)
    options = [option for option in get_args(annotation) if option is not NoneType]
    return options[0] if is_union and len(options) == 1 else annotation


def rebuilt(value: Any, annotation: Any) -> Any:
    """A fresh copy. Spans hold text, so only an annotation tells the number 7 from the string "7"."""
    if value is None:
        return annotation() if (get_origin(annotation) or annotation) in (str, list, dict) else None
    wanted = _required(annotation)
    if wanted is str:
        return as_text(value)
    with suppress(Exception):  # the class has changed since, or a minimizer has dropped a field
        if wanted in (int, float, bool) and isinstance(value, str):
            return json.loads(value)
        if (made := revived(copy := plain(value), wanted)) is not copy:
            return made
    return plain(value) if wanted is dict or get_origin(wanted) is dict else _with_members(value)


def returning(function: Function, answer: Callable[[], Any]) -> Function:
    """A function of the same sort, which gives the answer."""

    def chunks(*_: object, **__: object) -> Iterator[Any]:
        whole = answer()
        yield from whole if isinstance(whole, list) else [] if whole is None else [whole]

    async def chunks_later(*_: object, **__: object) -> AsyncIterator[Any]:
        for chunk in chunks():
            yield chunk

    async def later(*_: object, **__: object) -> Any:
        return answer()

    if is_stream(function):
        return chunks if inspect.isgeneratorfunction(function) else chunks_later
    return later if is_async(function) else lambda *_, **__: answer()


class _Recorded(Exception):  # noqa: N818
    def __init__(self, message: str) -> None:
        Exception.__init__(self, message)

    def __str__(self) -> str:
        return str(self.args[0])


def _exceptions(root: type[Exception] = Exception) -> Iterator[type[Exception]]:
    for kind in type.__subclasses__(root):
        if kind is not _Recorded and not issubclass(kind, _Recorded):
            yield kind
            yield from _exceptions(kind)


def recorded_error(text: str) -> Exception:
    """The record has only the class's bare name, so the error is one of every loaded class of that name."""
    name, _, message = text.partition(": ")
    if not name.isidentifier():
        name, message = "Exception", text
    found = list(dict.fromkeys(kind for kind in _exceptions() if kind.__name__ == name))
    leaves = [
        kind for kind in found if not any(other is not kind and issubclass(other, kind) for other in found)
    ]
    for bases in (leaves, leaves[:1]):
        with suppress(Exception):  # classes that cannot be combined
            error: Exception = type(name, (_Recorded, *bases), {})(message)
            return error
    return _Recorded(text)
