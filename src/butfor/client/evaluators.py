"""Evaluators from Python, as `Client.evaluators`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypedDict, cast

from butfor.client.arguments import given
from butfor.client.errors import ButforError
from butfor.client.scores import Trial
from butfor.client.section import Section

if TYPE_CHECKING:
    from butfor.evaluators.trajectory import Trajectory


class Evaluator(TypedDict):
    name: str
    version: int
    latest_version: int
    type: str
    spec: dict[str, Any] | None
    description: str | None
    archived: bool
    actor: str
    created_at: str


class Evaluators(Section):
    def save(self, name: str, spec: Mapping[str, Any], description: str | None = None) -> Evaluator:
        """A spec that differs from the latest version's makes a new version."""
        if "/" in name:
            raise ButforError("An evaluator's name cannot hold a slash.")
        body = given(spec=dict(spec), description=description)
        return cast(Evaluator, self._reply("PUT", "evaluators", name, json=body))

    def get(self, name: str, version: int | None = None) -> Evaluator:
        return cast(Evaluator, self._get("evaluators", name, version=version))

    def all(self, *, archived: bool = False) -> list[Evaluator]:
        """The latest version of each. With `archived`, those too."""
        return self._list("evaluators", archived=archived)

    def versions(self, name: str) -> list[Evaluator]:
        """Newest first."""
        return self._list("evaluators", name, "versions")

    def archive(self, name: str) -> Evaluator:
        return cast(Evaluator, self._reply("PATCH", "evaluators", name, json={"archived": True}))

    def restore(self, name: str) -> Evaluator:
        return cast(Evaluator, self._reply("PATCH", "evaluators", name, json={"archived": False}))

    def run(
        self,
        evaluator: str | Mapping[str, Any],
        run: "str | Trajectory | Mapping[str, Any]",
        *,
        expected: Any = None,
        version: int | None = None,
    ) -> Trial:
        """A saved evaluator or a spec, on a trace id or a trajectory. No score is stored."""
        body = given(expected=expected)
        if isinstance(evaluator, str):
            body["evaluator"] = evaluator if version is None else f"{evaluator}@{version}"
        else:
            body["evaluator"] = dict(evaluator)
        if isinstance(run, str):
            body["trace_id"] = run
        else:
            body["trajectory"] = dict(run) if isinstance(run, Mapping) else run.to_json()
        return cast(Trial, self._reply("POST", "evaluators", "try", json=body))
