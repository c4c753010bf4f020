"""Pushing files. All is planned first, so that one bad file or one conflict leaves the server as it was."""

from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any, Literal

from butfor.client import Client
from butfor.client.prompt_replies import Prompt
from butfor.prompts.folder import Local, Record, fingerprint
from butfor.templates import PromptWarning, Template, check
from butfor.templates.differences import breaking_changes
from butfor.templates.files import PromptFile

State = Literal["new", "changed", "unchanged", "behind", "conflict"]


@dataclass(slots=True)
class Step:
    local: Local
    record: Record
    state: State = "new"
    version: int = 0  # the server's latest
    stored: PromptFile | None = None  # that version
    labelled: int = 0  # where the label is that is to be moved
    warnings: list[PromptWarning] = field(default_factory=list)
    breaks: list[str] = field(default_factory=list)  # what moving the label would break
    refusal: str | None = None

    @property
    def makes_version(self) -> bool:
        is_same = self.stored and self.stored.template.digest == self.local.file.template.digest
        return self.state in ("new", "changed") and not is_same

    @property
    def moves_label(self) -> bool:
        return self.makes_version or self.labelled != self.version

    def to_json(self) -> dict[str, Any]:
        about = {"name": self.local.name, "file": str(self.local.path), "state": self.state}
        return about | {"version": self.version or None, "warnings": list(map(asdict, self.warnings))}


def stored_file(client: Client, prompt: Prompt, version: int) -> PromptFile:
    template = Template.from_json(client.prompts.version(prompt["name"], version))
    return PromptFile(template, prompt["description"])


def is_on_the_server(client: Client, local: Local) -> bool:
    return any(one["digest"] == local.file.template.digest for one in client.prompts.versions(local.name))


def labelled_version(prompt: Prompt, label: str | None) -> int:
    return next((one["version"] for one in prompt["labels"] if one["label"] == label), 0)


@dataclass(frozen=True, slots=True)
class Push:
    client: Client
    label: str | None
    force: bool
    allow_secrets: bool

    def plan(self, files: list[Local]) -> list[Step]:
        prompts = {prompt["name"].lower(): prompt for prompt in self.client.prompts.all(archived=True)}
        record_in = cache(Record)
        steps = [Step(local, record_in(local.path.parent.resolve())) for local in files]
        for step in steps:
            if prompt := prompts.get(step.local.name.lower()):
                self._compare(step, prompt)
            step.warnings = check(step.local.file.template) if step.makes_version else []
            step.refusal = step.refusal or self._refusal(step)
        return steps

    def carry_out(self, step: Step, note: str) -> None:
        name, file = step.local.name, step.local.file
        if step.state == "behind":
            return
        moves_label = step.moves_label
        if step.state != "unchanged":
            saved = self.client.prompts.save(
                name,
                **file.template.to_json(),
                note=note,
                description=file.description,
                base_version=step.version,
                allow_secrets=self.allow_secrets,
            )
            step.version = saved["version"]["version"]
        step.record.note(name, file)
        if self.label and moves_label:
            self.client.prompts.label(
                name, self.label, step.version, expected_version=step.labelled, note=note
            )

    def _compare(self, step: Step, prompt: Prompt) -> None:
        if prompt["name"] != step.local.name:
            step.refusal = f"The server calls this prompt “{prompt['name']}”. Rename the file."
            return
        step.version, step.labelled = prompt["latest_version"], labelled_version(prompt, self.label)
        step.stored = stored_file(self.client, prompt, step.version)
        here, there, last = (
            fingerprint(step.local.file),
            fingerprint(step.stored),
            step.record.get(prompt["name"]),
        )
        if here == there:
            step.state = "unchanged"
        elif self.force or last == there:
            step.state = "changed"
        else:
            is_behind = last in (here, None) and is_on_the_server(self.client, step.local)
            step.state = "behind" if is_behind else "conflict"
        if step.labelled and step.moves_label:
            in_use = stored_file(self.client, prompt, step.labelled).template
            step.breaks = breaking_changes(in_use, step.local.file.template)
        if prompt["archived"] and (step.state == "changed" or (self.label and step.moves_label)):
            step.refusal = f"It is archived. `butfor prompts restore {prompt['name']}` restores it."

    def _refusal(self, step: Step) -> str | None:
        if step.state == "conflict" or (step.state == "behind" and self.label):
            return (
                f"The server has version {step.version}, which this file was not made from. Bring in its "
                f"changes (`butfor prompts diff {step.local.path}`) if you want them, and push with --force."
            )
        secrets = [warning.place for warning in step.warnings if warning.kind == "secret"]
        if secrets and not self.allow_secrets:
            return (
                f"There seems to be a secret or a card number in {'; '.join(secrets)}. "
                "Take it out. If it is only an example, push with --allow-secrets."
            )
        return None
