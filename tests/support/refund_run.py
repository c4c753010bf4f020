"""A small agent's run as raw spans, which a test changes as an upgrade or a setting might."""

import json
import secrets

from butfor.contract_tests import Recording
from support.mapped import raw
from support.spans import agent, chat, say, tool

QUESTION, ANSWER = "Refund order A-1042", "Refunded 59.90."
RESULT, ARGUMENTS = "gen_ai.tool.call.result", "gen_ai.tool.call.arguments"


def proposes(name):
    call = {"type": "tool_call", "id": name, "name": name, "arguments": {"order": "A-1042"}}
    return {"role": "assistant", "parts": [call]}


def returned(name):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": name, "response": {"paid": 59.9}}]}


def refund_run(tools=("lookup_order", "issue_refund"), context=None, model="gpt-4o-mini", scope="", start=0):
    """The spans' ids are `root`, `chat0`, `chat1` and so on, and each tool's name."""
    common = {"trace": secrets.token_hex(16), "scope": scope}
    stated = agent("support", QUESTION, ANSWER) | ({"user.id": "u-17"} if context is None else context)
    spans = [raw(stated, "invoke_agent support", span_id="root", at=(start, start + 1000), **common)]
    heard = [say("user", QUESTION)]
    for turn, name in enumerate((*tools, None)):
        at, said = start + 20 * turn, proposes(name) if name else say("assistant", ANSWER)
        call = chat(heard, [said], (100 + turn, 10), model)
        spans.append(
            raw(call, f"chat {model}", parent="root", span_id=f"chat{turn}", at=(at, at + 9), **common)
        )
        if name:
            made = tool(name, {"order": "A-1042"}, json.dumps({"paid": 59.9}))
            place = {"parent": "root", "span_id": name, "at": (at + 10, at + 19)}
            spans.append(raw(made, f"execute_tool {name}", **place, **common))
            heard = [*heard, said, returned(name)]
    return Recording(spans)


def joined(*recordings):
    return Recording([span for recording in recordings for span in recording.spans])


def changed(recording, *span_ids, drop=(), put=None, **members):
    """Changes the spans whose ids begin with any of those given, or else all."""
    for span in recording.spans:
        if span.span_id.startswith(span_ids or ""):
            kept = {name: value for name, value in span.attributes.items() if not name.startswith(drop)}
            span.attributes = kept | (put or {})
            for name, value in members.items():
                setattr(span, name, value)
    return recording


def added(recording, attributes, name, parent="root", **more):
    recording.spans.append(raw(attributes, name, parent=parent, trace=recording.spans[0].trace_id, **more))
    return recording
