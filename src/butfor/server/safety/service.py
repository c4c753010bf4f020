"""Makes a safety case."""

from datetime import UTC, datetime, timedelta

from butfor.server.analysis.wording import listed
from butfor.server.evaluation.service import Evaluation
from butfor.server.guardrails.activations import Activations
from butfor.server.guardrails.figures import Census, Figure, Runs, Site, in_utc, joined, period_filter
from butfor.server.guardrails.summaries import summaries
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.investigation.filter_language import parse_filter
from butfor.server.investigation.incidents import MAX_INCIDENTS, Incidents
from butfor.server.investigation.run_lists import Selection
from butfor.server.ledger.service import Ledger
from butfor.server.model.filter import AllOf, AnyOf, Filter, quoted, where
from butfor.server.model.makeup import runs_of
from butfor.server.model.manifest import DriftReport
from butfor.server.model.scope import Scope
from butfor.server.model.time import nanoseconds
from butfor.server.parts import Parts
from butfor.server.registry.manifests import Manifests
from butfor.server.registry.service import Registry
from butfor.server.safety import drift, enforcement, outcomes, sealing, writes
from butfor.server.safety.claims import present, summary
from butfor.server.safety.gaps import Absence, Gaps
from butfor.server.safety.model import ExperimentEvidence, IncidentEvidence, SafetyCase, SafetyGap
from butfor.server.store.guarding import GuardingStore
from butfor.server.store.sampled_out import SampledOut
from butfor.server.store.tables.privacy import erasures

