"""One request's way through a project's policy."""

from collections.abc import Callable
from dataclasses import replace

from butfor.server.capture import lookups
from butfor.server.capture.door import Door
from butfor.server.capture.kept import Keepsake
from butfor.server.capture.lookups import Needs
from butfor.server.capture.mapped import alias_context, apply_to_mapped
from butfor.server.capture.observed import apply_to_observation
from butfor.server.model.capture import stand_in
from butfor.server.model.raw import Origin, RawLog, RawSpan
from butfor.server.model.span import Span
from butfor.server.model.task import Observation


class Intake:
    """Call `begin` before each record, and `finish` before the rows are written."""

    def __init__(self, door: Door, needs: Needs, save: Callable[[list[Keepsake]], None]) -> None:
        self._door = door
        self._needs = needs
        self._save = save
        self._keepsakes: dict[tuple[str, str], Keepsake] = {}
        self.begin = door.begin

    def origin(self, origin: Origin) -> Origin:
        return self._door.origin(origin)

    def file(self, data: bytes) -> bytes | str:
        """The file as it may be stored, or the text that stands in for it."""
        door = self._door
        keep, limit = door.rules.keeps["media"], door.rules.policy.limits.media_bytes
        if keep != "store":
            door.note("media", "digested" if keep == "digest" else "dropped")
            return stand_in(door.rules.keyring.digest(data) if keep == "digest" else "")
        if limit and len(data) > limit:
            door.note("media", "dropped")
            return stand_in(f"a file of {len(data)} bytes")
        try:
            return str(door.scrubbed(data.decode(), "")).encode()
        except UnicodeDecodeError:
            return data

    def mark_of_file(self, data: bytes) -> str:
        return self._door.rules.keyring.mark("file", data)

    def span(self, raw: RawSpan, span: Span, serialised: bytes) -> None:
        """Changes both."""
        door = self._door
        need = self._needs.of(span) if self._needs else None
        facts = lookups.facts_of(raw, span, need) if need else {}
        real = replace(span) if self._needs else span
        door.look_over(serialised, raw.origin)
        alias_context(door, span)
        door.span(raw, span.kind)
        apply_to_mapped(door, raw, span)
        if notes := door.notes():
            raw.attributes |= notes
            span.details |= notes
        if need:
            stored = lookups.facts_of(raw, span, need) if facts and notes else facts
            taken = {root: value for root, value in facts.items() if value != stored.get(root)}
            ids = lookups.replaced(lookups.own_ids(real, need), lookups.own_ids(span, need))
            self._keep(lookups.keepsake(door.rules.keyring, span, need, taken, ids))
        if self._needs and notes:
            self._keep_context(real, span)

    def _keep(self, keepsake: Keepsake) -> None:
        self._keepsakes.setdefault((keepsake.trace_id, keepsake.slot), keepsake)

    def _keep_context(self, real: Span, span: Span) -> None:
        stored_ids = self._needs.context(span)
        for name, value in self._needs.context(real).items():
            if (stored := stored_ids.get(name, value)) != value:
                slot = self._door.rules.keyring.mark("context", stored.encode())
                self._keep(Keepsake(span.trace_id, slot, ids={stored: value}, user_id=span.user_id))

    def log(self, log: RawLog, serialised: bytes) -> None:
        self._door.look_over(serialised, log.origin)
        self._door.event(log.event, "llm")
        log.event.attributes |= self._door.notes()

    def observation(self, observation: Observation) -> Observation:
        return apply_to_observation(self._door, observation)

    def identifier(self, value: str, name: str) -> str:
        """As the attribute of that name would be stored."""
        self._door.begin()
        return self._door.stored_id(value, name)

    def message(self, text: str) -> str:
        """What a user wrote outside any span. Empty where messages are not stored."""
        door = self._door
        door.begin()
        if door.rules.keeps["messages"] != "store":
            return ""
        return door.limited(door.scrubbed(text, ""), "messages") or ""

    def finish(self) -> None:
        self._save(list(self._keepsakes.values()))
