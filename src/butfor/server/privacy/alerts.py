"""What erasure and retention do to alerts. Their rows of evidence go with the runs by themselves."""

from collections.abc import Callable, Collection
from typing import Any

from sqlalchemy import Connection, Table, select

from butfor.server.analysis.wording import quoted
from butfor.server.dashboards.erasing import masked_filter
from butfor.server.model.removal import ERASED, Cutoffs
from butfor.server.model.scope import Scope
from butfor.server.privacy.masking import Mask
from butfor.server.store.records import Records
from butfor.server.store.tables.alerts import alert_deliveries, alert_mutes, alert_rules, alerts

_LABEL_IN_A_TITLE = 60
_PERSONAL_LABELS = {"user", "tenant"}


def _rewrite(connection: Connection, scope: Scope, table: Table, **changes: Callable[[Any], Any]) -> None:
    of_project = table.c.project == scope.project
    for row in connection.execute(
        select(table.c.id, *(table.c[name] for name in changes)).where(of_project)
    ).all():
        values = {name: change(getattr(row, name)) for name, change in changes.items()}
        if any(value != getattr(row, name) for name, value in values.items()):
            connection.execute(table.update().where(of_project, table.c.id == row.id).values(values))


def erase_from_alerts(
    records: Records, scope: Scope, user_ids: Collection[str], trace_ids: Collection[str], mask: Mask
) -> None:
    """An alert about the person stays without their name, so that those who were told hear of its end."""

    def labels(given: dict[str, str]) -> dict[str, str]:
        return {
            name: ERASED if name == "user" and value in user_ids else mask.text(value)
            for name, value in given.items()
        }

    def said(alert: dict[str, Any]) -> dict[str, Any]:
        title, masked = alert["title"], labels(alert["labels"])
        for name, value in alert["labels"].items():
            title = title.replace(quoted(value, _LABEL_IN_A_TITLE), quoted(masked[name], _LABEL_IN_A_TITLE))
        return alert | {"labels": masked, "title": mask.text(title), "summary": mask.text(alert["summary"])}

    def facts(given: dict[str, Any]) -> dict[str, Any]:
        is_about_them = labels(given["labels"]) != given["labels"]
        pages = {
            label: page for label, page in given["pages"].items() if not (is_about_them or mask.is_in(page))
        }
        return said(given) | {"pages": pages}

    def noticed(alert: dict[str, Any]) -> dict[str, Any]:
        evidence = [
            link
            for link in alert["evidence"]
            if not mask.is_in(link["url"]) and not any(part in trace_ids for part in link["url"].split("/"))
        ]
        rules = [rule | {"name": mask.text(rule["name"])} for rule in alert["rules"]]
        return said(alert) | {"evidence": evidence, "rules": rules}

    def notice(given: dict[str, Any]) -> dict[str, Any]:
        return given | {"data": given["data"] | {"alerts": list(map(noticed, given["data"]["alerts"]))}}

    def condition(given: dict[str, Any]) -> dict[str, Any]:
        texts = (name for name in ("workflow", "tool") if given.get(name))
        filter = {"filter": masked_filter(given["filter"], mask.text)} if given.get("filter") else {}
        return given | filter | {name: mask.text(given[name]) for name in texts}

    with records.writing() as connection:
        _rewrite(connection, scope, alerts, facts=facts)
        _rewrite(connection, scope, alert_deliveries, notice=notice)
        _rewrite(connection, scope, alert_rules, name=mask.text, note=mask.text, condition=condition)
        _rewrite(connection, scope, alert_mutes, labels=labels, reason=mask.text)


def expire_alerts(records: Records, scope: Scope, cutoffs: Cutoffs) -> None:
    """What names a user, a tenant or a run is kept as long as traces, and the rest as long as metrics."""
    records.delete(scope, alert_deliveries, alert_deliveries.c.ended_ns < cutoffs.traces)
    records.delete(scope, alert_mutes, alert_mutes.c.until_ns < cutoffs.traces)
    records.delete(scope, alerts, alerts.c.resolved_ns < cutoffs.metrics)
    past = records.rows(scope, alerts, alerts.c.resolved_ns < cutoffs.traces)
    with records.writing() as connection:
        for row in past:
            if not _PERSONAL_LABELS.isdisjoint(row.facts["labels"]):
                connection.execute(alerts.delete().filter_by(project=scope.project, id=row.id))
