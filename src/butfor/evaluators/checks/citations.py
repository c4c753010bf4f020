"""Which sources an answer names, and whether the run retrieved them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import re2

from butfor.contract.jsontext import whole_characters
from butfor.evaluators.building.seen import has_holes
from butfor.evaluators.checks import base
from butfor.evaluators.checks.answers import NO_ANSWER, unanswered
from butfor.evaluators.checks.base import Check, result
from butfor.evaluators.fields import SpecError, spec_field
from butfor.evaluators.result import Result
from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.evaluators.values import as_text, compiled, counted, listed, matches, shown, values_at

# Code, images, links that lead to no document, and boxes to tick have no group, and so are passed over.
_MARKED = re2.compile(
    r"(?s:```.*?```)|`[^`\n]+`|!\[[^\[\]\n]*\]\([^()]*\)|\[[^\[\]\n]*\]\((?:#|mailto:|tel:)[^()]*\)"
    r"|\[(?:[ xX…]|\.\.\.|sic)\]"
    r"|\[[^\[\]\n]*\]\(((?:[^()\s]|\([^()\s]*\))+)[^()\n]*\)|\[\^([^\[\]\n]{1,200})\]|【([^【】\n]{1,200})】"
    r"|\[([^\[\]\n]{1,200})\]"
)
_INTRODUCED = re2.compile(r"(?i)(?:source|document|doc|reference|ref)s?(?::\s*|\s+#?)(.+)")
_WORD = re.compile(r"[\w-]+")
_LIKE_AN_ID = r"^\S*[\d_./:#-]\S*$"
_IDENTIFIERS = (
    "id",
    "doc_id",
    "document_id",
    "source",
    "url",
    "uri",
    "link",
    "title",
    "name",
    "path",
    "filename",
)


class _Mention(NamedTuple):
    text: str
    is_sure: bool = True  # plain words in brackets may be a title, or a blank such as [Your name]


class _Sources:
    def __init__(self, searches: Sequence[TrajectoryStep]) -> None:
        results = [step.output for step in searches]
        self._names = {name for one in results for name in _names_of_sources(one)}
        self._text = "\n".join(one for one in results if isinstance(one, str))
        self._words = set(_WORD.findall(self._text))
        is_numbered = any(name.isdecimal() for name in self._names)
        self._ranks = 0 if is_numbered else sum(len(one) for one in results if isinstance(one, list))

    def __contains__(self, cited: str) -> bool:
        if cited in self._names:
            return True
        if cited.isdecimal():
            return len(cited) < 10 and 1 <= int(cited) <= self._ranks
        words = _WORD.findall(cited)
        return bool(words) and self._words.issuperset(words) and (words == [cited] or cited in self._text)


@dataclass(frozen=True, kw_only=True)
class Citations(Check):
    type = "citations"
    title = "Citations"
    summary = "The answer cites sources, and each was really retrieved in this run."
    target = "answer"

    min: int = spec_field("integer", "The fewest different sources.", 1)
    pattern: str | None = spec_field(
        "pattern", "Finds citations, in its group. By default [id] and links.", None
    )
    path: str | None = spec_field("path", "Where a JSON answer lists them, such as sources[*].id.", None)
    tools: Sequence[str] | None = spec_field("texts", "Tools whose results count as retrieved.", None)

    def validate(self) -> None:
        if self.pattern is not None and self.path is not None:
            raise SpecError("Give “pattern” or “path”, and not both.", "path")

    def describe(self) -> str:
        least = f"cite at least {counted(self.min, 'source')}, and " if self.min else "cite "
        return f"The answer must {least}only what was retrieved."

    def _mentions(self, answer: Any) -> Iterator[_Mention]:
        if self.path is not None:
            for value in values_at(answer, self.path):
                listing = value if isinstance(value, list) else [value]
                yield from (_Mention(as_text(one)) for one in listing if one is not None)
            return
        for text in map(whole_characters, _texts(answer)):
            for hit in (compiled(self.pattern) if self.pattern else _MARKED).finditer(text):
                groups = hit.groups()
                if self.pattern:
                    yield _Mention(next(filter(None, groups), hit.group()))
                elif any(groups):
                    yield _Mention(next(filter(None, groups)), is_sure=not groups[-1])

    def judge(self, run: Trajectory, expected: Any) -> Result:
        if missing := unanswered(run):
            return missing
        searches = [step for step in run.steps if step.kind == "retrieval"]
        searches += [call for tool in self.tools or () for call in base.calls_of(run, tool)]
        sources = _Sources(searches)
        mentions = (
            one for one in dict.fromkeys(self._mentions(run.output)) if not has_holes(f"[{one.text}]")
        )
        parts = dict.fromkeys(part for one in mentions for part in _parts(one, sources) if part.text)
        unknown = [one for one in parts if one.text not in sources]
        found = len({one.text for one in parts} - {one.text for one in unknown})
        if unknown and (blind := [step for step in searches if "output" in step.unrecorded]):
            return result("unscored", f"What {blind[0].name} returned was not recorded in full.", blind[0])
        is_cut = "output" in run.unrecorded
        # With too few others, the answer fails whether or not the doubtful ones are citations.
        if invented := [one.text for one in unknown if one.is_sure or (found < self.min and not is_cut)]:
            told = f"The answer cites {listed(list(map(shown, invented)))}, which this run did not retrieve."
            return base.failed_if_whole(run, told)
        if is_cut:
            return Result("unscored", NO_ANSWER)
        if unknown:
            doubt = f"{shown(f'[{unknown[0].text}]')} was not retrieved, but may be no citation."
            return Result("unscored", f"{doubt} Give a “pattern” that finds only citations.")
        told = f"The answer cites {counted(found, 'source') if found else 'no source'}"
        if found < self.min:
            return Result("fail", f"{told}, and the fewest allowed is {self.min:,}." if found else f"{told}.")
        return Result("pass", f"{told}, all retrieved." if found else f"{told}.")


def _parts(mention: _Mention, sources: _Sources) -> Iterator[_Mention]:
    """One pair of brackets may hold several, as in [Source 1, Source 2]."""
    text = mention.text.strip()
    pieces = [text] if text in sources or "://" in text else text.replace(";", ",").split(",")
    for piece in map(str.strip, pieces):
        if piece not in sources and (introduced := _INTRODUCED.fullmatch(whole_characters(piece))):
            piece = introduced.group(1)
        yield _Mention(piece, mention.is_sure or matches(_LIKE_AN_ID, piece))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value


def _names_of_sources(value: Any) -> Iterator[str]:
    """What a document merely mentions in its text was not retrieved."""
    if isinstance(value, list):
        for item in value:
            yield from [item] if isinstance(item, str) else _names_of_sources(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, dict | list):
                yield from _names_of_sources(item)
            elif item is not None and str(key).lower() in _IDENTIFIERS:
                yield as_text(item)
