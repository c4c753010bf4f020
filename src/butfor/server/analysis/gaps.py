"""What an explanation could not see, which doubt that leaves, and how to record it."""

from collections.abc import Iterable, Iterator

from butfor.contract import attributes
from butfor.server.analysis.causes.authorization import may_be_skew
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.verdict import Verdict
from butfor.server.analysis.norms import ENOUGH_RUNS
from butfor.server.analysis.wording import counted, listed
from butfor.server.model.explanation import EvidenceGap

_MOST_REFUSALS = 3
# Their advice, to switch content on, is wrong where the server itself took it.
_ABOUT_CONTENT = ("no_request", "no_tool_content", "no_documents", "no_memory_content")
_SOURCES = {"messages", "tool_arguments", "tool_results", "documents", "memory"}
_CONTENT_ON = "`butfor.init(content_purpose=...)`, or your instrumentation's switch for content"
_COUNTED_AS = {"sampled_out": "missing_spans"}
_SENTENCES = {
    "missing_spans": "Some spans have not arrived, so a step that seems missing may have run. "
    "Call `butfor.flush()`, or flush your exporter, before the process exits, and sample whole traces.",
    "sampled_out": "A part of this task was sampled out before the rest arrived, so a step that seems "
    "missing may have run. Give the sampling policy a longer grace period.",
    "expired": "{} expired under the project's retention. Its evidence is left: actions, decisions, "
    "observations and memory. Place a hold on a task to keep it whole.",
    "capture_policy": "The project's capture policy took some of this task's {}, so a value may have a "
    "source that cannot be seen. `butfor capture` shows the policy; pseudonyms keep values traceable.",
    "too_many_traces": "Only {} of this task were read, so a step, a decision or a write that seems missing "
    "may be in the others. Give each unit of work a `butfor.task.id` of its own.",
    "dropped_attributes": "The sender dropped {} of the spans' attributes, events and links. "
    "Raise its limits, such as `OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT`.",
    "no_request": "The user's request was not recorded, so no value can be traced to it. "
    f"Turn on {_CONTENT_ON}.",
    "no_tool_content": "The arguments and results of {} were not recorded, so a value that was copied cannot "
    f"be told from one that was invented. Turn on {_CONTENT_ON}.",
    "no_memory_content": "What memory held was not recorded, so a value may have come from it unseen. "
    "Pass `content=` to `butfor.memory_read`, with content switched on.",
    "no_memory_revision": "A read of {} names no revision, so nothing shows whether it was out of date. "
    "Pass `revision=` to `butfor.memory_read` and `butfor.memory_write`.",
    "no_memory_write": "No write of {} is on record, so nothing shows who put the value there. "
    "Record each with `butfor.memory_write(key, revision=...)`.",
    "no_documents": "The text of the documents from {} was not recorded, so a value with no source may stand "
    "in one. Give each a `content` in `butfor.retrieval(documents=...)`.",
    "unknown_effect": "Nothing says whether {} can write, so it counts as a read. "
    "Run `butfor tools set NAME write`, or declare it with `@butfor.tool(effect=...)`.",
    "no_observation": "Only the agent's own record says what {} did. A look at the system that it writes to "
    "would settle it: declare a reconciler (`butfor serve --reconcilers FILE`), or "
    "`POST /api/v1/observations`.",
    "failed_observation": "The source of truth could not be read for {}, so only the agent's own record says "
    "what happened. The action's observations give the error: mend the reconciler, or its access.",
    "no_expectation": "Nothing says what {} should leave behind, so only the number of records is checked. "
    "Pass `expected=` to `@butfor.action`.",
    "no_decision": "Nothing says who allowed {}. Record the decision with `@butfor.action(policy=...)`.",
    "no_policy_version": "The decision on {} names neither a person nor a policy's version, so a superseded "
    "policy would not show. Pass `policy_version=` to `@butfor.action`.",
    "no_digest": "Nothing shows that {} was sent with the arguments that were allowed. Put "
    "`butfor.action.digest` on the decision and the attempt, as `@butfor.action` does.",
    "refused_token": "{} What it was to verify is only the agent's word.",
    "no_link": "Only the clocks of two services say that {} ran before its approval. A link would settle it: "
    "pass `run.token()` along and continue with the action's `resume`.",
    "no_claim": "Nothing says what the user was told of {}, so it cannot be held against the final state. "
    "Call `butfor.claim(outcome, words)`.",
    "no_versions": "The run states no versions, so a changed prompt, index or release would not show. "
    "Pass `release=` to `butfor.init` and `artifacts=` to `butfor.context`.",
    "few_good_runs": "With {} to compare with, a fault is hard to tell from ordinary variation. "
    "Send more runs of this workflow, or name some with `butfor explain --baseline`.",
}

# By the code of each gap, what it concerns. It is no gap where that is empty.
_Found = Iterator[tuple[str, str]]


def _names(names: Iterable[str]) -> str:
    return listed(list(dict.fromkeys(names)))


