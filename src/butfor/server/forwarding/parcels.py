"""Reads the rows of a batch, and makes of them what one backend may have."""

import secrets
import time

import orjson

from butfor.contract.attributes import FORWARDED_BY, SERVICE
from butfor.server.capture.service import Capture
from butfor.server.forwarding.content import Sifter
from butfor.server.forwarding.model import ContentPolicy
from butfor.server.model.raw import Origin, RawSpan
from butfor.server.model.scope import Scope
from butfor.server.store.sent_rows import SentRow, SentRows
from butfor.server.store.stores import Stores

MAX_HOPS = 8
TEST_SPAN_NAME = "butfor forwarding test"

_PARCEL_BYTES = 3 * 2**20  # a gRPC server takes 4 MiB unless it is told otherwise
_MARK_LENGTH = 12


class Packer:
    """Each record names the projects that have forwarded it, and none forwards it twice. So a loop ends."""

    def __init__(self, stores: Stores, capture: Capture, project: Scope, content: ContentPolicy) -> None:
        self._project, self._content = project, content
        self._rows = SentRows(stores.engine, stores.blobs)
        self._sifter = Sifter(capture.masking_door(project))
        self._mark = "via-" + stores.subjects.mark(project, FORWARDED_BY)[:_MARK_LENGTH]

    def parcel(self, arrivals: list[int]) -> tuple[list[SentRow], int | None]:
        """As many as fit in one request, and the time of arrival of the first that did not."""
        rows: list[SentRow] = []
        size = 0
        for row in self._rows.at(self._project, arrivals):
            hops = self._hops(row)
            if self._mark in hops or len(hops) >= MAX_HOPS:
                continue
            if self._content == "stored":
                self._rows.bring_back_media(self._project, row)
            elif self._content == "masked":
                self._sifter.mask(row)
            else:
                self._sifter.empty(row)
            _stamp(row, [*hops, self._mark])
            if (size := size + len(orjson.dumps(row.record))) > _PARCEL_BYTES and rows:
                return rows, row.received_ns
            rows.append(row)
        return rows, None

    def trim(self, row: SentRow) -> None:
        hops = self._hops(row)
        self._sifter.empty(row)
        _stamp(row, hops)

    def test_span(self) -> RawSpan:
        now, origin = (
            time.time_ns(),
            Origin({SERVICE: "butfor", FORWARDED_BY: self._mark}, "butfor.forwarding"),
        )
        return RawSpan(
            secrets.token_hex(16), secrets.token_hex(8), "", TEST_SPAN_NAME, now, now, {}, origin, 1
        )

    @staticmethod
    def _hops(row: SentRow) -> list[str]:
        """Only marks are taken over, or the attribute would carry any text past a content policy."""
        said = str(row.record.origin.resource.get(FORWARDED_BY, "")).split(",")
        return [
            hop for hop in said if len(hop) == _MARK_LENGTH + 4 and hop.strip("0123456789abcdef") == "via-"
        ]


def _stamp(row: SentRow, hops: list[str]) -> None:
    origin = row.record.origin
    resource = origin.resource | {FORWARDED_BY: ",".join(hops)}
    row.record.origin = Origin(resource, origin.scope_name, origin.scope_version, origin.scope_attributes)
