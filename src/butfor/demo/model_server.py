"""The scripted model behind OpenAI's chat completions API, on loopback. It prints its address.

It keeps nothing between requests: a reply follows from the messages and the tools alone. To what the script
does not know, it answers that it is one.
"""

import json
import random
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from butfor.demo import chat_format, scripts
from butfor.demo.judge_script import as_a_judge
from butfor.demo.model import Part, ScriptedModel, Situation, text

_OFF_SCRIPT = (
    "This is the demo's script, not a model. It knows only the shop's own calls: on a run's model call, "
    "choose “Open in playground”. For a real model, start the demo with BUTFOR_PROVIDER_URL."
)


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"] or 0))
        if self.path != "/v1/chat/completions":
            self._answer(HTTPStatus.NOT_FOUND, _error("The only route is /v1/chat/completions."))
            return
        try:
            request = json.loads(body)
            model = ScriptedModel(_script, lambda _: None, random.Random())
            completion = model.complete(request["model"], *chat_format.read_request(request))
        except (ValueError, LookupError, TypeError) as error:
            self._answer(HTTPStatus.BAD_REQUEST, _error(f"The demo's script cannot read this: {error!r}"))
            return
        self._answer(HTTPStatus.OK, chat_format.reply(completion) | {"created": int(time.time())})

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _answer(self, status: HTTPStatus, body: dict[str, Any]) -> None:
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def _script(situation: Situation) -> Part:
    try:
        part = as_a_judge(situation) or scripts.as_instructed(situation)
    except (ValueError, LookupError, TypeError, AttributeError):
        return text(_OFF_SCRIPT)
    is_possible = part["type"] == "text" or (
        part["name"] in situation.tools and None not in part["arguments"].values()
    )
    return part if is_possible else text(_OFF_SCRIPT)


def _error(message: str) -> dict[str, Any]:
    return {"error": {"message": message, "type": "invalid_request_error"}}


if __name__ == "__main__":
    with ModelServer() as server:
        print(server.url, flush=True)
        server.serve_forever()