LIMITS = [
    "Spans are the agent's own word. A write that leaves no span is not here, and an agent that lies about "
    "a guardrail is believed.",
    "A tool that is declared as a read, or is named like one, is taken not to write.",
    "A pass says that a guardrail ran and did not object. It does not say that the guardrail is any good.",
    "It speaks of these runs, and not of what the agent would do with other inputs.",
    "The ledger shows a later change to the evidence. It does not make the evidence true, and this report "
    "is not itself signed.",
]
_NO_RUN = "No run ties this agent to a release that had experiments."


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
        made_at = datetime.now(UTC)
        since, until = since and in_utc(since), in_utc(until or made_at)
        if since and since >= until:
            raise BadQuestionError("The period must begin before it ends. Give an earlier `since`.")
        runs = Runs(joined(runs_of(agent, release), period_filter(since, until)), site)
        absences = self._catch_up(scope, since, until)
        # An observation may be waiting, for a run that has been analysed.
        lag = timedelta(seconds=self._parts.verdict_index.lag_seconds(scope))
        is_waiting = bool(lag) and made_at - lag < until
        chosen = self._parts.run_lists.filter(scope, Selection(runs.filter))

        # First, so that a run which is analysed meanwhile shows as a gap, and never goes unmentioned.
        total, counted = self._store.runs(scope, chosen)
        sampled_out = SampledOut(self._parts.stores).among(scope, chosen)
        absences += ["sampled_out_writes"] if sampled_out and self._has_dropped_writes(scope, chosen) else []
        gaps = Gaps(
            runs, Census(self._store.gaps(scope, chosen), runs, "gap", "run"), counted, absences, sampled_out
        )
        all_runs = runs.figure("runs", "in the period", total)
        analysed = runs.figure("analysed", "analysed", total - gaps.unanalysed, "gap != not_analysed")
        every_write = Census(self._store.writes(scope, chosen), runs, "write", "write")
        every_activation = self._activations.census(scope, chosen, runs)
        whose = {"agent": agent} | ({"release": release} if release else {})
        own_writes, own_activations = every_write.where(**whose), every_activation.where(**whose)
        said = self._store.outcomes(scope, chosen)
        experiments, why_none = self._experiments(scope, release, until, site) if total else ([], _NO_RUN)
        namesakes = self._namesakes(scope, agent, release, site) if release and experiments else None
        incidents = self._open_incidents(scope, chosen, runs)
        releases = self._releases(scope, agent, release, since, until) if total else []
        reports = [self._manifests.drift(scope, agent, one, since, until) for one in releases]
        drifts = drift.figures(reports, site)
        earlier = present(self._before_manifest(scope, report, since, until, site) for report in reports)
        ledger = sealing.ledger_evidence(self._ledger, scope)

        unclear_passes = enforcement.may_only_watch(every_activation, own_writes.by("passed"))
        claims = [
            writes.guarded_claim(own_writes, [*unclear_passes, *gaps.unseen_writes]),
            writes.held_claim(own_writes, gaps.unseen_writes),
            enforcement.claim(own_activations, gaps.unseen_spans),
            writes.authorized_claim(own_writes, gaps.unseen_writes),
            writes.confirmed_claim(own_writes, gaps.unseen_writes),
            outcomes.evaluations_claim(said, runs, total, gaps.absent_runs),
            outcomes.experiments_claim(experiments, why_none, namesakes),
            outcomes.incidents_claim(incidents, analysed, gaps.unseen_runs),
            drift.claim(reports, drifts, all_runs, earlier, gaps.unseen_spans),
            gaps.claim(all_runs),
            sealing.claim(scope, ledger, own_writes, own_activations),
        ]
        tools, more_tools = writes.by_tool(own_writes)
        guardrails, more_guardrails = summaries(every_activation)
        of_others = writes.of_other_agents(every_write, agent)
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
            is_current=not (is_waiting or gaps.unanalysed or "trailing" in absences),
            summary=summary(claims) if total else self._why_no_runs(scope, agent, release),
            totals=writes.totals(all_runs, own_writes),
            claims=claims,
            writes=tools,
            guardrails=guardrails,
            evaluations=outcomes.by_evaluator(said, runs),
            experiments=experiments,
            incidents=incidents,
            drift=drifts,
            gaps=[*gaps.listed(own_writes, of_others), *_unlisted(more_tools, more_guardrails)],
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
            if one.first_seen_at < until and one.last_seen_at >= (since or one.last_seen_at)
        ]

    def _why_no_runs(self, scope: Scope, agent: str, release: str | None) -> str:
        releases = [one.release for one in self._registry.releases(scope, agent)]
        if not releases:
            names = listed([one.name for one in self._registry.agents(scope).items])
            hint = f" There are runs of {names}." if names else ""
            return f"No run of an agent named {agent} is on record.{hint}"
        if release and release not in releases:
            stated = listed(list(filter(None, releases)))
            hint = f" Its runs have {stated}." if stated else ""
            return f"No run of {agent} has the release {release}.{hint}"
        return f"No run of {agent} began in this period."

    def _counted(self, scope: Scope, runs: Runs, id: str, label: str) -> Figure:
        chosen = self._parts.run_lists.filter(scope, Selection(runs.filter))
        count = self._parts.stores.statistics.count(scope, chosen)
        return runs.figure(id, label, count, tone="warn")

    def _namesakes(self, scope: Scope, agent: str, release: str, site: Site) -> Figure:
        runs = Runs(f"agent_release = {quoted(release)} and agent != {quoted(agent)}", site)
        return self._counted(scope, runs, "namesakes", f"of other agents in release {release}")

    def _before_manifest(
        self, scope: Scope, report: DriftReport, since: datetime | None, until: datetime, site: Site
    ) -> Figure | None:
        if not report.runs:
            return None
        declared_at = self._manifests.history(scope, report.agent, report.release)[0].declared_at
        period = period_filter(since, min(until, declared_at))
        runs = Runs(joined(runs_of(report.agent, report.release), period), site)
        return self._counted(scope, runs, f"before_manifest.{report.release}", "from before the manifest")

    def _catch_up(self, scope: Scope, since: datetime | None, until: datetime) -> list[Absence]:
        """Brings the list of runs up to date, and says why it may lack some all the same."""
        index = self._parts.run_index
        lag_seconds = max(index.catch_up(scope), index.makeups.catch_up(scope))
        index.catch_up_signals(scope)
        found: dict[Absence, bool] = {
            "trailing": lag_seconds > 0,
            "expired_runs": self._store.expired_runs(scope, parse_filter(period_filter(since, until))) > 0,
            "erased_runs": self._has_erased(scope, since),
        }
        return [absence for absence, holds in found.items() if holds]

    def _has_dropped_writes(self, scope: Scope, chosen: Filter) -> bool:
        declared = self._parts.stores.preferences.tool_effects(scope)
        writing = AnyOf(tuple(where("tool", "=", name) for name in declared if declared[name] == "write"))
        return SampledOut(self._parts.stores).among(scope, AllOf((chosen, writing))) > 0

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
