"""A prompt with its variables filled in."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from butfor.prompts import providers
from butfor.sdk.stamping import uses
from butfor.sdk.stamping.renderings import RENDERINGS, Rendering, Stamp
from butfor.templates import Template

if TYPE_CHECKING:
    from butfor.prompts.fetched import Prompt


def _own_texts(template: Template, messages: list[Any], values: Mapping[str, Any]) -> Iterator[str]:
    """A message that is only a variable, or comes from a history, would be the same without the prompt."""
    passages, place = iter(template.passages), 0
    for message in template.messages or [{}]:
        if placeholder := message.get("placeholder"):
            place += len(values[placeholder])
            continue
        if any(isinstance(piece, str) and piece.strip() for piece in next(passages).pieces):
            yield messages[place]["content"].strip()
        place += 1


class RenderedPrompt:
    """A model call that is given its text gets its version. In a `with` block, every model call does."""

    def __init__(self, prompt: "Prompt", template: Template, stamp: Stamp, values: Mapping[str, Any]) -> None:
        self.prompt = prompt
        self._messages = template.render_messages(values)
        given = [value.strip() for name in template.variables if isinstance(value := values[name], str)]
        parts = RENDERINGS.given_whole(given, uses.NEARBY.get())
        inherited = tuple(pair for part in parts if part.name != stamp.name for pair in part.attributes)
        self._rendering = Rendering(
            Stamp(stamp.name, tuple((dict(inherited) | dict(stamp.attributes)).items())),
            tuple(_own_texts(template, self._messages, values)),
        )
        uses.read(self._rendering)

    @property
    def messages(self) -> list[Any]:
        """A list of your own. A text prompt is one message of the user's."""
        uses.read(self._rendering)
        return [dict(message) if type(message) is dict else message for message in self._messages]

    @property
    def text(self) -> str:
        """Of a chat prompt, its messages' texts with an empty line between them."""
        contents = (message.get("content") for message in self.messages if isinstance(message, dict))
        return "\n\n".join(content for content in contents if isinstance(content, str))

    @property
    def system(self) -> str:
        """Its system and developer messages, for a framework that takes instructions."""
        system = providers.system_of(self.messages)
        stamp, texts = self._rendering
        if (said := tuple(text for text in texts if text in system)) and said != texts:
            uses.read(Rendering(stamp, said))
        return system

    @property
    def model(self) -> str | None:
        return self.prompt.model

    @property
    def parameters(self) -> dict[str, Any]:
        return self.prompt.parameters

    @property
    def tools(self) -> list[dict[str, Any]]:
        return self.prompt.tools

    def openai(self, **overrides: Any) -> dict[str, Any]:
        """The arguments of `client.chat.completions.create`."""
        return self._completed(providers.for_openai(self.messages, self.parameters, self.tools), overrides)

    def anthropic(self, **overrides: Any) -> dict[str, Any]:
        """The arguments of `client.messages.create`."""
        return self._completed(providers.for_anthropic(self.messages, self.parameters, self.tools), overrides)

    def _completed(self, arguments: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
        if "model" not in overrides and (model := self.prompt._chosen_model()):
            arguments["model"] = model
        return arguments | overrides

    def __enter__(self) -> Self:
        uses.DECLARED.set((*uses.DECLARED.get(), self._rendering.stamp))
        return self

    def __exit__(self, *_: object) -> None:
        if (declared := uses.DECLARED.get()) and declared[-1] is self._rendering.stamp:
            uses.DECLARED.set(declared[:-1])

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<RenderedPrompt {self.prompt.name} {self._messages!r}>"
