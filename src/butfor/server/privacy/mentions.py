"""Where a person's identifiers stand in rows and files that are not theirs."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial

from butfor.server.model.scope import Scope
from butfor.server.privacy.belongings import Person
from butfor.server.privacy.masking import Mask
from butfor.server.store.blobs import Blob
from butfor.server.store.cutting import uncut_piece
from butfor.server.store.histories import Splitter, referred_to
from butfor.server.store.outlines import Outline, Outlines
from butfor.server.store.stored_rows import Rewrite, StoredRow, StoredRows
from butfor.server.store.stores import Stores

_BLOBS_A_STEP = 50


class Mentions:
    def __init__(self, stores: Stores, project: Scope, person: Person, sought: Collection[str]) -> None:
        self._stores, self._project, self._person, self._sought = stores, project, person, sought
        self._outlines, self._rows = Outlines(stores.engine), StoredRows(stores.engine)
        self._get_blob = partial(stores.blobs.get, project)
        self._blobs: set[str] = set()
        self.mask = Mask(sought)
        self.rows: list[Outline] = []

    def find(self) -> Iterator[None]:
        """Reads every row and file of the project, and fills `rows`."""
        if not self._sought:
            return
        candidates: dict[int, str] = {}
        for found in self._rows.matching(self._project, self.mask.whole_pattern):
            candidates |= found
            yield
        others = {user_id for user_id in candidates.values() if user_id not in self._sought}
        self.mask = Mask(self._sought, spared=list(filter(self.mask.is_in, others)))
        for count, blob_id in enumerate(list(self._stores.blobs.ids(self._project))):
            if (blob := self._get_blob(blob_id)) and self.mask.is_in(blob.data):
                self._blobs.add(blob_id)
            if count % _BLOBS_A_STEP == 0:
                yield
        arrivals = self._rows.referring_to(self._project, self._blobs)
        uncut = Mask({uncut_piece(identifier) for identifier in self._sought}).whole_pattern
        sharing: set[int] = set()
        for references in self._stores.passages.matching(self._project, uncut):
            sharing |= self._rows.referring_to(self._project, references)
            yield
        for row in self._rows.at(self._project, sharing.union(candidates) - arrivals):
            self.mask.row(masked := replace(row))
            if masked != row:
                arrivals.add(row.received_ns)
        self.rows = self._in_tenant(filter(self._person.is_past, self._outlines.at(self._project, arrivals)))

    def _in_tenant(self, rows: Iterable[Outline]) -> list[Outline]:
        """Another tenant's user of the same id is another person."""
        found = list(rows)
        if not (wanted := self._person.tenant_mark):
            return found
        traces = self._outlines.of_traces(self._project, {row.trace_id for row in found} - {""})

        def may_be_theirs(row: Outline) -> bool:
            stated = (
                {row.tenant} if row.tenant else {one.tenant for one in traces.get(row.trace_id, ())} - {""}
            )
            return not stated or wanted in {self._stores.subjects.mark(self._project, one) for one in stated}

        return list(filter(may_be_theirs, found))

    def strays(self) -> list[Outline]:
        """Log records and observations that no stored span leads to, and that name no other user."""
        users = ("", *self._person.subjects)
        loose = [row for row in self.rows if row.record != "span" and row.subject in users]
        traces = self._outlines.of_traces(self._project, {row.trace_id for row in loose} - {""})
        with_spans = {key for key, rows in traces.items() if any(row.record == "span" for row in rows)}
        acted = self._outlines.traces_carrying(self._project, {row.action_id for row in loose} - {""}, 1)
        return [
            row
            for row in loose
            if not (row.trace_id in with_spans or acted.get(row.action_id) or row.facts.calls)
        ]

    def masked(self, arrivals: Collection[int], mask: Mask) -> Iterator[Rewrite]:
        """Those of the rows that the mask changes. Their new files and passages are stored already."""
        splitter, sharing = Splitter(), []
        for stored in self._rows.at(self._project, arrivals):
            row = replace(stored)
            mask.row(row)
            self._mask_blobs(row, mask)
            if row != stored:
                row.derive_again(self._get_blob, splitter)
                if row.record == "observation":
                    row.ids = [mask.text(one) for one in row.ids]
                if referred_to(row.blobs):
                    sharing.append(row.rewrite_of(stored))
                else:
                    yield row.rewrite_of(stored)
        self._stores.passages.put(self._project, splitter.passages)
        yield from sharing

    def _mask_blobs(self, row: StoredRow, mask: Mask) -> None:
        """A file's name follows from its bytes. A large value comes after the media that it names."""
        renamed: dict[str, str] = {}
        for blob_id in row.blobs:
            if stored := self._get_blob(blob_id):
                data = mask.blob(stored).data
                for old, new in renamed.items():
                    data = data.replace(old.encode(), new.encode())
                if data != stored.data:
                    owner = row.subject or row.trace_id
                    renamed[blob_id] = self._stores.blobs.put(
                        self._project, owner, Blob(stored.media_type, data)
                    )
        for old, new in renamed.items():
            for column in StoredRow.JSON_COLUMNS:
                setattr(row, column, getattr(row, column).replace(old, new))
        row.blobs = [renamed.get(blob_id, blob_id) for blob_id in row.blobs]
