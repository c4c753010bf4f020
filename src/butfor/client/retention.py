"""Retention and legal holds from Python, as `Client.retention` and `Client.holds`."""

from collections.abc import Iterator
from typing import Literal, TypedDict, Unpack, cast

from butfor.client.arguments import given
from butfor.client.section import Section

HoldState = Literal["active", "released"]


class Periods(TypedDict, total=False):
    """In days from arrival. None is for good."""

    content_days: float | None
    traces_days: float | None
    evidence_days: float | None
    metrics_days: float | None


class Tally(TypedDict):
    content: int
    traces: int
    evidence: int
    metrics: int
    held: int


class RetentionSetting(TypedDict):
    content_days: float | None
    traces_days: float | None
    evidence_days: float | None
    metrics_days: float | None
    next_sweep_at: str | None
    last_sweep_at: str | None
    last_sweep: Tally | None
    obstacle: str | None


class RetentionPreview(TypedDict):
    expires: Tally
    is_partial: bool


class Hold(TypedDict):
    id: str
    state: HoldState
    kind: Literal["task", "trace", "incident"]
    target: str
    reason: str
    traces: int
    trace_id: str | None
    placed_at: str
    placed_by: str
    placed_by_name: str
    released_at: str | None
    released_by: str | None
    released_by_name: str | None


class Retention(Section):
    def get(self) -> RetentionSetting:
        return cast(RetentionSetting, self._get("retention"))

    def preview(self, **changes: Unpack[Periods]) -> RetentionPreview:
        """What `set` with the same arguments would remove now. Nothing changes."""
        periods = given(**self._changed(changes))
        return cast(RetentionPreview, self._get("retention", "preview", **periods))

    def set(self, **changes: Unpack[Periods]) -> RetentionSetting:
        """A class that is left out keeps its period. What is older is removed at once, and for good."""
        return cast(RetentionSetting, self._reply("PUT", "retention", json=self._changed(changes)))

    def _changed(self, changes: Periods) -> dict[str, object]:
        if unknown := changes.keys() - Periods.__annotations__.keys():
            raise TypeError(
                f"No period is named {min(unknown)}. They are {', '.join(Periods.__annotations__)}."
            )
        present = {name: days for name, days in self.get().items() if name in Periods.__annotations__}
        return {**present, **changes}


class Holds(Section):
    def all(self, state: HoldState | None = None, *, limit: int | None = None) -> Iterator[Hold]:
        """Newest first."""
        return self._items("holds", limit=limit, state=state)

    def place(
        self,
        *,
        reason: str,
        task_id: str | None = None,
        trace_id: str | None = None,
        incident_id: str | None = None,
    ) -> Hold:
        """On one of the three. A trace stands for the task that it belongs to."""
        body = given(reason=reason, task_id=task_id, trace_id=trace_id, incident_id=incident_id)
        return cast(Hold, self._reply("POST", "holds", json=body))

    def release(self, hold_id: str) -> None:
        """What it kept from an erasure or from expiry is removed now."""
        self._reply("DELETE", "holds", hold_id)
