"""A stream, examined as a whole."""

from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Generator, Iterable
from typing import Any

from butfor.sdk.streams import joined


def _after(chunks: list[Any], whole: Any, passed: Any) -> list[Any]:
    if passed is whole:
        return chunks
    return passed if isinstance(passed, list) else [passed]


def examined(chunks: Iterable[Any], holds: bool, examine: Callable[[Any], Any]) -> Generator[Any, Any, Any]:
    """Where nothing is held, the stream behaves as it did, and is examined once it has been read through."""
    source: Any = iter(chunks)
    seen, resume, given = [], getattr(source, "send", lambda _: next(source)), None
    sending = resume
    while True:
        try:
            seen.append(chunk := resume(given))
        except StopIteration as stop:
            passed = examine(whole := joined(seen))
            yield from _after(seen, whole, passed) if holds else ()
            return stop.value
        try:
            resume, given = sending, None if holds else (yield chunk)
        except BaseException as thrown:
            if not hasattr(source, "throw"):
                getattr(chunks, "close", lambda: None)()
                raise
            resume, given = source.throw, thrown


async def examined_async(
    chunks: AsyncIterable[Any], holds: bool, examine: Callable[[Any], Awaitable[Any]]
) -> AsyncGenerator[Any, Any]:
    source: Any = aiter(chunks)
    seen, resume, given = [], getattr(source, "asend", lambda _: anext(source)), None
    sending = resume
    while True:
        try:
            seen.append(chunk := await resume(given))
        except StopAsyncIteration:
            break
        try:
            resume, given = sending, None if holds else (yield chunk)
        except BaseException as thrown:
            if not hasattr(source, "athrow"):
                close = getattr(chunks, "aclose", None) or getattr(chunks, "close", None)
                if close and (closing := close()) is not None:
                    await closing
                raise
            resume, given = source.athrow, thrown
    passed = await examine(whole := joined(seen))
    for chunk in _after(seen, whole, passed) if holds else ():
        yield chunk
