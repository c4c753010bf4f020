"""A stream, examined as a whole."""

from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Generator, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from butfor.sdk.streams import joined


@dataclass(frozen=True, slots=True)
class Course:
    holds: bool  # no chunk goes on before all have been examined
    producing: AbstractContextManager[None]  # entered anew for each chunk
    flowed: Callable[[Any], None]


def _after(chunks: list[Any], whole: Any, passed: Any) -> list[Any]:
    if passed is whole:
        return chunks
    return passed if isinstance(passed, list) else [passed]


def examined(
    chunks: Iterable[Any], course: Course, examine: Callable[[Any], Any]
) -> Generator[Any, Any, Any]:
    """Where nothing is held, the stream behaves as it did, and what flowed is examined however it ends."""
    source: Any = iter(chunks)
    seen: list[Any] = []
    sending = getattr(source, "send", lambda _: next(source))
    resume, given = sending, None
    while True:
        try:
            with course.producing:
                seen.append(chunk := resume(given))
        except StopIteration as stop:
            returned = stop.value
            break
        except (Exception, GeneratorExit):
            if seen and not course.holds:
                examine(joined(seen))
            raise
        if not course.holds:
            course.flowed(chunk)
            try:
                resume, given = sending, (yield chunk)
            except BaseException as thrown:
                resume, given = source.throw, thrown
    passed = examine(whole := joined(seen))
    yield from _after(seen, whole, passed) if course.holds else ()
    return returned


async def examined_async(
    chunks: AsyncIterable[Any], course: Course, examine: Callable[[Any], Awaitable[Any]]
) -> AsyncGenerator[Any, Any]:
    source: Any = aiter(chunks)
    seen: list[Any] = []
    sending = getattr(source, "asend", lambda _: anext(source))
    resume, given = sending, None
    while True:
        try:
            with course.producing:
                seen.append(chunk := await resume(given))
        except StopAsyncIteration:
            break
        except (Exception, GeneratorExit):
            if seen and not course.holds:
                await examine(joined(seen))
            raise
        if not course.holds:
            course.flowed(chunk)
            try:
                resume, given = sending, (yield chunk)
            except BaseException as thrown:
                resume, given = source.athrow, thrown
    passed = await examine(whole := joined(seen))
    for chunk in _after(seen, whole, passed) if course.holds else ():
        yield chunk
