"""A scripted OpenAI-compatible endpoint on loopback. It answers from the question alone.

    with ScriptedJudge() as judge, RunningServer(folder, **judge.settings) as server: ...

The rubric says how to judge:

    Fail if it says "sorry".       `fail` if the run's text has "sorry", else `pass`
    Say rude if it says "no way".  likewise for a label or a point; else the first choice that no rule names

The run's own text may ask for a fault: `judge:` and a key of FAULTS, or a word in `reply_to`.
For a second opinion it blames, as `bad_input`, the first step that has `judge:blame`.
A request for a stream is answered as `support.streams` says.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.streams import Stream

KEY = "scripted-key-7Hq2Lx9Vw4Zp"
MODEL, OTHER_MODEL = "scripted-judge", "scripted-judge-large"
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100

_RULE = re.compile(r'(?:Fail|Say (\S+)) if it says "([^"]+)"')


def completion(content, finish_reason="stop", **message):
    text = content if isinstance(content, str | None) else json.dumps(content)
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    return 200, {}, {"choices": [choice], "usage": usage}


# Each takes the sound answer, and gives a status, headers and a body.
FAULTS = {
    "rate-limit": lambda _: (429, {"Retry-After": "0"}, {"error": {"message": "Slow down"}}),
    "come-back-tomorrow": lambda _: (429, {"Retry-After": "86400"}, {}),
    "down": lambda _: (503, {"Retry-After": "0"}, "<h1>Service Unavailable</h1>"),
    "redirect": lambda _: (307, {"Location": "/elsewhere"}, ""),
    "wrong-key": lambda _: (401, {}, {"error": {"message": f"Incorrect API key: {KEY[:12]}***"}}),
    "too-long": lambda _: (400, {}, {"error": {"message": f"Context exceeded for {KEY}"}}),
    "html": lambda _: (200, {}, "<html>Sign in to the network</html>"),
    "huge": lambda _: completion("x" * 2**21),
    "prose": lambda answer: completion(f"Looks fine to me. {json.dumps(answer)}"),
    "empty": lambda _: completion(None),
    "wrong-schema": lambda _: completion({"score": 0.9}),
    "out-of-range": lambda answer: completion(answer | {"verdict": 11, "category": "gremlins"}),
    "nan": lambda answer: completion(answer | {"verdict": float("nan")}),
    "truncated": lambda answer: completion(json.dumps(answer)[:20], "length"),
    "refusal": lambda _: completion(None, refusal="I cannot help with that."),
    "unknown-span": lambda answer: completion(answer | {"cited": ["feedfacefeedface"]}),
    "uncited": lambda answer: completion(answer | {"cited": []}),
    "fenced": lambda answer: completion(f"<think>Hm.</think>\n```json\n{json.dumps(answer)}\n```\n"),
    "echo-key": lambda answer: completion(answer | {"reasoning": f"You sent {KEY}."}),
    "no-usage": lambda answer: (200, {}, completion(answer)[2] | {"usage": None}),
}


def _spans_with(text, run):
    steps = [*run.get("steps", ()), run.get("step_to_judge", {})]
    return [step["span"] for step in steps if "span" in step and text in json.dumps(step, ensure_ascii=False)]


def _verdict(instructions, data, choices):
    rules = [(label or "fail", text) for label, text in _RULE.findall(instructions)]
    by_name = {str(choice): choice for choice in choices}
    for label, text in rules:
        if text in data:
            cited = _spans_with(text, json.loads(data))
            return {"reasoning": f"It says {text}.", "cited": cited, "verdict": by_name[label]}
    unnamed = (choice for name, choice in by_name.items() if name not in dict(rules))
    return {"reasoning": "Nothing is amiss.", "cited": [], "verdict": next(unnamed)}


def _opinion(data):
    steps = [step for step in json.loads(data)["steps"] if "span" in step]
    blamed = [step for step in steps if "judge:blame" in json.dumps(step)]
    step, category = (blamed[0], "bad_input") if blamed else (steps[-1], "none")
    reasoning = f"It comes down to {step['name']}, which gave {step.get('output')}."
    return {"reasoning": reasoning, "cited": [step["span"]], "category": category, "span": step["span"]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions" or self.headers["Authorization"] != f"Bearer {KEY}":
            self.server.strays.append(self.path)
            reply = 401, {}, {}
        elif request.get("stream"):
            self.server.streams.append(stream := Stream(request, self, KEY))
            reply = stream.answer()
        else:
            reply = self.server.reply_to(request)
        if reply:
            status, headers, body = reply
            data = (
                body if isinstance(body, str) else json.dumps(body | {"model": request["model"]})
            ).encode()
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(data)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class ScriptedJudge(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.settings = {
            "provider_url": self.url,
            "provider_key": KEY,
            "provider_models": f"{MODEL},{OTHER_MODEL}",
        }
        self.requests, self.streams, self.strays = [], [], []
        self.released = threading.Event()  # ends every `judge:hang`, with a sound answer

    def asked_about(self, text):
        return [request for request in self.requests if text in request["messages"][-1]["content"]]

    def streams_about(self, text):
        return [stream for stream in self.streams if text in json.dumps(stream.request, ensure_ascii=False)]

    def reply_to(self, request):
        self.requests.append(request)
        instructions, data = (message["content"] for message in request["messages"])
        members = request["response_format"]["json_schema"]["schema"]["properties"]
        answer = (
            _verdict(instructions, data, members["verdict"]["enum"])
            if "verdict" in members
            else _opinion(data)
        )
        asked = re.findall(r"judge:([a-z-]+)", data)
        if "reasoning-model" in asked and (refused := request.keys() & {"max_tokens", "temperature"}):
            return 400, {}, {"error": {"param": min(refused), "code": "unsupported_parameter"}}
        if "plain-schema" in asked and "maxItems" in json.dumps(members):
            return 400, {}, {"error": {"message": "For 'array' type, 'maxItems' is not supported"}}
        if "hang-up" in asked:
            return None
        if "hang" in asked:
            self.released.wait()
        if "busy-once" in asked and len(self.asked_about(data)) == 1:
            return 429, {"Retry-After": "0.2"}, {}
        return next((FAULTS[name] for name in asked if name in FAULTS), completion)(answer)

    def handle_error(self, request, client_address):
        """Butfor hangs up on a reply that is late or too large."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        for stream in self.streams:
            stream.released.set()
        self.shutdown()
        self.server_close()
