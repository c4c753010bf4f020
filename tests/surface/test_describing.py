"""Changes to a small package, held against its snapshot."""

import sys
from types import ModuleType

import pytest

from surface.describing import Surface
from surface.snapshots import Snapshot

RELEASED = """
from dataclasses import dataclass
from typing import Literal, NamedTuple, Required, TypedDict, Unpack

__all__ = ["Letter", "Lost", "Office", "Stamp", "send", "sort"]

class MailError(Exception): ...
class Lost(MailError, KeyError): ...

class Options(TypedDict, total=False):
    weight: Required[int]
    speed: Literal["slow", "fast"]

@dataclass
class Receipt:
    number: int

@dataclass
class Letter:
    to: str
    text: str = ""

class Stamp(NamedTuple):
    cents: int

class Counter:
    def weigh(self, parcel): ...

class Office:
    def __init__(self):
        self.counter = Counter()
        self._safe = None
    def __enter__(self): ...
    def open(self, hour: "Clock[int]" = 9): ...
    def sweep(self): ...

def send(letter, copies=1, *, signed=False, **options: Unpack[Options]) -> list[Receipt]: ...
def sort(pile, /): ...
"""


@pytest.fixture
def breaks(tmp_path, monkeypatch):
    def snapshot(source):
        monkeypatch.setitem(sys.modules, "mail", mail := ModuleType("mail"))
        exec(source, vars(mail))
        surface = Surface([mail], {mail.Letter}, {mail.Office: {"counter", "open"}}, [mail.Office()])
        return Snapshot(tmp_path / "mail.txt", frozenset(surface.facts()))

    def after(old, new):
        assert old in RELEASED
        snapshot(RELEASED).record()
        return snapshot(RELEASED.replace(old, new)).breaks()

    return after


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (', "sort"]', "]", "no longer: mail.sort()"),
        ("copies=1", "count=1", "no longer: mail.send() takes copies by name"),
        (
            "letter, copies=1",
            "letter, sealed=True, copies=1",
            "no longer: mail.send() takes copies as argument 2",
        ),
        ("copies=1, *,", "*, copies=1,", "no longer: mail.send() takes copies as argument 2"),
        ("letter, copies=1", "letter, /, copies=1", "no longer: mail.send() takes letter by name"),
        ("signed=False", "signed", "newly: mail.send() demands signed"),
        ("signed=False", "signed=False, route", "newly: mail.send() demands route"),
        ("copies=1", "copies=2", "no longer: mail.send() has 1 for copies by default"),
        ('text: str = ""', 'text: str = "Hi"', "no longer: mail.Letter() has '' for text by default"),
        ("def send", "async def send", "no longer: mail.send() is not awaited"),
        ("speed:", "pace:", "no longer: mail.send() takes speed by name"),
        ('"slow", "fast"', '"fast"', "no longer: mail.send() takes 'slow' for speed"),
        ("Options(TypedDict, total=False)", "Options(TypedDict)", "newly: mail.send() demands speed"),
        ("number: int", "serial: int", "no longer: mail.send().number"),
        ('text: str = ""', "text: str", "newly: mail.Letter() demands text"),
        ("cents: int", "cents: int\n    colour: str = ''", "no longer: mail.Stamp unpacks as cents"),
        ("MailError, KeyError", "MailError", "no longer: mail.Lost derives from KeyError"),
        ("self.counter =", "self.desk =", "no longer: mail.Office.counter"),
        ("parcel", "item", "no longer: mail.Office.counter.weigh() takes parcel by name"),
        ("    def open", "    @property\n    def open", "no longer: mail.Office.open()"),
        ("def __enter__", "def _enter", "no longer: mail.Office can open a with block"),
    ],
)
def test_a_break_is_named(breaks, old, new, said):
    assert said in breaks(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("copies=1, *,", "copies=1, sealed=True, *, route=None,"),
        ("*, signed=False,", "signed=False,"),
        ("letter, copies", "letter=None, copies"),
        ("**options: Unpack[Options]", "weight, speed: Literal['slow', 'fast', 'air'] = 'slow'"),
        ("pile, /", "heap, /"),
        ("Receipt", "Slip"),
        ("Counter", "Desk"),
        ("MailError", "PostError"),
        ("number: int", "day: int\n    number: int"),
        ("_safe", "_vault"),
        ("def sweep(self)", "def dust(self, cloth)"),
    ],
)
def test_what_no_program_would_notice_is_no_break(breaks, old, new):
    assert breaks(old, new) == []
