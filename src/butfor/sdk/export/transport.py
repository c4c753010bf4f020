"""The SDK's requests to the server."""

import encodings.idna  # noqa: F401
import gzip
import logging
from contextlib import suppress
from enum import Enum
from typing import Any

# These and idna would load in the sending thread, and a fork just then leaves the child half a module.
import certifi  # noqa: F401
import google.rpc.status_pb2  # noqa: F401
import httpcore  # noqa: F401
import httpx
from google.protobuf.message import DecodeError
from opentelemetry import context as otel
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from butfor.connecting import cause_of, client_for, problem_in
from butfor.sdk.faults import warn

UNREACHABLE = (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError)

_SENDING = otel.create_key("butfor-sending")
_TIMEOUT = httpx.Timeout(30, connect=5)
_TRACES = "/v1/traces"
_LONGEST_REASON = 500
_NEVER_ACCEPTED = (httpx.codes.BAD_REQUEST, httpx.codes.REQUEST_ENTITY_TOO_LARGE)


def _is_the_applications(_: logging.LogRecord) -> bool:
    return not otel.get_value(_SENDING)


# httpx logs each request at INFO, and ours would fill the application's log.
logging.getLogger("httpx").addFilter(_is_the_applications)


def _why(response: httpx.Response) -> str:
    problem = problem_in(response)
    said = problem.get("message") or problem.get("detail")
    return f"HTTP {response.status_code}" + (f": {str(said)[:_LONGEST_REASON].rstrip('.')}" if said else "")


def _warn_of_a_partial_success(response: httpx.Response) -> None:
    if "protobuf" in response.headers.get("content-type", ""):
        with suppress(DecodeError):
            reply = ExportTraceServiceResponse.FromString(response.content).partial_success
            if reply.rejected_spans:
                warn("Butfor's server left spans out. %s", reply.error_message[:_LONGEST_REASON])


class Answer(Enum):
    STORED = "stored"
    REFUSED = "refused"
    LATER = "later"
    AFTER_AN_UPGRADE = "after an upgrade"  # of the server, which may take other spans now


class Transport:
    def __init__(self, url: str, key: str, project: str) -> None:
        self._url = url
        self.where = url.rpartition("@")[2]  # without a password
        stated = {"authorization": key and f"Bearer {key}", "butfor-project": project}
        self._headers = {name: value for name, value in stated.items() if value}
        self._client: httpx.Client | None = None

    def send(self, payload: bytes) -> Answer:
        headers = {"content-type": "application/x-protobuf", "content-encoding": "gzip"}
        return self._post("spans", _TRACES, gzip.compress(payload, 1), headers)

    def send_feedback(self, payload: bytes) -> Answer:
        headers = {"content-type": "application/json"}
        return self._post("feedback items", "/api/v1/feedback/ingest", payload, headers)

    def request(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        """Raises one of UNREACHABLE."""
        # An instrumented HTTP library would record this request, and that span's request, without end.
        quiet = otel.attach(
            otel.set_value(_SENDING, True, otel.set_value(otel._SUPPRESS_INSTRUMENTATION_KEY, True))
        )
        try:
            return self._connected().request(method, path, **arguments)
        finally:
            otel.detach(quiet)

    def _post(self, what: str, path: str, content: bytes, headers: dict[str, str]) -> Answer:
        try:
            response = self.request("POST", path, content=content, headers=headers)
        except UNREACHABLE as error:
            warn("Butfor cannot reach %s (%s). Spans wait until it can.", self.where, cause_of(error))
            return Answer.LATER
        if response.is_success:
            _warn_of_a_partial_success(response)
            return Answer.STORED
        if path == _TRACES and response.status_code == httpx.codes.UNPROCESSABLE_ENTITY:
            warn("Butfor's server cannot read spans (%s). Only evidence waits for it.", _why(response))
            return Answer.AFTER_AN_UPGRADE
        if response.status_code in _NEVER_ACCEPTED:
            warn("Butfor's server refused %s for good (%s).", what, _why(response))
            return Answer.REFUSED
        if response.status_code == httpx.codes.NOT_FOUND and path == _TRACES:
            advice = "Give Butfor's address, with no path"
            advice += ", and check BUTFOR_PROJECT" * ("butfor-project" in self._headers)
            warn("%s takes no spans (%s). %s.", self.where, _why(response), advice)
            return Answer.LATER
        warn("Butfor's server did not take %s (%s). They wait for it.", what, _why(response))
        return Answer.LATER

    def _connected(self) -> httpx.Client:
        if self._client is None:
            self._client = client_for(httpx.URL(self._url), headers=self._headers, timeout=_TIMEOUT)
        return self._client

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
            self._client = None
