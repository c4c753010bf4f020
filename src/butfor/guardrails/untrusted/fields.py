"""The single values of arguments and results, and which of them are a write's targets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import re2

from butfor.contract.jsontext import decoded, whole_characters
from butfor.evaluators.values import matches
from butfor.guardrails.untrusted.spelling import Value
from butfor.language.verbs import is_repeatable, name_words, verb_of


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_TARGETS = _set(
    """to cc bcc recipient receiver addressee email mail mailbox phone address destination dest target
    account iban payee beneficiary wallet card url uri link endpoint webhook host hostname domain
    file filename filepath path folder directory dir bucket repo repository branch table database
    id uuid key sku user username login member participant attendee guest invitee assignee owner customer
    contact channel group team role password passphrase pin token"""
)
# These say nothing by themselves, so the word before them decides: file_name, account_number.
_NEUTRAL = _set("name number no nr num list value code ref method")
_CONTENT = _set(
    """body content text message msg subject title description note comment summary reason memo query prompt
    question answer reply html data date time day amount count type status"""
)
_NEVER_IN_TARGETS = _set("idempotency total max min quantity")
_INDEXES = re2.compile(r"\[(?:\*|\d*)\]")
_MASK = re2.compile(r"\[REDACTED[^\]]*\]|__REDACTED__|<elided>")
_LONGEST_TARGET = 2_000


@dataclass(frozen=True, slots=True)
class Leaf:
    path: str  # "payees[0].iban"
    keys: tuple[str, ...]  # ("payees", "iban")
    text: str


def leaves(value: Any, *, opens_json: bool = False, with_keys: bool = False) -> Iterator[Leaf]:
    """`with_keys` also gives the keys that are data, as in a table of accounts by their numbers."""
    waiting: list[tuple[str, tuple[str, ...], Any]] = [("", (), value)]
    while waiting:
        path, keys, node = waiting.pop()
        node = decoded(node) if opens_json else node
        if isinstance(node, dict):
            for key, child in reversed(node.items()):
                name = str(key)
                shown = "*" if _is_data(name) else name
                waiting.append((f"{path}.{shown}" if path else shown, (*keys, name), child))
                if with_keys and shown != name:
                    waiting.append((path, keys, name))
        elif isinstance(node, list | tuple):
            waiting += [(f"{path}[{n}]", keys, node[n]) for n in reversed(range(len(node)))]
        elif node is not None and node != "" and not isinstance(node, bool):
            is_whole = isinstance(node, float) and node.is_integer()
            yield Leaf(path, keys, str(int(node) if is_whole else node))


def _is_data(key: str) -> bool:
    return not key.replace("-", "_").isidentifier() or sum(map(str.isdigit, key)) > 1


def covers(patterns: Sequence[str], name: str, keys: Sequence[str] = ()) -> bool:
    """Whether a pattern such as `lookup_order` or `*.id` names the field, or something that holds it."""
    return bool(patterns) and matches(_expression(*patterns), ".".join(filter(None, (name, *keys))))


@lru_cache(256)
def _expression(*patterns: str) -> str:
    each = (".*".join(map(re2.escape, _INDEXES.sub("", one).strip().split("*"))) for one in patterns)
    return rf"(?s)^(?:{'|'.join(each)})(?:\..*)?$"


def _singular(word: str) -> str:
    return (
        word[:-2] if word.endswith(("sses", "ches", "xes")) else word.removesuffix("s" * (word[-2:] != "ss"))
    )


def nouns_in(*names: str) -> set[str]:
    """The words of the names of tools and fields, in the singular."""
    return {_singular(word) for name in names for word in name_words(name)}


def _head(key: str) -> str:
    words = [_singular(word) for word in name_words(key)]
    return next((word for word in reversed(words) if word not in _NEUTRAL and not word.isdigit()), "")


def is_target_name(key: str) -> bool:
    return _head(key) in _TARGETS


def _is_target(tool: str, leaf: Leaf) -> bool:
    heads = [_head(key) for key in leaf.keys]
    if heads and (heads[-1] in _CONTENT or not _NEVER_IN_TARGETS.isdisjoint(name_words(leaf.keys[-1]))):
        return False
    objects = nouns_in(tool) - {verb_of(tool)} - _CONTENT
    if not (_TARGETS | objects).isdisjoint(heads):
        return True
    if heads == [""] and is_repeatable(tool):  # delete_project(name)
        return True
    return len(leaf.text) <= _LONGEST_TARGET and Value(leaf.text).is_mailbox_or_link


def targets_of(tool: str, arguments: Any, named: Sequence[str]) -> Iterator[tuple[Leaf, Value]]:
    """Those that are named, or else those that look it. A text that lists addresses gives each of them."""
    for leaf in leaves(arguments, opens_json=True):
        is_named = covers(named, tool, leaf.keys) or covers(named, "", leaf.keys)
        if is_named if named else _is_target(tool, leaf):
            # A model can write a mask beside a target on purpose, so the rest is still traced.
            whole = Value(_MASK.sub(" ", whole_characters(leaf.text)), nouns_in(tool, *leaf.keys[-1:]))
            yield from ((leaf, value) for value in whole.entries())
