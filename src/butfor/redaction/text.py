"""All rules over one text, in one scan where nothing is found."""

import re2

from butfor.redaction import assignments, cards, tokens
from butfor.redaction.rule import Find, byte_options, pattern

_RULES = [*tokens.RULES, *assignments.RULES, *cards.RULES]
# JSON may escape any character, and so hide a trigger. Few writers do that to ASCII.
_ESCAPED_ASCII = r"\\u00[2-7]|\\/"
_AFTER_A_JSON_KEY = pattern(r'(\\*"): ?$')

_triggers = re2.Set.SearchSet(byte_options())
for _trigger in [*(rule.trigger for rule in _RULES), assignments.KEY_TRIGGER, _ESCAPED_ASCII]:
    _triggers.Add(_trigger.encode())
_triggers.Compile()


def might_hold_secret(serialised: bytes, /) -> bool:
    """False only if `redact_value` would change nothing in the value that has this JSON form."""
    return _triggers.Match(serialised) is not None


def find_secrets(text: bytes, name: bytes = b"") -> list[Find]:
    """In order, and with overlapping finds joined."""
    rules = [_RULES[index] for index in _triggers.Match(text) or () if index < len(_RULES)]
    joined: list[Find] = []
    for find in sorted(find for rule in rules for find in rule.find(text, name)):
        if joined and find.start < joined[-1].end:
            joined[-1] = Find(joined[-1].start, max(joined[-1].end, find.end))
        else:
            joined.append(find)
    return joined


def replace_secrets(text: bytes, name: bytes) -> bytes:
    pieces, at = [], 0
    for start, end, marker in find_secrets(text, name):
        # A number in JSON that is cut short, or inside other text, becomes a string.
        key = text[start:end].isdigit() and _AFTER_A_JSON_KEY.search(text[max(start - 12, 0) : start])
        quote = key.group(1) if key else b""
        pieces += [text[at:start], quote, marker.encode(), quote]
        at = end
    return b"".join([*pieces, text[at:]])
