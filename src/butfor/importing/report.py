"""What an import did."""

from dataclasses import dataclass, field

MAX_LISTED = 1000


class UnreadableError(Exception):
    """A file, or one document in it, cannot be imported. The message says why."""


@dataclass(frozen=True, slots=True)
class Refusal:
    place: str
    reason: str


@dataclass(slots=True)
class Report:
    """Spans and log records count what the server acknowledged, whether or not it had them before."""

    files: int = 0
    spans: int = 0
    log_records: int = 0
    conversations: int = 0
    known_conversations: int = 0
    skipped_metrics: int = 0
    skipped_events: int = 0
    refused: int = 0
    refusals: list[Refusal] = field(default_factory=list)  # the first MAX_LISTED

    def refuse(self, place: str, reason: str, count: int = 1) -> None:
        self.refused += count
        if len(self.refusals) < MAX_LISTED:
            self.refusals.append(Refusal(place, reason))
