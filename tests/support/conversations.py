"""Conversations that send their whole history with each turn, in each way that senders do."""

import json
import random

from support.spans import TestSpan, chat, say

GREETINGS = ["Hello."] * 8  # fewer messages are no history


def prose(seed, length):
    """Words that occur nowhere else, so that nothing but sharing makes them small."""
    chance = random.Random(seed)
    words = ("".join(chance.choices("bcdfghjklmnpqrstvwxz", k=7)) for _ in range(length // 8))
    return " ".join(words)


def _flattened(history):
    attributes = {"openinference.span.kind": "LLM"}
    for place, (role, text) in enumerate(history):
        message = f"llm.input_messages.{place}.message"
        attributes |= {f"{message}.role": role, f"{message}.content": text}
    request = json.dumps({"messages": [{"role": role, "content": text} for role, text in history]})
    return TestSpan("chat", attributes | {"input.value": request, "output.value": "Noted."})


FORMS = {
    "json": lambda history: TestSpan("chat", chat([say(*message) for message in history])),
    "flattened": _flattened,
    "events": lambda history: TestSpan(
        "chat", chat(), events=tuple((f"gen_ai.{role}.message", {"content": text}) for role, text in history)
    ),
}


def turns(form, texts, ids):
    """A trace for each turn, whose one span has the attributes `ids`."""
    history = [(("user", "assistant")[place % 2], text) for place, text in enumerate([*GREETINGS, *texts])]
    spans = [FORMS[form](history[: len(GREETINGS) + turn + 1]) for turn in range(len(texts))]
    for span in spans:
        span.attributes |= ids
    return spans
