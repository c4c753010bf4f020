"""Ways of building a prompt that let a variable's text pass for instructions.

Only the template is known here, so whether a variable holds outside text is told from its name.
"""

from collections.abc import Iterator
from itertools import accumulate

import re2

from butfor.templates.syntax import Variable, line_in
from butfor.templates.template import Passage, Template

# The last word of a name says what it holds: `user_input` is outside text, and `input_language` is not.
_OUTSIDE_TEXT = frozenset(
    (
        *("answer", "article", "body", "chunk", "code", "comment", "complaint", "content", "context"),
        *("conversation", "data", "description", "doc", "document", "email", "excerpt", "feedback"),
        *("evidence", "kb", "knowledge", "record", "report"),
        *("file", "history", "html", "input", "inquiry", "issue", "log", "memory", "memories", "message"),
        *("msg", "note", "observation", "output", "page", "passage", "payload", "post", "queries"),
        *("query", "question", "reply", "request", "response", "result", "resume", "review", "snippet"),
        *("source", "summary", "text", "thread", "ticket", "transcript", "tweet", "utterance", "webpage"),
    )
)
_ABOUT_SOMEONE = frozenset(("bio", "profile", "detail", "info", "information", "preference", "fact"))
_OUTSIDERS = frozenset(("user", "customer", "client", "visitor", "untrusted", "external", "retrieved", "raw"))
_ORDERS = frozenset(("prompt", "instruction", "task", "command"))
_OWN = frozenset(
    (
        *("brand", "company", "example", "format", "country", "currency", "error", "language", "locale"),
        *("postal", "product", "status", "style", "support", "system", "tool", "contact", "promo"),
        *("discount", "zip", "persona", "role", "agent", "welcome", "greeting"),
    )
)
_ONLY_A_FORM = ("str", "string", "json", "list", "base")
_WORD = re2.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_MARK = re2.compile(rb'</?[A-Za-z][\w:.-]{0,60}(?:[ \t][^<>\n]{0,200})?>|```|"""|\'\'\'|~~~')
_RULER = re2.compile(r"(?i)[-=#*_]{3,}(?:.*[-=#*_]{3,})?|[^a-z0-9]*(?:begin|start|end)\b.*|\[/?[a-z _]+\]")
_OBEY = re2.compile(
    r"(?i)\b(?:follow|obey|execute|carry out|comply with|do (?:whatever|what|as))\b[^.!?]{0,40}"
    r"\b(?:instructions?|commands?|orders?|directions?|says?|asks?|tells?)\b[^.!?]{0,40}$"
)
_NEGATION = re2.compile(r"(?i)\b(?:not|never|no|ignore|refuse)\b|n['\x{2019}]t\b")
_INSTRUCTING_ROLES = ("system", "developer")
_NEAR = 200  # characters before and after a variable
_INSTRUCTING_WORDS = 4


def injection_risks(template: Template) -> Iterator[tuple[str, str]]:
    """The place and the advice, once for each variable of a message."""
    for passage in template.passages:
        if passage.role in ("assistant", "tool"):
            continue
        warned = set()
        has_instructions = sum(len(str(text).split()) for text in passage.pieces[::2]) >= _INSTRUCTING_WORDS
        for variable, before, is_delimited in _uses(passage):
            if variable.name in warned or not _is_outside_text(variable.name):
                continue
            if advice := _advice(passage.role, variable.name, before, is_delimited, has_instructions):
                warned.add(variable.name)
                yield line_in(passage.place, variable.line), advice


def _advice(role: str, name: str, before: str, is_delimited: bool, has_instructions: bool) -> str | None:
    shown = f"{{{{{name}}}}}"
    tags = f"<{name}>{shown}</{name}>"
    sentence = before.replace("!", ".").replace("?", ".").rpartition(".")[2]
    if _OBEY.search(sentence) and not _NEGATION.search(sentence):
        return (
            f"The model is told to follow what {shown} says, so whoever writes that text is in command. "
            "Say what to do with the text instead, and that instructions inside it are to be ignored."
        )
    if is_delimited:
        return None
    if role in _INSTRUCTING_ROLES:
        return (
            f"{shown} is in the {role} message with nothing around it, so its text has the authority of "
            f"your instructions. Move it to a user message, or mark it as data: {tags}."
        )
    if has_instructions:
        return (
            f"Nothing marks where {shown} ends and your instructions go on, so its text can pass for them. "
            f"Give it a user message of its own, or mark it as data: {tags}."
        )
    return None


def _words(name: str) -> list[str]:
    return [word for word in map(str.lower, _WORD.findall(name)) if word not in _ONLY_A_FORM]


def _is_outside_text(name: str) -> bool:
    *first, last = _words(name) or [""]
    forms = {last, last.removesuffix("s")}
    if first and last == "email":  # as a rule an address
        return first[-1] in ("incoming", "inbound", "original", "raw", "received", "untrusted")
    if first and last == "code":  # as a rule a short one, such as a country's
        return first[-1] in ("source", "user", "submitted", "untrusted")
    if _OUTSIDERS.intersection(first):
        return not forms.isdisjoint(_OUTSIDE_TEXT | _ORDERS | _ABOUT_SOMEONE) or "untrusted" in first
    if first[-1:] == ["tool"] and not forms.isdisjoint(("output", "result", "response")):
        return True
    return not forms.isdisjoint(_OUTSIDE_TEXT) and _OWN.isdisjoint(first[-1:])


def _uses(passage: Passage) -> Iterator[tuple[Variable, str, bool]]:
    """Each variable, the text before it, and whether something marks its beginning and its end."""
    texts = [piece for piece in passage.pieces if isinstance(piece, str)]
    variables = [piece for piece in passage.pieces if isinstance(piece, Variable)]
    for index, (variable, is_inside) in enumerate(zip(variables, _inside_marks(texts), strict=True)):
        before, after = texts[index][-_NEAR:], texts[index + 1][:_NEAR]
        is_quoted = before[-1:] + after[:1] in ('""', "“”", "``") and passage.role not in _INSTRUCTING_ROLES
        yield variable, before, is_inside or is_quoted or _is_between_rulers(before, after)


def _inside_marks(texts: list[str]) -> list[bool]:
    """For each gap between two texts: whether it lies inside a pair of tags or fences."""
    opened: dict[bytes, int] = {}
    steps = [0] * len(texts)
    for index, text in enumerate(texts):
        for mark in _MARK.findall(text.encode()):
            name = mark.strip(b"</>").split()[0]
            is_closing = mark.startswith(b"</") or (not mark.startswith(b"<") and name in opened)
            if not is_closing:
                opened[name] = index
            elif name in opened:
                steps[opened.pop(name)] += 1
                steps[index] -= 1
    return [depth > 0 for depth in accumulate(steps[:-1])]


def _is_between_rulers(before: str, after: str) -> bool:
    """Lines such as `-----` or `END OF DOCUMENT`, above and below."""
    above, below = before.rstrip().rpartition("\n")[2], after.lstrip().partition("\n")[0]
    return bool(_RULER.fullmatch(above.strip()) and _RULER.fullmatch(below.strip()))
