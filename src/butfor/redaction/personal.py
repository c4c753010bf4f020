"""Personal data that is known by its shape, each find with the one spelling that stands for all.

As with secrets, rules read UTF-8 bytes, and a trigger still matches after JSON has escaped its text.
"""

import ipaddress
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from butfor.contract.normal_forms import normalized
from butfor.redaction import phones
from butfor.redaction.rule import EDGE, pattern, words_before


class Found(NamedTuple):
    start: int
    end: int
    kind: str
    canonical: str


class Detector(NamedTuple):
    """`find` takes the text, the name that it stands under, and the region of phone numbers."""

    trigger: str
    find: Callable[[bytes, bytes, str | None], Iterator[tuple[int, int, str]]]


_ESCAPE = pattern(r"\\+(?:u00([0-9A-Fa-f]{2})|(u0[0-4][0-9A-Fa-f]{2}))")


def _unescaped(written: bytes) -> str:
    def character(match: Any) -> bytes:
        return chr(int(match.group(1) or match.group(2)[1:], 16)).encode()

    text = _ESCAPE.sub(character, written) if b"\\" in written else written
    return unquote(text.decode(errors="replace"))


# Latin, Greek and Cyrillic letters only: Chinese and Japanese put no space before an address.
_LETTER = r"(?:[A-Za-z0-9]|[\xc3-\xc9\xce-\xd3][\x80-\xbf]|\\+u0(?:0[C-Fc-f]|[1-4][0-9A-Fa-f])[0-9A-Fa-f])"
_AT = r"(?:@|%40|%2540|\\+u0040|&#64;)"
_GREEK_OR_CYRILLIC = r"(?:[\xce-\xd3][\x80-\xbf]|\\+u0[34][0-9A-Fa-f]{2})"
_DOMAIN = (
    rf"(?:{_LETTER}(?:{_LETTER}|-)*\.)+(?:xn--[A-Za-z0-9-]+|[A-Za-z]{{2,24}}|{_GREEK_OR_CYRILLIC}{{2,}})"
)
_LOCAL = rf"(?:{_LETTER}|_)(?:{_LETTER}|[._+-]|%2[Bb]|\\+u002[Bb])*"
_EMAIL = pattern(rf"((?:\b(?:[A-Za-z]+[._])?[OoDd]')?{_LOCAL}){_AT}({_DOMAIN})")
_END_OF_AN_ESCAPE = pattern(r"\\[nrtbf]|\\u[0-9A-Fa-f]{4}|\\x[0-9A-Fa-f]{2}|%[0-9A-Fa-f]{2}")
_NO_DOMAIN = pattern(
    r"(?i)(?:^[0-9.]+x?|\.(?:png|jpe?g|gif|svg|webp|css|js|json|tgz|service|patch))$|^v?[0-9]+\.[0-9]"
)
_LOGS_IN = pattern(r"(?:/\\*/(?:[^\s/@]*:)?|\bssh )$")


def _emails(text: bytes, _name: bytes, _region: str | None) -> Iterator[tuple[int, int, str]]:
    for match in _EMAIL.finditer(text):
        start, local_end = match.span(1)
        if start and (escape := _END_OF_AN_ESCAPE.match(text, start - 1, local_end)):
            start = escape.end()
        local, domain = text[start:local_end], match.group(2)
        if not local or local == b"git" or _NO_DOMAIN.search(domain):
            continue
        if not _LOGS_IN.search(words_before(text, start, b"")):
            address = f"{_unescaped(local)}@{_unescaped(domain)}"
            yield start, match.end(), normalized("NFC", address).lower()


