"""What the API says of the playground."""

from dataclasses import dataclass, field
from typing import Any, Literal

from butfor.server.evaluation.experiments.service import ExperimentSummary
from butfor.server.providers.chat import ProposedCall
from butfor.server.providers.errors import Cause


@dataclass(slots=True)
class ModelAnswer:
    provider: str
    model: str  # as the endpoint names it
    text: str
    tool_calls: list[ProposedCall]
    reasoning: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    first_token_ms: float | None = None
    duration_ms: float | None = None
    notes: list[str] = field(default_factory=list)  # such as a parameter that was left out


@dataclass(slots=True)
class PlaygroundEvent:
    """One line of a stream. The last is an `answer`, which holds all that came before, or an `error`."""

    type: Literal["text", "reasoning", "tool_call", "answer", "error"]
    text: str = ""  # more of the text, the reasoning or a call's arguments; or the error's message
    call: int | None = None  # which tool call, from 0
    name: str | None = None  # of its tool
    answer: ModelAnswer | None = None
    cause: Cause | None = None


@dataclass(slots=True)
class RecordedResult:
    """What a tool gave in the recorded run."""

    name: str
    arguments: Any
    result: str


@dataclass(slots=True)
class Addition:
    """What the application added to a stored prompt: a whole message, or text around one of the prompt's."""

    message: int  # from 0
    is_whole: bool
    before: str = ""
    after: str = ""


@dataclass(slots=True)
class RecordedCall:
    """A model call as a prompt. `text` and `messages` are both null where no message was recorded."""

    text: str | None
    messages: list[dict[str, Any]] | None
    model: str | None
    parameters: dict[str, Any]
    tools: list[dict[str, Any]]
    variables: dict[str, Any]
    prompt_name: str | None  # where the messages are those of a stored prompt, filled in
    prompt_version: int | None
    additions: list[Addition]
    answer: ModelAnswer
    error: str | None
    tool_results: list[RecordedResult]
    gaps: list[str]  # how this differs from what the model was really sent


@dataclass(slots=True)
class BatchPreview:
    """With a `problem`, the batch would be refused."""

    dataset_version: int
    cases: int
    calls: int
    judge_calls: int
    from_cases: list[str]  # variables
    warnings: list[str]
    problem: str | None


@dataclass(slots=True)
class BatchPart:
    provider: str
    model: str
    experiment: ExperimentSummary | None  # None once it is deleted
    problem: str | None  # why it ended early


@dataclass(slots=True)
class Batch:
    """A prompt's run over a dataset. It ends with the process that runs it; its experiments stay."""

    id: str
    status: Literal["running", "finished", "stopped"]
    parts: list[BatchPart]
