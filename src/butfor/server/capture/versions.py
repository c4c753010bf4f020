"""Each project's policies, the newest in force. None is ever removed: old pseudonyms are found by them."""

import time
from dataclasses import dataclass
from datetime import datetime

from butfor.server.capture.policy import Policy
from butfor.server.model.errors import ConflictError
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
from butfor.server.store.by_project import ByProject
from butfor.server.store.records import Records
from butfor.server.store.tables.capture import capture_policies


@dataclass(frozen=True, slots=True)
class PolicyVersion:
    version: int  # 0 is the policy of a project that has saved none
    policy: Policy
    saved_at: datetime | None = None
    saved_by: str | None = None


class PolicyVersions:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._lock = records.peers.lock("capture policies")
        self._known = ByProject(records.peers, capture_policies, self._read)

    def all(self, scope: Scope) -> list[PolicyVersion]:
        """Oldest first, so that each stands at the index of its version."""
        return self._known.of(scope)

    def _read(self, scope: Scope) -> list[PolicyVersion]:
        saved = [
            PolicyVersion(
                row.version, Policy.model_validate(row.policy), moment(row.saved_ns), row.actor or None
            )
            for row in self._records.rows(scope, capture_policies)
        ]
        return [PolicyVersion(0, Policy()), *saved]

    def save(self, scope: Scope, policy: Policy, replaces: int | None) -> PolicyVersion:
        with self._lock:
            current = self.all(scope)[-1]
            if policy == current.policy:
                return current
            if replaces not in (None, current.version):
                raise ConflictError(
                    f"Version {current.version} was saved while you edited version {replaces}. "
                    "Load it, and make your change again."
                )
            now, version = time.time_ns(), current.version + 1
            row = {"version": version, "policy": policy.model_dump(), "saved_ns": now, "actor": scope.actor}
            self._records.put(scope, capture_policies, row)
            self._known.forget(scope)
            return PolicyVersion(version, policy, moment(now), scope.actor or None)
