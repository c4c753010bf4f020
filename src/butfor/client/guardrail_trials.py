"""Trying a guardrail on past runs from Python, as `Client.guardrail_trials`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, Literal, Protocol, TypedDict, cast

from butfor.client.arguments import given
from butfor.client.section import PAGE_SIZE, Section

_TRIALS = "guardrail-trials"
_RUNS_TO_FETCH = 20

Known = Literal["good", "bad", "neither"]


class HasSpec(Protocol):
    """A built-in guardrail of `butfor.guardrails`."""

    spec: dict[str, Any] | None


class TriedGuardrail(TypedDict):
    name: str
    version: str
    demands: str
    snippet: str | None


class PastRun(TypedDict):
    trace_id: str
    name: str
    started_at: str
    known_as: Known
    because: str | None
    incident_id: str | None


class TrialFinding(TypedDict):
    outcome: Literal["fail", "unjudged"]
    reason: str
    trace_id: str
    span_id: str
    target: str
    subject: str
    action: str | None


class Tried(TypedDict):
    passed: int
    failed: int
    unjudged: int
    actions: dict[str, int]
    gap: str | None
    findings: list[TrialFinding]


class TriedRun(TypedDict):
    run: PastRun
    result: Tried


class GuardrailTrialPage(TypedDict):
    guardrail: TriedGuardrail
    items: list[TriedRun]
    next_cursor: str | None


class RunToTry(TypedDict):
    run: PastRun
    trajectory: dict[str, Any] | None
    stated: dict[str, dict[str, Any]]


class RunsToTry(TypedDict):
    items: list[RunToTry]
    next_cursor: str | None


class RunCounts(TypedDict):
    runs: int
    failed: int  # in which it would have acted
    unjudged: int  # in which it would not, as far as the record shows, and the record lacks something


class GuardrailTrial(TypedDict):
    guardrail: TriedGuardrail
    runs: int
    subjects: int
    passed: int
    failed: int
    unjudged: int
    actions: dict[str, int]
    known: dict[Known, RunCounts]
    incidents: list[str]  # of the runs in which it would have acted
    items: list[TriedRun]  # the runs in which it would have acted, or could not judge something
    next_cursor: str | None


def added_up(pages: Iterable[GuardrailTrialPage]) -> GuardrailTrial:
    """Of at least one page."""
    subjects, actions = Counter[str](), Counter[str]()
    known: dict[Known, RunCounts] = {
        one: {"runs": 0, "failed": 0, "unjudged": 0} for one in ("good", "bad", "neither")
    }
    notable: list[TriedRun] = []
    for page in pages:
        for item in page["items"]:
            result, counts = item["result"], known[item["run"]["known_as"]]
            subjects.update(passed=result["passed"], failed=result["failed"], unjudged=result["unjudged"])
            actions.update(result["actions"])
            counts["runs"] += 1
            if result["failed"] or result["unjudged"] or result["gap"]:
                counts["failed" if result["failed"] else "unjudged"] += 1
                notable.append(item)
    incidents = (item["run"]["incident_id"] for item in notable if item["result"]["failed"])
    return {
        "guardrail": page["guardrail"],
        "runs": sum(counts["runs"] for counts in known.values()),
        "subjects": subjects.total(),
        "passed": subjects["passed"],
        "failed": subjects["failed"],
        "unjudged": subjects["unjudged"],
        "actions": dict(actions),
        "known": known,
        "incidents": list(dict.fromkeys(filter(None, incidents))),
        "items": notable,
        "next_cursor": page["next_cursor"],
    }


class GuardrailTrials(Section):
    def run(
        self,
        guardrail: Mapping[str, Any] | HasSpec,
        filter: str = "",
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 1_000,
        cursor: str | None = None,
    ) -> GuardrailTrial:
        """What a built-in guardrail, or its spec, would have done in the newest runs that match.

        Nothing is stored. Where runs are left, pass `next_cursor` as `cursor` to go on.
        """
        spec = guardrail if isinstance(guardrail, Mapping) else guardrail.spec
        if spec is None:
            raise ValueError("The server runs no function of yours. Try it with `butfor guardrails try`.")
        body = {"guardrail": dict(spec), **given(filter=filter, since=since, until=until)}
        return added_up(self._pages("POST", (), "json", body, limit, PAGE_SIZE, cursor))

    def runs(
        self,
        filter: str = "",
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 1_000,
        cursor: str | None = None,
    ) -> Iterator[RunsToTry]:
        """Pages of the same runs with their trajectories, for a guardrail that runs in this process."""
        selection = given(filter=filter, since=since, until=until)
        pages = self._pages("GET", ("runs",), "params", selection, limit, _RUNS_TO_FETCH, cursor)
        return cast(Iterator[RunsToTry], pages)

    def _pages(
        self,
        method: str,
        path: tuple[str, ...],
        sent_as: str,
        question: dict[str, Any],
        left: int,
        most: int,
        cursor: str | None,
    ) -> Iterator[Any]:
        while True:
            asked = question | given(cursor=cursor, limit=min(left, most))
            yield (page := self._reply(method, _TRIALS, *path, **{sent_as: asked}))
            left, cursor = left - len(page["items"]), page["next_cursor"]
            if left <= 0 or not cursor:
                return
