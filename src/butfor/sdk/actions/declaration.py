"""An action as its developer declared it."""

import hashlib
import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypedDict, get_args, get_type_hints

from butfor.contract.kinds import Effect
from butfor.sdk.actions.decisions import Decision, Proposal
from butfor.sdk.frameworks import supplied_parameters
from butfor.sdk.guarding import Guardrails, guardrails_in
from butfor.sdk.wrapping import RECEIVERS, is_async, listed, name_of
from butfor.signatures import signature_of

if TYPE_CHECKING:
    from butfor.sdk.actions.decisions import ActionHeld

KEY_PARAMETER = "idempotency_key"

Arguments = Mapping[str, Any]
Policy = Callable[[Proposal], Decision | bool | Awaitable[Decision | bool]]
Selection = Sequence[str] | Mapping[str, Any] | Callable[[Arguments], Mapping[str, Any]]


class ActionOptions(TypedDict, total=False):
    effect: Effect
    policy: Policy | None
    guardrails: Guardrails
    on_hold: "Callable[[ActionHeld], Any] | None"
    keys: Selection
    expected: Selection
    expected_count: int | Callable[[Arguments], int]
    condition: str
    deadline: float
    withhold: Sequence[str]
    ignore: Sequence[str]
    idempotency_key: Callable[[Arguments], str]
    receipt: Callable[[Any], object]
    stand_in: object
    retries: int
    retry_on: type[Exception] | tuple[type[Exception], ...]
    retry_wait: float
    schema_version: str | int
    policy_version: str | int
    adapter_version: str | int


def _is_open(signature: inspect.Signature) -> bool:
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values())


class Declaration:
    """Mistakes in it raise where the function is defined, before any action can run on them."""

    def __init__(
        self,
        function: Callable[..., Any],
        name: str | None,
        normalize: Callable[..., Any] | None,
        options: ActionOptions,
    ) -> None:
        self.function, self.normalize, self.options = function, normalize, options
        self.name = name or name_of(function)
        self.is_async = is_async(function)
        self.sent = signature_of(function)
        self.takes_key = KEY_PARAMETER in self.sent.parameters
        self.guardrails = guardrails_in(options.get("guardrails"))
        self.withheld = listed(options.get("withhold", ()))
        receiver = [first for first in list(self.sent.parameters)[:1] if first in RECEIVERS]
        self.ignored = (*listed(options.get("ignore", ())), *receiver, *supplied_parameters(function))
        # The model sees what `normalize` takes, unless that is simply every argument.
        self.facade = normalize if normalize and not _is_open(signature_of(normalize)) else function
        self.signature = self._public_signature()
        self._check()
        proposed = [str(p) for p in self.signature.parameters.values() if p.name not in self.ignored]
        shape = ", ".join(text.partition(" at 0x")[0] for text in proposed)
        self.schema_version = options.get("schema_version", hashlib.sha256(shape.encode()).hexdigest()[:12])

    def _public_signature(self) -> inspect.Signature:
        shown = signature_of(self.facade).parameters
        passed = [p for p in self.sent.parameters.values() if p.name in self.ignored and p.name not in shown]
        own = [p for p in shown.values() if p.name != KEY_PARAMETER]
        leading = [p for p in passed if p.kind is not p.KEYWORD_ONLY and p.default is p.empty]
        trailing = [p.replace(kind=p.KEYWORD_ONLY) for p in passed if p not in leading]
        return inspect.Signature([*leading, *own, *trailing], return_annotation=self.sent.return_annotation)

    def _check(self) -> None:
        options, function = self.options, self.function
        if unknown := options.keys() - ActionOptions.__annotations__.keys():
            raise TypeError(f"The action {self.name} has no option {min(unknown)!r}.")
        if options.get("effect", "write") not in get_args(Effect):
            raise TypeError(f"The effect of the action {self.name} is read or write.")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"The action {self.name} is a generator, so it would return before it acts.")
        if any(p.kind is p.VAR_POSITIONAL for p in self.sent.parameters.values()):
            raise TypeError(f"The action {self.name} takes *args. Its arguments need names.")
        if not self.is_async and any(map(is_async, (options.get("policy"), self.normalize))):
            raise TypeError(f"The action {self.name} must be async, as its policy or normalize is.")
        if KEY_PARAMETER in options and not self.takes_key:
            raise TypeError(f"The action {self.name} needs a parameter {KEY_PARAMETER} to receive its key.")
        if _is_open(self.sent):
            return
        known = {*self.sent.parameters, *self.signature.parameters}
        stated = [path.partition(".")[0] for path in self.withheld] + list(self.ignored)
        for selection in (options.get("keys"), options.get("expected")):
            stated += listed(selection) if isinstance(selection, Sequence) else []
        if strange := [name for name in stated if name not in known]:
            raise TypeError(f"The action {self.name} has no argument {strange[0]!r}.")

    def defaults(self) -> dict[str, Any]:
        parameters = self.signature.parameters.values()
        return {
            p.name: p.default for p in parameters if p.default is not p.empty and p.name not in self.ignored
        }

    def named(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """Without the defaults, which nobody proposed."""
        bound = self.signature.bind(*args, **kwargs)
        arguments: dict[str, Any] = {}
        for name, value in bound.arguments.items():
            is_rest = self.signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
            arguments |= value if is_rest else {name: value}
        return arguments

    def call(self, arguments: Mapping[str, Any]) -> Any:
        named = dict(arguments)
        unnamed = [p.name for p in self.sent.parameters.values() if p.kind is p.POSITIONAL_ONLY]
        return self.function(*(named.pop(name) for name in unnamed if name in named), **named)

    def annotations(self) -> dict[str, Any]:
        with suppress(Exception):  # a name that is imported only for type checking
            return get_type_hints(self.function)
        return {name: parameter.annotation for name, parameter in self.sent.parameters.items()}


def selected(selection: Selection, arguments: Arguments) -> Mapping[str, Any]:
    if callable(selection):
        return selection(arguments)
    if isinstance(selection, Mapping):
        return selection
    return {name: arguments[name] for name in listed(selection) if name in arguments}
