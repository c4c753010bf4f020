"""Has a model judge a run by a rubric."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from butfor.evaluators.result import Result
from butfor.evaluators.trajectory import Trajectory
from butfor.server.evaluation.judges import judging
from butfor.server.evaluation.judges.opinions import SecondOpinions
from butfor.server.evaluation.judges.spec import read_spec
from butfor.server.evaluation.masking import masked_text
from butfor.server.evaluation.trajectories.service import Trajectories
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.providers.errors import Cause, ProviderError
from butfor.server.providers.service import Providers

_REQUESTS_AT_ONCE = 64

Value = TypeVar("Value")


@dataclass(slots=True)
class Judgement:
    result: Result
    model: str | None = None
    cost: float | None = None
    cause: Cause | Literal["nothing_to_judge"] | None = None  # of "could not score"
    retry_seconds: float | None = None


class Judges:
    def __init__(self, parts: Parts, trajectories: Trajectories) -> None:
        self._capture = parts.capture
        self.providers = Providers(parts.settings, parts.stores.records)
        self.opinions = SecondOpinions(parts, trajectories, self.providers)
        self._threads = ThreadPoolExecutor(_REQUESTS_AT_ONCE, "ask a judge")
        parts.on_interrupt(self.providers.close)
        parts.on_close(self._threads.shutdown)

    async def apart(self, work: Callable[[], Value]) -> Value:
        """For a request that may wait for a model, and so must not hold a thread that others need."""
        return await asyncio.wrap_future(self._threads.submit(work))

    def validate(self, spec: Mapping[str, Any]) -> dict[str, Any]:
        """The spec to store. It names its rubric's text and its model, so no default can change a version."""
        read = read_spec(spec)
        if self.providers.are_configured or read.provider or read.model:
            try:
                read.provider, read.model = self.providers.choose(read.provider, read.model)
            except ProviderError as error:
                raise BadQuestionError(str(error)) from None
        return read.model_dump(exclude_none=True)

    def judge(
        self, scope: Scope, spec: Mapping[str, Any], trajectory: Trajectory, expected: Any = None
    ) -> Judgement:
        """Whatever goes wrong with the model or the run gives "could not score", with the cause."""
        read = read_spec(spec)
        judged = Judgement(judging.unscored(read, trajectory), read.model)
        try:
            heard = judging.hearing(read, trajectory, expected)
            completion = self.providers.complete(scope, read.provider, read.model, heard.question, "judge")
            judged.model, judged.cost = completion.model, completion.cost
            judged.result = judging.result_of(heard, completion, judged.result)
            judged.result.reason += f" ({heard.shown.cut})" if heard.shown.cut else ""
        except judging.NothingToJudgeError as error:
            judged.cause, judged.result.reason = "nothing_to_judge", str(error)
        except ProviderError as error:
            judged.cause, judged.retry_seconds = error.cause, error.retry_seconds
            judged.result.reason = str(error)
        judged.result.reason = masked_text(self._capture, scope, judged.result.reason)
        return judged
