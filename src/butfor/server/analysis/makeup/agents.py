"""Which agent, in which release, each span of a trace belongs to."""

import re2

from butfor.contract import attributes as names
from butfor.language.memos import memo
from butfor.server.model.makeup import AgentRelease
from butfor.server.model.span import Span
from butfor.server.model.trace import Trace

# What frameworks call an agent or a workflow that was given no name, such as `FunctionAgent.run`.
_UNNAMED = re2.compile(
    r"Agent workflow|OpenAI Agent|LangGraph|Runnable\w+|AgentExecutor|haystack\.[\w.]+"
    r"|[A-Z]\w*\.a?(?:run|forward|query|chat|kickoff)"
)
UUID = r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_UUID = re2.compile(rf"[-_ ]?{UUID}")


def without_uuid(name: str) -> str:
    return str(_UUID.sub("", name)) if name.count("-") >= 4 else name


@memo(1024)
def _given(name: str) -> str:
    name = without_uuid(name)
    return "" if not name or _UNNAMED.fullmatch(name) else name


def _is_workflow_in_disguise(span: Span, parent: Span | None) -> bool:
    """OpenInference gives the kind `agent` to the trace of the OpenAI Agents SDK."""
    is_outermost = parent.emitter != span.emitter if parent else not span.parent_id
    return is_outermost and span.emitter == "openinference.instrumentation.openai_agents"


def _stands_beside(agent: Span, work: Span) -> bool:
    """OpenLLMetry records the work of a nested graph beside the span of its agent."""
    is_meanwhile = agent.start_ns <= work.start_ns and work.end_ns <= agent.end_ns
    return agent.kind == "agent" and work.name == f"execute_task {agent.agent}" and is_meanwhile


def _stand_in(trace: Trace) -> str:
    """The name for what no agent did."""
    spans = [node.span for node in sorted(trace.nodes, key=lambda node: node.depth)]
    stated = (span.details.get(names.WORKFLOW, "") for span in spans)
    named = (span.workflow or (span.name if span.kind in ("workflow", "agent") else "") for span in spans)
    service = "" if trace.service.startswith("unknown_service") else trace.service
    return next(filter(None, stated), "") or next(filter(None, map(_given, named)), service or trace.workflow)


def lineage(trace: Trace) -> tuple[dict[str, AgentRelease], dict[AgentRelease, list[str]]]:
    """What `agents_of` gives, and for each agent that a span names those that it ran within."""
    releases = {node.span.service: node.span.release for node in reversed(trace.nodes) if node.span.release}
    owners: dict[str, AgentRelease | None] = {}
    parents: dict[AgentRelease, dict[str, None]] = {}
    outermost: set[AgentRelease] = set()
    path: list[Span] = []
    for node in trace.nodes:
        span = node.span
        before = path[node.depth] if node.depth < len(path) else None
        del path[node.depth :]
        parent = path[-1] if path else None
        path.append(span)
        owner = around = owners[parent.span_id] if parent else None
        if before and _stands_beside(before, span):
            owner = owners[before.span_id]
        elif span.agent and (span.kind == "agent" or not around or span.agent != around.agent):
            name = "" if _is_workflow_in_disguise(span, parent) else _given(span.agent)
            if name:
                owner = AgentRelease(name, span.release or releases.get(span.service, ""))
                above = parents.setdefault(owner, {})
                if not around:
                    outermost.add(owner)
                elif around.agent != name:
                    above[around.agent] = None
        owners[span.span_id] = owner
    if len(outermost) == 1:
        (rest,) = outermost
    else:
        rest = AgentRelease(_stand_in(trace), releases.get(trace.service, ""))
    by_span = {span_id: owner or rest for span_id, owner in owners.items()}
    return by_span, {agent: list(above) for agent, above in parents.items()}


def agents_of(trace: Trace) -> dict[str, AgentRelease]:
    """By the id of every span: the agent that it names, or else the nearest above it.

    A span outside any agent belongs to the outermost agent if there is just one, and else to the workflow
    or the service.
    """
    return lineage(trace)[0]
