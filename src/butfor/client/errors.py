"""What the client raises, and how a refusal becomes one of these."""

import httpx

from butfor.client.replies import SampledOutRun
from butfor.connecting import problem_in
from butfor.errors import ButforError as ButforError


class NotFoundError(ButforError):
    """There is no such trace, span, price or tool."""


class SampledOutError(NotFoundError):
    """The trace was seen, and sampling has dropped its spans. `run` is what is left of it."""

    def __init__(self, message: str, status: int | None, run: SampledOutRun) -> None:
        super().__init__(message, status)
        self.run = run

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self), self.status, self.run)


class FilterError(ButforError):
    """The mistake in a filter is `length` characters long and starts at offset `position`."""

    def __init__(self, message: str, status: int | None = None, position: int = 0, length: int = 1) -> None:
        super().__init__(message, status)
        self.position = position
        self.length = length


def refusal(response: httpx.Response) -> ButforError:
    status = response.status_code
    problem = problem_in(response)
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
