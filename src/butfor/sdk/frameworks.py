"""What the SDK knows of agent frameworks. It imports none that the application has not asked for."""

import inspect
import sys
from collections.abc import Callable, Iterable
from importlib.metadata import entry_points
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from opentelemetry import context as otel
from opentelemetry import trace

from butfor.sdk.faults import Contained, warn
from butfor.signatures import signature_of

# Where two packages instrument one library, OpenInference's is taken.
_INSTRUMENTOR_GROUPS = ("openinference_instrumentor", "opentelemetry_instrumentor")
_INSTRUMENTED_AS = {"langgraph": "langchain"}
_LANGCHAIN_INSTRUMENTATION = "openinference.instrumentation.langchain"

# By package: the types of what a framework hands to a tool, beside the model's arguments.
_SUPPLIED = {
    "agents": {"RunContextWrapper", "ToolContext"},
    "langchain_core": {"RunnableConfig", "InjectedToolCallId"},
    "langgraph": {"ToolRuntime", "InjectedState", "InjectedStore"},
    "mcp": {"Context"},
    "pydantic_ai": {"RunContext"},
}

_finding = Contained("find LangChain's span")


def instrument(libraries: Iterable[str], provider: trace.TracerProvider | None) -> None:
    for library in libraries:
        name = library.lower().replace("-", "_")
        name = _INSTRUMENTED_AS.get(name, name)
        installed = [entry for group in _INSTRUMENTOR_GROUPS for entry in entry_points(group=group)]
        found = [entry for entry in installed if entry.name.replace("-", "_") == name]
        if not found:
            package = f"openinference-instrumentation-{name.replace('_', '-')}"
            others = ", ".join(sorted({entry.name for entry in installed})) or "none"
            warn("Butfor cannot trace %r: install %s. Now installed: %s.", library, package, others)
            continue
        with Contained(f"instrument {library}"):
            instrumentor = found[0].load()()
            if not instrumentor.is_instrumented_by_opentelemetry:
                instrumentor.instrument(tracer_provider=provider)


def in_frameworks_span(context: otel.Context) -> otel.Context:
    """LangChain's instrumentation makes no span current, so a step would land beside its tool call."""
    instrumentation = sys.modules.get(_LANGCHAIN_INSTRUMENTATION)
    if instrumentation is None or "langchain_core.runnables.config" not in sys.modules:
        return context
    with _finding:
        if instrumentation.LangChainInstrumentor().is_instrumented_by_opentelemetry:
            theirs = instrumentation.get_current_span()
            if theirs is not None and _lies_inside(theirs, trace.get_current_span(context)):
                return trace.set_span_in_context(theirs, context)
    return context


def _lies_inside(span: trace.Span, current: trace.Span) -> bool:
    around = current.get_span_context()
    if not around.is_valid:
        return True
    began, current_began = (getattr(one, "start_time", None) for one in (span, current))
    is_later = began is not None and current_began is not None and began > current_began
    return is_later and span.get_span_context().trace_id == around.trace_id


def supplied_parameters(function: Callable[..., Any]) -> list[str]:
    """They hold the whole conversation and the application's own state, and no model proposed them."""
    if not inspect.isroutine(function) or not any(package in sys.modules for package in _SUPPLIED):
        return []
    try:
        hints = get_type_hints(function, include_extras=True)
    except Exception:  # a name that is imported only for type checking
        stated = signature_of(getattr(function, "__func__", function)).parameters
        hints = {name: parameter.annotation for name, parameter in stated.items()}
    return [name for name, hint in hints.items() if name != "return" and _is_supplied(hint)]


def _is_supplied(hint: Any) -> bool:
    origin = get_origin(hint)
    if origin in (Annotated, Union, UnionType):
        return any(map(_is_supplied, get_args(hint)))
    kind = origin or hint
    if not isinstance(kind, type):
        return False
    return kind.__name__.partition("[")[0] in _SUPPLIED.get(kind.__module__.partition(".")[0], ())