_COUNTRIES_BY_IBAN_LENGTH = {
    15: "NO",
    16: "BE",
    18: "DK FI FK FO GL NL SD",
    19: "MK SI",
    20: "AT BA EE KZ LT LU MN XK",
    21: "CH HR LI LV",
    22: "BG BH CR DE GB GE IE ME RS VA",
    23: "AE GI IL IQ OM SO TL",
    24: "AD CZ ES MD PK RO SA SE SK TN VG",
    25: "LY PT ST",
    26: "IS TR",
    27: "BI DJ FR GR IT MC MR SM",
    28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
    29: "BR EG PS QA UA",
    30: "JO KW MU YE",
    31: "MT SC",
    32: "LC",
    33: "RU",
}
_IBAN_LENGTHS = {
    country: length for length, listed in _COUNTRIES_BY_IBAN_LENGTH.items() for country in listed.split()
}
_IBAN_GAP = r"(?:[ +-]|%20|\xc2\xa0|\\+u00[Aa]0)?"
_IBAN_START = rf"{EDGE}((?i:{'|'.join(_IBAN_LENGTHS)})){_IBAN_GAP}[0-9]{{2}}"
_IBAN_LEAD = pattern(f"{_IBAN_START}(?:{_IBAN_GAP}[A-Za-z0-9]){{11}}")
_IBAN_GAPS = pattern(_IBAN_GAP.removesuffix("?"))
_IBAN_BODIES = {
    length: pattern(f"((?:{_IBAN_GAP}[A-Za-z0-9]){{{length}}})(?:$|[^A-Za-z0-9])")
    for length in _COUNTRIES_BY_IBAN_LENGTH
}


def _ibans(text: bytes, _name: bytes, _region: str | None) -> Iterator[tuple[int, int, str]]:
    at = 0
    while lead := _IBAN_LEAD.search(text, at):
        start, at = lead.span(1)
        if whole := _IBAN_BODIES[_IBAN_LENGTHS[lead.group(1).decode().upper()]].match(text, start):
            iban = _IBAN_GAPS.sub(b"", whole.group(1)).decode().upper()
            is_hex = (
                lead.group(1).islower() and not iban[4:].isdigit() and set(iban) <= set("0123456789ABCDEF")
            )
            if not is_hex and int("".join(str(int(sign, 36)) for sign in iban[4:] + iban[:4])) % 97 == 1:
                at = whole.end(1)
                yield start, at, iban


_SSN = pattern(rf"{EDGE}([0-9]{{3}}([ -]?)[0-9]{{2}}([ -]?)[0-9]{{4}})(?:$|[^A-Za-z0-9-])")
_SSN_WORD = "(?i:ssn|social[ _-]?security)"
_CALLED_AN_SSN = pattern(rf"{_SSN_WORD}[^0-9]{{0,20}}$")
_NO_SSN = pattern("000|666|9|...00|.....0000")


def _ssns(text: bytes, name: bytes, _region: str | None) -> Iterator[tuple[int, int, str]]:
    at = 0
    while match := _SSN.search(text, at):
        start, at = match.span(1)
        before = words_before(text, start, name)
        digits = match.group(1).translate(None, b" -")
        has_dashes = match.group(2) == match.group(3) == b"-" and not before.endswith(b"-")
        is_one = _CALLED_AN_SSN.search(before) or (has_dashes and not phones.CALLED_AN_ID.search(before))
        if is_one and not _NO_SSN.match(digits):
            yield start, at, digits.decode()


_V4 = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}"
_V6 = r"[23][0-9A-Fa-f]{3}(?::[0-9A-Fa-f]{0,4}){2,7}"
_IP = pattern(rf"{EDGE}({_V4}|{_V6})(?:$|[^A-Za-z0-9.-]|\.(?:$|[^A-Za-z0-9]))")
_CALLED_A_VERSION = pattern(
    r"(?i)(?:(?:version|release|build|revision|section|\bver|\bv|\boid)[^a-z0-9]{0,6}|[a-z][/@-]|[0-9]\.|[=~><]=)$"
)


def _ips(text: bytes, name: bytes, _region: str | None) -> Iterator[tuple[int, int, str]]:
    at = 0
    while match := _IP.search(text, at):
        start, at = match.span(1)
        try:
            address = ipaddress.ip_address(match.group(1).decode())
        except ValueError:
            continue
        if address.is_global and not _CALLED_A_VERSION.search(words_before(text, start, name)):
            yield start, at, str(address)


DETECTORS = {
    "email": Detector(rf"{_AT}{_DOMAIN}", _emails),
    "iban": Detector(f"{_IBAN_START}(?:{_IBAN_GAP}[A-Za-z0-9]){{11}}", _ibans),
    "phone": Detector(phones.TRIGGER, phones.find),
    "us_ssn": Detector(rf"[0-9]{{3}}-[0-9]{{2}}-[0-9]{{4}}|{_SSN_WORD}", _ssns),
    "ip": Detector(f"{_V4}|{EDGE}{_V6}", _ips),
}
