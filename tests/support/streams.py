"""How the scripted endpoint streams. It says "MODEL heard: " and the last message, word by word.

Words in the last message ask for more. With `@MODEL` after one, it holds for that model only.

    call:TOOL    call that tool, if it is offered, with the arguments {"order": "A-1"}
    model:hold   wait after the first word, until `released` is set or the caller hangs up
    model:...    a key of REFUSALS, or a word in `answer`
"""

import json
import re
import select
import threading

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}
REFUSALS = {
    "refuse": (400, {}, {"error": {"message": "The context window is 8 tokens."}}),
    "no-quota": (429, {"Retry-After": "86400"}, {"error": {"message": "You exceeded your quota."}}),
}


class Stream:
    def __init__(self, request, handler, key):
        self.request, self._handler, self._key = request, handler, key
        self.released, self.was_hung_up_on = threading.Event(), False

    def answer(self):
        """A whole reply, or None once it has streamed one."""
        request, said = self.request, self.request["messages"][-1]["content"] or ""
        words = re.findall(r"\b(model|call):([\w-]+)(?:@([\w-]+))?", said)
        asked = [(kind, word) for kind, word, only in words if only in ("", request["model"])]
        faults = [word for kind, word in asked if kind == "model"]
        if refusal := next((REFUSALS[word] for word in faults if word in REFUSALS), None):
            return refusal
        if "quote-message" in faults:
            return 400, {}, {"error": {"message": f"Cannot take this: {said}"}}
        if "quote-request" in faults:  # as a server made with FastAPI does
            return 422, {}, {"detail": [{"msg": "Field required", "input": request}]}
        if "picky" in faults and (refusal := self._picky()):
            return refusal
        self._handler.send_response(200)
        self._handler.send_header("Content-Type", "text/event-stream")
        self._handler.end_headers()
        offered = [tool["function"]["name"] for tool in request.get("tools", ())]
        calls = [word for kind, word in asked if kind == "call" and word in offered]
        for index, name in enumerate(calls):
            self._say(tool_calls=[{"index": index, "id": f"call_{name}", "function": {"name": name}}])
            for piece in ('{"order"', ': "A-1"}'):
                self._say(tool_calls=[{"index": index, "function": {"arguments": piece}}])
        if not calls:
            self._say(content=request["model"])
            if "cut" in faults or ("hold" in faults and not self._hold()):
                return None
            if "break" in faults:
                return self._send({"error": {"message": f"Overloaded at http://10.1.2.3/v1 for {self._key}"}})
            pieces = self._key if "echo-key" in faults else re.findall(r"\s*\S+", f" heard: {said}")
            for piece in pieces:
                self._say(content=piece)
        self._send({"choices": [{"delta": {}, "finish_reason": "tool_calls" if calls else "stop"}]})
        if "no-usage" not in faults:
            self._send({"choices": [], "usage": USAGE})
        self._handler.wfile.write(b"data: [DONE]\n\n")
        return None

    def _picky(self):
        """Refuses what OpenAI's reasoning models, Mistral and Gemini refuse, each in its own way."""
        if refused := self.request.keys() & {"max_tokens", "temperature"}:
            return 400, {}, {"error": {"param": min(refused), "code": "unsupported_parameter"}}
        if "stream_options" in self.request:
            return 422, {}, {"message": {"detail": [{"loc": ["body", "stream_options"]}]}}
        calls = [call for message in self.request["messages"] for call in message.get("tool_calls", ())]
        if not all("extra_content" in call for call in calls):
            return (
                400,
                {},
                json.dumps([{"error": {"message": "Function call is missing a thought_signature"}}]),
            )
        return None

    def _hold(self):
        while not (self.released.is_set() or self.was_hung_up_on):
            self.was_hung_up_on = bool(select.select([self._handler.connection], [], [], 0.01)[0])
        return not self.was_hung_up_on

    def _say(self, **delta):
        self._send({"choices": [{"delta": delta}]})

    def _send(self, chunk):
        self._handler.wfile.write(
            f"data: {json.dumps(chunk | {'model': self.request['model']})}\n\n".encode()
        )
