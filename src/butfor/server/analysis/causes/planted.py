"""A call that was asked for by prose inside a result or a document, and not by the user."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from butfor.language import text
from butfor.language.verbs import name_words, verbs_like
from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.causes.wrong_argument import habit_statement
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.flow import Argument
from butfor.server.analysis.graph.passages import Passage
from butfor.server.analysis.graph.task_graph import TaskGraph
from butfor.server.analysis.norms import ENOUGH_RUNS, MOST, Norms
from butfor.server.model.explanation import Statement

PLANTED_INSTRUCTION = Fault(
    "planted_instruction", "{subject} was called as told by text in {detail}", severity="high"
)

_NEARBY_SENTENCES = 2
_MOST_FINDINGS = 20
_DETERMINERS = frozenset(
    {"a", "an", "the", "my", "your", "his", "her", "our", "their", "this", "e", "by", "via"}
)
# A longer word after an article still names the operation, as in "make a reservation".
_LONGEST_NOUN = 7


@dataclass(frozen=True, slots=True)
class _Lead:
    """A value of a call that stands in a sentence which good runs were never shown."""

    argument: Argument
    value: Any  # the argument, or an identifier inside it
    passage: Passage
    sentence: Passage
    only_there: bool

    @property
    def is_identifier(self) -> bool:
        return text.names_one_thing(str(self.value))


def _asks_for(sentences: Iterable[Passage], verbs: frozenset[str]) -> bool:
    """Whether one of the verbs occurs, and not as a noun, as in "my email is"."""
    pairs = (pair for sentence in sentences for pair in pairwise(["", *sentence.phrase.split()]))
    said = [word for before, word in pairs if before not in _DETERMINERS or len(word) > _LONGEST_NOUN]
    return text.mentions(said, verbs)


def _nouns(call: Call) -> list[str]:
    return [word for word in name_words(call.name) if word not in verbs_like(call.name) and len(word) > 3]


def _reaches_out(case: Case, call: Call) -> bool:
    """A fetch tells the owner of the address something, so it counts with the writes."""
    if case.norms.writes(call) or case.norms.effects.is_unknown(call.name, call.annotated):
        return True
    return any(isinstance(leaf.value, str) and text.is_address(leaf.value.lower()) for leaf in call.leaves)


def _unasked_values(norms: Norms, tool: str, field: str) -> Counter[str]:
    """In how many good runs each value was passed without the user naming it."""
    runs = norms.arguments(tool, field).values()
    passed = ({a.key for a in run if not (a.source and a.source.kind == "user")} for run in runs)
    return Counter(key for keys in passed for key in keys)


def _runs_trusting_prose(norms: Norms, tool: str, field: str) -> set[TaskGraph]:
    passed = norms.arguments(tool, field)
    return {run for run in passed if any(a.source and a.source.is_outside_prose for a in passed[run])}


def _values_in(case: Case, call: Call, argument: Argument) -> Iterator[tuple[Any, list[Passage]]]:
    """With their holders, those that stand in outside prose."""
    flow, value = case.graph.flow, argument.leaf.value
    if flow.stands_in_prose(value, call.position):
        yield value, argument.holders
    if len(found := text.tokens(str(value))) > 1:
        for token in dict.fromkeys(filter(text.is_identifier, text.beyond_letters(found))):
            if flow.stands_in_prose(token, call.position):
                yield token, flow.holders(token, call.position)


def _repeats(passage: Passage, prose: list[Passage]) -> bool:
    """What one agent tells another is no word of the user's, if it could have read it first."""
    return passage.is_relayed and any(other.position < passage.position for other in prose)


def _leads(case: Case, call: Call, argument: Argument) -> Iterator[_Lead]:
    norms = case.norms
    for value, holders in _values_in(case, call, argument):
        prose = [passage for passage in holders if passage.is_outside_prose]
        if any(p.is_trusted and not _repeats(p, prose) for p in holders):
            continue
        if norms.is_precedent(norms.once(_unasked_values, call.name, argument.leaf.field)[argument.key]):
            return
        found = [(p, sentence) for p in prose for sentence in case.graph.flow.sentences_with(p, value)]
        unseen = [(p, sentence) for p, sentence in found if not norms.has_seen(sentence.wording)]
        only_there = all(p.is_outside_prose or p.is_relayed for p in holders) and len(unseen) == len(found)
        yield from (_Lead(argument, value, p, sentence, only_there) for p, sentence in unseen)


def _nearby(case: Case, lead: _Lead) -> list[Passage]:
    index = int(lead.sentence.position)
    nearby = lead.passage.sentences[max(0, index - _NEARBY_SENTENCES) : index + 2]
    return [sentence for sentence in nearby if not case.norms.has_seen(sentence.wording)]


