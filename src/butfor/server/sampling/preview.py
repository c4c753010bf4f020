"""What a policy would have kept of the latest stored runs, decided as a sweep decides it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from butfor.server.analysis.wording import counted, listed
from butfor.server.model.sampling import REASONS, Policy, Reason
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.sampling.deciding import Decider, Decision
from butfor.server.sampling.views import DecidedRun, SamplingPreview, decided_run, reason_counts
from butfor.server.store.sampling_facts import SamplingFacts

LATEST_ROWS = 50_000

_EXAMPLES_A_REASON = 2
_DROPPED_EXAMPLES = 5
_TOOLS_NAMED = 10


class _Tally:
    def __init__(self) -> None:
        self.runs: Counter[Reason] = Counter()
        self.foremost: Counter[Reason | None] = Counter()  # None stands for the dropped
        self.bytes: Counter[bool] = Counter()  # by whether they are kept
        self.examples: dict[Reason | None, list[DecidedRun]] = defaultdict(list)
        self.unknown_tools: Counter[str] = Counter()
        self.unexplained = 0

    def add(self, decision: Decision) -> None:
        runs, grounds = len(decision.runs), decision.grounds
        if decision.explained_ns is None:
            self.unexplained += runs
            return
        first = grounds[0].reason if grounds else None
        self.foremost[first] += runs
        self.runs.update({ground.reason: runs for ground in grounds})
        self.bytes[bool(grounds)] += sum(bulk.bytes for bulk in decision.bulks.values())
        if first == "unknown_effect":
            self.unknown_tools[grounds[0].detail] += runs
        if len(self.examples[first]) < (_EXAMPLES_A_REASON if first else _DROPPED_EXAMPLES):
            self.examples[first].append(decided_run(decision.runs[0], grounds))


def _notes(tally: _Tally, gone: int, is_partial: bool) -> Iterator[str]:
    if is_partial:
        yield f"Only the runs of the latest {LATEST_ROWS:,} spans were examined."
    if gone:
        yield (
            f"This time is already thinned: it lacks {counted(gone, 'ordinary run')}, sampled out. No policy "
            "brings a run back, and of new traffic a much larger share would be dropped than shows here."
        )
    if tally.unexplained:
        yield f"Left out, as not yet explained: {counted(tally.unexplained, 'run')}."
    if tools := [name for name, _ in tally.unknown_tools.most_common(_TOOLS_NAMED)]:
        yield (
            f"Nothing says whether {listed(tools)} can write, which keeps "
            f"{counted(tally.unknown_tools.total(), 'run')}. "
            "Declare the tools that only read, and their runs can be thinned."
        )


def preview(parts: Parts, project: Scope, policy: Policy, held: Collection[str]) -> SamplingPreview:
    """As if every grace period had ended."""
    parts.run_index.catch_up(project)
    facts, tally = SamplingFacts(parts.stores.engine), _Tally()
    decider = Decider(parts, project, policy, held, earlier=None)
    position = after_ns = facts.before_latest(project, LATEST_ROWS)
    through_ns = parts.run_index.indexed_through(project)
    while position < through_ns:
        step = decider.step(position, through_ns, since_ns=0)
        position = step.through_ns
        for decision in step.decisions:
            tally.add(decision)
    gone, dropped = facts.dropped(project, after_ns), tally.foremost[None]
    return SamplingPreview(
        runs=tally.foremost.total(),
        kept_runs=tally.foremost.total() - dropped,
        dropped_runs=dropped,
        bytes=tally.bytes.total(),
        dropped_bytes=tally.bytes[False],
        reasons=reason_counts(tally.runs, {reason: tally.foremost[reason] for reason in REASONS}),
        kept_examples=[run for reason in REASONS for run in tally.examples[reason]],
        dropped_examples=tally.examples[None],
        already_sampled_out=gone,
        is_partial=after_ns > 0,
        notes=list(_notes(tally, gone, after_ns > 0)),
    )
