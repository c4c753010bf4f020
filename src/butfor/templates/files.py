"""A prompt as the file NAME.prompt.yaml."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from butfor.templates import plain_yaml
from butfor.templates.errors import TemplateError
from butfor.templates.template import Template

SUFFIXES = (".prompt.yaml", ".prompt.yml")
MAX_DESCRIPTION = 2000

_FIELDS = ("description", "model", "parameters", "text", "messages", "tools")
_SETTINGS = ("temperature", "top_p", "max_tokens", "seed", "stop", "response_format", "tool_choice")


@dataclass(frozen=True, slots=True)
class PromptFile:
    template: Template
    description: str = ""

    @classmethod
    def parse(cls, source: str) -> "PromptFile":
        # Whether an editor ends the file with a line break must not change the prompt.
        fields = plain_yaml.read(source if source.endswith("\n") else source + "\n")
        if not isinstance(fields, dict):
            raise TemplateError("The file must have `text:` or `messages:` at the start of a line.")
        return cls.from_fields(fields)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "PromptFile":
        if unknown := [name for name in fields if name not in _FIELDS]:
            raise TemplateError(f"The field “{unknown[0][:60]}” is unknown. {_advice(unknown[0])}")
        description = fields.get("description") or ""
        if not isinstance(description, str) or len(description) > MAX_DESCRIPTION:
            raise TemplateError(f"`description` must be a string of up to {MAX_DESCRIPTION:,} characters.")
        return cls(Template.from_json(fields), description.strip())

    def written(self) -> str:
        fields = self.template.to_json() | {"description": self.description}
        return plain_yaml.write({name: fields[name] for name in _FIELDS if fields[name]})


def _advice(field: str) -> str:
    if field in _SETTINGS:
        return "Put it under `parameters`."
    if field == "config":
        return "Write `model`, `parameters` and `tools`."
    if field == "name":
        return "The prompt's name is that of its file."
    if close := get_close_matches(field[:60].lower(), _FIELDS, 1):
        return f"Write `{close[0]}`."
    return f"A prompt has {', '.join(_FIELDS)}."
