import socket
import threading
from contextlib import closing, suppress

import pytest

from butfor.server.outgoing.addresses import checked_headers, checked_url, origin
from butfor.server.outgoing.posting import MAX_REPLY_BYTES, Poster, StoppingError, UnreachableError
from butfor.server.outgoing.retrying import backoff


@pytest.fixture
def poster():
    with closing(Poster("test")) as made:
        yield made


@pytest.mark.parametrize(
    "url",
    ["", "a.test/SECRET", "ftp://a.test/SECRET", "https:///SECRET", "https://a.test/SECRET b",
     "https://me:SECRET@a.test", "https://a.test:99999/SECRET", "https://a.test/" + "SECRET" * 400],
)  # fmt: skip
def test_a_bad_address_is_refused_without_being_quoted(url):
    with pytest.raises(ValueError, match="the address") as refusal:
        checked_url(url)
    assert "SECRET" not in str(refusal.value)


def test_an_address_is_shown_without_its_path():
    url = checked_url(" HTTPS://Hooks.Test:8443/SECRET?a=1#b\n")
    assert (url, origin(url)) == ("https://hooks.test:8443/SECRET?a=1", "https://hooks.test:8443")


@pytest.mark.parametrize("headers", [{"Host": "SECRET"}, {"a": "SECRET\r\nb: c"}, {"Bearer SECRET": ""}])
def test_a_bad_header_is_refused_without_being_quoted(headers):
    with pytest.raises(ValueError, match="header") as refusal:
        checked_headers(headers)
    assert "secret" not in str(refusal.value).lower()


def test_a_redirect_is_not_followed_and_no_cookie_is_kept(receiver, poster):
    receiver.answers["/old"] = [(307, {"location": "/new", "set-cookie": "a=b"})]
    reply = poster.post(f"{receiver.url}/old", b"{}", {}, 30)
    assert not reply.is_success and "redirect" in reply.refusal
    assert poster.post(f"{receiver.url}/old", b"{}", {}, 30).is_success
    assert not receiver.at("/new") and "cookie" not in receiver.at("/old")[1].headers


def endless(chunk, pause):
    def answer(handler):
        handler.send_response(200)
        handler.end_headers()
        with suppress(OSError):
            while not threading.Event().wait(pause):
                handler.wfile.write(chunk)

    return answer


def test_an_endless_reply_is_cut_by_size_or_by_the_deadline(receiver, poster):
    receiver.answers["/endless"] = [endless(b"x" * 9999, 0), endless(b"x", 0.01)]
    assert len(poster.post(f"{receiver.url}/endless", b"", {}, 30).body) == MAX_REPLY_BYTES
    with pytest.raises(UnreachableError, match=r"no answer within 0\.2 s"):
        poster.post(f"{receiver.url}/endless", b"", {}, 0.2)


def test_a_failure_names_its_cause_and_not_the_address(poster):
    with socket.socket() as unheard, pytest.raises(UnreachableError) as failure:
        unheard.bind(("127.0.0.1", 0))
        poster.post(f"http://127.0.0.1:{unheard.getsockname()[1]}/SECRET", b"", {}, 30)
    assert str(failure.value) == "It refused the connection."


def test_closing_cuts_a_request_off(receiver, poster):
    receiver.answers["/slow"] = [endless(b"x", 0.01)]
    under_way = poster.begin(f"{receiver.url}/slow", b"", {}, 600)
    receiver.wait_for("/slow")
    poster.close()
    assert under_way.cancelled()
    with pytest.raises(StoppingError):
        poster.post(f"{receiver.url}/slow", b"", {}, 30)


def test_waits_double_and_obey_the_destination_within_a_bound():
    assert 6.4 <= backoff(4, first=1, longest=60) <= 8
    assert 48 <= backoff(5000, first=1, longest=60) <= 60
    assert [backoff(1, first=1, longest=60, asked=asked) for asked in (30, 1e9)] == [30, 60]
