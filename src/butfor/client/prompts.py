"""Prompts from Python, as `Client.prompts`. Applications fetch theirs with `butfor.prompt`, which caches.

A `reference` is a version's number or a label.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from butfor.client.arguments import given
from butfor.client.errors import ButforError
from butfor.client.prompt_replies import (
    LabelChange,
    LabelMove,
    Prompt,
    PromptCheck,
    PromptDiff,
    PromptVersion,
    PromptVersionSummary,
    SavedPrompt,
)
from butfor.client.section import Section
from butfor.templates import DEFAULT_LABEL, LATEST, name_fault

Objects = Sequence[Mapping[str, Any]]


class Prompts(Section):
    def all(self, *, archived: bool = False) -> Iterator[Prompt]:
        """The last to have changed comes first. With `archived`, those are among them."""
        return self._every("prompts", archived=archived)

    def get(self, name: str) -> Prompt:
        return cast(Prompt, self._about("GET", name))

    def version(self, name: str, reference: int | str = LATEST) -> PromptVersion:
        return cast(PromptVersion, self._about("GET", name, "versions", str(reference)))

    def versions(self, name: str, *, limit: int | None = None) -> Iterator[PromptVersionSummary]:
        """Newest first."""
        return self._items("prompts", name, "versions", limit=limit)

    def save(
        self,
        name: str,
        text: str | None = None,
        *,
        messages: Objects | None = None,
        model: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        tools: Objects | None = None,
        note: str = "",
        description: str | None = None,
        base_version: int | None = None,
        allow_secrets: bool = False,
    ) -> SavedPrompt:
        """A new version, unless the latest has this content. It makes the prompt if need be.

        With `base_version`, only if that is still the latest; 0 means that the prompt is new.
        """
        content = given(text=text, messages=messages, model=model, parameters=parameters, tools=tools)
        about = given(note=note, description=description, base_version=base_version)
        body = _as_json(content | about | {"allow_secrets": allow_secrets})
        return cast(SavedPrompt, self._about("POST", name, "versions", json=body))

    def check(
        self,
        text: str | None = None,
        *,
        messages: Objects | None = None,
        model: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        tools: Objects | None = None,
    ) -> PromptCheck:
        """What saving this would refuse or warn of."""
        content = given(text=text, messages=messages, model=model, parameters=parameters, tools=tools)
        return cast(PromptCheck, self._reply("POST", "prompt-checks", json=_as_json(content)))

    def diff(self, name: str, before: int | str, after: int | str = LATEST) -> PromptDiff:
        return cast(PromptDiff, self._about("GET", name, "diff", params={"from": before, "to": after}))

    def label(
        self, name: str, label: str, version: int, *, expected_version: int | None = None, note: str = ""
    ) -> LabelChange:
        """With `expected_version`, only if the label is there now; 0 means that it is not set."""
        body = {"version": version, "expected_version": expected_version, "note": note}
        return cast(LabelChange, self._about("PUT", name, "labels", label, json=body))

    def roll_back(
        self, name: str, label: str = DEFAULT_LABEL, *, expected_version: int | None = None, note: str = ""
    ) -> LabelChange:
        """Undo the label's last move that has not been undone."""
        body = {"expected_version": expected_version, "note": note}
        return cast(LabelChange, self._about("POST", name, "labels", label, "rollbacks", json=body))

    def remove_label(self, name: str, label: str, *, expected_version: int | None = None) -> LabelChange:
        expected = given(expected_version=expected_version)
        return cast(LabelChange, self._about("DELETE", name, "labels", label, params=expected))

    def moves(self, name: str, label: str | None = None, *, limit: int | None = None) -> Iterator[LabelMove]:
        """Newest first."""
        return self._items("prompts", name, "label-moves", limit=limit, label=label)

    def change(self, name: str, *, description: str | None = None, archived: bool | None = None) -> Prompt:
        """An archived prompt is still served, and gets no new versions or moves."""
        return cast(
            Prompt, self._about("PATCH", name, json=given(description=description, archived=archived))
        )

    def delete(self, name: str) -> None:
        """With all its versions. It must have no labels."""
        self._about("DELETE", name)

    def delete_version(self, name: str, version: int) -> None:
        """It must have no labels. Its number is never given again."""
        self._about("DELETE", name, "versions", str(version))

    def _about(self, method: str, name: str, *path: str, **request: Any) -> Any:
        if "/" in name:  # it would name another route, and the server's answer would not say why
            raise ButforError(str(name_fault(name)))
        return self._reply(method, "prompts", name, *path, **request)


def _as_json(body: dict[str, Any]) -> dict[str, Any]:
    try:
        json.dumps(body)
    except (TypeError, RecursionError) as error:
        raise ButforError(f"The prompt holds something that JSON cannot: {error}.") from None
    return body
