"""Trajectories from Python, as `Client.trajectories`."""

from typing import Any

from butfor.client.section import Section
from butfor.evaluators.trajectory import Trajectory


class Trajectories(Section):
    def get(self, trace_id: str) -> Trajectory:
        """The trace's whole task, as evaluators and replays see it."""
        return Trajectory.from_json(self._get("traces", trace_id, "trajectory"))

    def criteria(self, trace_id: str) -> list[dict[str, Any]]:
        """Specs that a failed run fails and a right one passes. There may be none."""
        return self._list("traces", trace_id, "criteria")

    def from_otlp(self, body: bytes) -> Trajectory:
        """Have spans of any dialect read and priced, and not stored. `body` is OTLP in protobuf."""
        headers = {"content-type": "application/x-protobuf"}
        return Trajectory.from_json(self._reply("POST", "trajectories", content=body, headers=headers))
