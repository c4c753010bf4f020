"""What this process has rendered, and which of it a model call was given."""

import os
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

REMEMBERED_TEXTS = 20_000
REMEMBERED_VERSIONS = 256
# A shorter text would turn up by chance within another, so it counts only as a whole message.
SHORTEST_EMBEDDED = 20


class Stamp(NamedTuple):
    name: str
    attributes: tuple[tuple[str, str], ...]


class Rendering(NamedTuple):
    stamp: Stamp
    texts: tuple[str, ...]  # of the messages in which the template has words of its own


class Renderings:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        # By a text's hash: the stamps that it stands for, and its places among how many texts.
        self._places: OrderedDict[int, dict[Stamp, set[tuple[int, int]]]] = OrderedDict()
        self._latest: OrderedDict[Stamp, Rendering] = OrderedDict()
        self.is_empty = True

    def add(self, rendering: Rendering) -> None:
        stamp, texts = rendering
        with self.lock:
            self.is_empty = False
            for place, text in enumerate(texts):
                stamps = self._places[hash(text)] = self._places.pop(hash(text), {})
                stamps.setdefault(stamp, set()).add((place, len(texts)))
            self._latest[stamp] = rendering
            self._latest.move_to_end(stamp)
            while len(self._places) > REMEMBERED_TEXTS:
                self._places.popitem(last=False)
            if len(self._latest) > REMEMBERED_VERSIONS:
                self._latest.popitem(last=False)

    def given_whole(self, texts: Iterable[str], nearby: Sequence[Rendering]) -> list[Stamp]:
        """Those of which every text is one of these."""
        return self._distinct(self._whole(set(texts)), nearby)

    def given_in(self, texts: Collection[str], nearby: Sequence[Rendering]) -> list[Stamp]:
        """Also those to which code has added. `nearby` are the calling thread's or task's, oldest first."""
        whole, joined = set(texts), "\0".join(texts)
        with self.lock:
            known = dict.fromkeys([*self._latest.values(), *nearby])
        embedded = [
            one
            for one in known
            if one.texts
            and all(
                text in whole or (len(text) >= SHORTEST_EMBEDDED and text in joined) for text in one.texts
            )
        ]
        return self._distinct([*self._whole(whole), *embedded], nearby)

    def _whole(self, texts: set[str]) -> list[Rendering]:
        found: dict[tuple[Stamp, int], dict[int, str]] = defaultdict(dict)
        with self.lock:
            for text in texts:
                if stamps := self._places.get(hash(text)):
                    self._places.move_to_end(hash(text))
                    for stamp, places in stamps.items():
                        for place, count in places:
                            found[stamp, count][place] = text
        return [
            Rendering(stamp, tuple(at[place] for place in range(count)))
            for (stamp, count), at in found.items()
            if len(at) == count
        ]

    def _distinct(self, found: list[Rendering], nearby: Sequence[Rendering]) -> list[Stamp]:
        """Versions and prompts share wording. The fullest match is the one used, and then the nearest."""
        with self.lock:
            lately = [*self._latest, *(one.stamp for one in nearby)] if len(found) > 1 else []
        ranks = {stamp: rank for rank, stamp in enumerate(lately)}
        chosen: dict[str, Rendering] = {}
        for one in sorted(found, key=lambda one: (-sum(map(len, one.texts)), -ranks.get(one.stamp, -1))):
            explained = [text for other in chosen.values() for text in other.texts]
            if not all(any(text in other for other in explained) for text in one.texts):
                chosen.setdefault(one.stamp.name, one)
        return [one.stamp for one in chosen.values()]


RENDERINGS = Renderings()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=RENDERINGS.lock.acquire,
        after_in_parent=RENDERINGS.lock.release,
        after_in_child=RENDERINGS.lock.release,
    )