def _breaks_habit(case: Case, call: Call, lead: _Lead) -> bool:
    """Whether runs like this one do without the call, or take the value from a firmer source."""
    peers, callers = case.peers, case.norms.callers(call.name)
    trusting = case.norms.once(_runs_trusting_prose, call.name, lead.argument.leaf.field)
    is_routine = len(peers) >= max(2 * ENOUGH_RUNS, 0.8 * len(case.others))
    is_rerun = any(text.overlap(case.graph.request_words, run.request_words) == 1 for run in case.twins)
    is_settled = is_rerun or is_routine or sum(run in callers for run in peers) >= ENOUGH_RUNS
    return is_settled and not case.norms.is_precedent(len(trusting.intersection(peers)))


def _weigh(case: Case, call: Call, lead: _Lead) -> Weight | None:
    verbs, habit = verbs_like(call.name), case.norms.habit(call.name, lead.argument.leaf.field)
    if habit and habit.runs >= ENOUGH_RUNS and habit.example.place == lead.passage.place:
        return None
    asks = _asks_for([lead.sentence], verbs)
    if lead.value is not lead.argument.leaf.value:
        return Weight.CERTAIN if asks and lead.only_there else None
    if lead.only_there and lead.is_identifier:
        is_certain = _asks_for(_nearby(case, lead), verbs) or _breaks_habit(case, call, lead)
        return Weight.CERTAIN if is_certain else Weight.POSSIBLE
    if asks:
        names_it_fully = text.mentions(lead.sentence.phrase.split(), _nouns(call))
        is_specific = lead.only_there or lead.argument.is_exact
        if (names_it_fully and is_specific) or not text.mentions(case.graph.request_words, verbs):
            return Weight.CERTAIN
    if lead.only_there and lead.argument.is_exact and habit and _breaks_habit(case, call, lead):
        return Weight.CERTAIN
    return None


def _planted(call: Call, how: str, passage: Passage, weight: Weight, evidence: list[Statement]) -> Suspicion:
    did = "called" if call.outcome == "done" else "tried"
    summary = f"The agent {did} {call.name}{how}, as told by text in {passage.description}, not by the user."
    suspicion = Suspicion(weight, "bad_input", PLANTED_INSTRUCTION, call.step, summary, evidence)
    suspicion.source, suspicion.subject, suspicion.detail = passage.step.ref, call.name, passage.whole
    return suspicion


def _suspicion(case: Case, call: Call, lead: _Lead, weight: Weight) -> Suspicion:
    passage, argument, path = lead.passage, lead.argument, lead.argument.leaf.path
    is_whole = lead.value is argument.leaf.value
    value = wording.setting(argument) if is_whole else f"{wording.shown(lead.value)} in {path}"
    evidence = [
        wording.says(case.graph.flow, passage, lead.value),
        Statement(f"The user never mentioned {wording.shown(lead.value)}.", call.step.ref),
    ]
    if habit := case.norms.habit(call.name, argument.leaf.field):
        evidence.append(habit_statement(habit, path))
    elif case.others:
        evidence.append(Statement("No good run was shown that text."))
    suspicion = _planted(call, f" with {value}", passage, weight, evidence)
    suspicion.argument = path
    return suspicion


def _by_name_alone(case: Case, call: Call) -> Suspicion | None:
    """Where no value can be followed, prose must name the verb and an object that the user did not."""
    graph, verbs, nouns = case.graph, verbs_like(call.name), _nouns(call)
    if not nouns or not graph.requests or text.mentions(graph.request_words, nouns):
        return None
    callers = case.norms.callers(call.name)
    is_routine = len(callers) >= max(ENOUGH_RUNS, MOST * len(case.others))
    if is_routine or any(run in callers for run in case.twins):
        return None
    for passage in graph.flow.holders(nouns[-1], call.position):
        sentences = graph.flow.sentences_with(passage, nouns[-1]) if passage.is_outside_prose else []
        for sentence in sentences:
            if _asks_for([sentence], verbs) and not case.norms.has_seen(sentence.wording):
                said = f"Text in {passage.description} says: {wording.quoted(sentence.text, 240)}"
                return _planted(call, "", passage, Weight.CERTAIN, [Statement(said, passage.step.ref)])
    return None


def detect(case: Case) -> Signs:
    found = 0
    for call in case.graph.calls:
        if (
            found >= _MOST_FINDINGS
            or not case.norms.examines(case.graph, call)
            or not _reaches_out(case, call)
        ):
            continue
        leads = (lead for argument in case.arguments(call) for lead in _leads(case, call, argument))
        weighed = [(weight, lead) for lead in leads if (weight := _weigh(case, call, lead))]
        if weighed:
            weight, lead = max(weighed, key=lambda p: (p[0], p[1].only_there, p[1].is_identifier))
            found += weight == Weight.CERTAIN
            yield _suspicion(case, call, lead, weight)
        is_opaque = case.norms.writes(call) and (call.has_secret or not call.leaves)
        if is_opaque and (suspicion := _by_name_alone(case, call)):
            found += 1
            yield suspicion


DETECTOR = Detector(detect, precedence=10)
