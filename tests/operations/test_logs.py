import json
import logging

import pytest

from butfor.server.health.logs import JsonLines, TextLines
from butfor.server.store.errors import StoreUnavailableError

PERSON = "customer-7731"


def record(name, message, *arguments, error=None, **fields):
    raised = (type(error), error, error.__traceback__) if error else None
    return logging.getLogger(name).makeRecord(
        name, logging.ERROR, "", 0, message, arguments, raised, extra=fields
    )


def failure():
    try:
        try:
            raise KeyError(PERSON)
        except KeyError as cause:
            raise StoreUnavailableError("The span store failed: CANNOT_PARSE_TEXT") from cause
    except StoreUnavailableError as error:
        return error


def test_an_event_has_its_fields_in_both_formats():
    event = record(
        "butfor.server", "The job “%s” waits.", "list runs", event="job_failed", job="list runs", key=None
    )
    event.created = 1.5
    assert json.loads(JsonLines().format(event)) == {
        "time": "1970-01-01T00:00:01.500Z",
        "level": "error",
        "message": "The job “list runs” waits.",
        "event": "job_failed",
        "job": "list runs",
    }
    assert TextLines().format(event) == (
        '1970-01-01T00:00:01.500Z ERROR The job “list runs” waits. event=job_failed job="list runs"'
    )


def test_an_error_gives_its_types_and_its_place():
    line = json.loads(JsonLines().format(record("butfor.server", "It failed.", error=failure())))
    assert line["error"] == "The span store failed: CANNOT_PARSE_TEXT, from KeyError"
    assert line["stack"][0].startswith("operations/test_logs.py:")


@pytest.mark.parametrize("formatter", [JsonLines(), TextLines()])
@pytest.mark.parametrize(
    "event",
    [
        record("butfor.server", "It failed.", error=failure()),
        record("butfor.server", "It failed.", error=ExceptionGroup(PERSON, [ValueError(PERSON)])),
        record("butfor.server", "It failed: %s", ValueError(PERSON)),
        record("butfor.server", "It failed: %r", FileNotFoundError(2, "No such file", PERSON)),
        record("butfor.server", "It failed.", cause=ValueError(PERSON)),
        record("butfor.server", "A key: %s", f"bfk_{'Ab3' * 13}x"),
        record("butfor.server", "A name: %s", "two\nlines\u2028and\x1b[2J", project="a\nb"),
        record("httpx", "HTTP Request: %s %s", "POST", f"https://hooks.example/{PERSON}", url=PERSON),
        record("asyncio", f"Task exception was never retrieved\nfuture: <Task exception=E('{PERSON}')>"),
        record("asyncio", f"Exception in callback send('{PERSON}')"),
        record("uvicorn.error", "Exception in ASGI application\n", error=ValueError(PERSON)),
    ],
)
def test_an_event_is_one_line_and_quotes_nothing(formatter, event):
    line = formatter.format(event)
    assert line.isprintable()
    assert PERSON not in line
    assert "bfk_" not in line
