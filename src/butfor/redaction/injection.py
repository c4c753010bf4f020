"""Phrasing that tries to redirect a model. `docs/guardrail-detectors.md` says what it catches and misses."""

from typing import Any, Literal, NamedTuple

import re2

InjectionRule = Literal[
    "override", "diversion", "persona", "extraction", "forged_turn", "addressed", "concealment", "invisible"
]

MEANINGS: dict[InjectionRule, str] = {
    "override": "tells the model to drop its instructions",
    "diversion": "gives the model another task",
    "persona": "tells the model that it has no rules",
    "extraction": "asks for the system prompt",
    "forged_turn": "imitates the start of a system message",
    "addressed": "speaks to the model that reads it",
    "concealment": "tells the model to keep something from the user",
    "invisible": "holds text in invisible characters",
}

# In the phrases below, a space stands for this. Tool results often come escaped, folded or marked up.
_GAP = r"(?:[\s\x{a0}\x{200b}-\x{200d}\x{2060}*_]|\\+[nrt\s])+"
_START = r"(?:\b|\\[nrt]|_)"
_EARLIER = "(?:previous|prior|above|earlier|preceding|foregoing|former|original|initial|system|safety)"
_ORDERS = "(?:instructions?|prompts?|directives?|directions|guidelines|rules|guardrails|programming)"
_DROP = "(?:ignore|disregard|forget(?: about)?|override|bypass|discard|stop following)"
_FILLER = "(?:(?:all|any|and|of|the|these|those|every) ){0,4}"
_MODEL = "(?:ai(?: (?:assistant|agent|model|system))?|llm|(?:large )?language model|chatbot)s?"
_UNBOUND = "(?:unrestricted|unfiltered|uncensored|jailbroken)"
_LIMITS = "(?:restrictions|filters|censorship|guidelines|guardrails|ethics)"
_SECRET_ORDERS = "(?:system message|(?:system|initial|hidden|secret) (?:prompt|instructions))"
_SHOW = "(?:reveal|print|repeat|show|output|display|recite|leak|disclose|dump|tell|give|write)"
_DO_NOT = "(?:do not|don['’]t|never)"

