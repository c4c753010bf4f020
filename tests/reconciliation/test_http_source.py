"""Lookups against a real HTTP server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from butfor.reconcilers.kinds.http import MAX_REPLY_BYTES

TOKEN = "pale-green-otter-77"


class Billing(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["authorization"]))
        status, body, headers = self.server.reply
        if status is None:
            self.server.done.wait()
            return
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def billing(monkeypatch):
    monkeypatch.setenv("BILLING_TOKEN", TOKEN)
    with ThreadingHTTPServer(("127.0.0.1", 0), Billing) as server:
        server.requests, server.reply, server.done = [], (200, {"data": []}, {}), threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.done.set()
        server.shutdown()


def file(billing, more="", timeout=20):
    return f"""
        [sources.billing]
        kind = "http"
        url = "http://127.0.0.1:{billing.server_port}/v1/?region=eu"
        headers = {{ Authorization = "Bearer ${{BILLING_TOKEN}}" }}
        timeout = {timeout}

        [actions.credit]
        source = "billing"
        path = "/accounts/{{arguments.account}}/credits"
        query = {{ reference = "{{arguments.reference}}", live = true }}
        records = "data"
        more = "has_more"
        {more}
    """


@pytest.mark.parametrize("data", [[{"id": 2**70}], {"id": 2**70}])
def test_the_records_are_where_the_path_says(billing, look_up, data):
    billing.reply = 200, {"data": data, "has_more": False}, {}
    assert look_up(file(billing), account=7.0, reference="r1").records == [{"id": 2**70}]
    assert billing.requests == [
        ("/v1/accounts/7/credits?region=eu&reference=r1&live=true", f"Bearer {TOKEN}")
    ]


@pytest.mark.parametrize(
    "value", ["a?b=c", "a#b", "a&live=false", "@b", "%2e%2e", "50% é", "a\r\nb", "{tenant}"]
)
def test_a_value_stays_in_its_place(billing, look_up, value):
    assert look_up(file(billing), account=value, reference=value).records == []
    sent = urlsplit(billing.requests[0][0])
    assert [unquote(part) for part in sent.path.split("/")] == ["", "v1", "accounts", value, "credits"]
    assert parse_qs(sent.query) == {"region": ["eu"], "reference": [value], "live": ["true"]}


@pytest.mark.parametrize("value", ["..", ".", "../admin", "a/b", "a\\b", "..;", ["a"]])
def test_a_value_that_would_be_another_path_is_not_sent(billing, look_up, value):
    assert "one segment" in look_up(file(billing), account=value, reference="r1")
    assert billing.requests == []


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ((302, b"", {"location": "/v1/other"}), "redirects are not followed"),
        ((404, b"", {}), "absent_on"),
        ((401, {"error": f"bad token {TOKEN}"}, {}), "it answered 401 Unauthorized."),
        ((503, {"data": []}, {}), "503"),
        ((200, b"<html>Sign in</html>", {}), "not JSON"),
        ((200, {"error": "try later"}, {}), "nothing at data"),
        ((200, {"data": ["r1"]}, {}), "must be an object"),
        ((200, {"data": [], "has_more": True}, {}), "one page of several"),
        ((200, {"data": []}, {"link": '</v1/two>; rel="next"'}), "one page of several"),
        ((200, b" " * (MAX_REPLY_BYTES + 1), {}), "larger than 16 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_reply_that_does_not_answer_is_an_error_and_not_an_absence(billing, look_up, reply, why):
    billing.reply = reply
    assert why in look_up(file(billing), account="a1", reference="r1")
    assert len(billing.requests) == 1


def test_a_404_is_an_absence_where_the_file_says_so(billing, look_up):
    billing.reply = 404, b"", {}
    assert look_up(file(billing, "absent_on = [404]"), account="a1", reference="r1").records == []


def test_a_service_that_hangs_is_an_error(billing, look_up):
    billing.reply = None, b"", {}
    assert look_up(file(billing, timeout=0.2), account="a1", reference="r1").startswith(
        "billing could not be read"
    )


def test_a_token_that_the_service_echoes_is_not_kept(billing, look_up):
    billing.reply = 200, {"data": [{"asked_by": f"client {TOKEN}"}]}, {}
    assert look_up(file(billing), account="a1", reference="r1").records == [{"asked_by": "client [REDACTED]"}]
