"""The playground from Python, as `Client.playground`."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack, cast

from butfor.client.datasets import split_reference
from butfor.client.errors import ButforError
from butfor.client.experiments import ExperimentSummary
from butfor.client.judges import ProviderModel
from butfor.client.paths import api_path
from butfor.client.section import Section
from butfor.templates import Template
from butfor.templates.template import CONTENT_FIELDS

# A text; or a mapping with `text` or `messages`, such as a prompt's version or a recorded call.
PromptContent = str | Mapping[str, Any] | Template
# A model's name, or one of `models()`.
Model = str | Mapping[str, Any]

_POLL_SECONDS = (0.05, 1.0)  # at first, and at most


class ProposedCall(TypedDict):
    id: str
    name: str
    arguments: str


class ModelAnswer(TypedDict):
    provider: str
    model: str
    text: str
    tool_calls: list[ProposedCall]
    reasoning: str
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    first_token_ms: float | None
    duration_ms: float | None
    notes: list[str]


class PlaygroundEvent(TypedDict):
    type: Literal["text", "reasoning", "tool_call", "answer", "error"]
    text: str
    call: int | None
    name: str | None
    answer: ModelAnswer | None
    cause: str | None


class RecordedResult(TypedDict):
    name: str
    arguments: Any
    result: str


class Addition(TypedDict):
    message: int
    is_whole: bool
    before: str
    after: str


class RecordedCall(TypedDict):
    text: str | None
    messages: list[dict[str, Any]] | None
    model: str | None
    parameters: dict[str, Any]
    tools: list[dict[str, Any]]
    variables: dict[str, Any]
    prompt_name: str | None
    prompt_version: int | None
    additions: list[Addition]
    answer: ModelAnswer
    error: str | None
    tool_results: list[RecordedResult]
    gaps: list[str]


class BatchPreview(TypedDict):
    dataset_version: int
    cases: int
    calls: int
    judge_calls: int
    from_cases: list[str]
    warnings: list[str]
    problem: str | None


class BatchPart(TypedDict):
    provider: str
    model: str
    experiment: ExperimentSummary | None
    problem: str | None


class Batch(TypedDict):
    id: str
    status: Literal["running", "finished", "stopped"]
    parts: list[BatchPart]


class BatchOptions(TypedDict, total=False):
    evaluators: Sequence[str]
    variables: Mapping[str, Any]  # for those that a case does not fill
    name: str
    limit: int | None


def _content(prompt: PromptContent) -> dict[str, Any]:
    if isinstance(prompt, str):
        return {"text": prompt}
    fields = prompt.to_json() if isinstance(prompt, Template) else prompt
    return {name: fields[name] for name in CONTENT_FIELDS if fields.get(name) is not None}


def _values(prompt: PromptContent, given: Mapping[str, Any] | None) -> dict[str, Any]:
    """A recorded call brings its own."""
    recorded = prompt.get("variables") if isinstance(prompt, Mapping) else None
    return {**(recorded if isinstance(recorded, Mapping) else {}), **(given or {})}


def _chosen(model: Model | None) -> dict[str, Any]:
    names = model if isinstance(model, Mapping) else {"model": model}
    return {"provider": names.get("provider"), "model": names.get("model")}


def _order(prompt: PromptContent, dataset: str, models: Sequence[Model], options: BatchOptions) -> Any:
    chosen = list(map(_chosen, [models] if isinstance(models, str) else models))
    name, version = split_reference(dataset)
    order = {"prompt": _content(prompt), "dataset": name, "dataset_version": version, "models": chosen}
    return order | dict(options) | {"variables": _values(prompt, options.get("variables"))}


class Playground(Section):
    def models(self) -> list[ProviderModel]:
        """Those that the server's operator offers. The first is the default."""
        return self._list("judges", "models")

    def recorded_call(self, trace_id: str, span_id: str) -> RecordedCall:
        """A model call as a prompt to run. Its `gaps` say what the record lacks."""
        return cast(RecordedCall, self._get("traces", trace_id, "spans", span_id, "playground"))

    def stream(
        self,
        prompt: PromptContent,
        model: Model | None = None,
        *,
        variables: Mapping[str, Any] | None = None,
        continuation: Sequence[Mapping[str, Any]] = (),
    ) -> Iterator[PlaygroundEvent]:
        """The answer as it comes. The last event is an `answer` or an `error`. Leaving early hangs up."""
        values = _values(prompt, variables)
        body = {
            "prompt": _content(prompt),
            "variables": values,
            "continuation": list(continuation),
            **_chosen(model),
        }
        event = None
        for line in filter(None, self._connection.lines(api_path("playground", "runs"), body)):
            yield (event := cast(PlaygroundEvent, json.loads(line)))
        if not event or event["type"] not in ("answer", "error"):
            raise ButforError("The server broke off the answer.")

    def run(
        self,
        prompt: PromptContent,
        model: Model | None = None,
        *,
        variables: Mapping[str, Any] | None = None,
        continuation: Sequence[Mapping[str, Any]] = (),
    ) -> ModelAnswer:
        """The messages of `continuation` follow the prompt's. A provider's error is raised."""
        *_, last = self.stream(prompt, model, variables=variables, continuation=continuation)
        if last["answer"] is None:
            raise ButforError(last["text"], 429 if last["cause"] == "over_cap" else 502)
        return last["answer"]

    def preview_batch(
        self, prompt: PromptContent, dataset: str, models: Sequence[Model], **options: Unpack[BatchOptions]
    ) -> BatchPreview:
        """How many calls `start_batch` would make."""
        order = _order(prompt, dataset, models, options)
        return cast(BatchPreview, self._reply("POST", "playground", "batch-previews", json=order))

    def start_batch(
        self, prompt: PromptContent, dataset: str, models: Sequence[Model], **options: Unpack[BatchOptions]
    ) -> Batch:
        """The server runs the prompt over `NAME` or `NAME@VERSION`, as an experiment for each model."""
        order = _order(prompt, dataset, models, options)
        return cast(Batch, self._reply("POST", "playground", "batches", json=order, retry_seconds=0))

    def batch(self, batch_id: str) -> Batch:
        return cast(Batch, self._get("playground", "batches", batch_id))

    def wait(self, batch_id: str, *, progress: Callable[[Batch], object] = lambda _: None) -> Batch:
        pause, longest = _POLL_SECONDS
        while (batch := self.batch(batch_id))["status"] == "running":
            progress(batch)
            time.sleep(pause)
            pause = min(pause * 1.5, longest)
        return batch

    def stop_batch(self, batch_id: str) -> None:
        """The results so far stay."""
        self._reply("DELETE", "playground", "batches", batch_id)
