"""The bodies of a span, in one shape whatever the dialect."""

from dataclasses import dataclass, field
from typing import Any

# A part as the OpenTelemetry GenAI conventions define it: {"type": "text", "content": ...},
# {"type": "tool_call", "id", "name", "arguments"}, {"type": "tool_call_response", "id", "response"},
# {"type": "blob", "modality", "mime_type", "content"}, "reasoning", "uri", "file" or an unknown type.
Part = dict[str, Any]

# Inline media is replaced, wherever it stands in a text, by this prefix and the id of the stored file.
MEDIA_PREFIX = "butfor-media:"


def is_repr(text: str) -> bool:
    """Such as `StopEvent(result=...)`, which frameworks record for objects that they cannot serialize."""
    name, bracket, rest = text[:200].partition("(")
    field_name, equals, _ = rest.partition("=")
    return bool(bracket and equals) and name.isidentifier() and field_name.strip().isidentifier()


@dataclass(slots=True)
class Message:
    role: str  # system, user, assistant or tool
    parts: list[Part]

    @property
    def text(self) -> str:
        return "\n".join(str(part.get("content", "")) for part in self.parts if part.get("type") == "text")


@dataclass(slots=True)
class Document:
    id: str | None = None
    score: float | None = None
    content: str | None = None
    metadata: Any = None


@dataclass(slots=True)
class ToolDefinition:
    name: str
    description: str = ""
    parameters: Any = None
    annotations: dict[str, Any] = field(default_factory=dict)  # as in MCP: {"readOnlyHint": true}


@dataclass(slots=True)
class Content:
    """`input` and `output` are a tool's arguments and result, a retrieval's query, or any span's payloads.

    They are parsed where they were JSON, and freed of the emitter's wrapping. None means not recorded.
    """

    input: Any = None
    output: Any = None
    input_messages: list[Message] = field(default_factory=list)
    output_messages: list[Message] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    tool_definitions: list[ToolDefinition] = field(default_factory=list)
    parameters: dict[str, Any] = field(default_factory=dict)  # of a model call: temperature and the like
    # The contract's attributes that hold content, parsed, by name: "butfor.action.arguments".
    evidence: dict[str, Any] = field(default_factory=dict)

    def complete_from(self, other: "Content") -> None:
        """Take from another record of the same span whatever this one lacks."""
        self.input = other.input if self.input is None else self.input
        self.output = other.output if self.output is None else self.output
        self.input_messages = self.input_messages or other.input_messages
        self.output_messages = self.output_messages or other.output_messages
        self.documents = self.documents or other.documents
        self.tool_definitions = self.tool_definitions or other.tool_definitions
        self.parameters = other.parameters | self.parameters
        self.evidence = other.evidence | self.evidence
