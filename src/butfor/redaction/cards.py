"""Payment card numbers, told from other long numbers by network, length, check digit and the words before."""

from collections.abc import Iterator

from butfor.redaction.rule import Find, Rule, pattern, words_before

# A space, dash or dot; in a URL; and no-break spaces, thin spaces and long dashes, as UTF-8 or escaped.
_SEPARATOR = (
    r"(?:[ .+-]|  | - |%20|\xc2\xa0|\xe2\x80[\x89\x90-\x93\xaf]|\\+u(?:00[Aa]0|2009|201[0-3]|202[Ff]))"
)
# Digits after a letter belong to an id, and those after "0." to a fraction.
_BEFORE = (
    r"(?:^|[^A-Za-z0-9.]|(?:^|[^0-9])\.|\\[bfnrt]|\\u[0-9A-Fa-f]{4}|%[0-9A-Fa-f]{2}"
    r"|(?i:card|visa|amex))"
)
_FIRST = "[2-68][0-9]{3}"
_GROUPS = (
    f"{_SEPARATOR}[0-9]{{4}}{_SEPARATOR}[0-9]{{4}}{_SEPARATOR}(?:[0-9]{{4}}(?:{_SEPARATOR}[0-9]{{3}})?|[0-9]{{1,3}})"
    f"|{_SEPARATOR}[0-9]{{6}}{_SEPARATOR}[0-9]{{4,5}}"
)
_CANDIDATE = f"{_BEFORE}({_FIRST}(?:[0-9]{{9,15}}|{_GROUPS}))(?:$|[^A-Za-z0-9])"

_CANDIDATES = pattern(_CANDIDATE)
_SEPARATORS = pattern(_SEPARATOR)
_FRACTION = pattern(r"\.(?:[1-9]|0[0-9])")
_NETWORKS = pattern(
    "4(?:.{12}|.{15}|.{18})"  # Visa
    "|(?:5[1-5]..|222[1-9]|22[3-9].|2[3-6]..|27[01].|2720).{12}"  # Mastercard
    "|3[47].{13}"  # American Express
    "|3(?:0[0-59]|[689].)(?:.{11}|.{13})"  # Diners Club
    "|35(?:2[89]|[3-8].).{12}"  # JCB
    "|(?:6011|64[4-9].|65..|62..).{12}(?:...)?"  # Discover, UnionPay
    "|(?:220[0-4]|50..|5[6-8]..|6[037]..|8[12]..).{12}"  # Mir, Maestro, Elo, RuPay and others
)
_THEN_THE_NUMBER = r"""[\s"'\\:=#_-]*(?:is )?$"""
_CALLED_A_CARD = pattern(r"(?i)(?:card|cc)[ _.-]?(?:number|num|no)" + _THEN_THE_NUMBER)
_CALLED_AN_ID = pattern(
    r"(?:^|[^A-Za-z])(?i:ord|order|inv|invoice|tracking|shipment|ticket|booking|sku|ean|gtin|barcode|imei|span"
    r"|trace)(?i:[ _.-]?(?:ids?|number|no))?" + _THEN_THE_NUMBER
)
_INSIDE_AN_IBAN = pattern(r"\b[A-Z]{2}[0-9]{2}(?: [A-Z0-9]{4})* $")
_DOUBLED = bytes.maketrans(b"0123456789", b"0246813579")


def _check_digit_holds(digits: bytes) -> bool:
    """Luhn's formula."""
    return (sum(digits[::-2]) + sum(digits[-2::-2].translate(_DOUBLED)) - ord("0") * len(digits)) % 10 == 0


def _is_card(digits: bytes, before: bytes, *, grouped: bool) -> bool:
    if _NETWORKS.fullmatch(digits) and _check_digit_holds(digits):
        return not (_INSIDE_AN_IBAN if grouped else _CALLED_AN_ID).search(before)
    return False


def _find(text: bytes, name: bytes) -> Iterator[Find]:
    at = 0
    while match := _CANDIDATES.search(text, at):
        start, end = match.span(1)
        at = start + 4
        if text[start - 1 : start + 1] == b"%2" and not _is_card(text[start:end], b"", grouped=False):
            start += 2  # "%20" is a space in a URL, but "%" alone is a wildcard in SQL
        written = text[start:end]
        grouped = not written.isdigit()
        if not grouped and _FRACTION.match(text, end, end + 3):
            continue
        digits = _SEPARATORS.sub(b"", written) if grouped else written
        before = words_before(text, start, name)
        # Three digits after four groups are the end of a long number, or else the security code.
        readings = [digits[:16], digits] if grouped and len(digits) == 19 else [digits]
        card = next((number for number in readings if _is_card(number, before, grouped=grouped)), None)
        if card or _CALLED_A_CARD.search(before):
            yield Find(start, end, f"[REDACTED card ending {(card or readings[0])[-4:].decode()}]")
            at = end


RULES = [Rule(_CANDIDATE, _find)]
