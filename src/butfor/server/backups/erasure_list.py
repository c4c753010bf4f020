"""What a restore must not undo: erasures, legal holds, and access that was taken away.

It is made of columns that are never encrypted, so a data folder gives it without its key. It names nobody.
"""

import hashlib
import json
import sqlite3
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import msgspec
from sqlalchemy import Connection, NullPool, create_engine, func, select
from sqlalchemy.exc import DBAPIError, NoResultFound

from butfor.contract.formats import too_new
from butfor.server.store.folder import RECORDS, require_readable
from butfor.server.store.tables import installation_keys
from butfor.server.store.tables.access import api_keys
from butfor.server.store.tables.backups import erasure_notes
from butfor.server.store.tables.people import people
from butfor.server.store.tables.privacy import erasures, held_traces, holds, tombstones

FORMAT = 1

Step = Annotated[int, msgspec.Meta(ge=0, le=10**7)]


class BadListError(Exception):
    pass


@dataclass(slots=True)
class ListedErasure:
    id: str
    subjects: list[str]
    tenant: str
    requested_ns: int
    requested_by: str
    step: Step | None
    note: bytes | None
    marks: list[str] = field(default_factory=list)  # its tombstones


@dataclass(slots=True)
class ListedHold:
    id: str
    placed_ns: int
    placed_by: str
    released_ns: int | None
    released_by: str | None
    traces: list[str] = field(default_factory=list)


@dataclass(slots=True)
class ListedProject:
    erasures: list[ListedErasure] = field(default_factory=list)
    holds: list[ListedHold] = field(default_factory=list)
    revoked_keys: dict[str, int] = field(default_factory=dict)  # when each was


@dataclass(slots=True)
class ErasureList:
    format: int
    installation: str
    taken_at: Annotated[datetime, msgspec.Meta(tz=True)]
    projects: dict[str, ListedProject]
    closed_accounts: dict[str, int]  # when each was disabled or removed
    checksum: str = ""


def _checksum(listed: ErasureList) -> str:
    """It covers every field, so a further one takes a new FORMAT."""
    same = replace(listed, taken_at=listed.taken_at.astimezone(UTC), checksum="")
    return hashlib.sha256(msgspec.json.encode(same, order="sorted")).hexdigest()


def _projects(connection: Connection) -> dict[str, ListedProject]:
    projects: dict[str, ListedProject] = defaultdict(ListedProject)
    marks, traces = defaultdict(list), defaultdict(list)
    for stone in connection.execute(select(tombstones)):
        marks[stone.project, stone.erasure].append(stone.mark)
    for pin in connection.execute(select(held_traces)):
        traces[pin.project, pin.hold].append(pin.trace)
    its_note = (erasure_notes.c.project == erasures.c.project) & (erasure_notes.c.erasure == erasures.c.id)
    asked = erasures.c["project", "id", "subjects", "tenant", "requested_ns", "requested_by"]
    noted = select(*asked, *erasure_notes.c["step", "note"]).outerjoin_from(erasures, erasure_notes, its_note)
    for project, *fields in connection.execute(noted.order_by(erasures.c.requested_ns)):
        projects[project].erasures.append(erasure := ListedErasure(*fields))
        erasure.marks = marks[project, erasure.id]
    placed = holds.c["project", "id", "placed_ns", "placed_by", "released_ns", "released_by"]
    for project, *fields in connection.execute(select(*placed)):
        projects[project].holds.append(hold := ListedHold(*fields))
        hold.traces = traces[project, hold.id]
    revoked = select(*api_keys.c["project", "id", "revoked_ns"]).where(api_keys.c.revoked_ns.is_not(None))
    for project, key_id, revoked_ns in connection.execute(revoked):
        projects[project].revoked_keys[key_id] = revoked_ns
    return dict(projects)


def read_list(connection: Connection) -> ErasureList:
    """The connection must see one moment."""
    installation = select(installation_keys.c.id).where(installation_keys.c.purpose == "subjects")
    closed_ns = func.coalesce(people.c.disabled_ns, people.c.removed_ns)
    closed = select(people.c.id, closed_ns).where(closed_ns.is_not(None))
    listed = ErasureList(
        format=FORMAT,
        taken_at=datetime.now(UTC),
        installation=connection.execute(installation).scalar_one(),
        projects=_projects(connection),
        closed_accounts={row[0]: row[1] for row in connection.execute(closed)},
    )
    return replace(listed, checksum=_checksum(listed))


def list_in_folder(data_dir: Path) -> ErasureList:
    """A server may be running on it."""
    require_readable(data_dir, with_engine=False)
    address = f"{(data_dir / RECORDS).resolve().as_uri()}?mode=ro"
    engine = create_engine(
        "sqlite://", creator=lambda: sqlite3.connect(address, uri=True), poolclass=NullPool
    )
    try:
        with engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            return read_list(connection)
    except (DBAPIError, NoResultFound) as error:
        cause = error.orig if isinstance(error, DBAPIError) else "it is empty"
        raise BadListError(f"The erasures cannot be read from {data_dir / RECORDS}: {cause}.") from None


def parse_list(text: bytes) -> ErasureList:
    try:
        document = json.loads(text)
        if (found := document["format"]) > FORMAT:
            raise BadListError(too_new("The list of erasures", found, FORMAT))
        listed = msgspec.convert(document, ErasureList)
    except (ValueError, LookupError, TypeError, RecursionError):
        raise BadListError(
            "That is not a whole list of erasures. `butfor backup --erasures-only` saves one."
        ) from None
    if listed.checksum != _checksum(listed):
        raise BadListError("The list of erasures is damaged: it does not match its checksum.")
    return listed
