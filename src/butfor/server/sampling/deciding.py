"""Decides the fate of tasks under a policy. It changes nothing, so sweeps and previews share it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from butfor.server.analysis.effects import ToolEffects
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.removal import Expiry
from butfor.server.model.sampling import Ground, Policy, SamplingRule
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span
from butfor.server.model.time import DAY
from butfor.server.parts import Parts
from butfor.server.sampling import grounds
from butfor.server.sampling.gathering import Gathered, Gatherer
from butfor.server.sampling.kept import Keeping, KeptRuns
from butfor.server.sampling.references import References
from butfor.server.store.runs import RunRow
from butfor.server.store.sampling_facts import Bulk, Outcome, Pace, SamplingFacts

_STEP_ROWS = 5_000
_PACE_NS = 7 * DAY
# Any other reason, once given, stands.
_DECIDED_AFRESH = ("rule", "rate", "late_arrival", "unexplained", "unfinished")
_UNFIT_TO_COMPARE_WITH = frozenset(
    ("finding", "error", "failed_evaluation", "negative_feedback", "unfinished", "unexplained")
)


@dataclass(slots=True)
class Decision:
    """A task with no grounds is to be dropped."""

    runs: list[RunRow]  # oldest first
    spans: list[Span]
    bulks: dict[str, Bulk]
    explained_ns: int | None  # the latest of its runs'; None if one has no explanation
    grounds: list[Ground]
    quota: str
    workflow: str  # a keyed hash

    @property
    def trace_ids(self) -> list[str]:
        return [run.trace_id for run in self.runs]

    @property
    def key(self) -> str:
        """A task that goes on in a new trace has the same fate as before."""
        return next(filter(None, (run.task_id for run in self.runs)), self.runs[0].trace_id)

    def keeping(self) -> Keeping:
        return Keeping(self.trace_ids, self.grounds, self.quota, self.workflow, self.runs[0].start_ns)


@dataclass(slots=True)
class Step:
    through_ns: int
    decisions: list[Decision] = field(default_factory=list)
    copies: dict[str, Bulk] = field(default_factory=dict)  # what was sent again of runs that were dropped
    is_listed: bool = True  # if not, the run of some trace trails its spans, and its task was left out


class Decider:
    """For one walk over the rows, in order of arrival. With no `earlier`, as if nothing had been decided."""

    def __init__(
        self, parts: Parts, project: Scope, policy: Policy, held: Collection[str], earlier: KeptRuns | None
    ) -> None:
        self._parts, self._stores, self._project = parts, parts.stores, project
        self._policy, self._held, self._earlier = policy, held, earlier
        self._facts = SamplingFacts(parts.stores.engine)
        self._references = References(parts.stores)
        self._paces: dict[str, Pace] = {}
        self._good_runs: Counter[str] = Counter()  # by quota
        self.effects = ToolEffects(parts.stores.preferences.tool_effects(project))

    def step(self, after_ns: int, through_ns: int, since_ns: int) -> Step:
        """Of the tasks whose last row is among the next. Those that began by `since_ns` are left out."""
        arrivals = self._stores.spans.arrivals(self._project, after_ns, through_ns, _STEP_ROWS)
        step = Step(arrivals.through_ns)
        if not arrivals.trace_ids:
            return step
        runs = self._stores.runs.seen(self._project, arrivals.trace_ids)
        dropped = {key for key, run in runs.items() if run.dropped}
        tasks = Gatherer(self._stores, self._project).tasks(set(arrivals.trace_ids) - dropped)
        members = {key for task in tasks for key in task.traces}
        runs |= self._stores.runs.seen(self._project, list(members - runs.keys()))
        bulks = self._facts.bulks(self._project, members | dropped)

        def is_due(trace_id: str) -> bool:
            rows = bulks[trace_id].arrivals if trace_id in bulks else []
            return bool(rows) and since_ns < rows[0] and rows[-1] <= step.through_ns

        def is_listed(trace_id: str) -> bool:
            return runs[trace_id].received_ns >= bulks[trace_id].arrivals[-1]

        step.copies = {key: bulks[key] for key in dropped if is_due(key) and is_listed(key)}
        due = []
        for task in tasks:
            task.traces = {
                k: trace for k, trace in task.traces.items() if not (k in runs and runs[k].dropped)
            }
            if not (task.traces and all(key in runs and is_due(key) for key in task.traces)):
                continue
            if not all(map(is_listed, task.traces)):
                step.is_listed = False
            elif all(runs[key].expired < Expiry.TRACE for key in task.traces):
                due.append(task)
        if due:
            step.decisions = self._decide(due, runs, bulks, after_ns)
        return step

    def _decide(
        self, tasks: list[Gathered], runs: dict[str, RunRow], bulks: dict[str, Bulk], after_ns: int
    ) -> list[Decision]:
        traces = {key: trace for task in tasks for key, trace in task.traces.items()}
        self._learn_paces({runs[key].workflow for key in traces}, after_ns)
        outcomes = self._facts.outcomes(self._project, traces)
        outside = self._references.grounds(self._project, traces)
        disliked = self._references.in_disliked_sessions(self._project, [runs[key] for key in traces])
        twins = self._parts.traces.twins(self._project, traces)
        before = self._earlier.of(self._project, traces) if self._earlier else {}
        decisions = []
        for task in tasks:
            own = sorted((runs[key] for key in task.traces), key=lambda run: (run.start_ns, run.trace_id))
            found = [one for run in own for one in self._of_run(run, task, outcomes, bulks)]
            for key in task.traces:
                found += *outside.get(key, ()), *disliked.get(key, ())
                if task.is_shared or any(twin.trace_id not in task.traces for twin in twins.get(key, ())):
                    found.append(Ground("shared"))
                if key in before:
                    found += (one for one in before[key].grounds if one.reason not in _DECIDED_AFRESH)
            times = [outcomes[key].explained_ns for key in task.traces if key in outcomes]
            decision = Decision(
                runs=own,
                spans=[span for trace in task.traces.values() for span in trace.spans],
                bulks={key: bulks[key] for key in task.traces},
                explained_ns=max(times) if len(times) == len(own) else None,
                grounds=grounds.in_order(found),
                quota=self._quota(own[0]),
                workflow=self._stores.subjects.mark(self._project, own[0].workflow),
            )
            decisions.append(decision)
        decisions.sort(key=lambda one: (one.runs[0].start_ns, one.runs[0].trace_id))
        self._choose_sample(decisions)
        return decisions

    def _of_run(
        self, run: RunRow, task: Gathered, outcomes: dict[str, Outcome], bulks: dict[str, Bulk]
    ) -> Iterator[Ground]:
        yield from grounds.of_spans(
            task.traces[run.trace_id].spans, self.effects, bulks[run.trace_id].entries
        )
        yield from grounds.of_outcome(outcomes.get(run.trace_id))
        yield from grounds.of_bulk(bulks[run.trace_id])
        yield from grounds.of_duration(run.duration_ms, self._paces.get(run.workflow))
        if run.status == "paused":
            yield Ground("unfinished")
        if run.missing_spans:
            yield Ground("unfinished", "it went on after its first spans had been sampled out")
        if task.is_observed:
            yield Ground("action")
        if run.trace_id in self._held:
            yield Ground("held")

    def _learn_paces(self, workflows: set[str], after_ns: int) -> None:
        if unknown := workflows - self._paces.keys():
            self._paces |= self._facts.paces(self._project, unknown, after_ns - _PACE_NS)

    def _quota(self, first: RunRow) -> str:
        group = f"good runs\n{first.workflow}\n{first.release}\n{first.start_ns // DAY}"
        return self._stores.subjects.mark(self._project, group)

    def _choose_sample(self, decisions: Sequence[Decision]) -> None:
        """Among all tasks, also those that are kept anyway, so that the sample has the mix of the traffic."""
        if self._earlier and (unknown := {one.quota for one in decisions} - self._good_runs.keys()):
            self._good_runs.update(self._earlier.good_runs(self._project, unknown))
        rules = self._rules_of([key for decision in decisions for key in decision.trace_ids])
        for decision in decisions:
            reasons = {ground.reason for ground in decision.grounds}
            matched = (rules[key] for key in decision.trace_ids if key in rules)
            rule = max(matched, key=lambda one: one.rate, default=None)
            if grounds.is_in_sample(decision.key, rule.rate if rule else self._policy.rate):
                decision.grounds.append(Ground("rule", rule.name) if rule else Ground("rate"))
            is_wanted = self._good_runs[decision.quota] < self._policy.good_runs and "good_run" not in reasons
            if is_wanted and reasons.isdisjoint(_UNFIT_TO_COMPARE_WITH):
                self._good_runs[decision.quota] += 1
                decision.grounds.append(Ground("good_run"))
            decision.grounds = grounds.in_order(decision.grounds)

    def _rules_of(self, trace_ids: list[str]) -> dict[str, SamplingRule]:
        """Of those that a run matches, the one with the highest rate: their order cannot lose a run."""
        found: dict[str, SamplingRule] = {}
        for rule in sorted(self._policy.rules, key=lambda one: one.rate) if trace_ids else ():
            chosen = self._parts.run_lists.filter(self._project, Selection(rule.filter))
            found |= dict.fromkeys(self._facts.matching(self._project, chosen, trace_ids), rule)
        return found
