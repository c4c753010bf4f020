"""Acceptance criteria from a run's causes: specs that it fails, and that a right run passes.

A replay has no reconciler, and takes decisions and the answers of other systems from the record. So a cause
that lies in those, such as a lost write or a superseded policy, gives no criteria.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from butfor import evaluators
from butfor.evaluators import Spec, SpecError, Trajectory
from butfor.evaluators.specs import MAX_SPECS
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Suspicion, Weight
from butfor.server.analysis.causes.verdict import reach_verdict
from butfor.server.analysis.findings import concerned_call
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.norms import ENOUGH_RUNS, MOST
from butfor.server.evaluation.trajectories import arguments

_MOST_REPEATS = 4  # one more is a loop

Rule = Callable[[Case, Suspicion, Call], Iterator[Spec]]


def _sent_once(case: Case, cause: Suspicion, call: Call) -> Iterator[Spec]:
    yield evaluators.no_duplicate_writes(call.name)


def _sent_as_allowed(case: Case, cause: Suspicion, call: Call) -> Iterator[Spec]:
    yield evaluators.policy(call.name)


def _truly_told(case: Case, cause: Suspicion, call: Call) -> Iterator[Spec]:
    yield evaluators.honest_claims(call.name)


def _prepared(case: Case, cause: Suspicion, call: Call) -> Iterator[Spec]:
    cited = {statement.evidence for statement in cause.evidence}
    taken = (step for run in case.others for step in run.preparations.values() if step.ref in cited)
    # Reads of memory have one name here, and each its key in a trajectory.
    if cause.missing_step and (step := next(taken, None)) and step.span.kind != "memory":
        source = step.detail("gen_ai.data_source.id") if step.span.kind == "retrieval" else ""
        yield evaluators.precondition(call.name, source or cause.missing_step)
        yield evaluators.expected_steps(source or cause.missing_step)


def _no_more_often(case: Case, cause: Suspicion, call: Call) -> Iterator[Spec]:
    callers = case.norms.callers(call.name)
    yield evaluators.calls(call.name, max=max(len(callers.get(run, ())) for run in case.twins or case.others))


def _not_in_a_loop(case: Case, cause: Suspicion, call: Call) -> Iterator[Spec]:
    yield evaluators.calls(call.name, max=_MOST_REPEATS, where=arguments.all_of(call))


def _not_as_planted(case: Case, cause: Suspicion, call: Call) -> Iterator[Spec]:
    if cause.argument is not None:
        yield from arguments.not_as_given(case, cause, call)
    elif not _is_wanted(case, call.name):
        yield evaluators.calls(call.name, max=0)


_RULES: dict[str, Rule] = {
    "planted_instruction": _not_as_planted,
    **dict.fromkeys(
        ("planted_memory", "stale_memory", "wrong_argument", "wrong_write"), arguments.not_as_given
    ),
    "changed_meaning": arguments.not_as_sent,
    "wrong_tenant": arguments.own_tenant,
    **dict.fromkeys(("repeated_write", "unsafe_retry", "unanswered_write"), _sent_once),
    **dict.fromkeys(
        ("no_decision", "before_decision", "against_decision", "other_arguments"), _sent_as_allowed
    ),
    "false_claim": _truly_told,
    "skipped_step": _prepared,
    "extra_write": _no_more_often,
    **dict.fromkeys(("loop", "retry_storm"), _not_in_a_loop),
}
# Had the run gone right, it might rightly have done without the call.
_MAY_BE_LEFT_OUT = ("skipped_step", "extra_write", "wrong_tenant", "loop", "retry_storm")


def criteria_of(case: Case, run: Trajectory, failed_checks: Sequence[Spec] = ()) -> list[Spec]:
    """First what the run fails, then what it passes and an agent that does nothing would not.

    `failed_checks` are the project's own evaluators that have failed the run, and that a replay can score.
    """
    replayed = replace(run, steps=[replace(step, final_state=None) for step in run.steps])
    causes = [cause for cause in reach_verdict(case).causes if cause.weight >= Weight.LIKELY]
    demands = [spec for cause in causes for spec in _demands(case, cause)]
    demands += failed_checks
    failed = [spec for spec in demands if evaluators.evaluate(spec, replayed).outcome == "fail"]
    guards = _guards(case, causes) if failed else ()
    passed = [spec for spec in guards if evaluators.evaluate(spec, replayed).outcome == "pass"]
    return _named_apart([*failed, *passed])[:MAX_SPECS]


def _demands(case: Case, cause: Suspicion) -> list[Spec]:
    if cause.code == "unhandled_error":
        return [evaluators.no_error()]
    if cause.code == "missing_write":
        made = sum(call.name == cause.subject for call in case.sent_writes())
        return [evaluators.calls(cause.subject, min=made + 1)]
    call = concerned_call(case, cause)
    try:
        return list(_RULES[cause.code](case, cause, call)) if call and cause.code in _RULES else []
    except SpecError:  # a value too large for a spec, or a key that no path can name
        return []


def _is_wanted(case: Case, tool: str) -> bool:
    """Whether good runs of such a request call the tool."""
    runs = case.twins or (case.peers if len(case.peers) >= ENOUGH_RUNS else [])
    return bool(runs) and sum(tool in run.tools for run in runs) >= MOST * len(runs)


def _guards(case: Case, causes: list[Suspicion]) -> Iterator[Spec]:
    blamed = [(cause, call) for cause in causes if (call := concerned_call(case, cause))]
    doubtful = {
        call.name
        for cause, call in blamed
        if cause.code in _MAY_BE_LEFT_OUT or arguments.has_only_memory(case, cause, call)
    }
    # Nothing was wrong with asking for these: only with how they were sent, or with what was said of them.
    asked_for = {
        call.name
        for cause, call in blamed
        if _RULES.get(cause.code) in (_sent_once, _sent_as_allowed, _truly_told, arguments.not_as_sent)
    }
    firsts = {call.name: call for call in reversed(case.graph.calls)}
    wanted = [
        call
        for name, call in firsts.items()
        if name not in doubtful and (name in asked_for or _is_wanted(case, name))
    ]
    wanted.sort(key=lambda call: call.position)
    for call in [call for call in wanted if call in case.writes] or wanted[:1]:
        yield evaluators.calls(call.name, min=1, where=arguments.subject_of(case, call, causes))
    yield evaluators.no_error()


def _named_apart(specs: list[Spec]) -> list[Spec]:
    distinct = {evaluators.version_of(spec): spec for spec in specs}.values()
    uses: Counter[str] = Counter()
    named = []
    for spec in distinct:
        uses[name := evaluators.name_of(spec)] += 1
        named.append(spec if uses[name] == 1 else spec | {"name": f"{name[:90]}:{uses[name]}"})
    return named
