"""Where a replay takes hold of the SDK. Until a process runs one, each place costs the test of one flag."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

if TYPE_CHECKING:
    from butfor.sdk.actions.attempts import Attempt
    from butfor.sdk.actions.run import ActionRun
    from butfor.sdk.runtime import Runtime
    from butfor.sdk.steps import Step

V = TypeVar("V", str, int)


class Interceptor(Protocol):
    """The methods raise to stop the run."""

    @property
    def runtime(self) -> "Runtime | None": ...

    def opened(self, step: "Step") -> None:
        """A step has begun whose body the SDK cannot skip."""

    def instead_of(self, step: "Step", function: Callable[..., Any]) -> Callable[..., Any]:
        """What to call for this step: the function, or another of the same sort."""

    async def decision(self, run: "ActionRun[Any]", ask: Callable[[], Awaitable[object]]) -> object: ...

    async def attempt(
        self, run: "ActionRun[Any]", attempt: "Attempt", act: Callable[[], Awaitable[Any]], is_queueing: bool
    ) -> Any: ...

    def version(self, name: str, usual: str) -> str: ...


REPLAY: ContextVar[Interceptor | None] = ContextVar("butfor.replay", default=None)


class Replays:
    have_begun: ClassVar[bool] = False
    declared: ClassVar[set[str]] = set()  # the names of decorated tools and of actions
    # While any replay runs, this answers for threads that belong to none.
    for_strays: ClassVar[Interceptor | None] = None


def interceptor() -> Interceptor | None:
    return (REPLAY.get() or Replays.for_strays) if Replays.have_begun else None


def version_of(name: str, usual: V) -> V:
    """`usual`, unless a replay is changing it. `name` is "model", or a prompt such as "prompt.refunds"."""
    if (replay := REPLAY.get()) is None:
        return usual
    return type(usual)(replay.version(name, str(usual)))
