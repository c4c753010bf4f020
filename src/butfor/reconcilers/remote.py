"""The server's desk, through its API."""

from collections.abc import Sequence

from butfor.client import Client
from butfor.reconcilers.work import Claimed, Declaration, Reading

_REPORT_BYTES = 2**19


class RemoteDesk:
    def __init__(self, client: Client) -> None:
        self._server = client.reconcilers

    def claim(self, declarations: Sequence[Declaration]) -> Claimed:
        return Claimed.model_validate(self._server.claim_lookups([one.model_dump() for one in declarations]))

    def report(self, readings: Sequence[Reading]) -> None:
        batch: list[Reading] = []
        size = 0
        for reading in readings:
            own_size = len(reading.model_dump_json().encode())
            if batch and size + own_size > _REPORT_BYTES:
                self._server.report_lookups([one.model_dump() for one in batch])
                batch, size = [], 0
            batch.append(reading)
            size += own_size
        self._server.report_lookups([one.model_dump() for one in batch])
