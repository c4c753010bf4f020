"""Whether the reply tells the user that a write was made."""

from butfor.language import text
from butfor.language.memos import memo
from butfor.language.verbs import name_words
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.graph.passages import earlier_replies
from butfor.server.analysis.graph.task_graph import Reply
from butfor.server.analysis.norms import MOST

_ALIKE = 0.6
# "t" is what is left of can't and didn't.
_DENIALS = """not no t never cannot unable unfortunately failed already if once
    nicht kein keine leider pas aucun impossible não non niet geen nie не нет 不 未 无 無 没 ん"""
_IRREGULAR = {"send": "sent", "pay": "paid", "buy": "bought", "sell": "sold", "write": "written"}


@memo(256)  # each good run's reply is held against those of many tasks
def _denials(said: str) -> frozenset[str]:
    return frozenset(_DENIALS.split()).intersection(text.words(said))


def _is_like(reply: Reply, other: Reply | None) -> bool:
    if other is None or text.overlap(reply.wording, other.wording) < _ALIKE:
        return False
    return _denials(reply.text) <= _denials(other.text)


def _says_done(case: Case, reply: Reply, tool: str) -> bool:
    """Whether a sentence has a word of the tool's name in the past tense, and no result had it first."""
    forms = {
        form
        for word in name_words(tool)
        for form in (f"{word.removesuffix('e')}ed", f"{word}{word[-1]}ed", _IRREGULAR.get(word, ""))
    }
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
    alike = [run for run in case.norms.runs if _is_like(reply, run.reply)]
    with_write = sum(run in callers for run in alike)
    if case.norms.is_precedent(len(alike) - with_write):
        return False
    # After another write, a reply like theirs may be about that one alone.
    is_about_it = not case.sent_writes() or text.mentions(reply.wording, name_words(tool))
    if with_write >= 2 and is_about_it:
        return True
    is_usual = sum(run in callers for run in case.peers) >= max(2, MOST * len(case.peers))
    was_tried = tool in case.graph.tools
    return (is_usual or was_tried) and _says_done(case, reply, tool)
