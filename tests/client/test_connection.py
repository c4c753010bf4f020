"""What the client does when the other end is busy, absent or not Butfor."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.server import free_port

from butfor import ButforError, Client


@pytest.fixture
def peer():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.keys.append(self.headers["authorization"])
            status, headers, body = server.replies.pop(0)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.keys, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_busy_server_is_asked_again(peer):
    peer.replies = [(503, {"retry-after": "0"}, b""), (200, {}, b'{"spans": 3, "traces": 1}')]
    assert Client(peer.url).stats() == {"spans": 3, "traces": 1}


def test_readiness_does_not_wait(peer):
    peer.replies = [(503, {"retry-after": "1"}, b""), (200, {}, b"")]
    assert [Client(peer.url).is_ready() for _ in range(2)] == [False, True]


@pytest.mark.parametrize("status", [200, 404])
def test_another_kind_of_server_is_named_as_such(peer, status):
    peer.replies = [(status, {}, b"<html>")]
    with pytest.raises(ButforError, match="Butfor server"):
        Client(peer.url).stats()


def test_the_address_and_key_come_from_the_environment_unless_given(peer, monkeypatch):
    monkeypatch.setenv("BUTFOR_URL", peer.url.removeprefix("http://") + "/")
    monkeypatch.setenv("BUTFOR_KEY", "from-env\n")
    peer.replies = [(200, {}, b"{}")] * 3
    for key in (None, "given", ""):
        Client(key=key).stats()
    assert peer.keys == ["Bearer from-env", "Bearer given", None]


def test_no_server_is_an_error_that_says_how_to_start_one():
    with pytest.raises(ButforError, match="butfor serve") as error:
        Client(f"127.0.0.1:{free_port()}").stats()
    assert error.value.status is None


@pytest.mark.parametrize("url", ["ftp://127.0.0.1", "http://", "127.0.0.1:99999", "127.0.0.1:port"])
def test_a_bad_address_is_refused_before_anything_is_sent(url):
    with pytest.raises(ButforError, match="not a server's address"):
        Client(url)
