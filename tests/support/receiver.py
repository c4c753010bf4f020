"""A real HTTP server on loopback that keeps what is posted to it."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Posted:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """`answers` holds a list for each path: of (status, headers), or functions of the handler. Then 200."""

    def __init__(self):
        self.posted, self.answers = [], {}
        self._arrived = threading.Condition()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                answer = (receiver.answers.get(self.path) or [(200, {})]).pop(0)
                with receiver._arrived:
                    headers = {name.lower(): value for name, value in self.headers.items()}
                    receiver.posted.append(Posted(self.path, headers, body))
                    receiver._arrived.notify_all()
                if callable(answer):
                    return answer(self)
                self.send_response(answer[0])
                for name, value in {**answer[1], "content-length": "0"}.items():
                    self.send_header(name, value)
                return self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def at(self, path):
        return [posted for posted in self.posted if posted.path == path]

    def wait_for(self, path, count=1, seconds=90):
        with self._arrived:
            assert self._arrived.wait_for(lambda: len(self.at(path)) >= count, seconds), self.posted
        return self.at(path)
