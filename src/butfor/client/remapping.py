"""Mapping stored spans again, as `Client.remapping`."""

import time
from collections.abc import Iterator
from typing import Literal, TypedDict, cast

from butfor.client.errors import ButforError
from butfor.client.section import Section

_PAUSE_SECONDS = 0.5


class RemapChange(TypedDict):
    description: str
    spans: int
    trace_id: str | None
    span_id: str | None


class RemapOmission(TypedDict):
    reason: Literal["policy", "erased", "expired", "suspect"]
    description: str
    spans: int


class Remap(TypedDict):
    id: str
    is_dry_run: bool
    version: int
    step: Literal["mapping", "erasing", "listing", "explaining", "done"]
    total: int
    read: int
    changed: int
    changes: list[RemapChange]
    left: list[RemapOmission]
    obstacle: str | None
    started_at: str
    ended_at: str | None


class RemappingState(TypedDict):
    version: int
    outdated_spans: int
    latest: Remap | None
    dry_run: Remap | None


class Remapping(Section):
    def state(self) -> RemappingState:
        return cast(RemappingState, self._get("remapping"))

    def start(self, *, dry_run: bool = False) -> Remap:
        """It goes on in the server. If one is under way, that is the one returned."""
        return cast(Remap, self._reply("POST", "remapping", json={"dry_run": dry_run}))

    def follow(self, remap: Remap) -> Iterator[Remap]:
        """How it stands, again and again, until it is done."""
        yield remap
        while remap["step"] != "done":
            time.sleep(_PAUSE_SECONDS)
            now = self.state()["dry_run" if remap["is_dry_run"] else "latest"]
            if not now or now["id"] != remap["id"]:
                raise ButforError("Another remapping has taken its place.")
            yield (remap := now)

    def run(self, *, dry_run: bool = False) -> Remap:
        """Starts one, and waits until it is done."""
        *_, done = self.follow(self.start(dry_run=dry_run))
        return done
