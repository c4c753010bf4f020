"""The spans of an action."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from opentelemetry.trace import Link, get_current_span

from butfor.contract.kinds import Kind
from butfor.sdk.scope import Scope, link_to
from butfor.sdk.steps import Step

if TYPE_CHECKING:
    from butfor.sdk.actions.run import ActionRun


class Stage(Step):
    kind: ClassVar[Kind] = "action"
    is_evidence = True
    run: "ActionRun[Any]"

    def lineage(self) -> Sequence[Link] | None:
        """A run that is taken up outside its task, or in another, still belongs to its own."""
        own = self.run._scope
        is_in_span = get_current_span(self.context).get_span_context().is_valid
        is_at_home = own.task_id == self.scope.task_id and is_in_span
        self.scope = Scope({**own.attributes}, self.scope.artifacts, own.actions)
        return None if is_at_home else link_to(self.run._origin, "follows") or None


class Reply(Stage):
    kind = "other"
