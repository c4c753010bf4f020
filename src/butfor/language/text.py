"""Words, numbers and identifiers in text of any script."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from datetime import date
from decimal import Decimal
from itertools import filterfalse, groupby

import re2

from butfor.contract.normal_forms import normalized

_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")
_JOINERS = ".,-/:@_"
_DIGITS = frozenset("0123456789")
_LONGEST_NUMBER = 40
_SENTENCE_ENDS = (". ", "! ", "? ", "。", "！", "？", "؟", "।")
_LONGEST_IDENTIFIER = 2000
_LONGEST_GROUP = 5
_SHORTEST_GROUPED = 10
_MONTHS = "january february march april may june july august september october november december"
_ADDRESS = re2.compile(r"(?:https?://\S+|www\.\S+|[\w.-]+\.(?:com|org|net|io|dev|app|co|info)(?:/\S*)?)")


class _Splitter(dict[int, str]):
    """A table for `str.translate` that turns all but letters, digits and `kept` into spaces."""

    def __init__(self, kept: str) -> None:
        super().__init__({ord(character): character for character in kept})

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if unicodedata.category(character)[0] not in "LMN":
            self[code] = " "
        elif unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS):
            self[code] = f" {character} "
        else:
            self[code] = str(unicodedata.decimal(character, character))
        return self[code]


_WORDS = _Splitter("")
_TOKENS = _Splitter(_JOINERS)
_TOKENS.update({ord("\N{ARABIC DECIMAL SEPARATOR}"): ".", ord("\N{ARABIC THOUSANDS SEPARATOR}"): ","})


def folded(text: str) -> str:
    return normalized("NFKC", text).casefold()


def words(text: str) -> list[str]:
    return folded(text).translate(_WORDS).split()


def tokens(text: str) -> list[str]:
    """Like `words`, but an amount, a date, an address or an id stays whole."""
    return [token for part in folded(text).translate(_TOKENS).split() if (token := part.strip(_JOINERS))]


def phrase(text: str) -> str:
    """The words between spaces, so that `in` finds one phrase in another only at word boundaries."""
    found = words(text)
    return f" {' '.join(found[1:] if found[:1] in (['http'], ['https']) else found)} "


def has_digit(text: str) -> bool:
    if len(text) > _LONGEST_NUMBER:  # ten searches are then faster than a look at each character
        return any(digit in text for digit in _DIGITS)
    return not _DIGITS.isdisjoint(text)


def beyond_letters(found: Iterable[str]) -> Iterator[str]:
    """Those with more than letters in them. Most of a text is plain words, which this passes over quickly."""
    return filterfalse(str.isalpha, found)


def wording(text: str) -> list[str]:
    """The words that stay when the same sentence is written about another id or amount."""
    return [token for token in tokens(text) if not has_digit(token) and "@" not in token]


def sentences(text: str) -> list[str]:
    for end in _SENTENCE_ENDS:
        text = text.replace(end, f"{end}\n")
    return [sentence for line in text.splitlines() if (sentence := line.strip())]


def _is_grouped(groups: list[str]) -> bool:
    """In threes, or in twos before the last three, as in India."""
    return not groups or (len(groups[-1]) == 3 and {len(group) for group in groups[:-1]} in ({2}, {3}, set()))


def readings(token: str, points: str = ".,") -> set[Decimal]:
    """What a token may mean as a number, with either a point or a comma before the decimals."""
    if not token or token[0] not in _DIGITS or len(token) > _LONGEST_NUMBER:
        return set()
    found = set()
    for point in points:
        separator = "," if point == "." else "."
        whole, _, fraction = token.partition(point)
        first, *groups = whole.split(separator)
        digits = "".join([first, *groups])
        if _DIGITS.issuperset(digits + fraction) and _is_grouped(groups):
            found.add(Decimal(f"{digits}.{fraction}"))
    return found


def regrouped(found: Sequence[str]) -> Iterator[str]:
    """Numbers whose thousands were set apart by a space or an apostrophe, put together again."""
    number = ""
    for token in (*found, ""):
        is_open = number.isdigit()
        if is_open and token[:3].isdigit() and len(token) >= 3 and token[3:4] in ("", ".", ","):
            number += token
            yield number
        else:
            number = token if len(token) <= 3 else ""
        number = number if len(number) <= _LONGEST_NUMBER else ""


def grouped_identifiers(found: Sequence[str]) -> Iterator[str]:
    """Identifiers that are written in short groups, as account and telephone numbers are, in one piece."""
    if sum(map(has_digit, beyond_letters(found))) < 3:
        return
    for is_group, run in groupby(found, lambda word: len(word) <= _LONGEST_GROUP and has_digit(word)):
        groups = list(run) if is_group else []
        if len(groups) >= 3 and len(whole := "".join(groups)) >= _SHORTEST_GROUPED:
            yield whole


def numbers_in(found: Sequence[str]) -> set[Decimal]:
    """The numbers among tokens, also in a row of a table or before a short unit, as in 50kg."""
    numbers: set[Decimal] = set()
    with_digits = list(filter(has_digit, beyond_letters(found)))
    for token in [*with_digits, *(regrouped(found) if len(with_digits) > 1 else ())]:
        bare = token.rstrip("abcdefghijklmnopqrstuvwxyz")
        whole = readings(bare if len(token) - len(bare) <= 3 else token)
        numbers.update(whole or (number for cell in token.split(",") for number in readings(cell)))
    return numbers


def date_of(text: str) -> date | None:
    try:
        return date.fromisoformat(text[:10]) if text[4:5] == "-" else None
    except ValueError:
        return None


def spells_date(found: Set[str], day: date) -> bool:
    """Whether these words hold the day and the English name of the month."""
    month = _MONTHS.split()[day.month - 1]
    spellings = (f"{day.day}{ending}" for ending in ("", "st", "nd", "rd", "th"))
    return not found.isdisjoint(spellings) and not found.isdisjoint((month, month[:3]))


def is_address(token: str) -> bool:
    return "." in token and "@" not in token and _ADDRESS.fullmatch(token) is not None


def is_identifier(token: str) -> bool:
    """Whether a token names one thing: an account, an order, a mailbox, a web address."""
    if len(token) < 5 or token.isalpha() or date_of(token):
        return False
    if "@" in token or is_address(token):
        return True
    if token.isdigit():
        return len(token) >= 6
    if token[0] in _DIGITS and numbers_in([token]):
        return False
    return has_digit(token) and (len(token) > 8 or any(map(str.isalpha, token)))


def names_one_thing(value: str) -> bool:
    """Whether a whole text is an identifier, in one piece or in groups."""
    found = tokens(value) if len(value) <= _LONGEST_IDENTIFIER else []
    return is_identifier(found[0]) if len(found) == 1 else "".join(found) in grouped_identifiers(found)


def same_stem(one: str, other: str) -> bool:
    """Whether two words differ only in their ending, as reserve and reservation do."""
    short, long = sorted((one, other), key=len)
    if len(short) < 5:
        return long in (short, f"{short}s", f"{short}ing", f"{short}ed")
    return long.startswith(short.removesuffix("e")) and len(long) - len(short) <= 6


def mentions(said: Iterable[str], wanted: Collection[str]) -> bool:
    starts = {word[:3] for word in wanted}
    return any(same_stem(word, other) for word in said if word[:3] in starts for other in wanted)


def overlap(one: Set[str], other: Set[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0
