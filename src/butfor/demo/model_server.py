"""The scripted model behind OpenAI's chat completions API, on loopback. It prints its address.

It keeps nothing between requests: a reply follows from the messages and the tools alone.
"""

import json
import random
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from butfor.demo import chat_format, scripts
from butfor.demo.model import ScriptedModel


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
            model = ScriptedModel(scripts.as_instructed, lambda _: None, random.Random())
            completion = model.complete(request["model"], *chat_format.read_request(request))
        except (ValueError, LookupError, TypeError, StopIteration) as error:
            self._answer(HTTPStatus.BAD_REQUEST, _error(f"The script has no answer to this: {error!r}"))
            return
        self._answer(HTTPStatus.OK, chat_format.reply(completion) | {"created": int(time.time())})

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _answer(self, status: HTTPStatus, body: dict[str, Any]) -> None:
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def _error(message: str) -> dict[str, Any]:
    return {"error": {"message": message, "type": "invalid_request_error"}}


if __name__ == "__main__":
    with ModelServer() as server:
        print(server.url, flush=True)
        server.serve_forever()
