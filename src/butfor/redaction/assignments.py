"""Secrets that text names: in headers, URLs, settings, command lines, code and sentences."""

from collections.abc import Iterator
from typing import Any

from butfor.redaction import names
from butfor.redaction.names import CERTAIN, LIKELY, SCHEME, Secrecy, is_placeholder, looks_random
from butfor.redaction.rule import BLANK, EDGE, GAP, MARKER_START, QUOTE, Find, Rule, group_rule, pattern

_BECOMES = rf"(?:{QUOTE}\]?|\*\*)?{BLANK}*(?:=>|:=|[:=]|%3[ADad])"
_OPENING = rf"(?:\*\* )?{BLANK}*(?:\[?(?:SecretStr\(|b)?({QUOTE}))?"
_LONGEST_QUOTED = 8192

_CERTAIN_ASSIGNED = pattern(f"{CERTAIN}{_BECOMES}{_OPENING}")
_LIKELY_ASSIGNED = pattern(f"{LIKELY}(){_BECOMES}{_OPENING}")
_FLAG = rf"--[A-Za-z-]*(?:{CERTAIN}|token){BLANK}+"
_FLAG_GIVEN = pattern(_FLAG + _OPENING)

_WORD = pattern(r"""[^\s"'`\\]*""")
_END_OF_BARE = pattern(r"""[\s"'`\\]|$|[&,;][A-Za-z_][A-Za-z0-9_.-]{0,40}[=:]|%26|</""")
_WORD_WITH_SIGN = pattern(r"[A-Za-z][!@#$%^&*]+[A-Za-z]")
_CREDENTIAL = pattern(rf"""(?:{SCHEME} +)?[^\s"'`\\&,;}}\])<]*""")
_REST_OF_LINE = pattern(r"""(?:[^\r\n"'`\\]|=\\*"[^\s"\\;,]+\\*")*""")
_CODE = pattern(
    r"=|[{\[(|>]$|(?:os|self|process|settings|config|env|args)\.[A-Za-z_.]+(?:$|[(\[])"
    r"|[A-Za-z_.]+[(\[]$|Optional\[|SecretStr|\$\(|(?:[A-Z_]+_(?:KEY|TOKEN|SECRET|PASSWORD)|api_key)$"
    r"|(?:\$?\{\{?[A-Za-z_.]*|<[a-z]+)$"
)
_PROSE = pattern(
    r"(?i:an?|the|your|my|our|its?|this|that|to|is|was|must|should|please|use|no|not|at|if|i|you|we|invalid"
    r"|incorrect|wrong|missing|expired|required|optional)\b[.,]?(?:\s|$)"
)
# In `input("Password: ")` the quote ends a string.
_AFTER_A_STRING = pattern(r"(?:[)\]}]+[,;:]?|,)(?:$|\s|\\+n)| \+ ")

_IN_A_QUERY = r"(?:[?&;]|\\u0026)(?i:key|sig|signature|x-amz-signature|x-goog-signature|code|appid)="
_SAID = rf"(?:{CERTAIN}|{EDGE}(?:PIN|pin)) (?:is|was):? "
_TOKEN_SAID = "(?i:token) (?:is|was):? "
_NEXT_WORD = rf"""(?:{QUOTE})?([^\s"'`\\]*[^\s"'`\\.,;:)?])"""
_SECURITY_CODE = rf"{EDGE}(?i:cv[cv]2?) "
_ELEMENT = f"{CERTAIN}>"

# A name as a key, or as the first of a pair, in JSON. What follows a LIKELY key is not a plain number.
KEY_TRIGGER = f'{CERTAIN}\\\\*"{GAP}[:,}}]|{LIKELY}\\\\*"{GAP}(?:[,}}]|:{GAP}[\\\\"\\[{{])'


def _closing_quote(text: bytes, start: int, quote: bytes) -> int:
    """In escaped text, the closing quote has the backslashes of the opening one. An inner quote has more."""
    escapes = len(quote) - 1
    limit = min(start + _LONGEST_QUOTED, len(text))
    if (line_end := text.find(b"\n", start, limit)) >= 0:
        limit = line_end
    after = start
    while (at := text.find(quote[-1:], after, limit)) >= 0:
        backslashes = at - after - len(text[after:at].rstrip(b"\\"))
        if backslashes < escapes or backslashes % (2 * escapes + 2) == escapes:
            return at - min(backslashes, escapes)
        after = at + 1
    return int(_WORD.match(text, limit).end())


def _bare_end(text: bytes, start: int) -> int:
    """A password may hold any sign, so only the next `&name=` or the end of the word ends it."""
    end = _END_OF_BARE.search(text, start)
    return start + len(text[start : end.start()].rstrip(b",;)}"))


def _given(lead_pattern: Any, text: bytes) -> Iterator[Find]:
    at = 0
    while lead := lead_pattern.search(text, at):
        start, quote = lead.end(), lead.group(1)
        at = _closing_quote(text, start, quote) if quote else _bare_end(text, start)
        value = text[start:at]
        if is_placeholder(value):
            continue
        if quote:
            is_secret = not _AFTER_A_STRING.match(value)
        else:
            is_secret = not (_CODE.match(value) or _reads_on(lead.group(), text, start))
        if is_secret:
            yield Find(start, at)


def _reads_on(lead: bytes, text: bytes, start: int) -> bool:
    """Whether a sentence goes on after "password: ", or another flag after a flag."""
    if lead.startswith(b"--") and text.startswith(b"-", start):
        return True
    return lead.endswith(b" ") and bool(_PROSE.match(text, start, start + 20))


def _likely(text: bytes, _name: bytes) -> Iterator[Find]:
    at = 0
    while lead := _LIKELY_ASSIGNED.search(text, at):
        name, start = text[max(lead.start() - 20, 0) : lead.end(1)], lead.end()
        at = _CREDENTIAL.match(text, start).end()
        value, own_name = text[start:at], text[lead.start() : lead.end(1)].lower()
        if names.secrecy(name) is Secrecy.NONE or text.startswith(MARKER_START, start) or _CODE.match(value):
            continue
        if names.is_credential(own_name, value):
            if own_name.startswith(b"cookie") or (b" " in value and b"=" in value.rstrip(b"=")):
                at = _REST_OF_LINE.match(text, start).end()
            yield Find(start, at)


def _is_no_word(value: bytes) -> bool:
    return (
        (value.isdigit() and len(value) >= 3) or looks_random(value, 5) or bool(_WORD_WITH_SIGN.search(value))
    )


RULES = [
    Rule(CERTAIN + _BECOMES, lambda text, _: _given(_CERTAIN_ASSIGNED, text)),
    Rule(rf"{LIKELY}{_BECOMES}{BLANK}*[0-9.]*[^0-9.,}}\s]", _likely),
    Rule(_FLAG, lambda text, _: _given(_FLAG_GIVEN, text)),
    group_rule(_IN_A_QUERY, f"{_IN_A_QUERY}([A-Za-z0-9_.~%+/=-]+)", lambda value: looks_random(value, 20)),
    group_rule(_SAID, _SAID + _NEXT_WORD, _is_no_word),
    group_rule(_TOKEN_SAID, _TOKEN_SAID + _NEXT_WORD, lambda value: looks_random(value, 16)),
    group_rule(f"{_SECURITY_CODE}[0-9]", rf"{_SECURITY_CODE}([0-9]{{3,4}})\b"),
    group_rule(_ELEMENT, f"{_ELEMENT}([^<>]+)</", lambda value: not is_placeholder(value)),
]
