"""Starts a project's remapping, and says how it stands."""

import secrets
import time
from collections.abc import Iterator
from dataclasses import asdict

from butfor.server import dialects
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
from butfor.server.parts import Parts
from butfor.server.privacy.service import Privacy
from butfor.server.remapping import wording
from butfor.server.remapping.job import Remapper
from butfor.server.remapping.model import Remap, RemapChange, RemapOmission, RemappingState, RemapRow
from butfor.server.remapping.stored import Stored
from butfor.server.store.errors import obstacle
from butfor.server.store.journal import add_entry
from butfor.server.store.obstacles import Obstacles
from butfor.server.store.tables.remapping import remappings


class Remapping:
    def __init__(self, parts: Parts, privacy: Privacy) -> None:
        self._parts, self._privacy, self._stores = parts, privacy, parts.stores
        self._obstacles = Obstacles(parts.stores.peers, "remappings")

    def work(self, project: Scope) -> Iterator[None]:
        for remap in Stored(self._stores, project).remaps():
            is_for_a_newer_process = (
                remap.version > dialects.MAPPING_VERSION and not self._stores.peers.is_alone
            )
            if remap.step != "done" and not is_for_a_newer_process:
                try:
                    yield from Remapper(self._parts, self._privacy, project, remap).pieces()
                except Exception as error:
                    self._obstacles.note(remap.id, obstacle(error))
                    raise
                self._obstacles.clear(remap.id)

    def state(self, scope: Scope) -> RemappingState:
        stored = Stored(self._stores, Scope(scope.project, "admin"))
        remaps = {remap.is_dry_run: remap for remap in stored.remaps()}
        latest, dry_run = (
            self._shown(stored, remaps[one]) if one in remaps else None for one in (False, True)
        )
        outdated = stored.count(dialects.MAPPING_VERSION, _gone_through(remaps.get(False)))
        return RemappingState(dialects.MAPPING_VERSION, outdated, latest, dry_run)

    def start(self, scope: Scope, is_dry_run: bool) -> Remap:
        """Asked for again while it runs, it is the same one."""
        project, version = Scope(scope.project, "admin"), dialects.MAPPING_VERSION
        stored = Stored(self._stores, project)
        with self._stores.peers.lock(f"starting a remapping of {scope.project}"):
            remaps = {remap.is_dry_run: remap for remap in stored.remaps()}
            if (running := remaps.get(False)) and running.step != "done" and is_dry_run:
                raise BadQuestionError("A remapping is under way, so a dry run would say nothing that holds.")
            if not (remap := remaps.get(is_dry_run)) or remap.step == "done":
                position, through_ns = _gone_through(running), self._stores.writer.committed_through(project)
                total, now = stored.count(version, position), time.time_ns()
                remap = RemapRow(is_dry_run, secrets.token_hex(6), version, total, through_ns, now)
                remap.position = position
                self._replace(scope, remap)
        return self._shown(stored, remap)

    def _replace(self, scope: Scope, remap: RemapRow) -> None:
        replaced = remappings.c.is_dry_run | (not remap.is_dry_run)
        with self._stores.records.writing() as connection:
            connection.execute(remappings.delete().where(remappings.c.project == scope.project, replaced))
            connection.execute(remappings.insert().values(project=scope.project, **asdict(remap)))
            if not remap.is_dry_run:
                add_entry(connection, scope, "remapping", "request", remap.id, {"version": remap.version})

    def _shown(self, stored: Stored, remap: RemapRow) -> Remap:
        tally = remap.tally
        places, changes = stored.places(set(tally.examples.values())), []
        for difference, spans in sorted(tally.differences.items(), key=lambda item: (-item[1], item[0])):
            place = places.get(tally.examples[difference])
            ids = (place.trace_id, place.span_id) if place and place.trace_id else (None, None)
            changes.append(RemapChange(wording.change(difference), spans, *ids))
        return Remap(
            id=remap.id,
            is_dry_run=remap.is_dry_run,
            version=remap.version,
            step=remap.step,
            total=remap.total if remap.step == "mapping" else tally.read,
            read=tally.read,
            changed=tally.changed,
            changes=changes,
            left=[
                RemapOmission(why, said, tally.left[why])
                for why, said in wording.LEFT.items()
                if why in tally.left
            ],
            obstacle=None if remap.step == "done" else self._obstacles.of(remap.id),
            started_at=moment(remap.started_ns),
            ended_at=moment(remap.ended_ns) if remap.ended_ns else None,
        )


def _gone_through(latest: RemapRow | None) -> int:
    """A row that reads the same as before is not written, and so keeps its older version."""
    is_done = latest and latest.step == "done" and latest.version == dialects.MAPPING_VERSION
    return latest.through_ns if latest and is_done else 0
