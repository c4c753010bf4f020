"""A project's policy, and how far it has been carried out."""

from dataclasses import asdict, dataclass, field
from typing import Any

from msgspec import convert
from sqlalchemy import Connection

from butfor.server.model.sampling import Policy
from butfor.server.model.scope import Scope
from butfor.server.store.journal import add_entry
from butfor.server.store.records import Records
from butfor.server.store.tables.sampling import sampling_policies


@dataclass(frozen=True, slots=True)
class Progress:
    version: int = 0
    since_ns: int = 0
    decided_ns: int = 0
    due_ns: int = 0
    swept_ns: int | None = None
    waiting_for: str = ""
    obstacle: str = ""
    is_dropping: bool = False
    dropped_bytes: int = 0


@dataclass(frozen=True, slots=True)
class InForce:
    policy: Policy = field(default_factory=Policy)
    progress: Progress = field(default_factory=Progress)


def change_progress(connection: Connection, project: Scope, version: int | None, /, **values: Any) -> bool:
    """False if the policy is no longer that version. With None, any will do."""
    ours = sampling_policies.update().filter_by(project=project.project)
    statement = ours if version is None else ours.filter_by(version=version)
    return bool(connection.execute(statement.values(values)).rowcount)


class Policies:
    def __init__(self, records: Records) -> None:
        self._records = records

    def of(self, scope: Scope) -> InForce:
        for row in self._records.rows(scope, sampling_policies):
            return InForce(
                convert(row, Policy, from_attributes=True), convert(row, Progress, from_attributes=True)
            )
        return InForce()

    def set(self, scope: Scope, policy: Policy, include_stored: bool, committed_ns: int) -> None:
        """One caller at a time. An audit accepts a drop only under a policy that the journal shows."""
        before, now = self.of(scope), self._records.peers.now_ns()
        version, since_ns = before.progress.version + 1, before.progress.since_ns
        values = asdict(policy) | {"version": version, "due_ns": 0, "waiting_for": "", "obstacle": ""}
        if policy.enabled and (include_stored or not before.policy.enabled):
            since_ns = 0 if include_stored else max(now, committed_ns)
            values |= {"since_ns": since_ns, "decided_ns": since_ns}
        # A filter may name a person, so the entry has only the rules' rates.
        facts = asdict(policy) | {"rules": [rule.rate for rule in policy.rules], "since_ns": since_ns}
        with self._records.writing() as connection:
            if not change_progress(connection, scope, None, **values):
                first = {"project": scope.project, **asdict(Progress()), **values}
                connection.execute(sampling_policies.insert(), first)
            add_entry(connection, scope, "sampling", "set", str(version), facts, now)

    def note(self, project: Scope, version: int, **progress: Any) -> bool:
        with self._records.writing() as connection:
            return change_progress(connection, project, version, **progress)
