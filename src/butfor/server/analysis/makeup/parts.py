"""The parts that each agent of a trace used, from what its spans state and from their bodies."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from butfor.contract import attributes as names
from butfor.server.analysis.fine_tunes import base_model
from butfor.server.analysis.makeup.agents import agents_of, lineage
from butfor.server.analysis.makeup.digests import prompt_digest, schema_digest, system_prompt
from butfor.server.model.content import Content
from butfor.server.model.makeup import DIGEST, SYSTEM_PROMPT, AgentRelease, Makeup, PartUse
from butfor.server.model.model_names import spellings, undated
from butfor.server.model.span import Span, SpanRef
from butfor.server.model.trace import Trace

MOST_PARTS = 1_000  # of one agent in one trace

_FIRST_CALLS = 5
_MOST_BODIES = 60
_IDLE_KINDS = frozenset({"other", "task", "workflow", "agent", "evaluation"})
_SETTINGS = ("temperature", "top_p")
_HIGHEST_SETTING = 100
_GUARDRAIL_FACTS = {
    "mode": names.GUARDRAIL_MODE,
    "target": names.GUARDRAIL_TARGET,
    "on_fail": names.GUARDRAIL_ON_FAIL,
    "on_error": names.GUARDRAIL_ON_ERROR,
}


@dataclass(slots=True)
class _Sightings:
    """Of one part. Each version and digest comes with the first span that shows it."""

    first: SpanRef
    stated: dict[str, SpanRef] = field(default_factory=dict)
    digests: dict[str, SpanRef] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    checked_tools: dict[str, None] = field(default_factory=dict)

    def uses(self, part_type: str, name: str) -> list[PartUse]:
        digests = list(self.digests.items())
        if not self.stated:
            found = [(digest, ref, digest) for digest, ref in digests] or [("", self.first, "")]
        elif len(self.stated) == 1 and digests:
            found = [(next(iter(self.stated)), digests[0][1], digests[0][0])]
        else:
            found = [(version, ref, "") for version, ref in self.stated.items()]
        tools = list(self.checked_tools)
        return [
            PartUse(part_type, name, version, ref, self.facts | ({DIGEST: digest} if digest else {}), tools)
            for version, ref, digest in found
        ]


def ids_of(trace: Trace) -> list[str]:
    """What differs from run to run by its nature, and may have been written into a prompt."""
    return [trace.user_id, trace.session_id, trace.task_id, trace.tenant, *trace.keys.values()]


def _stated(span: Span, part_type: str) -> list[str]:
    return [key.partition(".")[2] for key in span.artifacts if key.startswith(f"{part_type}.")]


def prompt_name(span: Span) -> str:
    """What the system prompt of a model call counts as."""
    stated = _stated(span, "prompt")
    return stated[0] if len(stated) == 1 else SYSTEM_PROMPT


class _Agent:
    def __init__(self, first: Span, ids: list[str]) -> None:
        self.first = first
        self.role = ""
        self.delegators: dict[str, None] = {}
        self.has_run = self.has_worked = False
        self._ids = ids
        self._parts: dict[tuple[str, str], _Sightings] = {}

    def uses(self) -> list[PartUse]:
        return [use for key, seen in self._parts.items() for use in seen.uses(*key)][:MOST_PARTS]

    def _see(self, span: Span, part_type: str, name: str, version: str = "", **facts: str) -> _Sightings:
        if (seen := self._parts.get((part_type, name))) is None:
            seen = self._parts[part_type, name] = _Sightings(span.ref)
        if version and version not in seen.stated:
            seen.stated[version] = span.ref
        for fact, value in facts.items():
            if value:
                seen.facts.setdefault(fact, value)
        return seen

    def take_statements(self, span: Span) -> None:
        for key, version in span.artifacts.items():
            part_type, _, name = key.partition(".")
            self._see(span, part_type, name or part_type, version)
        if span.kind == "agent":
            self.role = self.role or span.details.get(names.AGENT_ROLE, "")
            if delegator := span.details.get(names.DELEGATION_BY):
                self.delegators[delegator] = None

    def take_server(self, span: Span, tool: str) -> None:
        """An MCP server that reports its own spans is a toolkit, in the version of its release."""
        self._see(span, "toolkit", span.service, span.release, protocol="MCP")
        self._see(span, "tool_schema", tool, toolkit=span.service)

    def take_work(self, span: Span) -> None:
        self.has_run |= span.kind != "other"  # which is the kind of a span that only creates an agent
        self.has_worked |= span.kind not in _IDLE_KINDS
        details = span.details
        if span.kind in ("llm", "embedding"):
            self._take_model(span, "model" if span.kind == "llm" else "embedder")
        elif span.kind == "retrieval":
            if (source := details.get("gen_ai.data_source.id")) and not _stated(span, "index"):
                self._see(span, "index", source)
            if span.response_model:
                self._take_model(span, "reranker")
        elif span.kind == "guardrail":
            facts = {fact: details.get(name, "") for fact, name in _GUARDRAIL_FACTS.items()}
            seen = self._see(span, "guardrail", details.get(names.GUARDRAIL_NAME) or span.name, **facts)
            if facts["target"].startswith("tool") and (checked := details.get(names.GUARDRAIL_SUBJECT)):
                seen.checked_tools[checked] = None
        elif tool := _tool_of(span):
            toolkits = _stated(span, "toolkit")
            self._see(
                span,
                "tool_schema",
                tool,
                "" if f"tool_schema.{tool}" in span.artifacts else details.get(names.TOOL_VERSION, ""),
                called="yes",
                effect=span.effect or "",
                owner=details.get(names.TOOL_PROVIDER, ""),
                toolkit=toolkits[0] if len(toolkits) == 1 else "",
            )

    def _take_model(self, span: Span, part_type: str, **settings: str) -> None:
        if not (name := span.requested_model or span.response_model):
            return
        base = span.details.get(names.LLM_BASE_MODEL) or base_model(span.response_model) or base_model(name)
        answered = span.response_model
        if f"{part_type}.{name}" in span.artifacts:
            answered = ""
        elif answered in ("", *spellings(name)):
            # A model that answers under the name that it was asked by says no more than that name does.
            name, answered = undated(name), "" if undated(name) == name else answered or name
        self._see(span, part_type, name, answered, provider=span.provider, base=base, **settings)

    def take_bodies(self, bodies: list[tuple[Span, Content]]) -> None:
        """What the model was sent counts. An agent's or a tool's own span says the same in other words."""
        is_prompted = False
        for span, content in sorted(bodies, key=lambda body: body[0].kind != "llm"):
            for definition in content.tool_definitions:
                offered = "" if span.kind == "tool" else "yes"
                seen = self._see(span, "tool_schema", definition.name, offered=offered)
                if (span.kind == "llm" or not seen.digests) and (digest := schema_digest(definition)):
                    seen.digests.setdefault(digest, span.ref)
            if span.kind == "llm" and content.parameters:
                asked = ((name, content.parameters.get(name)) for name in _SETTINGS)
                if settings := {name: f"{n:g}" for name, n in asked if _is_setting(n)}:
                    self._take_model(span, "model", **settings)
            may_prompt = span.kind == "llm" or (span.kind == "agent" and not is_prompted)
            if may_prompt and (digest := prompt_digest(system_prompt(content, self._ids))):
                self._see(span, "prompt", prompt_name(span)).digests.setdefault(digest, span.ref)
                is_prompted = True


def _is_setting(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= _HIGHEST_SETTING


def _tool_of(span: Span) -> str:
    if span.kind == "action":
        return span.details.get(names.ACTION_NAME, "")
    return "" if names.HANDOFF_TARGET in span.details else span.tool


def makeups(trace: Trace, contents: Mapping[SpanRef, Content]) -> list[Makeup]:
    """In the order in which the agents appear. `contents` may hold any of the trace's spans, or none."""
    owners, parents = lineage(trace)
    spans, ids = {node.span.span_id: node.span for node in trace.nodes}, ids_of(trace)
    agents: dict[AgentRelease, _Agent] = {}
    bodies: dict[AgentRelease, list[tuple[Span, Content]]] = defaultdict(list)
    for node in trace.nodes:
        span, owner = node.span, owners[node.span.span_id]
        agent = agents.get(owner) or agents.setdefault(owner, _Agent(span, ids))
        agent.take_statements(span)
        kept = spans.get(node.duplicate_of.span_id, span) if node.duplicate_of else span
        if span.dialect == "mcp" and span.tool and span.service not in ("", agent.first.service):
            agent.take_server(span, kept.tool or span.tool)
        if kept is span:
            agent.take_work(span)
            if span.kind in ("llm", "agent", "tool") and (content := contents.get(span.ref)):
                bodies[owner].append((span, content))
    working = {
        owner: agent
        for owner, agent in agents.items()
        if agent.has_worked or (agent.has_run and owner in parents)
    }
    known = {owner.agent for owner in working}
    found = []
    for owner, agent in working.items():
        agent.take_bodies(bodies[owner])
        # Whoever delegated may be a person, and is then no part of the registry.
        above = dict.fromkeys(name for name in (*parents.get(owner, ()), *agent.delegators) if name in known)
        found.append(
            Makeup(owner.agent, owner.release, agent.role, list(above), agent.first.ref, agent.uses())
        )
    return found


def bodies_to_read(trace: Trace) -> set[str]:
    """The ids of enough spans to show the trace's prompts and schemas.

    Each model call repeats the conversation, so of similar calls only the first few and the last count.
    """
    owners = agents_of(trace)
    span_names = {node.span.span_id: node.span.name for node in trace.nodes}
    alike: dict[object, list[Span]] = defaultdict(list)
    for node in trace.nodes:
        span = node.span
        if span.kind == "llm":
            place = span_names.get(span.parent_id), span.requested_model, *span.artifacts.values()
            alike[owners[span.span_id], place].append(span)
        elif span.kind in ("agent", "tool"):
            alike[owners[span.span_id], span.kind, span.tool].append(span)
    firsts = sorted((group[0] for group in alike.values()), key=lambda span: span.kind != "llm")
    calls = [group for group in alike.values() if group[0].kind == "llm"]
    others = [span for group in calls for span in (*group[1:_FIRST_CALLS], group[-1])]
    wanted = {span.span_id for span in (firsts + others)[:_MOST_BODIES]}
    return wanted | {
        node.span.span_id for node in trace.nodes if node.duplicate_of and node.duplicate_of.span_id in wanted
    }
