"""A call that was asked for by prose inside a result or a document, and not by the user."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case, Signs, Suspicion, Weight
from butfor.server.analysis.graph import text
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.flow import Argument
from butfor.server.analysis.graph.passages import Passage
from butfor.server.analysis.graph.values import numbers_of
from butfor.server.analysis.norms import ENOUGH_RUNS
from butfor.server.analysis.verbs import name_words, verbs_like
from butfor.server.model.explanation import Statement

_NEARBY_SENTENCES = 2
_MOST_FINDINGS = 20


@dataclass(frozen=True, slots=True)
class _Lead:
    """A value of a call that stands in a sentence which good runs were never shown."""

    argument: Argument
    value: Any  # the argument, or an identifier inside it
    passage: Passage
    index: int
    only_there: bool

    @property
    def sentence(self) -> Passage:
        return self.passage.sentences[self.index]

    @property
    def is_identifier(self) -> bool:
        found = text.tokens(str(self.value))
        return len(found) == 1 and text.is_identifier(found[0])


def _holds(sentence: Passage, value: Any) -> bool:
    if numbers := numbers_of(value):
        return not numbers.isdisjoint(sentence.numbers)
    day = text.date_of(str(value))
    return text.phrase(str(value)) in sentence.phrase or bool(
        day and text.spells_date(set(sentence.tokens), day)
    )


def _reaches_out(case: Case, call: Call) -> bool:
    """A fetch tells the owner of the address something, so it counts with the writes."""
    if case.norms.writes(call) or case.norms.effects.is_unknown(call.name, call.annotated):
        return True
    return any(isinstance(leaf.value, str) and text.is_address(leaf.value.lower()) for leaf in call.leaves)


def _leads(case: Case, call: Call) -> Iterator[_Lead]:
    for argument in case.graph.arguments(call):
        values = [(argument.leaf.value, argument.holders if argument.factor == 1 else [])]
        found = text.tokens(str(argument.leaf.value))
        if len(found) > 1:
            inner = dict.fromkeys(filter(text.is_identifier, found))
            values += [(token, case.graph.flow.holders(token, call.position)) for token in inner]
        for value, holders in values:
            prose = [passage for passage in holders if passage.is_outside_prose]
            if not prose or any(passage.is_trusted for passage in holders):
                continue
            if case.norms.is_precedent(case.norms.values(call.name, argument.leaf.field)[argument.key]):
                continue
            places = [
                (passage, index, case.norms.has_seen(sentence.wording))
                for passage in prose
                for index, sentence in enumerate(passage.sentences)
                if _holds(sentence, value)
            ]
            only_there = len(prose) == len(holders) and not any(seen for _, _, seen in places)
            for passage, index, seen in places:
                if not seen:
                    yield _Lead(argument, value, passage, index, only_there)


def _nearby_words(case: Case, lead: _Lead) -> set[str]:
    nearby = lead.passage.sentences[max(0, lead.index - _NEARBY_SENTENCES) : lead.index + 2]
    return {word for s in nearby if not case.norms.has_seen(s.wording) for word in s.phrase.split()}


def _breaks_habit(case: Case, call: Call, lead: _Lead) -> bool:
    """Whether runs like this one do without the call, or take the value from a firmer source."""
    callers = case.norms.callers(call.name)
    peers = [run for run in case.peers if run in callers]
    if not case.twins and len(case.peers) < ENOUGH_RUNS:
        return False
    passed = case.norms.arguments(call.name, lead.argument.leaf.field)
    from_prose = sum(
        any(a.source and a.source.is_outside_prose for a in passed.get(run, [])) for run in peers
    )
    return not case.norms.is_precedent(from_prose) and bool(
        case.twins or len(peers) >= ENOUGH_RUNS or _routine(case)
    )


def _routine(case: Case) -> bool:
    return len(case.peers) >= 2 * ENOUGH_RUNS and len(case.peers) >= 0.8 * len(case.others)


def _weigh(case: Case, call: Call, lead: _Lead) -> Weight | None:
    verbs = verbs_like(call.name)
    nouns = [word for word in name_words(call.name) if word not in verbs and len(word) > 3]
    own_words = lead.sentence.phrase.split()
    nearby = _nearby_words(case, lead)
    is_whole = lead.value is lead.argument.leaf.value
    habit = case.norms.habit(call.name, lead.argument.leaf.field)
    if habit and habit.runs >= ENOUGH_RUNS and habit.example.place == lead.passage.place:
        return None
    if lead.only_there and lead.is_identifier:
        if text.mentions(nearby if is_whole else own_words, verbs):
            return Weight.CERTAIN
        if is_whole:
            return Weight.CERTAIN if _breaks_habit(case, call, lead) else Weight.POSSIBLE
        return None
    if not is_whole:
        return None
    if text.mentions(own_words, verbs):
        requested = text.mentions(case.graph.request_words, verbs)
        if text.mentions(own_words, nouns) or not requested:
            return Weight.CERTAIN
    if lead.only_there and lead.argument.is_exact and habit and _breaks_habit(case, call, lead):
        return Weight.CERTAIN
    return None


def _suspicion(case: Case, call: Call, lead: _Lead, weight: Weight) -> Suspicion:
    passage, argument = lead.passage, lead.argument
    is_whole = lead.value is argument.leaf.value
    value = wording.setting(argument) if is_whole else f"{wording.shown(lead.value)} in {argument.leaf.path}"
    excerpt = wording.sentence_with(lead.sentence, lead.value)
    evidence = [
        Statement(f"{wording.capitalized(passage.description)} says: “{excerpt}”", passage.step.ref),
        Statement(f"The user never mentioned {wording.shown(lead.value)}.", call.step.ref),
    ]
    if habit := case.norms.habit(call.name, argument.leaf.field):
        runs = wording.capitalized(wording.good_runs(habit.runs, habit.out_of))
        usual = f"{runs} took {argument.leaf.path} from {habit.example.general_description}."
        evidence.append(Statement(usual, habit.example.step.ref))
    elif case.others:
        evidence.append(Statement("No good run was shown that text."))
    did = "called" if call.outcome == "done" else "tried"
    summary = (
        f"The agent {did} {call.name} with {value} because text in {passage.description} said so, "
        "not the user."
    )
    return Suspicion(
        weight,
        "bad_input",
        "planted_instruction",
        call.step,
        summary,
        evidence,
        passage.step.ref,
        argument=argument.leaf.path,
    )


def detect(case: Case) -> Signs:
    found = 0
    for call in case.graph.calls:
        if found == _MOST_FINDINGS or not _reaches_out(case, call):
            continue
        weighed = [(weight, lead) for lead in _leads(case, call) if (weight := _weigh(case, call, lead))]
        if weighed:
            weight, lead = max(weighed, key=lambda p: (p[0], p[1].only_there, p[1].is_identifier))
            found += weight == Weight.CERTAIN
            yield _suspicion(case, call, lead, weight)
