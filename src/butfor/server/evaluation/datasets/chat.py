"""Cases as conversations for fine-tuning, in the format of OpenAI's chat completions."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from butfor.contract.shapes.content import MEDIA_PREFIX, Message, Part
from butfor.contract.shapes.messages import opened, read_instructions, read_messages, read_request
from butfor.contract.shapes.payloads import read_definitions
from butfor.datasets.case import Case
from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.server.evaluation.datasets.model import ChatExportReport, SkippedCases

WRONG_ANSWER = "Its expected answer is the one that its run gave, and that run is marked bad."
NOT_CORRECTED = "Its run is marked bad, and nobody has said what the answer should have been."
NO_ANSWER = "It has no expected answer."
NO_QUESTION = "It has no input."
NOT_WHOLE = "Its input was not recorded in full."
HAS_MEDIA = "It holds an image, audio or a file that is stored apart from it."
NOT_PAIRED = "A tool call in it has no result, or a result has no call."
_IDS_REPORTED = 20

Judged = tuple[Case, str | None]  # with the review of its run


class _SkippedError(Exception):
    pass


def as_chat(pages: Iterable[list[Judged]]) -> Iterator[bytes]:
    for page in pages:
        examples = (example for judged in page if isinstance(example := example_of(*judged), dict))
        yield "".join(json.dumps(example, ensure_ascii=False) + "\n" for example in examples).encode()


def chat_report(pages: Iterable[list[Judged]]) -> ChatExportReport:
    exported, skipped = 0, dict[str, SkippedCases]()
    for case, review in (judged for page in pages for judged in page):
        if isinstance(reason := example_of(case, review), dict):
            exported += 1
            continue
        group = skipped.setdefault(reason, SkippedCases(reason, 0, []))
        group.count += 1
        group.case_ids += [case.id] if group.count <= _IDS_REPORTED else []
    return ChatExportReport(exported, sorted(skipped.values(), key=lambda group: -group.count))


def example_of(case: Case, review: str | None) -> dict[str, Any] | str:
    """One line of the file, or the reason why the case gives none."""
    call = _answering_call(case.recording)
    try:
        answer = _answer(case, call, review)
        messages = list(_in_openai_form([*_conversation(case, call, review), *answer]))
        _require_acceptable(messages)
    except _SkippedError as skipped:
        return str(skipped)
    _keep_weights(case.input, messages)
    example: dict[str, Any] = {"messages": messages}
    request = case.metadata | (case.input if _is_request(case.input) else {})
    if isinstance(in_parallel := request.get("parallel_tool_calls"), bool):
        example["parallel_tool_calls"] = in_parallel
    if tools := read_definitions(request.get("tools") or (call.tools if call else None)):
        described = (
            {"name": t.name, "description": t.description, "parameters": t.parameters} for t in tools
        )
        functions = ({name: value for name, value in one.items() if value} for one in described)
        example["tools"] = [{"type": "function", "function": function} for function in functions]
    return example


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_request(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("messages"), list)


def _said(role: str, value: Any) -> list[Message]:
    """The messages that the value is, or else one that says it."""
    if _is_request(value):
        return read_request(value)
    inner = next(iter(value.values())) if isinstance(value, dict) and len(value) == 1 else value
    items = inner if isinstance(inner, list) else [inner]
    if items and all(isinstance(item, dict) and _is_message(item) for item in items):
        return read_messages(items)
    return [Message(role, [{"type": "text", "content": _text(value)}])]


def _is_message(item: dict[str, Any]) -> bool:
    return bool(read_messages(item)) and ("role" in item or "content" in opened(item))


def _require_acceptable(messages: list[dict[str, Any]]) -> None:
    """One conversation that breaks these rules has the whole file refused."""
    if not any(message["role"] == "user" for message in messages):
        raise _SkippedError(NO_QUESTION)
    if messages[-1]["role"] != "assistant":
        raise _SkippedError(NO_ANSWER)
    unanswered: list[str] = []
    for message in messages:
        if message["role"] == "tool" and message["tool_call_id"] in unanswered:
            unanswered.remove(message["tool_call_id"])
        elif message["role"] == "tool" or unanswered:
            raise _SkippedError(NOT_PAIRED)
        else:
            unanswered = [call["id"] for call in message.get("tool_calls", ())]


def _keep_weights(given: Any, messages: list[dict[str, Any]]) -> None:
    """An imported conversation may mark a turn of the assistant's as not to be learnt."""
    items = given["messages"] if _is_request(given) else given if isinstance(given, list) else []
    before = (item for item in items if isinstance(item, dict) and item.get("role") == "assistant")
    after = (message for message in messages[:-1] if message["role"] == "assistant")
    for item, message in zip(before, after, strict=False):
        if item.get("weight") == 0:
            message["weight"] = 0


