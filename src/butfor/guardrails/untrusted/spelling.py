"""Whether a text holds a value: loosely, to suspect a source, and strictly, to trust one."""

import html
import re
from collections.abc import Iterator, Set
from functools import cached_property
from itertools import accumulate, islice
from urllib.parse import unquote

from butfor.contract.normal_forms import normalized
from butfor.language import text

MOST_MENTIONS = 64  # of one value in one text

_LONG = 8  # with this many letters and digits, a value is in no text by chance
_SHORT_NUMBER = 5
_CONTEXT = 20  # letters and digits on each side of a value, by which a quotation is known
_LONGEST_LINE = 4_000
_MOST_PARTS = 50
_NAMING_REACH = 4
_NAMING_WORDS = frozenset({"id", "ids", "no", "nr", "number", "numbers"})
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u9fff\uac00-\ud7af"
_CHUNKS = re.compile(rf"[^\s<>()\[\]{{}}\"`,;|“”«»{_UNSPACED}]+")
_LABEL = re.compile(r"[a-z_]{1,30}[:=](?!//|\d)")
_HOST = re.compile(r"(?:[\w-]{1,63}\.){1,10}[^\W\d_]{2,24}(?::\d{1,5})?")
_MAILBOX = re.compile(r"[^@/\s]{1,128}@[^@/\s]{3,255}")
_NAMED_MAILBOX = re.compile(r"(?:[^\s<>]{1,40} ){0,3}<[^\s<>]+>")
_ESCAPES = re.compile(r"\\(?:[nrt]|\n\s{0,80}\\?)")
_LIST_MARKS = re.compile(r"(?<!\d)[,:]|[,:](?!\d)")
_EDGES = ".:!?*'‘’"


def _plain_address(chunk: str) -> str:
    """One spelling for a mailbox or a web address. Its other punctuation matters: a.b.com is not ab.com."""
    chunk = chunk.strip(_EDGES).removesuffix("'s").removesuffix("’s")
    if label := _LABEL.match(chunk):
        chunk = chunk[label.end() :].lstrip(_EDGES)
    chunk = chunk.removeprefix("https://").removeprefix("http://").removeprefix("www.")
    host, slash, rest = chunk.partition("/")
    return (host.removesuffix(":443").removesuffix(":80") + slash + unquote(rest)).rstrip("/")


def _host_of(address: str) -> str:
    return re.split(r"[/?#]", address.rpartition("://")[2], maxsplit=1)[0]


def _is_address(plain: str) -> bool:
    host = _host_of(plain).rpartition("@")[2]
    return bool(_MAILBOX.fullmatch(plain) or _HOST.fullmatch(host) or "://" in plain)


def _addresses(written: str) -> Iterator[str]:
    """Each in its plain form. A file's name passes for a host."""
    for chunk in _CHUNKS.findall(normalized("NFKC", written)):
        has_marks = "." in chunk[:-1] or "@" in chunk or "://" in chunk
        if has_marks and (_is_address(plain := _plain_address(chunk.casefold())) or "://" in chunk):
            yield plain


def loose_words(written: str) -> list[str]:
    """What a model would read, through percent signs, HTML entities and backslashes."""
    if "%" in written or "&" in written or "\\" in written:
        written = _ESCAPES.sub(" ", html.unescape(unquote(written)))
    return text.words(written)


class Value:
    """What a write is aimed at."""

    def __init__(self, written: str, naming: Set[str] = frozenset()) -> None:
        self.written = written = written.strip()
        self.naming = naming  # words with which someone would say what a bare number is
        found = list(islice(_addresses(written), 2))
        is_address = len(found) == 1 and len(_CHUNKS.findall(written)) == 1
        self.address = found[0] if is_address else ""
        self.key = "".join(loose_words(self.address or written))
        self.is_any_page = False  # it is a host, which any address on it names
        self.is_short_number = self.key.isdigit() and len(self.key) <= _SHORT_NUMBER

    @cached_property
    def spellings(self) -> tuple[str, ...]:
        """Also as in “bob at example dot com”."""
        at = self.address.replace("@", " at ")
        spelled = (at, at.replace(".", " dot "), self.address.replace(".", " dot ")) if self.address else ()
        return tuple(dict.fromkeys((self.key, *("".join(loose_words(one)) for one in spelled))))

    @cached_property
    def path(self) -> str:
        """Its dots and slashes matter: ../notes is not notes."""
        written = text.folded(self.written).replace("\\", "/").removeprefix("./").rstrip("/")
        return written if "/" in written and not self.address and not self.key.isdigit() else ""

    @property
    def is_mailbox_or_link(self) -> bool:
        is_link = "://" in self.written or self.written.lower().startswith("www.")
        return bool(self.address) and (is_link or "@" in self.address)

    def entries(self) -> list["Value"]:
        """Of a list with addresses in it, such as “Ann <ann@example.com>, +14155550100”. Otherwise itself."""
        chunks = () if self.address else _CHUNKS.findall(normalized("NFKC", self.written))
        found = [Value(one.strip(_EDGES)) for one in dict.fromkeys(chunks) if not one.isalpha()]
        if not any(one.is_mailbox_or_link for one in found):
            return [self]
        return [one for one in found if one.address or text.names_one_thing(one.written)]

    def parts(self) -> list["Value"]:
        """What a model may have built it from, the most telling first."""
        if self.address:
            host = Value(_host_of(self.address))
            host.is_any_page = True
            smaller = [Value(re.split(r"[?#]", self.address)[0]), host]
        elif self.path:
            smaller = [Value(self.path.rpartition("/")[2]), Value(self.path.rpartition("/")[0])]
        else:
            listed = re.split(r"[,;]", self.written)[:_MOST_PARTS]
            identifiers = islice(filter(text.is_identifier, text.tokens(self.written)), _MOST_PARTS)
            smaller = [Value(one, self.naming) for one in (*listed, *identifiers)]
        return list({one.key: one for one in smaller if one.key not in ("", self.key)}.values())


