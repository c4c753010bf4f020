"""A recorded model call as a prompt to run again, with what the record lacks of it."""

from collections.abc import Callable, Iterator
from typing import Any

from butfor.contract.shapes.content import MEDIA_PREFIX, Message, is_repr
from butfor.contract.shapes.messages import read_request, read_response
from butfor.contract.shapes.values import as_object, number
from butfor.evaluators.building.messages import parts_of
from butfor.evaluators.building.seen import has_holes
from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.server.analysis.wording import counted, listed
from butfor.server.playground.messages import Chat, as_chat
from butfor.server.playground.model import ModelAnswer, RecordedCall, RecordedResult
from butfor.server.playground.settings import chat_parameters, functions_of
from butfor.server.playground.unfilling import escaped, unfilled
from butfor.server.providers.chat import ProposedCall, as_text
from butfor.server.providers.conversation import OUTPUT_LIMITS, PARAMETERS
from butfor.templates import Template, TemplateError

StoredPrompt = Callable[[str, int], Template | None]

# These shape an answer. The rest of what frameworks list as parameters is their own bookkeeping.
_MISSED = ("thinking", "thinking_config", "response_schema", "web_search_options", "previous_response_id")
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", dict: "object"}
_MOST_RESULTS = 200


def recorded_call(run: Trajectory, step: TrajectoryStep, stored_prompt: StoredPrompt) -> RecordedCall:
    asked = read_request(step.input)
    chat, parameters = as_chat(asked), chat_parameters(step.parameters)
    call = RecordedCall(
        text=None,
        messages=escaped(chat.messages) or None,
        model=step.name,
        parameters=dict(_usable(parameters)),
        tools=[function for tool in step.tools for function in functions_of(tool)],
        variables={},
        prompt_name=None,
        prompt_version=None,
        additions=[],
        answer=_answer(step),
        error=step.error,
        tool_results=_results(run),
        gaps=list(_gaps(step, chat)),
    )
    if missed := [name for name in parameters if name in _MISSED]:
        call.gaps.append(f"The call had {listed(missed)}, which the playground does not send.")
    _as_stored_prompt(call, step, chat, stored_prompt)
    if not call.tools and (guessed := _guessed_tools(run, step)):
        call.tools = guessed
        call.gaps.append("The tools' definitions were not recorded. These are made up from the run's calls.")
    return call


