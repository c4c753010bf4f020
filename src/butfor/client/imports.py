"""What an importer asks the server, as `Client.imports`."""

from collections.abc import Sequence

from butfor.client.section import Section


class Imports(Section):
    def starts(self, trace_ids: Sequence[str]) -> dict[str, int]:
        """When those of up to 100 transcripts start that were imported before, in milliseconds since 1970."""
        found = self._every("imports", "starts", trace_id=trace_ids)
        return {one["trace_id"]: one["start_ms"] for one in found}
