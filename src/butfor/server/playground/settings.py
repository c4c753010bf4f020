"""Tools and parameters in any provider's or framework's shape, as a chat completion takes them."""

from collections.abc import Mapping
from typing import Any

import re2

from butfor.contract.jsontext import decoded
from butfor.contract.shapes.payloads import read_definitions
from butfor.contract.shapes.values import as_object, dig, first

_CAPITAL = re2.compile("([a-z])([A-Z])")
_OTHER_NAMES = {"stop_sequences": "stop", "random_seed": "seed"}
_GEMINI_TYPES = ("OBJECT", "ARRAY", "STRING", "NUMBER", "INTEGER", "BOOLEAN", "NULL")
_TOOL_CHOICES = {"auto": "auto", "any": "required", "required": "required", "none": "none"}


def functions_of(tool: dict[str, Any]) -> list[dict[str, Any]]:
    """None for a tool that a provider runs itself, such as its web search."""
    if tool.get("type") not in (None, "function", "custom"):
        return []
    strict = first(tool | as_object(tool.get("function")), "strict")
    functions = []
    for definition in read_definitions([tool]):
        schema = as_object(definition.parameters)
        schema = as_object(schema["json"]) if schema.keys() == {"json"} else schema
        described = {
            "name": definition.name,
            "description": definition.description,
            "parameters": _in_small_letters(schema) or {"type": "object", "properties": {}},
            "strict": strict is True,
        }
        functions.append({"type": "function", "function": {k: v for k, v in described.items() if v}})
    return functions


def _in_small_letters(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_in_small_letters, schema))
    if not isinstance(schema, dict):
        return schema
    return {
        key: value.lower() if key == "type" and value in _GEMINI_TYPES else _in_small_letters(value)
        for key, value in schema.items()
    }


def chat_parameters(given: Mapping[str, Any]) -> dict[str, Any]:
    """What has no counterpart keeps its name."""
    names = {name: _CAPITAL.sub(r"\1_\2", name).lower() for name in given}
    found = {_OTHER_NAMES.get(names[name], names[name]): decoded(value) for name, value in given.items()}
    found |= {"stop": given["stop"]} if isinstance(given.get("stop"), str) else {}  # though it look like JSON
    if effort := dig(found, "reasoning", "effort"):
        found["reasoning_effort"] = effort
        del found["reasoning"]
    if text_format := dig(found, "text", "format"):
        found["response_format"] = text_format
        del found["text"]
    if isinstance(choice := found.get("tool_choice"), dict):
        name = choice.get("name") or choice.get("toolName")
        forced = {"type": "function", "function": {"name": name}} if name else choice
        found["tool_choice"] = _TOOL_CHOICES.get(str(choice.get("type")), forced)
    if isinstance(form := found.get("response_format"), dict):
        found["response_format"] = _response_format(form)
    return {name: value for name, value in found.items() if value not in (None, [], {})}


def _response_format(form: dict[str, Any]) -> dict[str, Any]:
    if "schema" in form:
        shape = {"name": "answer"} | {key: value for key, value in form.items() if key != "type"}
        return {"type": "json_schema", "json_schema": shape}
    return {"type": "json_object"} if form.get("type") == "json" else form