class _Joined:
    """Words run together, so that the gaps inside a value make no difference."""

    def __init__(self, words: list[str]) -> None:
        self.letters = "".join(words)
        self.places = {at: place for place, at in enumerate(accumulate(map(len, words), initial=0))}

    def find(self, key: str, whole_words: bool) -> Iterator[int]:
        at = self.letters.find(key)
        while at >= 0:
            if not whole_words or (at in self.places and at + len(key) in self.places):
                yield at
            at = self.letters.find(key, at + 1)


Context = tuple[str, str]


class Text:
    """One message, or one field of a result. It lives for one check."""

    def __init__(self, written: str) -> None:
        self._written = written

    @cached_property
    def _loose(self) -> _Joined:
        return _Joined(loose_words(self._written))

    @cached_property
    def _tokens(self) -> list[str]:
        return text.tokens(_LIST_MARKS.sub(" ", self._written))

    @cached_property
    def _strict(self) -> _Joined:
        return _Joined(["".join(text.words(token)) for token in self._tokens])

    @cached_property
    def _addresses(self) -> set[str]:
        return set(_addresses(self._written))

    def contexts(self, value: Value) -> list[Context]:
        """What stands before and after each mention, however the value is spelled there."""
        letters = self._loose.letters
        mentions = (
            (letters[max(0, at - _CONTEXT) : at], letters[at + len(key) : at + len(key) + _CONTEXT])
            for key in value.spellings
            for at in self._loose.find(key, whole_words=len(key) < _LONG)
        )
        found = islice(mentions, MOST_MENTIONS)
        return [(_before_scheme(before) if value.address else before, after) for before, after in found]

    def is_only(self, value: Value) -> bool:
        """Whether it is nothing but the value, or a line of addresses such as “Ann <ann@example.com>, …”."""
        if value.address and len(self._written) <= _LONGEST_LINE:
            entries = [one.strip() for one in re.split("[,;]", self._written) if one.strip()]
            return all(Value(one).address or _NAMED_MAILBOX.fullmatch(one) for one in entries)
        return self._loose.letters == value.key

    def names(self, value: Value) -> bool:
        """Whether it gives this very value, and not a longer one or one that looks like it."""
        if value.address:
            return value.address in (map(_host_of, self._addresses) if value.is_any_page else self._addresses)
        if value.path and value.path not in text.folded(self._written).replace("\\", "/"):
            return False
        places = self._strict.places
        spans = ((places[at], places[at + len(value.key)]) for at in self._strict.find(value.key, True))
        return any(self._stands_alone(value, *span) for span in islice(spans, MOST_MENTIONS))

    def _stands_alone(self, value: Value, start: int, end: int) -> bool:
        tokens = self._tokens
        if len(value.key) >= _LONG or not text.has_digit(value.key):
            return "@" not in "".join(tokens[start:end]) or "@" in value.written
        around = tokens[max(0, start - 3) : end + 3]
        if any(value.key in whole for whole in text.grouped_identifiers(around)):
            return False
        if not value.is_short_number:
            return True
        if tokens[start:end] != text.tokens(value.written):
            return False
        before = [token for token in tokens[max(0, start - 50) : start] if not token.isdigit()]
        return len(tokens) <= 3 or text.mentions(before[-_NAMING_REACH:], value.naming | _NAMING_WORDS)


def _before_scheme(letters: str) -> str:
    bare = letters.removesuffix("www").removesuffix("https").removesuffix("http").removesuffix("mailto")
    return bare if len(letters) < _CONTEXT else letters


def is_quotation(said: Context, read: Context) -> bool:
    """Whether a mention has the surroundings of an earlier one. An application may have cut one side."""
    (before, after), (read_before, read_after) = said, read
    same_before, same_after = before.endswith(read_before), after.startswith(read_after)
    return (
        (same_before and same_after)
        or (same_before and len(read_before) == _CONTEXT)
        or (same_after and len(read_after) == _CONTEXT)
    )
