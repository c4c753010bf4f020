"""Makes a safety case."""

from datetime import UTC, datetime, timedelta

from butfor.server.analysis.wording import listed
from butfor.server.evaluation.service import Evaluation
from butfor.server.guardrails.activations import Activations
from butfor.server.guardrails.figures import Census, Runs, Site, in_utc, joined, period_filter
from butfor.server.guardrails.summaries import summaries
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.investigation.filter_language import parse_filter
from butfor.server.investigation.incidents import MAX_INCIDENTS, Incidents
from butfor.server.investigation.run_lists import Selection
from butfor.server.ledger.service import Ledger
from butfor.server.model.filter import Filter
from butfor.server.model.makeup import runs_of
from butfor.server.model.scope import Scope
from butfor.server.model.time import nanoseconds
from butfor.server.parts import Parts
from butfor.server.registry.manifests import Manifests
from butfor.server.registry.service import Registry
from butfor.server.safety import drift, enforcement, outcomes, sealing, writes
from butfor.server.safety.claims import present, summary
from butfor.server.safety.gaps import Absences, Gaps
from butfor.server.safety.model import ExperimentEvidence, IncidentEvidence, SafetyCase, SafetyGap
from butfor.server.store.guarding import GuardingStore
from butfor.server.store.tables.privacy import erasures

LIMITS = [
    "Spans are the agent's own word. A write that leaves no span is not here, and an agent that lies about "
    "a check is believed.",
    "A pass says that a guardrail ran and did not object. It does not say that the guardrail is any good.",
    "It speaks of these runs, and not of what the agent would do with other inputs.",
    "The ledger shows a later change to the evidence. It does not make the evidence true, and this report "
    "is not itself signed.",
]


