"""On whose behalf a store is read or written."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["ingest", "verifier", "evaluator", "viewer", "developer", "auditor", "admin"]


@dataclass(frozen=True, slots=True)
class Scope:
    project: str
    role: Role
    tenant: str = ""  # when set, it overrides the tenant that spans claim and confines reads
    key_id: str = ""
    hides_causes: bool = False  # within a drill that has not been answered
