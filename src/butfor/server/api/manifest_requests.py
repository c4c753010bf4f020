"""A manifest as it is sent. It takes the short forms that a file may have."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator
from pydantic_core import PydanticCustomError

from butfor.contract.kinds import GuardrailMode
from butfor.server.api.inputs import Body
from butfor.server.api.problems import ONE_LINE
from butfor.server.model.manifest import ANY, OWNER_OF_THE_AGENT, SECTION_OF, Manifest
from butfor.server.store.manifests import manifest_of

MOST_PARTS = 1_000  # in a section
MOST_VERSIONS = 50
MOST_GUARDRAILS = 100
MOST_GUARDED_TOOLS = 30


def _text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def _versions(value: Any) -> list[Any]:
    """Python's SDK writes a flag as True, and other senders as true."""
    listed = value if isinstance(value, list) else [value]
    return [
        word for one in listed for word in ((str(one).lower(), str(one)) if type(one) is bool else (one,))
    ]


def _named(default: Any) -> BeforeValidator:
    def by_name(value: Any) -> Any:
        is_names = isinstance(value, list) and all(isinstance(name, str) for name in value)
        return dict.fromkeys(value, default) if is_names else value

    return BeforeValidator(by_name)


Release = Annotated[str, StringConstraints(max_length=200, pattern=ONE_LINE), BeforeValidator(_text)]
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=ONE_LINE),
    BeforeValidator(_text),
]
Versions = Annotated[list[Name], Field(min_length=1, max_length=MOST_VERSIONS), BeforeValidator(_versions)]
Listed = Annotated[
    dict[Name, Versions] | None,
    Field(max_length=MOST_PARTS, description="The versions allowed, by name; `*` is any. Null: not checked."),
    _named(ANY),
]


class NewGuardrail(Body):
    mode: GuardrailMode = "enforcing"
    version: Versions = Field(default_factory=lambda: [ANY])
    tools: Annotated[list[Name], BeforeValidator(_versions)] = Field(
        default_factory=list, max_length=MOST_GUARDED_TOOLS, description="It is due only where one is called."
    )
    required: bool = True

    @model_validator(mode="before")
    @classmethod
    def _from_a_mode(cls, value: Any) -> Any:
        return {"mode": value} if isinstance(value, str) else value


class NewManifest(Body):
    agent: Name = Field(examples=["support"])
    release: Release = Field(examples=["2.0"], description="Empty for the runs that state none.")
    models: Listed = None
    prompts: Listed = None
    toolkits: Listed = None
    tools: Listed = None
    adapters: Listed = None
    indexes: Listed = None
    embedders: Listed = None
    rerankers: Listed = None
    policies: Listed = None
    flags: Listed = None
    guardrails: Annotated[dict[Name, NewGuardrail], _named({})] = Field(
        default_factory=dict, max_length=MOST_GUARDRAILS
    )
    owners: dict[Name, Name] = Field(default_factory=dict, max_length=MOST_PARTS)

    @model_validator(mode="after")
    def _owners_name_parts(self) -> Self:
        for key in self.owners:
            section, _, name = key.partition(".")
            if key != OWNER_OF_THE_AGENT and not (name and section in SECTION_OF.values()):
                message = (
                    "the owners' key “{key}” must be agent, or a section and a name such as tools.refund"
                )
                raise PydanticCustomError("owner", message, {"key": key})
        return self

    def manifest(self) -> Manifest:
        return manifest_of(self.model_dump(exclude={"note"}))


class NotedManifest(NewManifest):
    note: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] = ""
