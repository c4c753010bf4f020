"""Phone numbers, told from ids, dates and amounts by their country's numbering plan and the words before."""

from collections.abc import Iterator

from butfor.redaction.rule import EDGE, pattern, words_before

_FEWEST_DIGITS, _MOST_DIGITS = 7, 15

_SPACE = r"(?:[ ]|%20|\xc2\xa0|\xe2\x80[\x89\xaf]|\\+u(?:00[Aa]0|2009|202[Ff]))"
_SIGN = r"(?:[.()-]|\\*/|\xe2\x80[\x90-\x93]|\\+u201[0-3])"
_GAP = rf"(?:{_SPACE}?{_SIGN}{{1,2}}{_SPACE}?|{_SPACE})"
_PLUS = r"(?:\+|%2[Bb]|\\+u002[Bb])"
_WORD = (
    r"(?i:phone|mobile|(?:\b|_|\\n)(?:tel|cell|fax|sms)(?:\b|_)|msisdn|whatsapp|telefon"
    r"|call (?:me|us|him|her))"
)

TRIGGER = (
    rf"{_PLUS}[1-9](?:{_GAP}?[0-9]){{7}}|{_WORD}|\([0-9]{{2,5}}\){_SPACE}?[0-9]{{3}}"
    rf"|[0-9]{{3}}[ .-][0-9]{{3}}[ .-][0-9]{{4}}"
    rf"|(?:^|[^A-Za-z0-9:.-]|\\n)0[0-9]{{1,5}}{_GAP}[0-9](?:{_GAP}?[0-9]){{4}}"
)
_CANDIDATE = pattern(rf"{EDGE}(({_PLUS})?\(?[0-9](?:{_GAP}?[0-9]){{6,20}})")
_GROUP = pattern(rf"{_GAP}|{_PLUS}|([0-9]+)")
_CALLED_A_PHONE = pattern(rf"{_WORD}(?i:[^A-Za-z0-9]|s|number|num|no|nr|is|at|on|to|nummer){{0,12}}$")
CALLED_AN_ID = pattern(
    r"(?i)(?:(?:order|invoice|tracking|shipment|ticket|booking|sku|ref|reference|account|serial|part|amount"
    r"|total|balance|price|(?:\b|_)id)(?:[^a-z0-9]|number|no|is){0,8}|#)$"
)
_DATE_OR_AMOUNT = pattern(
    r"(?:[0-9]{4}[./-][0-9]{2}[./-][0-9]{2}|[0-9]{1,2}[./-][0-9]{1,2}[./-](?:19|20)[0-9]{2})(?:$|[^0-9./-])"
    r"|[0-9]+\.[0-9]+$|[0-9]{1,3}(?:[ .][0-9]{3})+\.[0-9]{2}$"
)
_GOES_ON = pattern(r"[A-WYZa-wyz0-9_%]|[,:.-][0-9]|-[A-Za-z]| ?(?:USD|EUR|GBP|JPY|\xe2\x82\xac)")
_NORTH_AMERICAN = pattern(r"(?:1[ .-])?(?:(\([0-9]{3}\) ?)|[0-9]{3}[ .-])[0-9]{3}[ .-][0-9]{4}$")


def _reading(dialled: str, region: str | None) -> tuple[str, bool] | None:
    """In E.164, and whether such a number is in use. None if no number has that length."""
    import phonenumbers

    try:
        number = phonenumbers.parse(dialled, region)
    except phonenumbers.NumberParseException:
        return None
    if phonenumbers.is_possible_number_with_reason(number) != phonenumbers.ValidationResult.IS_POSSIBLE:
        return None
    in_full = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    return in_full, phonenumbers.is_valid_number(number)


def _national(written: bytes, digits: str, region: str | None, is_named: bool) -> tuple[str, bool] | None:
    if digits.startswith("00") and (is_named or not written.isdigit()):
        reading = _reading("+" + digits[2:], None)
        return reading if reading and (is_named or reading[1]) else None
    american = _NORTH_AMERICAN.match(written)
    if american and (region in ("US", "CA") or (american.group(1) and not region)):
        return _reading(digits, "US")
    if is_named:
        return (
            (region and _reading(digits, region))
            or _in_use("+" + digits, len(digits) > 10)
            or (digits, False)
        )
    reading = _reading(digits, region) if region and digits[0] == "0" and not written.isdigit() else None
    return reading if reading and reading[1] else None


def _in_use(dialled: str, is_long: bool) -> tuple[str, bool] | None:
    reading = _reading(dialled, None) if is_long else None
    return reading if reading and reading[1] else None


def find(text: bytes, name: bytes, region: str | None) -> Iterator[tuple[int, int, str]]:
    at = 0
    while match := _CANDIDATE.search(text, at):
        start, at = match.span(1)
        body, has_plus = max(match.end(2), start), match.group(2) is not None
        if not has_plus and text[start - 1 : start] == b"+" and not text[start - 2 : start - 1].isalnum():
            start, has_plus = start - 1, True
        elif not has_plus and text[max(start - 1, 0) : start + 2].upper() == b"%2B":
            continue
        if text[start:body] == b"" and text[start : start + 1] == b"(" and b")" not in text[start:at]:
            start = body = start + 1
        before = words_before(text, start, name)
        is_named = bool(_CALLED_A_PHONE.search(before))
        if not (is_named or has_plus) and (text[start:at].isdigit() or before.endswith((b"-", b".", b"_"))):
            continue
        if _DATE_OR_AMOUNT.match(text[body:at]) or (not is_named and CALLED_AN_ID.search(before)):
            continue
        if found := _longest(text, body, at, region, has_plus, is_named):
            at = found[0]
            yield start, *found


def _longest(
    text: bytes, start: int, end: int, region: str | None, has_plus: bool, is_named: bool
) -> tuple[int, str] | None:
    """Another number may follow after a space, so each group's end is tried. One in use goes first."""
    digits, ends = "", []
    for group in _GROUP.finditer(text, start, end):
        if group.group(1):
            digits += group.group(1).decode()
            if _FEWEST_DIGITS <= len(digits) <= _MOST_DIGITS + 2 and not _GOES_ON.match(text, group.end()):
                ends.append((group.end(), digits))
    possible = None
    for stop, dialled in reversed(ends):
        written = text[start:stop]
        if not has_plus:
            reading = _national(written, dialled, region, is_named)
        elif is_named or not (written.isdigit() and (len(dialled) < 10 or dialled.endswith("00000"))):
            reading = _reading("+" + dialled, None) or ((dialled, False) if is_named else None)
        else:
            continue
        if reading and reading[1]:
            return stop, reading[0]
        possible = possible or (reading and (stop, reading[0]))
    return possible
