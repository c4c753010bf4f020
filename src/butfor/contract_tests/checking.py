"""Holds runs against a contract."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from butfor.contract_tests.describing import no_spans
from butfor.contract_tests.fields import ONCE, in_order
from butfor.contract_tests.likeness import is_same_call, likely_pairs
from butfor.contract_tests.model import Breach, Contract, Fault, Identity, Outcome, Step
from butfor.contract_tests.names import has_name
from butfor.contract_tests.recording import Recording
from butfor.contract_tests.seen import Seen, by_run, tops_of
from butfor.server.analysis.wording import listed

_HOW_LOST = {
    None: "no longer has {}",
    "empty": "has nothing in {}",
    "placeholder": "has a placeholder for {}",
}

Bound = dict[Step, list[Seen]]


def _alike(calls: Iterable[Seen]) -> list[list[Seen]]:
    groups: dict[Identity, list[Seen]] = defaultdict(list)
    for call in calls:
        groups[call.pattern].append(call)
    return list(groups.values())


def _whereabouts(call: Seen) -> str:
    if call.parent:
        return f"it is inside {call.parent.pattern}"
    return "its parent did not arrive" if call.span.parent_id else "it begins a trace of its own"


class _Check:
    def __init__(self, contract: Contract, *, is_strict: bool) -> None:
        self._contract, self._is_strict = contract, is_strict
        self._around = dict(contract.walk())
        self.breaches: dict[Hashable, Breach] = {}
        self.notes: dict[str, None] = {}
        self._absent: dict[Step, Seen | None] = {}  # each with a call that should have held it
        self._has_matched = False
        self._unknown: list[Seen] = []

    def recording(self, tops: Sequence[Seen]) -> None:
        self._level(self._contract.steps, tops, None)
        moved = set()
        while self._unknown:
            call = self._unknown.pop()
            if step := self._home_of(call):
                moved.add(step)
                self._moved(step, call)
            else:
                self._new(call)
                self._unknown += call.children
        for step, within in self._absent.items():
            if step not in moved:
                place = f" from {self._around[step][-1].identity}" if self._around[step] else ""
                self._breach("missing", step, f"is missing{place}", within)
        if not (self._has_matched or self.breaches):
            says = "The runs have none of the contract's steps, so nothing was checked."
            self.breaches[says] = Breach("missing", says)
        self._absent, self._has_matched = {}, False

    def _breach(
        self, fault: Fault, step: Step, says: str, call: Seen | None, fields: Sequence[str] = ()
    ) -> Breach:
        path = [one.identity.name for one in (*self._around[step], step)]
        ids = (call.span.trace_id, call.span.span_id) if call else ()
        breach = Breach(fault, f"{step.identity} {says}.", path, list(fields), *ids)
        return self.breaches.setdefault((step, says), breach)

    def _new(self, call: Seen) -> None:
        place = f" inside {call.parent.pattern}" if call.parent else ""
        message = f"{call.pattern}, of kind {call.span.kind}, is new{place}."
        if self._is_strict:
            breach = Breach("new", message, [call.pattern.name], [], call.span.trace_id, call.span.span_id)
            self.breaches.setdefault(message, breach)
        else:
            self.notes[message] = None

    def _home_of(self, call: Seen) -> Step | None:
        """Of a call that is out of place. A step may be used in new places, as long as it keeps its own."""
        if step := call.best_of(self._absent):
            return step
        return None if call.parent else call.best_of(self._around)

    def _moved(self, step: Step, call: Seen) -> None:
        around = self._around[step]
        was = f"inside {around[-1].identity}" if around else "outermost"
        self._breach("moved", step, f"is no longer {was}: {_whereabouts(call)}", call)
        self._fields(step, [call])
        # What its siblings hold is not asked of it alone.
        bound, unknown = self._bind(step.steps, call.children)
        self._unknown += unknown
        for inner, calls in bound.items():
            self._inspect(inner, calls)

    def _bind(self, steps: Sequence[Step], calls: Iterable[Seen]) -> tuple[Bound, list[Seen]]:
        bound: Bound = defaultdict(list)
        unknown: list[Seen] = []
        for call in calls:
            (bound[step] if (step := call.best_of(steps)) else unknown).append(call)
        return bound, unknown

    def _level(self, steps: Sequence[Step], calls: Sequence[Seen], within: Seen | None) -> None:
        bound, unknown = self._bind(steps, calls)
        unknown = self._through_wrappers(steps, bound, unknown)
        unknown = self._changed(steps, bound, unknown)
        for step in steps:
            if step not in bound and not step.is_optional:
                self._absent.setdefault(step, within)
                unknown = self._left_by(step, unknown)
        self._unknown += unknown
        for step, found in bound.items():
            self._inspect(step, found)

    def _through_wrappers(self, steps: Sequence[Step], bound: Bound, unknown: list[Seen]) -> list[Seen]:
        """A new span around known ones hides nothing."""
        absent, left = [step for step in steps if step not in bound], []
        while unknown:
            wrappers = []
            for group in _alike(unknown):
                inner = (one for call in group for child in call.children for one in child.walk())
                if absent and any(one.best_of(absent) for one in inner):
                    self._new(group[0])
                    wrappers += group
                else:
                    left += group
            found, unknown = self._bind(steps, (child for call in wrappers for child in call.children))
            for step, calls in found.items():
                bound[step] += calls
        return left

    def _changed(self, steps: Sequence[Step], bound: Bound, unknown: list[Seen]) -> list[Seen]:
        pairs: list[tuple[Step, Sequence[Seen]]] = []
        left = []
        for group in _alike(unknown):
            if step := next((one for one in steps if is_same_call(one.identity, group[0].identity)), None):
                pairs.append((step, group))
            else:
                left.append(group)
        taken = {*bound, *(step for step, _ in pairs)}
        absent = [step for step in steps if step not in taken and not step.is_optional]
        # What belongs further down has been left behind by its parent, and is no step renamed.
        candidates = [group for group in left if not group[0].best_of(self._around)]
        guessed = likely_pairs(absent, candidates)
        for step, calls in pairs + guessed:
            self._differences(step, calls[0])
            if step.identity.kind == calls[0].span.kind:
                bound[step] += calls
            else:  # its fields go by its kind, so their loss would only say the same again
                bound.setdefault(step, [])
                self._below(step, calls)
        return [call for group in left if not any(group is calls for _, calls in guessed) for call in group]

    def _differences(self, step: Step, call: Seen) -> None:
        wanted, found = step.identity, call.pattern
        if not has_name(wanted, call.identity):
            self._breach("renamed", step, f"seems to be called “{found.name}” now", call)
        if wanted.kind != found.kind:
            self._breach("kind", step, f"is now of kind {found.kind}, not {wanted.kind}", call, ["kind"])
        elif has_name(wanted, call.identity):
            for name in ("tool", "action", "stage"):
                if (before := getattr(wanted, name)) != (now := getattr(found, name)):
                    is_lost = not now or now == found.name
                    says = f"no longer names its {name}" if is_lost else f"has the {name} “{now}”"
                    self._breach("field", step, f"{says}, which was “{before}”", call, [name])

    def _left_by(self, step: Step, unknown: list[Seen]) -> list[Seen]:
        """The steps of a missing one may now hang from its parent, or from nothing."""
        bound, left = self._bind(step.steps, unknown)
        for inner, calls in bound.items():
            self._inspect(inner, calls)
        return left

    def _inspect(self, step: Step, calls: Sequence[Seen]) -> None:
        self._has_matched = True
        self._fields(step, calls)
        for run in by_run(calls):
            self._once(step, run)
        self._below(step, calls)

    def _below(self, step: Step, calls: Sequence[Seen]) -> None:
        for run in by_run(calls):
            self._level(step.steps, [child for call in run for child in call.children], run[0])

    def _fields(self, step: Step, calls: Sequence[Seen]) -> None:
        for call in calls:
            self._lost(step, call, [name for name in step.fields if call.owes(name) and not call.has(name)])
        unchecked = [name for name in step.fields if calls and not any(call.owes(name) for call in calls)]
        if unchecked:
            self.notes[f"{step.identity} did not succeed, so {listed(unchecked)} went unchecked."] = None

    def _once(self, step: Step, run: Sequence[Seen]) -> None:
        lost: dict[Seen, list[str]] = defaultdict(list)
        for name in step.once:
            owing = [call for call in run if call.owes(name)]
            hollow = [call for call in owing if name in call.fields and not call.has(name)]
            if owing and ((hollow and name in ONCE) or not any(call.has(name) for call in owing)):
                lost[(hollow or owing)[0]].append(name)
        for call, names in lost.items():
            self._lost(step, call, names)

    def _lost(self, step: Step, call: Seen, names: Sequence[str]) -> None:
        for state, sentence in _HOW_LOST.items():
            if lost := [name for name in names if call.fields.get(name) == state]:
                breach = self._breach("field", step, sentence, call)
                breach.fields = list(in_order((*breach.fields, *lost)))
                breach.message = f"{step.identity} {sentence.format(', '.join(breach.fields))}."


def check(
    contract: Contract, *recordings: Recording, workflow: str | None = None, strict: bool = False
) -> Outcome:
    """With `strict`, a step that the contract does not know is a breach, and not a note."""
    checking, runs, spans = _Check(contract, is_strict=strict), 0, 0
    for recording in recordings or [Recording()]:
        if tops := tops_of(recording, workflow):
            checking.recording(tops)
        else:
            checking.breaches["no_spans"] = Breach("no_spans", no_spans([recording], workflow))
        runs += len(by_run(tops))
        spans += sum(len(call.identities) for top in tops for call in top.walk())
    return Outcome(runs, spans, list(checking.breaches.values()), list(checking.notes))
