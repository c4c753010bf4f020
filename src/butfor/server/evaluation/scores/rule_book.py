"""Making and changing rules. A mistake is refused here, where someone is there to read about it."""

import secrets
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from butfor.contract.integers import within_64_bits
from butfor.server.evaluation.scores.evaluators import EvaluatorStore, split_reference
from butfor.server.evaluation.scores.rows import RowMaker
from butfor.server.evaluation.scores.rules import Rule, RuleKind, RuleRow, RuleStore
from butfor.server.evaluation.scores.running import Runner
from butfor.server.evaluation.scores.settled import first_settled_after
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND, nanoseconds
from butfor.server.parts import Parts

MAX_RULES_AT_WORK = 100


def _storable(when: datetime | None) -> int | None:
    return max(0, within_64_bits(nanoseconds(when))) if when else None


class RuleBook:
    def __init__(
        self,
        parts: Parts,
        evaluators: EvaluatorStore,
        rows: RowMaker,
        runner: Runner,
        on_change: Callable[[], None],
    ) -> None:
        self._parts = parts
        self._evaluators = evaluators
        self._masked = rows.masked
        self._runner = runner
        self._on_change = on_change
        self._store = RuleStore(parts.stores.records)

    def all(self, scope: Scope) -> list[Rule]:
        return self._shown(scope, self._store.rows(scope))

    def get(self, scope: Scope, rule_id: str) -> Rule:
        return self._shown(scope, [self._store.row(scope, rule_id)])[0]

    def _shown(self, scope: Scope, rows: Sequence[RuleRow]) -> list[Rule]:
        """A run waits to be explained, then for the rule, and then perhaps for a judge."""
        project, live = scope.with_every_right(), [row for row in rows if row.follows_traffic]
        lag_seconds = self._parts.verdict_index.lag_seconds(project) if live else 0
        unexplained_ns = lag_seconds and time.time_ns() - lag_seconds * SECOND
        positions = {row.position for row in live}
        settled_ns = {one: first_settled_after(self._parts.stores, project, one) for one in positions}
        unseen_ns = {
            row.id: max(int(min(times)), row.created_ns)
            for row in live
            if (times := list(filter(None, (unexplained_ns, settled_ns[row.position]))))
        }
        return self._store.shown(scope, rows, unseen_ns)

    def using(self, scope: Scope, evaluator: str) -> list[Rule]:
        """The rules that may yet run it."""
        unended = [rule for rule in self.all(scope) if rule.state in ("running", "paused")]
        return [rule for rule in unended if evaluator in (split_reference(one)[0] for one in rule.evaluators)]

    def create(
        self,
        scope: Scope,
        *,
        name: str,
        kind: RuleKind,
        evaluators: Sequence[str],
        filter: str,
        rate: float,
        since: datetime | None,
        until: datetime | None,
    ) -> Rule:
        now = self._parts.stores.peers.now_ns()
        since_ns, until_ns = _storable(since), _storable(until)
        if kind == "live" and (since or until):
            raise BadQuestionError("Only a rule on history has a time range.")
        if since_ns is not None and since_ns >= (now if until_ns is None else until_ns):
            raise BadQuestionError("The time range ends before it begins.")
        self._require_room(scope)
        references = self._references(scope, evaluators, kind)
        if kind == "live":  # arrivals have a clock of their own, which `now` may be ahead of
            since_ns = self._parts.stores.writer.committed_through(scope)
        row = RuleRow(
            id=secrets.token_hex(8),
            name=self._masked(scope, name) or ", ".join(split_reference(one)[0] for one in references),
            kind=kind,
            evaluators=references,
            filter=self._checked(scope, filter),
            rate=rate,
            since_ns=since_ns,
            until_ns=now if until_ns is None and kind == "history" else until_ns,
            actor=scope.actor,
            created_ns=now,
            position=now if kind == "live" else 0,
            signals_position=now,
        )
        self._store.add(scope, row)
        self._on_change()
        return self.get(scope, row.id)

    def change(self, scope: Scope, rule_id: str, values: dict[str, Any]) -> Rule:
        rule = self.get(scope, rule_id)
        if rule.state in ("cancelled", "done") and values.get("state", rule.state) != rule.state:
            raise BadQuestionError(f"The rule is {rule.state}. Make a new one.")
        if rule.kind == "history" and values.keys() - {"name", "state"}:
            raise BadQuestionError("A rule on history keeps its evaluators, filter and rate. Make a new one.")
        if rule.state == "paused" and values.get("state") == "running":
            self._require_room(scope)
        if "name" in values:
            values["name"] = self._masked(scope, values["name"]) or rule.name
        if "evaluators" in values:
            values["evaluators"] = self._references(scope, values["evaluators"], rule.kind)
        if "filter" in values:
            self._checked(scope, values["filter"])
        if values:
            self._store.change(scope, rule_id, values)
            self._on_change()
        return self.get(scope, rule_id)

    def remove(self, scope: Scope, rule_id: str) -> None:
        self._store.remove(scope, self._store.row(scope, rule_id).id)

    def _require_room(self, scope: Scope) -> None:
        if len(self._store.with_work(scope)) >= MAX_RULES_AT_WORK:
            raise BadQuestionError(f"A project runs at most {MAX_RULES_AT_WORK} rules at once. Cancel one.")

    def _references(self, scope: Scope, given: Sequence[str], kind: RuleKind) -> list[str]:
        """A history is scored by one version from its start to its end."""
        references: dict[str, str] = {}
        for reference in given:
            found = self._evaluators.named(scope, reference)
            if found.archived:
                raise BadQuestionError(f"“{found.name}” is archived. Restore it first.")
            self._runner.require_fit_for_rules(found)
            chosen = found.name if kind == "live" and reference == found.name else found.reference
            if references.setdefault(found.name, chosen) != chosen:
                raise BadQuestionError(f"A rule runs one version of “{found.name}”. Make a rule for each.")
        return list(references.values())

    def _checked(self, scope: Scope, filter: str) -> str:
        """The store refuses some filters that the language takes, so it is asked for one run."""
        chosen = self._parts.run_lists.filter(scope, Selection(filter))
        self._parts.stores.runs.page(scope, chosen, "newest", None, 1)
        return filter
