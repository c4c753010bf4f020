"""The ledger over HTTP on loopback. It takes the database's path, and prints its address."""

import json
import sys
import time
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from butfor.demo.database import Row
from butfor.demo.payments.ledger import Ledger

LATE_SECONDS = 120


class Service(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.ledger = ledger
        self.late_orders: set[str] = set()


class Handler(BaseHTTPRequestHandler):
    server: Service

    def do_GET(self) -> None:
        charge = self.server.ledger.charge(self.path.removeprefix("/charges/"))
        self._answer(charge or {}, HTTPStatus.OK if charge else HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path == "/refunds":
            self._refund(body)
        elif self.path == "/charges":
            if body.pop("answers_late"):
                self.server.late_orders.add(body["order_id"])
            self.server.ledger.add_charge(**body)
            self._answer({})
        else:
            self._answer({}, HTTPStatus.NOT_FOUND)

    def _refund(self, body: Row) -> None:
        """As with many real providers, a refund that is declined is still answered with 200."""
        result = self.server.ledger.refund(**body, key=self.headers["idempotency-key"])
        if body["order_id"] in self.server.late_orders:
            self.server.late_orders.discard(body["order_id"])
            time.sleep(LATE_SECONDS)
        self._answer(result)

    def _answer(self, body: Row, status: HTTPStatus = HTTPStatus.OK) -> None:
        with suppress(ConnectionError):  # the caller has given up
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    with Service(Ledger(Path(sys.argv[1]))) as service:
        print(f"http://127.0.0.1:{service.server_port}", flush=True)
        service.serve_forever()
