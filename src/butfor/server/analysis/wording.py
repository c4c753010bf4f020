"""The small parts of which findings' sentences are made."""

from collections.abc import Sequence
from typing import Any

from butfor.contract import attributes
from butfor.language.text import has_digit
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.flow import Argument, Flow
from butfor.server.analysis.graph.passages import Passage
from butfor.server.analysis.graph.steps import Step
from butfor.server.model.explanation import Statement
from butfor.server.model.task import Observation

_LISTED = 3
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))


def shortened(text: str, length: int = 160) -> str:
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1].rstrip()}…"


def quoted(text: str, length: int = 160) -> str:
    return f"“{shortened(text, length)}”"


def shown(value: Any) -> str:
    if value is None:
        return "nothing"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return quoted(text, 60) if len(text.split(maxsplit=1)) > 1 else shortened(text, 60)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")


def good_runs(number: int, out_of: int) -> str:
    if number < out_of:
        return f"{number} of {out_of} good runs"
    return {1: "the good run", 2: "both good runs"}.get(number, f"all {number} good runs")


def listed(items: Sequence[str]) -> str:
    if len(items) > _LISTED + 1:
        items = [*items[:_LISTED], f"{len(items) - _LISTED:,} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def general_name(name: str) -> str:
    """A span's name may hold an id, as `GET /orders/1042` does."""
    words = name.split()
    if len(words) == 1 and name.isidentifier():
        return name
    return shortened(" ".join("…" if has_digit(word) or "@" in word else word for word in words), 60)


def general_path(path: str) -> str:
    """`items[2].SKU-41.count` is `items.*.count`: a key may be a value of the run."""
    keys = (key.partition("[")[0] for key in path.split("."))
    return ".".join(key if key.isidentifier() and not has_digit(key[:-1]) else "*" for key in keys if key)


def setting(argument: Argument) -> str:
    """`amount 42.5`"""
    return f"{argument.leaf.path} {shown(argument.leaf.value)}".strip()


def call_text(call: Call) -> str:
    """`issue_refund (order A-1042, amount 42.5)`"""
    short = [leaf for leaf in call.sent if len(str(leaf.value).split(maxsplit=3)) <= 3]
    parts = [f"{leaf.path} {shown(leaf.value)}".strip() for leaf in short[:_LISTED]]
    more = ", …" if len(call.sent) > len(parts) else ""
    return f"{call.name} ({', '.join(parts)}{more})" if parts else call.name


def artifact(name: str) -> str:
    """`prompt.billing` is the billing prompt."""
    kind, _, own_name = name.partition(".")
    return f"the {own_name} {kind.replace('_', ' ')}" if own_name else f"the {kind}"


def keyed(has_key: bool) -> str:
    """How a write was sent again."""
    return "under a new idempotency key" if has_key else "with no idempotency key"


def held(observation: Observation) -> Statement:
    records = counted(len(observation.records), "record") if observation.records else "no record"
    return Statement(f"{observation.source} holds {records} of it.", verified=True)


def revision(step: Step) -> str:
    """`revision 3 of the memory payee`"""
    number, key = step.detail(attributes.MEMORY_REVISION), step.detail(attributes.MEMORY_KEY)
    memory = f"the memory {key}" if key else "memory"
    return f"revision {number} of {memory}" if number else memory


def lapse(nanoseconds: int) -> str:
    """`3 days`"""
    seconds = abs(nanoseconds) // 10**9
    unit, size = next(pair for pair in _UNITS if seconds >= 0.98 * pair[1] or pair[1] == 1)
    return counted(round(seconds / size), unit) if seconds else "less than a second"


def decider(decision: Step) -> str:
    """Of a signed decision, only what its token says."""
    trust = decision.span.vouched
    if not trust.decision and (guardrail := decision.detail(attributes.GUARDRAIL_NAME)):
        return f"the guardrail {guardrail}"
    policies = [
        f"{artifact(name)} (version {value})"
        for name, value in decision.span.artifacts.items()
        if not trust.decision or name == trust.policy
    ]
    unnamed = trust.decision.label if trust.decision else "a policy"
    return decision.detail(attributes.DECISION_APPROVER) or listed(policies) or unnamed


def source_text(argument: Argument, source: Passage | None = None) -> str:
    if argument.calculation:
        return f"no text in the run, but equal to {argument.calculation.formula}"
    if argument.source is None:
        return "nowhere in the run"
    scaled = "" if argument.factor == 1 else "100 times " if argument.factor > 1 else "a hundredth of "
    return scaled + (source or argument.source).description


def excerpt(flow: Flow, passage: Passage, value: Any, lead: int = 160) -> str:
    sentence = next(iter(flow.sentences_with(passage, value)), passage).text
    start = max(0, sentence.find(str(value)) - lead)
    return shortened(("…" if start else "") + sentence[start : start + 1000], 240)


def says(flow: Flow, passage: Passage, value: Any) -> Statement:
    return Statement(
        f"Text in {passage.description} says: “{excerpt(flow, passage, value)}”", passage.step.ref
    )
