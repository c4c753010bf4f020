"""What the client raises, and how a refusal becomes one of these."""

from typing import Any

import httpx

from butfor.client.replies import SampledOutRun


class ButforError(Exception):
    """The server refused a request or could not be reached. `status` is None in the second case."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class NotFoundError(ButforError):
    """There is no such trace, span, price or tool."""


class SampledOutError(NotFoundError):
    """The trace was seen, and sampling has dropped its spans. `run` is what is left of it."""

    def __init__(self, message: str, status: int | None, run: SampledOutRun) -> None:
        super().__init__(message, status)
        self.run = run


class FilterError(ButforError):
    """The mistake in a filter is `length` characters long and starts at offset `position`."""

    def __init__(self, message: str, status: int | None = None, position: int = 0, length: int = 1) -> None:
        super().__init__(message, status)
        self.position = position
        self.length = length


def refusal(response: httpx.Response) -> ButforError:
    status = response.status_code
    problem = _problem(response)
    message = problem.get("detail") or problem.get("message") or problem.get("title")
    if not message:
        return ButforError(
            f"{response.url.netloc.decode()} answered {status} {response.reason_phrase} with no explanation. "
            "Is it a Butfor server?",
            status,
        )
    if isinstance(problem.get("position"), int):
        return FilterError(str(message), status, problem["position"], problem.get("length") or 1)
    if run := problem.get("sampled_out"):
        return SampledOutError(str(message), status, run)
    return (NotFoundError if status == httpx.codes.NOT_FOUND else ButforError)(str(message), status)


def _problem(response: httpx.Response) -> dict[str, Any]:
    """The API's problem document, or OTLP's status message in either of its encodings."""
    if "protobuf" in response.headers.get("content-type", ""):
        from google.protobuf.message import DecodeError
        from google.rpc.status_pb2 import Status

        try:
            return {"message": Status.FromString(response.content).message}
        except DecodeError:
            return {}
    try:
        body = response.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}
