"""Words in any script, for an index that only splits on ASCII punctuation and only lowers ASCII letters.

Plain ASCII text is indexed where it is stored. Any other word is stored a second time, folded, in the
column `extra_words`, and a search folds its terms in the same way.
"""

import re
import string
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import re2

from butfor.contract.jsontext import whole_characters
from butfor.contract.normal_forms import normalized

MAX_TOKENS = 64  # the most that one call of hasAllTokens takes

# Scripts that are written without spaces, or that attach particles to words: each character is a token.
_UNSPACED = re2.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]"
)
# Marks that people leave out when they type: Latin, Greek and Cyrillic accents, Hebrew and Arabic vowels.
_OPTIONAL_MARKS = (range(0x300, 0x370), range(0x591, 0x5C8), range(0x64B, 0x660))
_JSON_PUNCTUATION = str.maketrans(dict.fromkeys("\"',{}[]\\", " "))
_ASCII_PUNCTUATION = str.maketrans(dict.fromkeys(string.punctuation + "\x7f", " "))
_TERM = re2.compile(r'"[^"]*"|[^\s"]+')
_WINDOWS_PATH = re2.compile(rb'\b[A-Za-z]:\\\\[^\s"]*(?: [^\s"\\]+\\[^\s"]*)*')
_RARE_ESCAPE = re.compile(rb"\\[u/f\\]")
_WORD_GAP = r"[^a-z0-9\x{80}-\x{10FFFF}]+"


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = folded = self._fold(chr(code))
        return folded

    @staticmethod
    def _fold(character: str) -> str:
        category = unicodedata.category(character)
        if character.isascii():
            return " " if category == "Cc" else character.lower()
        if category == "Pd" and character not in "–—―":
            return "-"
        if category == "Cf":
            return ""
        if category[0] not in "LNM":
            return " "
        if _UNSPACED.match(character):
            return f" {character} "
        letters = unicodedata.normalize("NFD", character.casefold())
        return "".join(c for c in letters if not any(ord(c) in marks for marks in _OPTIONAL_MARKS))


_folding = _Folding()


def _fold(text: str) -> str:
    return normalized("NFKC", text).translate(_folding)


def _pieces(serialised: bytes) -> list[str]:
    """The runs of text between spaces in JSON, which may itself hold JSON. Rarer escapes stay in them."""
    text = serialised.decode()
    while "\\\\" in text:
        text = text.replace("\\\\", "\\")
    for gap in ("\\n", "\\t", "\\r", *"\"',{}[]"):
        text = text.replace(gap, " ")
    return list(dict.fromkeys(text.split()))


def _words(pieces: Iterable[str]) -> str:
    text = " ".join(pieces).replace("\\/", "/").replace("\\f", " ")
    if "\\u" in text:
        text = text.replace("\\u", "\0").replace("\\", " ").replace("\0", "\\u")
        text = whole_characters(text.encode("raw_unicode_escape").decode("raw_unicode_escape", "replace"))
    return _fold(text.replace("\\", " "))


def _words_of_paths(serialised: bytes) -> str:
    """In a Windows path, the first letter of `temp` or `reports` looks like an escape."""
    paths = _WINDOWS_PATH.findall(serialised) if b":\\\\" in serialised else ()
    return " " + _fold(b" ".join(paths).decode().replace("\\", " ")) if paths else ""


def words_beyond_ascii(serialised: bytes) -> str:
    """Those too that an escape hides, as where a sender escapes every slash or angle bracket."""
    escape = serialised.find(b"\\")
    if serialised.isascii() and (escape < 0 or not _RARE_ESCAPE.search(serialised, escape)):
        return ""
    paths = _words_of_paths(serialised)
    if serialised.isascii() and not (b"\\u" in serialised or b"\\/" in serialised or b"\\f" in serialised):
        return paths
    pieces = _pieces(serialised)
    return _words(piece for piece in pieces if not piece.isascii() or "\\" in piece.rstrip("\\")) + paths


def all_words(serialised: bytes) -> str:
    """For a value that the index does not read where it is stored."""
    return _words(_pieces(serialised)) + _words_of_paths(serialised)


@dataclass(frozen=True, slots=True)
class Term:
    """A row matches when it has all the tokens and, if there is a pattern, its words match that."""

    tokens: list[str]
    pattern: str | None


def search_terms(text: str) -> list[Term]:
    terms = []
    for term in _TERM.findall(" ".join(text.split())):
        # The neighbours of a word beyond ASCII are not kept beside it, so such a phrase is just its words.
        for part in [term] if term.isascii() else term.split():
            words = [
                word.strip(string.punctuation) for word in _fold(part).translate(_JSON_PUNCTUATION).split()
            ]
            if any(words):
                terms.append(_term([word for word in words if word]))
    return terms


def _term(words: list[str]) -> Term:
    phrase = " ".join(words)
    tokens = phrase.translate(_ASCII_PUNCTUATION).split()
    pattern = _WORD_GAP.join(re2.escape(word) for word in words)
    if "@" in phrase or any(character in string.digits for character in phrase):
        return Term(tokens, _whole(pattern, joiners={"-", "_", *(set(phrase) & set(".+"))}))
    return Term(tokens, _whole(pattern, joiners=set()) if len(tokens) > 1 else None)


def _whole(pattern: str, joiners: set[str]) -> str:
    """`a-1042` is not found in `a-10425` or `a-1042-b`, but it is in `(a-1042).` and `a-1042 - late`."""
    if not joiners:
        return f"(?:^|[^a-z0-9]){pattern}(?:$|[^a-z0-9])"
    joiner = "".join(f"\\{mark}" for mark in sorted(joiners))
    return f"(?:^|[^a-z0-9{joiner}])[{joiner}]*{pattern}[{joiner}]*(?:$|[^a-z0-9{joiner}])"
