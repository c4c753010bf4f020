"""Whether the reply tells the user that a write was made."""

from collections import Counter, defaultdict
from itertools import chain

from butfor.language import text
from butfor.language.memos import memo
from butfor.language.verbs import name_words
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.graph.passages import earlier_replies
from butfor.server.analysis.graph.task_graph import Reply, TaskGraph
from butfor.server.analysis.norms import MOST, Norms

_ALIKE = 0.6
# "t" is what is left of can't and didn't.
_DENIALS = """not no t never cannot unable unfortunately failed already if once
    nicht kein keine leider pas aucun impossible não non niet geen nie не нет 不 未 无 無 没 ん"""
_IRREGULAR = {"send": "sent", "pay": "paid", "buy": "bought", "sell": "sold", "write": "written"}


@memo(256)  # each good run's reply is held against those of many tasks
def _denials(said: str) -> frozenset[str]:
    return frozenset(_DENIALS.split()).intersection(text.words(said))


def _alike(case: Case, reply: Reply) -> list[TaskGraph]:
    shared = Counter(chain.from_iterable(filter(None, map(case.norms.once(_by_word).get, reply.wording))))
    return [
        run
        for run, words in shared.items()
        if words >= _ALIKE * len(reply.wording) - 1
        and run.reply
        and text.overlap(reply.wording, run.reply.wording) >= _ALIKE
        and _denials(reply.text) <= _denials(run.reply.text)
    ]


def _by_word(norms: Norms) -> dict[str, list[TaskGraph]]:
    found = defaultdict(list)
    for run in norms.runs:
        for word in run.reply.wording if run.reply else ():
            found[word].append(run)
    return found


@memo(4096)
def _past_forms(tool: str) -> frozenset[str]:
    return frozenset(
        form
        for word in name_words(tool)
        for form in (f"{word.removesuffix('e')}ed", f"{word}{word[-1]}ed", _IRREGULAR.get(word, ""))
    )


def _says_done(case: Case, reply: Reply, tool: str) -> bool:
    """Whether a sentence has a word of the tool's name in the past tense, and no result had it first."""
    if (forms := _past_forms(tool)).isdisjoint(text.words(reply.text)):
        return False
    affirmed = (s for s in text.sentences(reply.text) if not _denials(s) and not s.endswith("?"))
    said = forms.intersection(word for sentence in affirmed for word in text.words(sentence))
    results = (passage for passage in case.graph.outside if passage.kind == "tool_result")
    return bool(said) and bool(said.difference(word for passage in results for word in passage.tokens))


def reports_success(case: Case, tool: str) -> bool:
    """In any language, a reply does so when it reads like those of good runs that made the write."""
    reply, callers = case.graph.reply, case.norms.callers(tool)
    graph = case.graph
    # A later turn may well speak of what an earlier one did.
    only_talks_on = not graph.calls and earlier_replies(graph.steps)
    if reply is None or only_talks_on or any(call.name == tool for call in graph.earlier_calls):
        return False
    alike = _alike(case, reply)
    with_write = sum(run in callers for run in alike)
    if case.norms.is_precedent(len(alike) - with_write):
        return False
    # After another write, a reply like theirs may be about that one alone.
    if with_write >= 2 and (not case.sent_writes() or text.mentions(reply.wording, name_words(tool))):
        return True
    if not _says_done(case, reply, tool):
        return False
    return tool in graph.tools or sum(run in callers for run in case.peers) >= max(2, MOST * len(case.peers))
