"""Whether a span failed, waits for a person, or only used an exception to steer."""

from butfor.contract.shapes.values import text
from butfor.server.model.raw import STATUS_ERROR, Attributes, RawSpan
from butfor.server.model.span import Span

MAX_ERROR = 200

INTERRUPTS = frozenset(
    {
        "ApprovalRequired",  # pydantic-ai
        "BreakpointException",  # Haystack
        "CallDeferred",  # pydantic-ai
        "GraphInterrupt",  # LangGraph
        "HumanFeedbackPending",  # CrewAI
        "InterruptException",  # Strands
        "NodeInterrupt",  # LangGraph
        "WaitingForEvent",  # LlamaIndex
    }
)
CONTROL_FLOW = frozenset({"ParentCommand", "GeneratorExit"})


def read_status(raw: RawSpan, span: Span) -> None:
    """A dialect that knows of a failure that the status leaves out has already marked the span."""
    failed = raw.status_code == STATUS_ERROR or span.status == "error"
    if not failed and not raw.events:
        return
    exception = _last_exception(raw)
    error_type = text(exception.get("exception.type")) or text(raw.attributes.get("error.type"))
    message = text(exception.get("exception.message"))
    stated = span.error or raw.status_message
    names = {_leading_name(source) for source in (error_type, message, stated)}
    if names & INTERRUPTS:
        span.status, span.error = "paused", ""
    elif names & CONTROL_FLOW:
        span.status, span.error = "ok", ""
    elif failed:
        span.status = "error"
        span.error = _one_line(stated) or _one_line(_typed(error_type, message))


def _last_exception(raw: RawSpan) -> Attributes:
    return next((event.attributes for event in reversed(raw.events) if event.name.endswith("exception")), {})


def _leading_name(source: str) -> str:
    """`GraphInterrupt` in `langgraph.errors.GraphInterrupt: ...` and in `GraphInterrupt(...)`."""
    return source[:MAX_ERROR].partition("(")[0].partition(":")[0].strip().rpartition(".")[2]


def _typed(error_type: str, message: str) -> str:
    name = error_type.rpartition(".")[2]
    if not message:
        return name
    return message if name in ("", "Exception", "Error") or message.startswith(name) else f"{name}: {message}"


def _one_line(message: str) -> str:
    before, _, traceback = message.partition("Traceback (most recent call last)")
    line = before.strip().partition("\n")[0] or traceback.strip().rpartition("\n")[2]
    return line if len(line) <= MAX_ERROR else line[: MAX_ERROR - 1] + "…"
