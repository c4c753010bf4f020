"""Which version of a fetched prompt a replayed run gets."""

from collections import defaultdict
from collections.abc import Collection
from contextvars import Context

from butfor.client import ButforError, Client
from butfor.contract.prompts import FALLBACK
from butfor.evaluators.trajectory import Trajectory
from butfor.prompts.disk import Wanted
from butfor.prompts.fetched import Prompt
from butfor.prompts.fetching import fetched
from butfor.replay.state import State
from butfor.templates import Template
from butfor.templates.names import version_or_label

PREFIX = "prompt."


def _sole_versions(recording: Trajectory) -> dict[str, str]:
    used = defaultdict(set)
    for step in recording.steps:
        for name, version in step.versions.items():
            if name.startswith(PREFIX):
                used[name.removeprefix(PREFIX)].add(version)
    return {name: min(versions) for name, versions in used.items() if len(versions) == 1}


def stored_prompt(client: Client | None, name: str, reference: int | str) -> Prompt:
    """Without a client, it comes from where `butfor.prompt` fetches."""
    if client is None:
        label, version = (reference, None) if isinstance(reference, str) else (None, reference)
        return fetched(Wanted(name, label, version))
    found = client.prompts.version(name, reference)
    return Prompt(name, found["version"], None, "server", Template.from_json(found))


class Prompts:
    def __init__(
        self, state: State, recording: Trajectory, client: Client | None, given: Collection[Prompt]
    ) -> None:
        self._state, self._client = state, client
        self._given = {prompt.name: prompt for prompt in given}
        self._recorded = _sole_versions(recording) if client else {}
        self._stored: dict[str, Prompt] = {}

    def choose(self, name: str, fallback: Template | None) -> Prompt | None:
        self._state.prompts.add(name)
        version, change = self._recorded.get(name), self._state.change
        is_suspect = change is not None and (change.kind, change.name) == ("prompt", name)
        if change and is_suspect:
            self._state.read_change()
            version = change.version if change.applies else change.original
        elif name in self._given:
            return self._given[name]
        if version is None:
            return None
        try:
            return self._version(name, version, fallback)
        except ButforError as error:
            missing = f"Version {version} of the prompt {name} is not to be had. {error}"
            if is_suspect:
                self._state.stop("no_content", missing)
            self._state.note("other_prompt", f"{missing} The agent got the one that it asked for.")
            self._recorded.pop(name, None)
            return None

    def _version(self, name: str, version: str, fallback: Template | None) -> Prompt:
        if version == FALLBACK:
            if fallback is None:
                raise ButforError("The agent gives no fallback.")
            return Prompt(name, None, None, "fallback", fallback)
        if name not in self._stored:
            # Outside the replay's context, where the guard would take the request for the agent's.
            self._stored[name] = Context().run(stored_prompt, self._client, name, version_or_label(version))
        return self._stored[name]
