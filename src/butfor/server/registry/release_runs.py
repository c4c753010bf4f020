"""Questions about the runs of one release, each asked as a filter that the run list takes too."""

from collections.abc import Sequence

from butfor.server.analysis.drift.labels import NEVER_NS, Period
from butfor.server.analysis.drift.rules import Departure
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.filter import quoted
from butfor.server.model.makeup import DIGEST, runs_of
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
from butfor.server.parts import Parts
from butfor.server.store.makeup_sql import hides_digest
from butfor.server.store.manifests import Seen, parts_seen


def _during(period: Period) -> str:
    bounds = ((">=", period.since_ns), ("<", period.until_ns))
    stated = (f"started {sign} {quoted(moment(ns).isoformat())}" for sign, ns in bounds if 0 < ns < NEVER_NS)
    return " and ".join(stated)


class ReleaseRuns:
    def __init__(self, parts: Parts, scope: Scope, agent: str, release: str) -> None:
        self._parts, self._scope = parts, scope
        self.agent, self.release = agent, release

    def seen(self, period: Period) -> list[Seen]:
        found = parts_seen(self._parts.stores.engine, self._scope, self.agent, self.release, period)
        sees_content = self._scope.may("content")
        return [one for one in found if not (one.fact == DIGEST and hides_digest(sees_content, one.part))]

    def count(self, text: str) -> int:
        chosen = self._parts.run_lists.filter(self._scope, Selection(text))
        return self._parts.stores.statistics.count(self._scope, chosen)

    def filter(self, departure: Departure | None, periods: Sequence[Period]) -> str:
        """Of the runs that began in one of the periods, and show the departure."""
        what = runs_of(self.agent, self.release) if departure is None else self._showing(departure)
        if not (when := list(filter(None, map(_during, periods)))):
            return what
        return f"{what} and {when[0]}" if len(when) == 1 else f"{what} and ({' or '.join(when)})"

    def _showing(self, departure: Departure) -> str:
        part = f"{departure.type}.{departure.name}"
        if departure.kind in ("undeclared", "other_version"):
            return runs_of(self.agent, self.release, part, departure.seen)
        if departure.kind != "guardrail_absent":
            activation = {"agent": self.agent, "name": departure.name, "mode": departure.seen or ""}
            conditions = (f"guardrail.{name} = {quoted(value)}" for name, value in activation.items())
            return " and ".join((runs_of(self.agent, self.release, part), *conditions))
        tools = ", ".join(map(quoted, departure.declared))
        due = f"(tool in ({tools}) or write.tool in ({tools}))" if tools else "status = ok"
        return (
            f"{runs_of(self.agent, self.release)} and {due} and not part = {quoted(part)} "
            "and not guardrail.enforced = block and not gap in (missing_spans, expired_spans)"
        )
