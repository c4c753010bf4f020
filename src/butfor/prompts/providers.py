"""A rendered prompt as the arguments of OpenAI's and Anthropic's clients, whichever it was written for."""

from typing import Any

from butfor.contract.jsontext import decoded

Json = dict[str, Any]

_SYSTEM_ROLES = ("system", "developer")
_NO_ARGUMENTS = {"type": "object", "properties": {}}
_CHOICES = {"auto": "auto", "required": "any", "none": "none"}  # OpenAI's word, and Anthropic's


def _function_of(tool: Json) -> Json | None:
    """In OpenAI's terms. None for a tool that the provider runs itself, which stays as it is."""
    if isinstance(function := tool.get("function"), dict):
        return function
    if "name" not in tool or tool.get("type") not in (None, "function", "custom") or "format" in tool:
        return None
    kept = {name: tool[name] for name in ("name", "description", "strict") if name in tool}
    return kept | {"parameters": tool.get("parameters") or tool.get("input_schema") or _NO_ARGUMENTS}


def _renamed(parameters: Json, **names: str) -> Json:
    return {names.get(name, name): value for name, value in parameters.items()}


def for_openai(messages: list[Any], parameters: Json, tools: list[Json]) -> Json:
    arguments = _renamed(parameters, stop_sequences="stop") | {"messages": messages}
    if tools:
        functions = ((tool, _function_of(tool)) for tool in tools)
        arguments["tools"] = [{"type": "function", "function": f} if f else tool for tool, f in functions]
    match arguments.get("tool_choice"):
        case {"type": "tool", "name": name}:
            arguments["tool_choice"] = {"type": "function", "function": {"name": name}}
        case {"type": "auto" | "any" | "none" as choice}:
            arguments["tool_choice"] = "required" if choice == "any" else choice
    return arguments


def for_anthropic(messages: list[Any], parameters: Json, tools: list[Json]) -> Json:
    arguments = _renamed(parameters, stop="stop_sequences", max_completion_tokens="max_tokens")
    if isinstance(stop := arguments.get("stop_sequences"), str):
        arguments["stop_sequences"] = [stop]
    if system := system_of(messages):
        arguments["system"] = system
    arguments["messages"] = [_anthropic_message(one) for one in messages if not _is_system(one)]
    if tools:
        arguments["tools"] = list(map(_anthropic_tool, tools))
    match arguments.get("tool_choice"):
        case {"type": "function", "function": {"name": name}}:
            arguments["tool_choice"] = {"type": "tool", "name": name}
        case str(choice) if choice in _CHOICES:
            arguments["tool_choice"] = {"type": _CHOICES[choice]}
    return arguments


def _is_system(message: Any) -> bool:
    is_text = isinstance(message, dict) and isinstance(message.get("content"), str)
    return is_text and message.get("role") in _SYSTEM_ROLES


def system_of(messages: list[Any]) -> str:
    return "\n\n".join(message["content"] for message in messages if _is_system(message))


def _anthropic_tool(tool: Json) -> Json:
    if "input_schema" in tool or (function := _function_of(tool)) is None:
        return tool
    kept = {name: function[name] for name in ("name", "description", "strict") if name in function}
    return kept | {"input_schema": function.get("parameters") or _NO_ARGUMENTS}


def _anthropic_message(message: Any) -> Any:
    if not isinstance(message, dict):
        return message
    role, content = message.get("role"), message.get("content")
    if role == "tool":
        result = {"type": "tool_result", "tool_use_id": message.get("tool_call_id"), "content": content}
        return {"role": "user", "content": [result]}
    if not (calls := message.get("tool_calls")):
        return {"role": role, "content": content}
    said = [{"type": "text", "text": content}] if content and isinstance(content, str) else content or []
    return {"role": role, "content": [*said, *map(_tool_use, calls)]}


def _tool_use(call: Json) -> Json:
    function = call.get("function", call)
    given = decoded(function.get("arguments")) or {}
    return {"type": "tool_use", "id": call.get("id"), "name": function.get("name"), "input": given}