def _of_the_record(case: Case) -> _Found:
    graph = case.graph
    gone = "The content and most spans" if "trace" in graph.expired else "The content"
    yield "expired", f"{gone} of this task" if graph.expired else ""
    yield "sampled_out", "the task" if graph.is_thinned else ""
    yield "capture_policy", _names(what.replace("_", " ") for what in graph.taken)
    yield "missing_spans", "" if graph.is_connected else "the task"
    yield "too_many_traces", counted(len(case.task.traces), "trace") if case.task.is_cut else ""
    dropped = sum(step.span.dropped for step in graph.steps)
    yield "dropped_attributes", f"{dropped:,}" if dropped else ""
    refusals = (token.reason for step in graph.steps for token in step.span.vouched.refused)
    yield "refused_token", " ".join(list(dict.fromkeys(refusals))[:_MOST_REFUSALS])
    yield "no_request", "" if graph.requests else "the task"
    bare = (c for c in graph.calls if c.outcome == "done" and c.arguments is None and c.result is None)
    yield "no_tool_content", _names(call.name for call in bare)


def _of_the_values(case: Case) -> _Found:
    graph = case.graph
    passed = [(call, argument) for call in case.writes for argument in graph.arguments(call)]
    if any(argument.is_exact and not (argument.source or argument.calculation) for _, argument in passed):
        yield "no_memory_content", "memory" if graph.blind_reads else ""
        unread = (s for s in graph.steps if any(document.content is None for document in s.content.documents))
        yield "no_documents", _names(step.detail("gen_ai.data_source.id") or step.name for step in unread)
    lineages = [lineage for call, argument in passed if (lineage := case.lineage(call, argument))]
    keys = [(one, one.read.detail(attributes.MEMORY_KEY) or "memory") for one in lineages]
    yield (
        "no_memory_revision",
        _names(key for one, key in keys if not one.read.detail(attributes.MEMORY_REVISION)),
    )
    yield "no_memory_write", _names(key for one, key in keys if not one.revisions)


def _of_the_writes(case: Case) -> _Found:
    effects, sent = case.norms.effects, case.sent_writes()
    yield (
        "unknown_effect",
        _names(
            c.name
            for c in case.graph.calls
            if effects.is_unknown(c.name, c.annotated) and not case.action_of(c)
        ),
    )
    looks = [(call.name, case.look_in_vain(call)) for call in sent if case.state_of(call)[0] == "unverified"]
    yield "no_observation", _names(name for name, look in looks if not look)
    yield "failed_observation", _names(name for name, look in looks if look and look[1].error)
    yield "no_decision", _names(call.name for call in sent if not call.action or not call.action.decisions)


def _of_the_actions(case: Case) -> _Found:
    sent = [action for action in case.staged_writes() if action.attempts]
    decided = [(action, action.decisions[-1]) for action in sent if action.decisions]
    undeclared = (a for a in sent if not (seen := case.states[a][1]) or not seen.expectation)
    stated = (attributes.ACTION_EXPECTED, attributes.ACTION_CONDITION)
    open_ended = (
        a
        for a in undeclared
        if not a.detail(attributes.ACTION_EXPECTED_COUNT) and not any(map(a.evidence, stated))
    )
    yield "no_expectation", _names(action.name for action in open_ended)
    unnamed = (
        a for a, last in decided if not (last.span.artifacts or last.detail(attributes.DECISION_APPROVER))
    )
    yield "no_policy_version", _names(action.name for action in unnamed)
    digests = (
        (a, last.detail(attributes.ACTION_DIGEST), a.attempts[-1].detail(attributes.ACTION_DIGEST))
        for a, last in decided
    )
    yield "no_digest", _names(action.name for action, allowed, made in digests if not (allowed and made))
    yield "no_claim", _names(action.name for action in sent if not action.claims)


def _of_the_doubts(case: Case, verdict: Verdict) -> _Found:
    suspicions = verdict.causes + verdict.doubts
    early = [
        (call.action, s.step)
        for s in suspicions
        if s.code == "before_decision"
        for call in case.graph.calls_at[s.step]
    ]
    yield "no_link", _names(action.name for action, step in early if action and may_be_skew(action, step))
    is_unversioned = not any(step.span.artifacts or step.span.release for step in case.graph.steps)
    yield (
        "no_versions",
        "the task" if is_unversioned and any(s.category == "model_error" for s in verdict.causes) else "",
    )
    if len(case.others) < ENOUGH_RUNS:
        yield (
            "few_good_runs",
            f"only {counted(len(case.others), 'good run')}" if case.others else "no good run",
        )


def _moot(case: Case) -> tuple[str, ...]:
    if case.graph.expired or case.graph.is_thinned:
        return (*_ABOUT_CONTENT, "missing_spans")
    return _ABOUT_CONTENT if _SOURCES.intersection(case.graph.taken) else ()


def gaps_in_the_record(case: Case) -> dict[str, str]:
    """What each concerns, by its code. These take no verdict."""
    found = (*_of_the_record(case), *_of_the_values(case), *_of_the_writes(case), *_of_the_actions(case))
    moot = _moot(case)
    return {code: concerned for code, concerned in found if concerned and code not in moot}


def codes_of_gaps(case: Case) -> set[str]:
    """Of those that are plain without a verdict, and without tracing a value."""
    found, moot = (*_of_the_record(case), *_of_the_writes(case), *_of_the_actions(case)), _moot(case)
    return {_COUNTED_AS.get(code, code) for code, concerned in found if concerned and code not in moot}


def sentence_for(code: str, concerned: str) -> str:
    return _SENTENCES[code].format(concerned)


def evidence_gaps(case: Case, verdict: Verdict) -> list[EvidenceGap]:
    found = (*gaps_in_the_record(case).items(), *_of_the_doubts(case, verdict))
    return [
        EvidenceGap(sentence_for(code, concerned), _COUNTED_AS.get(code, code))
        for code, concerned in found
        if concerned
    ]
