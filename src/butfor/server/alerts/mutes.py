"""Mutes hold notices back. The alerts still show, and what still fires when a mute ends is told then."""

import secrets
import time
from datetime import datetime

from butfor.redaction import redact_text
from butfor.server.alerts import rows
from butfor.server.alerts.conditions import DAY_SECONDS
from butfor.server.alerts.desk import Desk
from butfor.server.alerts.model import Mute, RuleName
from butfor.server.alerts.rows import Labels, MuteRow, RuleRow
from butfor.server.alerts.rules import rule_with_id
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND, moment, nanoseconds
from butfor.server.parts import Parts
from butfor.server.store.tables.alerts import alert_mutes

MAX_MUTES = 200
MAX_MUTE_DAYS = 366


def _shown(mute: MuteRow, rule: RuleRow | None, actor_names: dict[str, str]) -> Mute:
    return Mute(
        id=mute.id,
        rule=RuleName(rule.id, rule.name) if rule else None,
        labels=mute.labels,
        reason=mute.reason,
        until=moment(mute.until_ns),
        created_by=actor_names.get(mute.actor, mute.actor),
        created_at=moment(mute.created_ns),
    )


class Mutes:
    def __init__(self, parts: Parts, desk: Desk) -> None:
        self._parts, self._records, self._desk = parts, parts.stores.records, desk

    def all(self, scope: Scope) -> list[Mute]:
        """Those in force, the first to end first."""
        with self._records.reading() as connection:
            mutes, rules = (
                rows.read_mutes(connection, scope, time.time_ns()),
                rows.read_rules(connection, scope),
            )
        names = self._parts.actor_names(scope.project)
        in_order = sorted(mutes, key=lambda mute: mute.until_ns)
        return [_shown(mute, rules.get(mute.rule_id or ""), names) for mute in in_order]

    def add(self, scope: Scope, rule_id: str | None, labels: Labels, until: datetime, reason: str) -> Mute:
        now_ns, until_ns = time.time_ns(), nanoseconds(until)
        if not now_ns < until_ns <= now_ns + MAX_MUTE_DAYS * DAY_SECONDS * SECOND:
            raise BadQuestionError(f"A mute ends in the future, and within {MAX_MUTE_DAYS} days.")
        reason = self._parts.capture.scrubbed(scope, redact_text(reason))
        mute = MuteRow(secrets.token_hex(8), rule_id, labels, until_ns, reason, scope.actor, now_ns)
        with self._records.writing() as connection:
            rule = rule_with_id(connection, scope, rule_id) if rule_id else None
            rows.delete(connection, scope, alert_mutes, alert_mutes.c.until_ns <= now_ns)
            if len(rows.read_mutes(connection, scope, now_ns)) >= MAX_MUTES:
                raise BadQuestionError(f"A project has at most {MAX_MUTES} mutes. End one.")
            rows.insert(connection, scope, alert_mutes, mute)
        return _shown(mute, rule, self._parts.actor_names(scope.project))

    def end(self, scope: Scope, mute_id: str) -> None:
        with self._desk.sitting(scope, time.time_ns()) as sitting:
            if not rows.delete(sitting.connection, scope, alert_mutes, alert_mutes.c.id == mute_id):
                raise NotFoundError(f"No mute has the id {mute_id}.")
