"""Streams and generators: the step is current while a chunk is made, and never while the reader runs."""

from collections.abc import AsyncIterable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from opentelemetry import context as otel

if TYPE_CHECKING:
    from butfor.sdk.steps import Step

T = TypeVar("T")

MAX_KEPT_CHUNKS = 100_000


def joined(chunks: list[Any]) -> Any:
    return "".join(chunks) if all(isinstance(chunk, str) for chunk in chunks) else chunks


class Reading:
    """Keeps the context of a suspended producer, and the chunks that make up its output."""

    def __init__(self, step: "Step", keeps_chunks: bool = True) -> None:
        self._step = step
        self._context = step.context
        self._keeps_chunks = keeps_chunks
        self._chunks: list[Any] = []
        self._has_begun = False

    @contextmanager
    def producing(self) -> Iterator[None]:
        outside = otel.get_current()
        otel.attach(self._context)
        try:
            yield
        finally:
            self._context = otel.get_current()
            otel.attach(outside)

    def saw(self, chunk: T) -> T:
        if not self._has_begun:
            self._has_begun = True
            self._step.first_chunk()
        if (self._keeps_chunks or self._step.watch) and len(self._chunks) < MAX_KEPT_CHUNKS:
            self._chunks.append(chunk)
        if self._step.watch is not None:
            self._step.watch.flowed(self._step, chunk)
        return chunk

    def finish(self, error: BaseException | None = None) -> None:
        chunks, self._chunks = self._chunks, []
        if chunks:
            whole = joined(chunks)
            if self._keeps_chunks:
                self._step.capture("output", whole)
            if self._step.watch is not None:
                self._step.watch.streamed(self._step, whole)
        self._step.end(None if isinstance(error, StopIteration | StopAsyncIteration) else error)


class _Passage:
    def __init__(self, step: "Step", source: Any) -> None:
        self._source = source
        self._reading = Reading(step, step.fields.get("capture", True))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__["_source"], name)

    def __del__(self) -> None:
        self._reading.finish()


class Stream(_Passage, Generic[T]):
    """Stands in for a provider's stream, whose other attributes it passes on."""

    def __init__(self, step: "Step", source: Iterable[T]) -> None:
        super().__init__(step, source)
        self._chunks = iter(source)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        try:
            with self._reading.producing():
                return self._reading.saw(next(self._chunks))
        except BaseException as error:
            self._reading.finish(error)
            raise

    def close(self) -> None:
        try:
            if close := getattr(self._source, "close", None):
                close()
        finally:
            self._reading.finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncStream(_Passage, Generic[T]):
    def __init__(self, step: "Step", source: AsyncIterable[T]) -> None:
        super().__init__(step, source)
        self._chunks = aiter(source)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        try:
            with self._reading.producing():
                return self._reading.saw(await anext(self._chunks))
        except BaseException as error:
            self._reading.finish(error)
            raise

    async def aclose(self) -> None:
        try:
            close = getattr(self._source, "aclose", None) or getattr(self._source, "close", None)
            if close and (closing := close()) is not None:
                await closing
        finally:
            self._reading.finish()

    close = aclose

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
