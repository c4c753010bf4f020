"""One attempt to hand a batch to a backend.

A backend that refuses everything is set up wrongly, and must cost no data. So a record is given up only when
the backend takes a test span, and then refuses that record once more.
"""

from collections.abc import Callable, Sequence

from butfor.server.forwarding.answers import Answer, Signal
from butfor.server.forwarding.model import Tally
from butfor.server.forwarding.transports import Transport
from butfor.server.model.raw import RawLog, RawSpan
from butfor.server.otlp.to_protobuf import logs_request, trace_request
from butfor.server.store.sent_rows import SentRow

PATIENCE = 3  # failed attempts in a row, after which the data comes under suspicion

_REFUSALS_BETWEEN_TESTS = 16  # more than it takes to find one record among a batch
_TAKES_NO_LOGS = "It takes spans but no log records. Turn them off for this backend."


class HeldUpError(Exception):
    def __init__(self, answer: Answer) -> None:
        super().__init__(answer.sentence)
        self.answer = answer


def _body(rows: Sequence[SentRow]) -> tuple[Signal, bytes]:
    records = [row.record for row in rows]
    if spans := [record for record in records if isinstance(record, RawSpan)]:
        return "traces", trace_request(spans).SerializeToString()
    return "logs", logs_request(one for one in records if isinstance(one, RawLog)).SerializeToString()


def send_test(transport: Transport, span: RawSpan) -> Answer:
    answer = transport.send("traces", trace_request([span]).SerializeToString())
    return (
        Answer("refused", f"It rejected a test span. {answer.sentence}".strip())
        if answer.rejected
        else answer
    )


def takes_logs(transport: Transport) -> bool:
    return transport.send("logs", b"").kind != "missing"


class Delivery:
    """`done` gains the time of arrival of each row that needs no further attempt."""

    def __init__(
        self,
        transport: Transport,
        done: set[int],
        failures: int,
        test_span: Callable[[], RawSpan],
        trim: Callable[[SentRow], None],
    ) -> None:
        self.tally = Tally()
        self._transport, self._done = transport, done
        self._failures = failures
        self._test_span, self._trim = test_span, trim
        self._refusals = 0  # in a row
        self._is_tested = False

    def deliver(self, rows: Sequence[SentRow]) -> None:
        """Raises HeldUpError. Spans go first, so that a log record never comes before its span."""
        for record_type in RawSpan, RawLog:
            if suspects := self._sift([row for row in rows if isinstance(row.record, record_type)]):
                self._test()
            for row in suspects:
                if answer := self._send([row]):
                    if answer.kind == "broken":  # it may have gone down since the test
                        self._test()
                    self._settle([row], 1, f"It refused a record, and takes others. {answer.sentence}")

    def _send(self, rows: Sequence[SentRow]) -> Answer | None:
        """None if they are dealt with."""
        signal, body = _body(rows)
        answer = self._transport.send(signal, body)
        if answer.kind == "accepted":
            rejected, self._refusals = min(answer.rejected, len(rows)), 0
            self._settle(rows, rejected, f"It accepted only part of a batch. {answer.sentence}".strip())
            return None
        if answer.kind == "missing" and signal == "logs":
            if (of_traces := self._transport.send("traces", b"")).kind not in ("accepted", "refused"):
                raise HeldUpError(of_traces)
            self._settle(rows, len(rows), _TAKES_NO_LOGS)
            return None
        if answer.kind == "broken" and self._failures >= PATIENCE:
            if not self._is_tested:
                self._test()
        elif answer.kind not in ("refused", "too_large"):
            raise HeldUpError(answer)
        return answer

    def _settle(self, rows: Sequence[SentRow], refused: int, loss: str) -> None:
        self._done.update(row.received_ns for row in rows)
        self.tally.sent += len(rows) - refused
        self.tally.refused += refused
        self.tally.loss = loss if refused else self.tally.loss

    def _test(self) -> None:
        if (answer := send_test(self._transport, self._test_span())).kind != "accepted":
            raise HeldUpError(answer)
        self._is_tested = True

    def _sift(self, rows: Sequence[SentRow]) -> list[SentRow]:
        """Halves what is turned down, and gives the records that are turned down on their own."""
        if not rows or not (answer := self._send(rows)):
            return []
        self._refusals += 1
        if self._refusals % _REFUSALS_BETWEEN_TESTS == 0:
            self._test()
        if half := len(rows) // 2:
            return self._sift(rows[:half]) + self._sift(rows[half:])
        return [] if answer.kind == "too_large" and self._goes_trimmed(rows[0], answer) else list(rows)

    def _goes_trimmed(self, row: SentRow, answer: Answer) -> bool:
        """A trace with a hole in it is worse than a span without its content."""
        self._trim(row)
        sent = self.tally.sent
        if self._send([row]):
            return False
        if self.tally.sent > sent:
            self.tally.trimmed += 1
            self.tally.loss = f"A record was too large, and went without its content. {answer.sentence}"
        return True
