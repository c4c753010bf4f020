"""The agents of one trace, and the parts that each used."""

from dataclasses import dataclass, field

from butfor.server.model.filter import quoted
from butfor.server.model.span import SpanRef

# The contract's types of artifact, in the order in which they are shown. A sender may state others.
PART_TYPES = (
    *("model", "prompt", "toolkit", "tool_schema", "adapter"),
    *("index", "embedder", "reranker", "policy", "flag", "guardrail"),
)
SYSTEM_PROMPT = "system"  # the name of a prompt that no span names
DIGEST_PREFIX = "sha256:"
DIGEST = "digest"  # the fact that holds the digest of a part's text
CHECKED_TOOL = "tool"  # the fact that names a tool whose call a guardrail examined


@dataclass(frozen=True, slots=True)
class AgentRelease:
    agent: str
    release: str  # "" where none is stated


@dataclass(slots=True)
class PartUse:
    type: str
    name: str
    version: str  # the stated one, else the digest of its text, else ""
    span: SpanRef  # the first that carries its text, or else the first that shows it
    facts: dict[str, str] = field(default_factory=dict)
    checked_tools: list[str] = field(default_factory=list)  # of a guardrail

    @property
    def key(self) -> str:
        return f"{self.type}.{self.name}"


@dataclass(slots=True)
class Makeup:
    agent: str
    release: str
    role: str
    parents: list[str]  # the agents that it ran within, or that handed it the work
    span: SpanRef
    parts: list[PartUse]


def is_digest(version: str) -> bool:
    return version.startswith(DIGEST_PREFIX)


def runs_of(
    agent: str, release: str | None = None, part: str | None = None, version: str | None = None
) -> str:
    """The filter that lists them. `part` is a key such as tool_schema.refund."""
    conditions = [f"agent = {quoted(agent)}"]
    if release is not None:
        conditions.append(f"agent_release = {quoted(release)}")
    if part and version:
        conditions.append(f"{quoted(f'part.{part}')} = {quoted(version)}")
    elif part:
        conditions.append(f"part = {quoted(part)}")
    return " and ".join(conditions)
