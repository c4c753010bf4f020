"""One version of a prompt, as an application holds it."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from butfor.contract import prompts as names
from butfor.contract.kinds import PromptSource
from butfor.prompts.rendered import RenderedPrompt
from butfor.sdk.faults import warn
from butfor.sdk.stamping.renderings import Stamp
from butfor.templates import MissingVariableError, Template, TemplateError

# In a replay: given a prompt's name and fallback, the prompt to use, or None for the usual one.
REPLAYED: ContextVar["Callable[[str, Template | None], Prompt | None] | None"] = ContextVar(
    "butfor.prompts.replayed", default=None
)


def replayed(name: str, fallback: Template | None) -> "Prompt | None":
    choose = REPLAYED.get()
    return choose(name, fallback) if choose else None


@dataclass(frozen=True)
class Prompt:
    """It never changes. Call `butfor.prompt` for each use, to follow a label."""

    name: str
    version: int | None  # None for a fallback
    label: str | None
    source: PromptSource
    _template: Template = field(repr=False, hash=False)
    _fallback: Template | None = field(default=None, repr=False, compare=False)
    _refresh: float = field(default=names.DEFAULT_REFRESH_SECONDS, repr=False, compare=False)

    @property
    def variables(self) -> tuple[str, ...]:
        """All that `render` needs, placeholders for messages too."""
        return (*self._template.variables, *self._template.placeholders)

    @property
    def template(self) -> str | list[dict[str, Any]]:
        """Its text or its messages, with the variables not filled in."""
        return self._template.text or deepcopy(self._template.messages or [])

    @property
    def model(self) -> str | None:
        return self._template.model

    @property
    def parameters(self) -> dict[str, Any]:
        return deepcopy(self._template.parameters)

    @property
    def tools(self) -> list[dict[str, Any]]:
        return deepcopy(self._template.tools)

    def render(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> RenderedPrompt:
        """Raises MissingVariableError, which names each that has no value."""
        used = replayed(self.name, self._fallback) or self  # it may have been fetched before the replay
        given = {**(values or {}), **named}
        try:
            rendered = RenderedPrompt(used, used._template, used._stamp(), given)
        except MissingVariableError as error:
            raise MissingVariableError(f"{used._title()}: {error}", error.names) from None
        except TemplateError as error:
            raise TemplateError(f"{used._title()}: {error}") from None
        if self._fallback and (lacking := self._fallback.lacking(given)):
            self._warn_of_fallback(f"it needs “{'”, “'.join(lacking)}”, which `render` was not given")
        return rendered

    def _chosen_model(self) -> str | None:
        """For a caller that names none itself."""
        if self.model and self._fallback and not self._fallback.model:
            self._warn_of_fallback("it names no model, and the call relies on the prompt's")
        return self.model

    def _warn_of_fallback(self, fault: str) -> None:
        warn(f"The fallback of the prompt “{self.name}” will fail when it is needed: %s.", fault)

    def _title(self) -> str:
        which = "The fallback" if self.version is None else f"Version {self.version}"
        return f"{which} of the prompt “{self.name}”"

    def _stamp(self) -> Stamp:
        said = {names.VERSION_PREFIX: str(self.version or names.FALLBACK), names.SOURCE_PREFIX: self.source}
        if self.label:
            said |= {names.LABEL_PREFIX: self.label, names.REFRESH_PREFIX: f"{self._refresh:g}"}
        return Stamp(self.name, tuple((prefix + self.name, value) for prefix, value in said.items()))
