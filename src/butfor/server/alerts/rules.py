"""Making, changing and previewing rules."""

import secrets
import time
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import Connection, select

from butfor.redaction import redact_text
from butfor.server.alerts import rows, wording
from butfor.server.alerts.conditions import DAY_SECONDS, AlertCondition, JudgeDisagreementCondition
from butfor.server.alerts.desk import Desk
from butfor.server.alerts.model import AlertPreview, AlertRule, Firing
from butfor.server.alerts.rows import RuleRow
from butfor.server.alerts.watching.look import Look
from butfor.server.alerts.watching.watches import Watches
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND, moment
from butfor.server.parts import Parts
from butfor.server.store.tables.alerts import alert_destinations, alert_mutes, alert_rules, alerts

MAX_RULES = 100

_PREVIEWED_FIRINGS = 100
_WITHHELD = "[withheld]"  # a filter may quote content

_Rule = TypeVar("_Rule", RuleRow, AlertRule)


def _known(connection: Connection, scope: Scope, destinations: Collection[str]) -> list[str]:
    names = sorted(connection.scalars(select(alert_destinations.c.name).filter_by(project=scope.project)))
    if unknown := set(destinations) - set(names):
        choice = f"There are: {', '.join(names)}." if names else "An administrator of the server adds them."
        raise BadQuestionError(f"No destination is called “{min(unknown)}”. {choice}")
    return sorted(set(destinations))


def _with_id(rules: Mapping[str, _Rule], rule_id: str) -> _Rule:
    if rule_id not in rules:
        raise NotFoundError(f"No alert rule has the id {rule_id}.")
    return rules[rule_id]


def rule_with_id(connection: Connection, scope: Scope, rule_id: str) -> RuleRow:
    return _with_id(rows.read_rules(connection, scope), rule_id)


class Rules:
    def __init__(self, parts: Parts, watches: Watches, desk: Desk) -> None:
        self._parts, self._records = parts, parts.stores.records
        self._watches, self._desk = watches, desk

    def all(self, scope: Scope) -> list[AlertRule]:
        with self._records.reading() as connection:
            firing = select(alerts.c.rule_ids).filter_by(project=scope.project, state="firing")
            counts = Counter(rule_id for rule_ids in connection.scalars(firing) for rule_id in rule_ids)
            rules = rows.read_rules(connection, scope).values()
        names = self._parts.actor_names(scope.project)
        for rule in rules if not scope.may("content") else ():
            if not isinstance(rule.condition, JudgeDisagreementCondition) and rule.condition.filter:
                rule.condition = replace(rule.condition, filter=_WITHHELD)
        return [
            AlertRule(
                id=rule.id,
                name=rule.name,
                description=wording.description(rule.condition),
                condition=rule.condition,
                destinations=rule.destinations,
                group_seconds=rule.group_seconds,
                clear_seconds=rule.clear_seconds,
                paused=rule.is_paused,
                firing=counts[rule.id],
                note=rule.note or None,
                looked_at=moment(rule.looked_ns) if rule.looked_ns else None,
                created_by=names.get(rule.actor, rule.actor),
                created_at=moment(rule.created_ns),
            )
            for rule in rules
        ]

    def get(self, scope: Scope, rule_id: str) -> AlertRule:
        return _with_id({rule.id: rule for rule in self.all(scope)}, rule_id)

    def _name(self, scope: Scope, given: str, condition: AlertCondition) -> str:
        return self._parts.capture.scrubbed(scope, redact_text(given)) or wording.headline(condition)

    def create(self, scope: Scope, condition: AlertCondition, values: Mapping[str, Any]) -> AlertRule:
        self._watches.check(scope, condition)
        now_ns = time.time_ns()
        rule = RuleRow(secrets.token_hex(8), condition=condition, actor=scope.actor, **values)
        rule.name = self._name(scope, rule.name, condition)
        rule.created_ns = rule.started_ns = rule.changed_ns = now_ns
        with self._records.writing() as connection:
            if len(rows.read_rules(connection, scope)) >= MAX_RULES:
                raise BadQuestionError(f"A project has at most {MAX_RULES} alert rules. Remove one.")
            rule.destinations = _known(connection, scope, rule.destinations)
            rows.insert(connection, scope, alert_rules, rule)
        return self.get(scope, rule.id)

    def change(self, scope: Scope, rule_id: str, values: Mapping[str, Any]) -> AlertRule:
        if "condition" in values:
            self._watches.check(scope, values["condition"])
        name = self._parts.capture.scrubbed(scope, redact_text(values.get("name", "")))
        with self._desk.sitting(scope, time.time_ns()) as sitting:
            before = rule_with_id(sitting.connection, scope, rule_id)
            rule = replace(before, **values)
            if rule.condition.kind != before.condition.kind:
                raise BadQuestionError("A rule keeps its kind. Make a new one.")
            rule.destinations = _known(sitting.connection, scope, rule.destinations)
            if rule.name != before.name or rule.name == wording.headline(before.condition):
                rule.name = name if name and name != before.name else wording.headline(rule.condition)
            if rule.is_paused:
                sitting.let_go(rule.id)
            if before.is_paused:
                rule.started_ns, rule.looked_ns, rule.note = sitting.now_ns, None, ""
            if before.is_paused or rule.condition != before.condition:
                rule.changed_ns = sitting.now_ns
            rows.update(sitting.connection, scope, alert_rules, rule.id, asdict(rule))
        return self.get(scope, rule_id)

    def remove(self, scope: Scope, rule_id: str) -> None:
        with self._desk.sitting(scope, time.time_ns()) as sitting:
            sitting.let_go(rule_with_id(sitting.connection, scope, rule_id).id)
            rows.delete(sitting.connection, scope, alert_rules, alert_rules.c.id == rule_id)
            rows.delete(sitting.connection, scope, alert_mutes, alert_mutes.c.rule_id == rule_id)

    def preview(self, scope: Scope, condition: AlertCondition, days: int, clear_seconds: int) -> AlertPreview:
        self._watches.check(scope, condition)
        self._parts.run_index.catch_up(scope)
        self._parts.run_index.catch_up_signals(scope)
        now_ns = (time.time_ns() // SECOND + 1) * SECOND
        since_ns = now_ns - days * DAY_SECONDS * SECOND
        rule = RuleRow("", "", condition, clear_seconds=clear_seconds)
        mark = partial(self._parts.stores.subjects.mark, scope)
        seen = self._watches.past(Look(scope, rule, now_ns, mark), since_ns)
        latest = sorted(seen.items, key=lambda one: -one.fired_ns)[:_PREVIEWED_FIRINGS]
        firings = [
            Firing(
                moment(at_ns), moment(end_ns) if end_ns else None, facts.title, facts.summary, facts.labels
            )
            for at_ns, end_ns, facts in latest
        ]
        description = wording.description(condition)
        return AlertPreview(
            description, moment(since_ns), moment(now_ns), len(seen.items), firings, seen.note or None
        )
