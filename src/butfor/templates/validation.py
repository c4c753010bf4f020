"""What a version may hold, apart from the syntax of its texts."""

import json
from collections.abc import Mapping
from typing import Any

from butfor.contract.jsontext import MAX_DEPTH, nests_too_deep
from butfor.templates.errors import TemplateError
from butfor.templates.syntax import is_variable_name

MAX_BYTES = 2**20
MAX_MESSAGES = 1000
MAX_TOOLS = 500

ROLES = ("system", "developer", "user", "assistant", "tool")

_MESSAGE_FIELDS = {"role": str, "content": str, "name": str, "tool_call_id": str, "tool_calls": list}
_OTHER_WORDS_FOR_ROLES = {"human": "user", "ai": "assistant", "model": "assistant"}
_NUMBERS = (
    *("temperature", "top_p", "top_k", "seed", "frequency_penalty", "presence_penalty"),
    *("max_tokens", "max_completion_tokens", "max_output_tokens"),
)
_LONGEST_MODEL = 500


def message_place(number: int, message: Mapping[str, Any]) -> str:
    return f"message {number} ({message.get('role', 'placeholder')})"


def tool_name(tool: Mapping[str, Any]) -> str:
    """In OpenAI's two shapes, Anthropic's, Gemini's and Bedrock's. A provider's own tool has only a type."""
    nested = tool.get("function") or tool.get("toolSpec")
    return str((nested if isinstance(nested, dict) else tool).get("name") or tool.get("type") or "")


def validated(content: dict[str, Any]) -> dict[str, Any]:
    """A copy made of JSON's own types."""
    copy: dict[str, Any] = _json_copy(content)
    text, messages, model = copy["text"], copy["messages"], copy["model"]
    if (text is None) == (messages is None):
        raise TemplateError("A prompt has either `text` or `messages`.")
    if messages is not None:
        _check_messages(messages)
    elif not isinstance(text, str) or not text.strip():
        raise TemplateError("`text` must be a string that is not empty.")
    if model is not None and not (isinstance(model, str) and len(model) <= _LONGEST_MODEL):
        raise TemplateError(f"`model` must be a model's name, of up to {_LONGEST_MODEL} characters.")
    if not isinstance(copy["parameters"], dict):
        raise TemplateError('`parameters` must map names to values, as {"temperature": 0} does.')
    if misplaced := sorted(copy["parameters"].keys() & {"model", "messages", "tools"}):
        raise TemplateError(f"`{misplaced[0]}` belongs beside `parameters`, not among them.")
    for name in _NUMBERS:
        if isinstance(copy["parameters"].get(name), str | bool | list | dict):
            raise TemplateError(f"The parameter `{name}` must be a number, such as 1 or 0.7, with no quotes.")
    _check_tools(copy["tools"])
    return copy | {"model": (model or "").strip() or None}


def _integer(digits: str) -> int:
    if not -(2**63) <= (number := int(digits)) < 2**64:
        raise ValueError("a whole number has more than 64 bits")
    return number


def _json_copy(content: dict[str, Any]) -> Any:
    try:
        written = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
        copy = json.loads(written, parse_int=_integer)
    except UnicodeEncodeError:
        raise TemplateError("The prompt holds half of a character (a lone surrogate).") from None
    except RecursionError:
        raise TemplateError(f"The prompt nests deeper than {MAX_DEPTH} levels.") from None
    except (TypeError, ValueError) as error:
        raise TemplateError(f"The prompt holds something that JSON cannot: {error}.") from None
    if len(written) > MAX_BYTES:
        raise TemplateError(f"The prompt has {len(written):,} bytes as JSON, and may have {MAX_BYTES:,}.")
    if nests_too_deep(copy):
        raise TemplateError(f"The prompt nests deeper than {MAX_DEPTH} levels.")
    return copy


def _check_messages(messages: Any) -> None:
    if not isinstance(messages, list) or not 0 < len(messages) <= MAX_MESSAGES:
        raise TemplateError(f"`messages` must be a list of 1 to {MAX_MESSAGES:,} messages.")
    for number, message in enumerate(messages, 1):
        if fault := _message_fault(message):
            raise TemplateError(f"Message {number} {fault}")


def _message_fault(message: Any) -> str | None:
    if not isinstance(message, dict):
        return "must have a `role` and a `content`, or be a `placeholder`."
    if "placeholder" in message or message.get("type") == "placeholder":
        name = message.get("placeholder")
        if len(message) == 1 and isinstance(name, str) and is_variable_name(name):
            return None
        return 'is a placeholder, so it has only a variable\'s name, as in {"placeholder": "history"}.'
    for key, value in message.items():
        if key not in _MESSAGE_FIELDS:
            return f"has the unknown field “{key[:60]}”. A message has {', '.join(_MESSAGE_FIELDS)}."
        if not isinstance(value, _MESSAGE_FIELDS[key]):
            return f"must have a {'list' if key == 'tool_calls' else 'string'} as its `{key}`."
    if lacking := [key for key in ("role", "content") if key not in message]:
        return f"has no `{lacking[0]}`."
    if (role := message["role"]) not in ROLES:
        meant = _OTHER_WORDS_FOR_ROLES.get(role.lower(), role.lower().strip())
        advice = f"Write “{meant}”." if meant in ROLES else f"The roles are {', '.join(ROLES)}."
        return f"has the unknown role “{role[:60]}”. {advice}"
    return None


def _check_tools(tools: Any) -> None:
    if not isinstance(tools, list) or len(tools) > MAX_TOOLS:
        raise TemplateError(f"`tools` must be a list of up to {MAX_TOOLS} tools.")
    for number, tool in enumerate(tools, 1):
        if not isinstance(tool, dict) or not tool:
            raise TemplateError(f"Tool {number} must be a definition, as your model's provider takes it.")