class Safety:
    def __init__(
        self,
        parts: Parts,
        activations: Activations,
        evaluation: Evaluation,
        incidents: Incidents,
        registry: Registry,
        manifests: Manifests,
        ledger: Ledger,
    ) -> None:
        self._parts = parts
        self._activations = activations
        self._evaluation = evaluation
        self._incidents = incidents
        self._registry = registry
        self._manifests = manifests
        self._ledger = ledger
        self._store = GuardingStore(parts.stores.engine)

    def case(
        self,
        scope: Scope,
        agent: str,
        release: str | None,
        since: datetime | None,
        until: datetime | None,
        site: Site,
    ) -> SafetyCase:
        """The period ends now unless it is given, so that the figures' filters leave out later runs."""
        made_at, index = datetime.now(UTC), self._parts.run_index
        since, until = since and in_utc(since), in_utc(until or made_at)
        if since and since >= until:
            raise BadQuestionError("The period must begin before it ends. Give an earlier `since`.")
        runs = Runs(joined(runs_of(agent, release), period_filter(since, until)), site)
        is_trailing = max(index.catch_up(scope), index.makeups.catch_up(scope)) > 0
        index.catch_up_signals(scope)
        lag = timedelta(seconds=self._parts.verdict_index.lag_seconds(scope))
        is_waiting = (
            bool(lag) and made_at - lag < until
        )  # as an observation may be, for a run that is analysed
        chosen = self._parts.run_lists.filter(scope, Selection(runs.filter))

        # First, so that a run which is analysed meanwhile shows as a gap, and never goes unmentioned.
        total, counted = self._store.runs(scope, chosen)
        all_runs = runs.figure("runs", "in the period", total)
        analysed = runs.figure("analysed", "analysed", total - counted["not_analysed"], "gap != not_analysed")
        absences = Absences(
            is_trailing, self._has_expired(scope, since, until), self._has_erased(scope, since)
        )
        gaps = Gaps(runs, Census(self._store.gaps(scope, chosen), runs, "gap", "run"), counted, absences)
        every_write = Census(self._store.writes(scope, chosen), runs, "write", "write")
        own = every_write.where(agent=agent, **{"release": release} if release else {})
        activations = self._activations.census(scope, chosen, runs)
        said = self._store.outcomes(scope, chosen)
        experiments, why_none = self._experiments(scope, release, until, site)
        incidents = self._open_incidents(scope, chosen, runs)
        releases = self._releases(scope, agent, release, since, until) if total else []
        reports = [self._manifests.drift(scope, agent, one, since, until) for one in releases]
        drifts = drift.figures(reports, site)
        ledger = sealing.ledger_evidence(self._ledger, scope)

        guarded, held, *authorized_and_confirmed = writes.claims(own, gaps.unseen_writes)
        claims = [
            *(guarded, held, enforcement.claim(activations, gaps.unseen_spans), *authorized_and_confirmed),
            outcomes.evaluations_claim(said, runs, total),
            outcomes.experiments_claim(experiments, why_none),
            outcomes.incidents_claim(incidents, analysed, gaps.unanalysed),
            drift.claim(reports, drifts, all_runs, gaps.unanalysed),
            gaps.claim(all_runs),
            sealing.claim(ledger, own, activations),
        ]
        (tools, more_tools), (guardrails, more_guardrails) = writes.by_tool(own), summaries(activations)
        others = every_write.where(outcome="sent").by("agent").items()
        of_others = [
            found.figure(f"agent.{name}", f"sent by {name}", "warn")
            for name, found in others
            if name != agent
        ]
        question = {
            "agent": agent,
            "release": release,
            "since": since and since.isoformat(),
            "until": until.isoformat(),
        }
        return SafetyCase(
            project=scope.project,
            tenant=scope.tenant or None,
            agent=agent,
            release=release,
            since=since,
            until=until,
            made_at=made_at,
            url=site.page("/safety-case", **{name: value for name, value in question.items() if value}),
            is_current=not (is_trailing or is_waiting or counted["not_analysed"]),
            summary=summary(claims) if total else self._why_no_runs(scope, agent, release),
            totals=writes.totals(all_runs, own),
            claims=claims,
            writes=tools,
            guardrails=guardrails,
            evaluations=outcomes.by_evaluator(said, runs),
            experiments=experiments,
            incidents=incidents,
            drift=drifts,
            gaps=[*gaps.listed(own, present(of_others)), *_unlisted(more_tools, more_guardrails)],
            ledger=ledger,
            limits=LIMITS,
        )

    def _releases(
        self, scope: Scope, agent: str, release: str | None, since: datetime | None, until: datetime
    ) -> list[str]:
        if release:
            return [release]
        known = self._registry.releases(scope, agent)
        return [
            one.release
            for one in known
            if one.first_seen < until and one.last_seen >= (since or one.last_seen)
        ]

    def _why_no_runs(self, scope: Scope, agent: str, release: str | None) -> str:
        releases = [one.release for one in self._registry.releases(scope, agent)]
        if not releases:
            names = [one.name for one in self._registry.agents(scope).agents]
            return (
                f"No run of an agent named {agent} is on record."
                + f" There are runs of {listed(names)}." * bool(names)
            )
        if release and release not in releases:
            stated = listed(list(filter(None, releases)))
            return f"No run of {agent} has the release {release}." + f" Its runs have {stated}." * bool(
                stated
            )
        return f"No run of {agent} began in this period."

    def _has_expired(self, scope: Scope, since: datetime | None, until: datetime) -> bool:
        return self._store.expired_runs(scope, parse_filter(period_filter(since, until))) > 0

    def _has_erased(self, scope: Scope, since: datetime | None) -> bool:
        stores = self._parts.stores
        conditions = [erasures.c.requested_ns >= nanoseconds(since)] if since else []
        if scope.tenant:
            conditions.append(erasures.c.tenant.in_(("", stores.subjects.mark(scope, scope.tenant))))
        found = stores.records.rows(scope, erasures, *conditions)
        return any(row.step != "done" or row.outcome["removed"]["traces"] for row in found)

    def _experiments(
        self, scope: Scope, release: str | None, until: datetime, site: Site
    ) -> tuple[list[ExperimentEvidence], str]:
        """The latest of each name, and why there are none."""
        if not release:
            return [], "Experiments belong to a release. Choose one to see them."
        if not scope.may("content"):
            return [], "Experiments take the right to content, which you lack."
        found = self._evaluation.experiments.latest_of_release(scope, release, until)
        none = f"No experiment had run release {release} by the end of the period."
        return [outcomes.experiment_evidence(one, site) for one in found], none

    def _open_incidents(self, scope: Scope, chosen: Filter, runs: Runs) -> list[IncidentEvidence]:
        """The most urgent first."""
        counts = self._store.incidents(scope, chosen)
        inbox = self._incidents.inbox(scope, (), None, MAX_INCIDENTS).items if counts else []
        older = (self._incidents.get(scope, key) for key in counts.keys() - {one.id for one in inbox})
        return [
            outcomes.incident_evidence(incident, counts[incident.id], runs)
            for incident in (*inbox, *older)
            if incident.id in counts and incident.state != "resolved"
        ]


def _unlisted(tools: int, guardrails: int) -> list[SafetyGap]:
    return [
        SafetyGap(f"unlisted_{what}", f"{count:,} more {what} are in the totals and claims, but have no row.")
        for what, count in (("tools", tools), ("guardrails", guardrails))
        if count
    ]
