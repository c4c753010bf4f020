"""The calls of `Client` that find runs, or ask about many."""

from collections.abc import Iterator
from datetime import datetime
from typing import BinaryIO, Literal, cast

from butfor.client.arguments import given
from butfor.client.blast_radius import BlastRadius, SourceKind, extend
from butfor.client.doctor import Checkup
from butfor.client.memory import MemoryOperation, MemoryUse
from butfor.client.replies import (
    FilterField,
    Overview,
    Run,
    RunGroup,
    RunOrder,
    SampledOutRuns,
)
from butfor.client.section import PAGE_SIZE, Section
from butfor.client.what_changed import WhatChanged


class ManyRuns(Section):
    def search(self, text: str, *, limit: int | None = None) -> Iterator[Run]:
        """The runs that hold an id, an identifier in a tool call, or words. Newest first."""
        return self._items("search", limit=limit, q=text)

    def sampled_out(self, id_or_key: str) -> SampledOutRuns:
        """The newest 20 runs that have this id or business key and were seen, but sampled out."""
        reply = self._get("search", q=id_or_key, limit=1)
        return {"runs": reply["sampled_out"], "total": reply["sampled_out_total"]}

    def runs(
        self,
        filter: str | None = None,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        order: RunOrder = "newest",
        limit: int | None = None,
    ) -> Iterator[Run]:
        """The runs that match a filter such as `status = error and cost > 0.01`. May raise `FilterError`."""
        return self._items("runs", limit=limit, order=order, filter=filter, since=since, until=until)

    def overview(
        self, filter: str | None = None, *, since: datetime | None = None, until: datetime | None = None
    ) -> Overview:
        """Totals and a histogram of the runs that match."""
        return cast(Overview, self._get("runs", "overview", filter=filter, since=since, until=until))

    def sessions(
        self,
        filter: str | None = None,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = None,
    ) -> Iterator[RunGroup]:
        """The runs that match, totalled by session."""
        return self._items("sessions", limit=limit, filter=filter, since=since, until=until)

    def users(
        self,
        filter: str | None = None,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = None,
    ) -> Iterator[RunGroup]:
        """The runs that match, totalled by user."""
        return self._items("users", limit=limit, filter=filter, since=since, until=until)

    def filter_fields(self) -> list[FilterField]:
        """The fields that a filter can name."""
        return self._list("filter", "fields")

    def filter_values(self, field: str, prefix: str = "") -> list[str]:
        """Up to 20 values that a field has in stored runs."""
        return self._list("filter", "values", field=field, prefix=prefix)

    def memory_history(
        self,
        key: str,
        *,
        tenant: str | None = None,
        operation: MemoryOperation | None = None,
        limit: int | None = None,
    ) -> Iterator[MemoryUse]:
        """A key's reads and writes, latest first. Without a tenant, those of the runs that have none."""
        return self._items("memory", "history", limit=limit, key=key, tenant=tenant, operation=operation)

    def blast_radius(
        self,
        kind: SourceKind,
        name: str,
        version: str | None = None,
        *,
        tenant: str | None = None,
        value: str | None = None,
        filter: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> BlastRadius:
        """The runs that used a source, and the writes that followed. With no `limit`, all of them."""
        asked = {"kind": kind, "name": name, "version": version, "tenant": tenant, "value": value}

        def page(after: str | None, found: int) -> BlastRadius:
            size = PAGE_SIZE if limit is None else min(limit - found, PAGE_SIZE)
            parameters = asked | given(filter=filter, since=since, until=until)
            return cast(BlastRadius, self._get("blast-radius", cursor=after, limit=size, **parameters))

        radius = page(cursor, 0)
        while radius["next_cursor"] and len(radius["runs"]) != limit:
            extend(radius, page(radius["next_cursor"], len(radius["runs"])))
        return radius

    def export_blast_radius(
        self,
        file: BinaryIO,
        kind: SourceKind,
        name: str,
        version: str | None = None,
        *,
        format: Literal["csv", "json"] = "csv",
        tenant: str | None = None,
        value: str | None = None,
        filter: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> None:
        """Write the whole list to repair, as it arrives. Raises `ButforError` if it breaks off."""
        asked = {"kind": kind, "name": name, "version": version, "tenant": tenant, "value": value}
        asked |= given(filter=filter, since=since, until=until, format=format)
        self._download(file, "blast-radius", "export", **asked)

    def what_changed(
        self,
        filter: str | None = None,
        *,
        failing: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> WhatChanged:
        """The versions and attributes that set failing runs apart. `failing` is a filter too."""
        return cast(
            WhatChanged, self._get("what-changed", failing=failing, filter=filter, since=since, until=until)
        )

    def doctor(
        self,
        workflow: str | None = None,
        *,
        filter: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        sample: int | None = None,
    ) -> Checkup:
        """The questions that each workflow's newest runs cannot answer, and what would mend that."""
        asked = given(workflow=workflow, sample=sample, filter=filter, since=since, until=until)
        return cast(Checkup, self._get("doctor", **asked))