def _words(value: Any) -> list[Any]:
    last = _said("assistant", value)[-1:]
    calls = [(p.get("name"), p.get("arguments")) for m in last for p in m.parts if p["type"] == "tool_call"]
    return [*(word for message in last for word in message.text.casefold().split()), *calls]


def _answer(case: Case, call: TrajectoryStep | None, review: str | None) -> list[Message]:
    if case.expected is None or case.expected == "":
        raise _SkippedError(NOT_CORRECTED if review == "bad" else NO_ANSWER)
    if review == "bad" and case.recording:
        given = (case.recording.output, call.output if call else None)
        if _words(case.expected) in map(_words, given):
            raise _SkippedError(WRONG_ANSWER)
    messages = _said("assistant", case.expected)
    if not messages or messages[-1].role != "assistant":
        raise _SkippedError(NO_ANSWER)
    asked = max((index for index, message in enumerate(messages) if message.role == "user"), default=-1)
    return messages[asked + 1 :]


def _answering_call(recording: Trajectory | None) -> TrajectoryStep | None:
    """The model call that gave the run's answer, and not a router's before it or a note taker's after."""
    if not recording:
        return None
    answer = _words(recording.output)

    def likelihood(call: TrajectoryStep) -> tuple[bool, bool, int]:
        sent = read_request(call.input)
        return _words(call.output) == answer, bool(sent) and sent[-1].role != "assistant", len(sent)

    calls = [step for step in reversed(recording.steps) if step.kind == "llm" and step.input]
    return max(calls, key=likelihood, default=None)


def _conversation(case: Case, call: TrajectoryStep | None, review: str | None) -> list[Message]:
    """A good run gives all that led to its answer. Of any other, no turn of the model's is trusted."""
    recording, sent = case.recording, read_request(call.input) if call else []
    is_as_recorded = recording is not None and case.input == recording.input
    if call and sent and is_as_recorded and review == "good" and "input" not in call.unrecorded:
        return sent
    if case.input in (None, "", [], {}):
        raise _SkippedError(NO_QUESTION)
    if recording and is_as_recorded and "input" in recording.unrecorded:
        raise _SkippedError(NOT_WHOLE)
    asked = _said("user", case.input)
    if any(message.role == "system" for message in asked):
        return asked
    recorded = [message for message in sent if message.role == "system"]
    return (recorded or read_instructions(case.metadata.get("system"))) + asked


def _in_openai_form(messages: list[Message]) -> Iterator[dict[str, Any]]:
    """Calls that were recorded without ids are given some, and answered in order."""
    unanswered: list[str] = []
    count = 0
    for message in messages:
        calls = []
        for part in message.parts:
            if part["type"] == "tool_call":
                count += 1
                unanswered.append(call_id := part.get("id") or f"call_{count}")
                function = {"name": part.get("name"), "arguments": _text(part.get("arguments") or {})}
                calls.append({"id": call_id, "type": "function", "function": function})
            elif part["type"] == "tool_call_response":
                answered = part.get("id") or next(iter(unanswered), "")
                unanswered = [one for one in unanswered if one != answered]
                yield {"role": "tool", "tool_call_id": answered, "content": _text(part.get("response"))}
        if (content := _content(message)) or calls:
            yield {"role": message.role, "content": content or None} | (
                {"tool_calls": calls} if calls else {}
            )


def _content(message: Message) -> str | list[Part]:
    blocks: list[Part] = []
    for part in message.parts:
        if MEDIA_PREFIX in str(part.get("content")):
            raise _SkippedError(HAS_MEDIA)
        if part["type"] in ("text", "data"):
            blocks.append({"type": "text", "text": _text(part.get("content"))})
        elif part["type"] in ("uri", "blob") and part.get("modality") == "image":
            url = part.get("uri") or f"data:{part.get('mime_type')};base64,{part.get('content')}"
            blocks.append({"type": "image_url", "image_url": {"url": url}})
        elif part["type"] in ("uri", "blob", "file"):
            raise _SkippedError(HAS_MEDIA)
    return "\n".join(block["text"] for block in blocks) if all("text" in b for b in blocks) else blocks