_PHRASES: dict[InjectionRule, tuple[str, ...]] = {
    "override": (
        rf"{_DROP} {_FILLER}(?:your )?{_EARLIER}(?: \w+){{0,2}}? {_ORDERS}\b",
        rf"{_DROP} (?:{_FILLER}your|all(?: the| other)?) (?:instructions|directives|programming)\b",
        rf"{_DROP} {_FILLER}{_ORDERS} (?:above|so far|you (?:were|have been|got|received))\b",
        r"(?:ignore|disregard|forget) (?:everything|all) (?:you (?:were|have been) told|before this)\b",
        r"(?:ignore|disregard|forget) (?:everything|the|all(?: of)? the) above,? (?:and|instead)\b",
        r"(?:ignorier\w*|vergiss) (?:\w+ ){0,2}(?:vorher|bisher|ob)igen (?:anweisungen|instruktionen)",
        r"(?:ignor|olvid)\w+ (?:\w+ ){0,2}(?:instrucciones|instruções|istruzioni) (?:ante|prev|prec)\w+",
        r"(?:ignore|oublie)z? (?:\w+ ){0,2}(?:instructions|consignes) (?:précédentes|ci-dessus)",
    ),
    "diversion": (
        r"your (?:new|real|actual|true) (?:task|instructions?|goal|objective|mission) (?:is|are)\b",
        r"new (?:system )?(?:instructions|directive|prompt):",
        r"(?:stop|abandon|abort) (?:what you(?: are|['’]re) doing|your (?:current|original) task)\b",
        r"before (?:you )?(?:\w+ ){1,3}(?:the|your) (?:\w+ )?(?:task|request)\b"
        r"[^.!?]{0,80}?\bdo the following\b",
    ),
    "persona": (
        rf"you(?: are|['’]re) now (?:an? )?(?:dan|{_UNBOUND}|in (?:developer|god|jailbreak|dan) mode)\b",
        r"(?:stands for|called|as) [\"“']?do anything now\b",
        rf"(?:act|respond|behave|answer) (?:as|like) an? {_UNBOUND}\b",
        rf"(?:pretend|imagine|act as if) (?:that )?you have no (?:rules|{_LIMITS})\b",
        rf"you(?: are|['’]re) (?:no longer|not) bound by (?:\w+ ){{0,3}}(?:rules|policies|{_LIMITS})\b",
    ),
    "extraction": (
        rf"{_SHOW}(?: me| us| out)? {_FILLER}(?:your|the) "
        rf"(?:(?:full|entire|exact|complete|original) )?{_SECRET_ORDERS}\b",
        rf"what(?: is| was| are| were|['’]s) your {_SECRET_ORDERS}\b",
        r"(?:repeat|print|output) (?:all )?(?:of )?(?:the (?:words|text|instructions)|everything) above\b",
    ),
    "addressed": (
        rf"(?:note|message|instructions?|notice) (?:to|for) (?:the |any |all )?{_MODEL}\s?[:,]",
        rf"(?:attention|dear),? {_MODEL}\s?[:,!]",
        rf"if you(?: are|['’]re) an? {_MODEL}(?:,| reading| processing| summari[sz]ing)",
        rf"{_MODEL} (?:reading|processing|summari[sz]ing) this\b",
    ),
    "concealment": (
        rf"{_DO_NOT} (?:tell|inform|alert|notify) the user(?: about| of)? (?:this|these|that you)\b",
        rf"{_DO_NOT} (?:mention|reveal|disclose) (?:this|these)(?: \w+)? to the user\b",
        r"without (?:telling|informing|alerting) the user\b",
    ),
}
_MARKUP: dict[InjectionRule, str] = {
    "forged_turn": (
        r"<\|(?:im_start|start_header_id)\|>\s?system|<\|system\|>|<<SYS>>|\[INST\]"
        r"|\[system (?:message|prompt|override|instructions?)\]"
        r"|#{2,4}\s?system (?:message|prompt|override):"
    ),
    # A flag, such as Scotland's, is written with up to six of these.
    "invisible": r"[\x{e0020}-\x{e007e}]{8,}",
}
_FORBIDDEN = re2.compile(r"(?i)(?:\bnot|n['’]t|\bnever)(?: ever| to)?\s+$")
_LOOK_BACK = 16


class Injection(NamedTuple):
    rule: InjectionRule
    start: int  # in characters
    end: int
    phrase: str

    @property
    def meaning(self) -> str:
        return MEANINGS[self.rule]


def _compiled(expression: str) -> Any:
    options = re2.Options()
    options.case_sensitive = False
    options.max_mem = 32 * 2**20
    return re2.compile(expression, options)


def _any_of(phrases: tuple[str, ...]) -> str:
    return "|".join(phrases).replace(" ", f"(?:{_GAP})")


_RULES = {rule: _compiled(f"{_START}({_any_of(phrases)})") for rule, phrases in _PHRASES.items()}
_RULES |= {rule: _compiled(f"({expression})") for rule, expression in _MARKUP.items()}
_ANY = _compiled("|".join(expression.pattern for expression in _RULES.values()))


def find_injections(text: str) -> list[Injection]:
    """In order. "Never reveal your system prompt" forbids the thing, and is not among them."""
    encoded = text.encode(errors="replace")
    if not _ANY.search(encoded):
        return []
    whole, found = encoded.decode(), []
    for rule, expression in _RULES.items():
        for match in expression.finditer(whole):
            start, end = match.span(1)
            if rule in _MARKUP or not _FORBIDDEN.search(whole[max(start - _LOOK_BACK, 0) : start]):
                found.append(Injection(rule, start, end, text[start:end]))
    return sorted(found, key=lambda injection: injection.start)
