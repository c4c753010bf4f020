"""Where guardrails take hold of the SDK. Until `butfor.guardrails` is imported, each place tests one flag.

Nothing here is `Contained`: a fault in enforcing must stop the step, and not let it through.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from butfor.errors import ButforError

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

    from butfor.sdk.actions.run import ActionRun
    from butfor.sdk.scope import Frame
    from butfor.sdk.steps import Step
    from butfor.sdk.wrapping import Invocation


class GuardrailError(ButforError):
    """A guardrail stopped a step. The message quotes no content; `feedback`, for the model, may."""

    guardrail = ""
    target = ""
    feedback = ""


class GuardrailBlocked(GuardrailError):  # noqa: N818
    """The step must not go on."""


class GuardrailRefused(GuardrailError):  # noqa: N818
    """The value was refused. Give the model `feedback`, and let it try again."""


class GuardrailEscalated(GuardrailError):  # noqa: N818
    """A person must decide, and none has allowed it."""


class Refusal(str):
    """What a tool or an action returns to the model when a guardrail that validates has refused the call."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Screening:
    value: Any  # the very same object, unless a filter changed it
    stop: GuardrailError | None = None


class Watch(Protocol):
    """The guardrails in force in one step or block, and its run. The methods raise GuardrailError."""

    async def opened(self, step: "Step", waits: bool) -> None:
        """`waits` is False where the caller is not async. The coroutine then never suspends."""

    def stated(self, step: "Step", fields: Mapping[str, Any]) -> None: ...
    def call(self, step: "Step", invocation: "Invocation") -> Any: ...
    async def call_async(self, step: "Step", invocation: "Invocation") -> Any: ...

    async def produce(self, step: "Step", invocation: "Invocation", waits: bool) -> Any:
        """The generator that the function makes."""

    def stream(self, step: "Step", chunks: Any) -> Any: ...
    def flowed(self, step: "Step", chunk: object) -> None: ...
    def streamed(self, step: "Step", whole: object) -> None: ...
    def ended(self, step: "Step", has_failed: bool) -> None: ...


class Gate(Protocol):
    """The guardrails of one action."""

    @property
    def applied(self) -> list[str]: ...

    async def proposed(self, run: "ActionRun[Any]", whole: "Step") -> Screening: ...

    async def leaving(self, run: "ActionRun[Any]", waits: bool) -> Screening:
        """By those that have not seen the arguments as they now are. Nothing is changed."""

    async def answered(self, run: "ActionRun[Any]", result: object) -> Screening: ...


class Watcher(Protocol):
    def watch(self, frame: "Frame", outer: "Frame | None", guardrails: tuple[Any, ...]) -> Watch | None: ...
    def gate(self, applied: Iterable[str]) -> Gate: ...
    def join(self, provider: "TracerProvider") -> None: ...


class Guards:
    watcher: ClassVar[Watcher | None] = None


class IsGuardrail:
    """The base of `butfor.guardrails.Guardrail`, which the SDK cannot import."""


Guardrails = IsGuardrail | Iterable[IsGuardrail] | None


def guardrails_in(given: Any) -> tuple[Any, ...]:
    """A generator would be spent after one call, and leave the next unguarded."""
    listed = () if given is None else tuple(given) if isinstance(given, Iterable) else (given,)
    for one in listed:
        if not isinstance(one, IsGuardrail):
            advice = "Wrap a function in butfor.guardrails.Guardrail, and give a spec to from_spec."
            raise TypeError(f"`guardrails` takes guardrails, and not a {type(one).__name__}. {advice}")
    return listed
