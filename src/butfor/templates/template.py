"""The content of a prompt's version, and filling it in."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Literal, NamedTuple

from butfor.templates.errors import MissingVariableError, TemplateError
from butfor.templates.syntax import Piece, Variable, parse
from butfor.templates.validation import message_place, validated

TemplateType = Literal["text", "chat"]

CONTENT_FIELDS = ("text", "messages", "model", "parameters", "tools")
MAX_VARIABLES = 500
MAX_USES = 10_000
MAX_RENDERED_CHARACTERS = 64 * 2**20


class Passage(NamedTuple):
    """The text, or one message's content. A text has neither a place nor a role."""

    place: str
    role: str
    source: str
    pieces: list[Piece]

    def filled(self, texts: Mapping[str, str]) -> Iterator[str]:
        return (piece if isinstance(piece, str) else texts[piece.name] for piece in self.pieces)


@dataclass(frozen=True)
class Template:
    """Either `text` or `messages`. Raises TemplateError for content that a version cannot have."""

    text: str | None = None
    messages: list[dict[str, Any]] | None = None
    model: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    tools: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name, value in validated({name: getattr(self, name) for name in CONTENT_FIELDS}).items():
            object.__setattr__(self, name, value)
        if len(self.variables) > MAX_VARIABLES:
            raise TemplateError(f"A prompt has up to {MAX_VARIABLES} variables, not {len(self.variables):,}.")
        if (uses := sum(len(passage.pieces) // 2 for passage in self.passages)) > MAX_USES:
            raise TemplateError(f"A prompt uses variables in up to {MAX_USES:,} places, not {uses:,}.")
        if both := [name for name in self.placeholders if name in self.variables]:
            raise TemplateError(f"“{both[0]}” is both a placeholder and a variable. Rename one of them.")

    @classmethod
    def from_json(cls, value: Mapping[str, Any]) -> "Template":
        """Other fields are ignored, so a reply of the server can be given whole."""
        return cls(**{name: value[name] for name in CONTENT_FIELDS if value.get(name) is not None})

    def to_json(self) -> dict[str, Any]:
        return {name: deepcopy(getattr(self, name)) for name in CONTENT_FIELDS}

    @property
    def type(self) -> TemplateType:
        return "chat" if self.text is None else "text"

    @cached_property
    def passages(self) -> list[Passage]:
        if self.text is not None:
            return [Passage("", "", self.text, parse(self.text))]
        places = ((message_place(n, message), message) for n, message in enumerate(self.messages or (), 1))
        return [
            Passage(place, message["role"], message["content"], parse(message["content"], place))
            for place, message in places
            if "role" in message
        ]

    @cached_property
    def variables(self) -> tuple[str, ...]:
        pieces = (piece for passage in self.passages for piece in passage.pieces)
        return tuple(dict.fromkeys(piece.name for piece in pieces if isinstance(piece, Variable)))

    @cached_property
    def placeholders(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(one["placeholder"] for one in self.messages or () if "placeholder" in one))

    @cached_property
    def digest(self) -> str:
        content = canonical({name: getattr(self, name) for name in CONTENT_FIELDS})
        written = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
        return hashlib.sha256(written.encode()).hexdigest()

    def lacking(self, values: Mapping[str, Any]) -> list[str]:
        return [name for name in (*self.variables, *self.placeholders) if name not in values]

    def render(self, values: Mapping[str, Any]) -> str | list[dict[str, Any]]:
        """A string for a text template, and messages for a chat template."""
        return self._contents(values)[0] if self.messages is None else self.render_messages(values)

    def render_messages(self, values: Mapping[str, Any]) -> list[dict[str, Any]]:
        """A text template becomes one message of the user's."""
        contents = iter(self._contents(values))
        rendered: list[dict[str, Any]] = []
        for message in self.messages or [{"role": "user"}]:
            if name := message.get("placeholder"):
                rendered += _history(name, values[name])
            else:
                rendered.append(deepcopy(message) | {"content": next(contents)})
        return rendered

    def _contents(self, values: Mapping[str, Any]) -> list[str]:
        self._require(values)
        texts = {name: _as_text(name, values[name]) for name in self.variables}
        size = sum(len(text) for passage in self.passages for text in passage.filled(texts))
        if size > MAX_RENDERED_CHARACTERS:
            raise TemplateError(
                f"Filled in, the prompt would have {size:,} characters. "
                f"It may have {MAX_RENDERED_CHARACTERS:,}."
            )
        return ["".join(passage.filled(texts)) for passage in self.passages]

    def _require(self, values: Mapping[str, Any]) -> None:
        if not (missing := self.lacking(values)):
            return
        needed = (*self.variables, *self.placeholders)
        named = (f"“{name}”{' (a list of messages)' * (name in self.placeholders)}" for name in missing)
        message = f"No value was given for the variable{'s' * (len(missing) > 1)} {', '.join(named)}."
        unused = {name.lower(): name for name in map(str, values) if name not in needed}
        for name in missing[:10]:
            if close := get_close_matches(name.lower(), list(unused)[:MAX_VARIABLES], 1, 0.75):
                message += f" Was “{unused[close[0]]}” meant to be “{name}”?"
        raise MissingVariableError(message, missing)


def canonical(value: Any, keeps_order: bool = False) -> Any:
    """Keys are sorted and 1.0 is 1. A schema's properties keep their order: a model answers in that order."""
    if isinstance(value, dict):
        keys = list(value) if keeps_order else sorted(value)
        return {key: canonical(value[key], key == "properties" and not keeps_order) for key in keys}
    if isinstance(value, list):
        return [canonical(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_text(name: str, value: Any) -> str:
    if isinstance(value, str):
        return value
    if not isinstance(value, dict | list | tuple | bool | None):
        return str(value)
    try:
        return json.dumps(value, ensure_ascii=False, default=str)
    except (TypeError, ValueError, RecursionError) as error:
        raise TemplateError(f"The value of “{name}” cannot be written as JSON: {error}.") from None


def _history(name: str, value: Any) -> Sequence[Any]:
    """A framework's own message objects pass as they are."""
    is_list = isinstance(value, Sequence) and not isinstance(value, str | bytes)
    if not is_list or any(isinstance(item, str | int | float | list | None) for item in value):
        raise TemplateError(
            f'“{name}” takes a list of messages, such as [{{"role": "user", "content": "Hello"}}], or [].'
        )
    return list(value)