def _usable(parameters: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Emitters record numbers as text, whole ones as floats, and no limit as "Infinity"."""
    for name, value in parameters.items():
        if name in OUTPUT_LIMITS:
            if (limit := number(value) or 0) >= 1:
                yield "max_tokens", int(limit)
        elif name in PARAMETERS and (name != "response_format" or isinstance(value, dict)):
            amount = None if name == "stop" or isinstance(value, int) else number(value)
            yield name, value if amount is None else int(amount) if amount.is_integer() else amount


def _gaps(step: TrajectoryStep, chat: Chat) -> Iterator[str]:
    texts = [message["content"] for message in chat.messages]
    if not texts and not chat.media:
        if step.input is None:
            yield "The call's messages were not recorded: content was not captured, or is no longer kept."
        else:
            is_object = any(is_repr(as_text(value)) for value in as_object(step.input).values())
            form = "a Python object's description" if is_object else "something other than messages"
            yield f"The call's input was recorded as {form}, which cannot be sent to a model."
        return
    has_stored_media = any(MEDIA_PREFIX in text for text in texts)
    if chat.media or has_stored_media:
        held = listed([counted(count, f"{kind} part") for kind, count in chat.media.items()] or ["media"])
        yield f"The call held {held}. The playground sends only text, so the model will not see that."
    if has_holes([str(message).replace(MEDIA_PREFIX, "") for message in chat.messages]):
        yield "Parts of the messages are masked, and the model will be sent the masks."
    elif not any(message["role"] == "user" for message in chat.messages):
        yield "No message of the user's was recorded. Content may not have been captured."
    elif "input" in step.unrecorded and not (chat.media or has_stored_media):
        yield "Parts of the messages were not recorded."
    if chat.missing_results:
        yield f"The record lacks the result of {counted(chat.missing_results, 'tool call')}."
    if chat.stray_results:
        yield "A tool's result was recorded without its call, and stands here as the user's message."


def _as_stored_prompt(call: RecordedCall, step: TrajectoryStep, chat: Chat, stored: StoredPrompt) -> None:
    unfitting = []
    for artifact, version in step.versions.items():
        kind, _, name = artifact.partition(".")
        is_numbered = kind == "prompt" and version.isdecimal() and len(version) < 10
        if not (is_numbered and (template := stored(name, int(version)))):
            continue
        try:
            found = unfilled(template, chat.messages)
        except TemplateError:
            found = None
        if found:
            call.text, call.messages = found.whole.text, found.whole.messages
            call.variables, call.additions = found.values, found.additions
            call.prompt_name, call.prompt_version = name, int(version)
            call.tools, call.parameters = call.tools or template.tools, call.parameters or template.parameters
            return
        unfitting.append(f"version {version} of {name}")
    if unfitting and chat.messages:
        call.gaps.append(f"The call names {listed(unfitting)}, which its messages do not fit.")


def _answer(step: TrajectoryStep) -> ModelAnswer:
    said: list[Message] = read_response(step.output)
    parts = [part for message in said for part in message.parts]
    calls = [
        ProposedCall(part.get("id") or "", str(part.get("name")), as_text(part.get("arguments") or {}))
        for part in parts
        if part["type"] == "tool_call"
    ]
    return ModelAnswer(
        provider="",
        model=step.version or step.name,
        text="\n".join(filter(None, (message.text for message in said))),
        tool_calls=calls,
        reasoning="\n".join(str(part.get("content", "")) for part in parts if part["type"] == "reasoning"),
        input_tokens=step.input_tokens,
        output_tokens=step.output_tokens,
        cost=step.cost,
        duration_ms=step.duration_ms,
        notes=["The answer was not recorded in full."] * ("output" in step.unrecorded),
    )


def _results(run: Trajectory) -> list[RecordedResult]:
    """As a model was shown them, where it was."""
    shown = {
        part["id"]: part.get("response")
        for step in run.steps
        for part in parts_of(step.input, "tool_call_response")
        if isinstance(part.get("id"), str)
    }
    found = [(call, shown.get(call.call_id or "") or call.output) for call in run.calls[:_MOST_RESULTS]]
    return [
        RecordedResult(call.name, call.input, as_text(call.error if result is None else result))
        for call, result in found
        if result is not None or call.error
    ]


def _guessed_tools(run: Trajectory, call: TrajectoryStep) -> list[dict[str, Any]]:
    """From the calls that this model call made or was shown, and those of its neighbours."""
    # Where the run's other calls have definitions, one that has none and calls no tool was offered none.
    sides = [call.output] if any(step.tools for step in run.steps) else [call.input, call.output]
    if not any(part for side in sides for part in parts_of(side, "tool_call")):
        return []
    properties: dict[str, dict[str, Any]] = {}
    alike = (step for step in run.steps if step.kind == "llm" and _instructions(step) == _instructions(call))
    for messages in (call.input, *(step.output for step in alike)):
        for part in parts_of(messages, "tool_call"):
            arguments = as_object(part.get("arguments")).items()
            properties.setdefault(str(part.get("name")), {}).update((k, _schema(v)) for k, v in arguments)
    return [
        {
            "type": "function",
            "function": {"name": name, "parameters": {"type": "object", "properties": known}},
        }
        for name, known in properties.items()
    ]


def _instructions(step: TrajectoryStep) -> list[Any]:
    return list(parts_of(step.input[:1] if isinstance(step.input, list) else None, "text", "system"))


def _schema(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {"type": "array", "items": _schema(value[0] if value else "")}
    return {"type": _JSON_TYPES.get(type(value), "string")}
