"""The table `passages`: what the rows of a conversation share, stored once."""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from itertools import pairwise
from typing import Any

from msgspec import json

from butfor.server.model.scope import Scope
from butfor.server.store import histories
from butfor.server.store.batches import in_batches
from butfor.server.store.cursors import Cursors
from butfor.server.store.cutting import Passage
from butfor.server.store.engine import Engine
from butfor.server.store.histories import REFERENCE_MARK, Columns, Key
from butfor.server.store.peers import Peers
from butfor.server.store.query import Query
from butfor.server.store.words import words_beyond_ascii

REFERENCE = f"concat('{REFERENCE_MARK}', toString(conversation), '.', toString(id))"

_COLUMNS = ("project", "conversation", "id", "epoch", "members", "names", "text", "ahead", "extra_words")
_ARE_KEPT, _EPOCH = "passages.are_kept", "passages.epoch"  # cursors. The epoch is odd during a collection
_PASSAGES_A_LOOK = 2_000_000
_PASSAGES_A_SCAN = 200_000
_PASSAGES_A_DELETE = 200_000

_encode = json.Encoder().encode

_Put = tuple[Mapping[Key, Passage], Future[None]]


def _numbers(values: Iterable[int]) -> str:
    """As so many literals, they would cost far more to parse."""
    return f"CAST('[{','.join(f'{one:d}' for one in set(values))}]', 'Array(UInt64)')"


def _among(keys: Collection[Key]) -> str:
    conversations, ids = zip(*keys, strict=True)
    return f"conversation IN {_numbers(conversations)} AND id IN {_numbers(ids)}"


def _read(engine: Engine, scope: Scope, groups: Collection[Key]) -> dict[Key, Passage]:
    query = Query(engine, scope)
    ids = f"SELECT arrayJoin(arrayPushBack(members, id)) {query.passages(_among(groups))}"
    source = query.passages(f"conversation IN {_numbers(key[0] for key in groups)}", f"id IN ({ids})")
    return {
        (conversation, passage_id): Passage(text.encode(), names=names.encode(), members=members)
        for conversation, passage_id, text, names, members in query.rows(
            f"SELECT conversation, id, text, names, members {source}"
        )
    }


def _joined(left: Columns, groups: Sequence[Key], stored: Mapping[Key, Passage]) -> Columns:
    try:
        passages = [stored[group[0], member] for group in groups for member in stored[group].members]
    except KeyError:
        return histories.without_layout(left)
    return histories.joined(left, passages)


def with_histories(
    engine: Engine, scope: Scope, columns: Sequence[str], found: Iterable[Sequence[Any]]
) -> Iterator[Sequence[Any]]:
    """Rows of `spans` as they were sent. One query serves all, and each is filled when its turn comes."""
    rows, blobs = list(found), columns.index("blobs")
    places = [columns.index(name) for name in Columns._fields]
    wanted = {key for row in rows if row[blobs] for key in histories.referred_to(row[blobs])}
    stored = _read(engine, scope, wanted) if wanted else {}
    for row in rows:
        if wanted and (groups := histories.referred_to(row[blobs])):
            whole = _joined(Columns(*(row[place].encode() for place in places)), groups, stored)
            filled = list(row)
            for place, column in zip(places, whole, strict=True):
                filled[place] = column.decode()
            yield filled
        else:
            yield row


def groups_with(query: Query, condition: str) -> str:
    """A query for the references that lead to a passage which meets the condition."""
    meeting = query.passages(condition)
    source = query.passages(
        f"conversation IN (SELECT conversation {meeting})", f"arrayJoin(members) IN (SELECT id {meeting})"
    )
    return f"SELECT DISTINCT {REFERENCE} AS reference {source}"


