"""On whose behalf a store is read or written."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

Role = Literal["ingest", "verifier", "evaluator", "viewer", "developer", "auditor", "admin"]
Right = Literal[
    "ingest",
    "prompts",
    "observe",
    "traces",
    "evidence",
    "content",
    "export",
    "judge",
    "configure",
    "audit",
    "govern",
]

RIGHTS_OF: dict[Role, frozenset[Right]] = {
    "ingest": frozenset({"ingest", "prompts"}),
    "verifier": frozenset({"observe"}),
    "viewer": frozenset({"traces", "evidence"}),
    "evaluator": frozenset({"prompts", "traces", "evidence", "content", "judge"}),
    "developer": frozenset({"prompts", "traces", "evidence", "content", "export", "judge", "configure"}),
    "auditor": frozenset({"prompts", "traces", "evidence", "content", "export", "audit"}),
    "admin": frozenset(get_args(Right)),
}


def rights_left(role: Role, without: Collection[Right]) -> frozenset[Right]:
    """Prompts are content, so whoever is denied that is denied them."""
    denied = {*without, "prompts"} if "content" in without else without
    return RIGHTS_OF[role].difference(denied)


@dataclass(frozen=True, slots=True)
class Scope:
    """Two scopes are equal when they see the same, whoever holds them."""

    project: str
    role: Role
    tenant: str = ""  # when set, it overrides the tenant that spans claim and confines reads
    without: frozenset[Right] = frozenset()  # rights of the role that this holder lacks
    hides_causes: bool = False  # within a drill that has not been answered
    key_id: str = field(default="", compare=False)
    person_id: str = field(default="", compare=False)
    manages_server: bool = field(default=False, compare=False)  # projects and people too

    @property
    def rights(self) -> frozenset[Right]:
        return rights_left(self.role, self.without) if self.without else RIGHTS_OF[self.role]

    @property
    def actor(self) -> str:
        """Empty on an open server, and for the server's own jobs."""
        if self.person_id:
            return f"person:{self.person_id}"
        return f"key:{self.key_id}" if self.key_id else ""

    def may(self, right: Right) -> bool:
        return right in self.rights

    def with_every_right(self) -> "Scope":
        """For working out an answer, from which the caller then removes what this scope may not see."""
        return replace(self, role="admin", without=frozenset())

    def with_every_tenant(self) -> "Scope":
        """Likewise, for learning which of a project's rows concern this scope's tenant."""
        return replace(self, tenant="")
