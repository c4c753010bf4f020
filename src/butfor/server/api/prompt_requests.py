"""What the routes for prompts are sent."""

from typing import Annotated, Any

from fastapi import Path, Query
from pydantic import Field, StringConstraints

from butfor.server.api.inputs import Body
from butfor.templates import Template

_LARGEST_NUMBER = 2**62

Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]
Expected = Annotated[
    int | None,
    Field(ge=0, le=_LARGEST_NUMBER, description="Only if the label is at this version. 0: if it is not set."),
]
ExpectedInQuery = Annotated[int | None, Query(ge=0, le=_LARGEST_NUMBER)]
VersionInPath = Annotated[int, Path(ge=0, le=_LARGEST_NUMBER, examples=[1])]
VersionInQuery = Annotated[int | None, Query(ge=0, le=_LARGEST_NUMBER)]

_A_REFERENCE = "A version's number, or a label."
Reference = Annotated[str, Path(description=_A_REFERENCE, examples=["1"])]
From = Annotated[str, Query(alias="from", description=_A_REFERENCE, examples=["1"])]
To = Annotated[str, Query(description=_A_REFERENCE)]


class PromptContent(Body):
    """Either `text` or `messages`."""

    text: str | None = Field(None, examples=["Answer in {{language}}."])
    messages: list[dict[str, Any]] | None = None
    model: str | None = None
    parameters: dict[str, Any] = Field(default_factory=dict)
    tools: list[dict[str, Any]] = Field(default_factory=list)

    def template(self) -> Template:
        return Template(self.text, self.messages, self.model, self.parameters, self.tools)


class PromptDraft(PromptContent):
    values: dict[str, Any] | None = Field(None, description="To render it with.")
    compare_with: Words | None = Field(None, description="A prompt, to compare with its latest version.")


class NewPromptVersion(PromptContent):
    note: Words = ""
    description: Words | None = Field(None, description="Of the prompt. Left out, it stays.")
    base_version: int | None = Field(
        None, ge=0, description="Only if this is still the latest version. 0: if the prompt is new."
    )
    allow_secrets: bool = Field(False, description="Save it although it seems to hold a secret.")


class PromptUpdate(Body):
    """What is left out stays."""

    description: Words | None = None
    archived: bool | None = None


class LabelRollback(Body):
    expected_version: Expected = None
    note: Words = ""


class LabelTarget(LabelRollback):
    version: int = Field(ge=0, le=_LARGEST_NUMBER, examples=[1])