class PassageStore:
    def __init__(self, engine: Engine, cursors: Cursors, peers: Peers) -> None:
        self._engine, self._cursors, self._peers = engine, cursors, peers
        self._joining, self._writing = threading.Lock(), threading.Lock()
        self._waiting: defaultdict[str, list[_Put]] = defaultdict(list)  # by project

    def are_kept(self, scope: Scope) -> bool:
        return bool(self._cursors.get(scope, _ARE_KEPT))

    def put(self, scope: Scope, passages: Mapping[Key, Passage]) -> None:
        """Stores durably those that are new. Callers that have to wait for an insert share the next."""
        if not passages:
            return
        done: Future[None] = Future()
        with self._joining:
            self._waiting[scope.project].append((passages, done))
        with self._writing:
            if not done.done():
                with self._joining:
                    puts = self._waiting.pop(scope.project)
                self._write_for(scope, puts)
        done.result()

    def _write_for(self, scope: Scope, puts: Sequence[_Put]) -> None:
        try:
            self._write(scope, {key: one for passages, _ in puts for key, one in passages.items()})
        except BaseException as error:
            for _, done in puts:
                done.set_exception(error)
        else:
            for _, done in puts:
                done.set_result(None)

    def _write(self, scope: Scope, passages: dict[Key, Passage]) -> None:
        if not self.are_kept(scope):
            self._cursors.set(scope, _ARE_KEPT, 1)
        epoch, query = self._cursors.get(scope, _EPOCH), Query(self._engine, scope)
        will_stay = f"epoch >= {query.integer(epoch if epoch % 2 else 0)}"
        for row in query.rows(f"SELECT conversation, id {query.passages(_among(passages), will_stay)}"):
            passages.pop((row[0], row[1]), None)
        lines = []
        for key, (text, ahead, names, members) in passages.items():
            texts = names.decode(), text.decode(), ahead.decode(), words_beyond_ascii(text + ahead)
            lines.append(_encode((scope.project, *key, epoch, members, *texts)))
        if lines:
            self._engine.insert("passages", _COLUMNS, b"\n".join(lines))

    def _ranges(self, scope: Scope, passages_each: int) -> list[str]:
        """Of conversations, to bound a query's time and memory."""
        query = Query(self._engine, scope)
        count = query.rows(f"SELECT count() {query.passages()}")[0][0] // passages_each + 1
        starts = (2**64 * number // count for number in range(count + 1))
        return [f"BETWEEN {start:d} AND {end - 1:d}" for start, end in pairwise(starts)]

    def matching(self, scope: Scope, pattern: str) -> Iterator[set[str]]:
        """Reads them all. Each step gives references that lead to a passage which has the pattern."""
        for between in self._ranges(scope, _PASSAGES_A_SCAN) if self.are_kept(scope) else ():
            query = Query(self._engine, scope)
            has_it = f"conversation {between} AND match(concat(names, text, ahead), {query.text(pattern)})"
            yield {row[0] for row in query.rows(groups_with(query, has_it))}

    def delete_unused(self, project: Scope, drain: Callable[[], object]) -> None:
        """`drain` must wait for the rows of every passage that any process put before it is called.

        While the epoch is odd, a `put` writes again what it finds from an earlier one, and that copy stays.
        """
        if not self.are_kept(project):
            return
        with self._peers.lock(f"passages.collecting/{project.project}"):
            before = self._cursors.get(project, _EPOCH)
            if not (before % 2 or any(self._unused(project))):
                return
            self._cursors.set(project, _EPOCH, epoch := before + 1 + before % 2)
            self._engine.await_alterations()
            drain()
            ours = f"project = {{project:String}} AND epoch < {epoch:d}"
            for unused in self._unused(project):
                for batch in in_batches(unused, _PASSAGES_A_DELETE):
                    deletion = f"(DELETE WHERE {ours} AND {_among(batch)})"
                    self._engine.alter("passages", [deletion], {"project": project.project})
            self._cursors.set(project, _EPOCH, epoch + 1)

    def _unused(self, project: Scope) -> Iterator[list[Key]]:
        query = Query(self._engine, project)
        for between in self._ranges(project, _PASSAGES_A_LOOK):
            in_range = f"conversation {between}"
            its_group = f"toUInt64OrZero(substringIndex(substring(named, 2), '.', 1)) {between}"
            named = f"SELECT arrayJoin(blobs) AS named {query.spans('notEmpty(blobs)', its_group)}"
            groups = query.passages(in_range, "notEmpty(members)", f"{REFERENCE} IN ({named})")
            used = f"SELECT arrayJoin(arrayPushBack(members, id)) {groups}"
            found = query.rows(f"SELECT conversation, id {query.passages(in_range, f'id NOT IN ({used})')}")
            yield [(row[0], row[1]) for row in found]
