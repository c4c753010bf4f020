"""What a notice says, whichever way it travels. This is also the body of a signed webhook."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypedDict

from butfor.server.alerts import links
from butfor.server.alerts.model import NoticeType, Resolution
from butfor.server.alerts.rows import AlertRow, RuleRow
from butfor.server.analysis.wording import counted
from butfor.server.model.time import moment

ALERTS_A_NOTICE = 100

_SAID: dict[NoticeType, str] = {"alert.updated": "Still firing: ", "alert.resolved": "Resolved: "}
_RESOLUTIONS: dict[Resolution | None, str] = {
    "cleared": "Its cause is no longer seen.",
    "by_a_person": "Someone has resolved it.",
    "incident_resolved": "Someone has resolved its incident.",
    "rule_stopped": "Its rule was paused or removed.",
}


class NoticedLink(TypedDict):
    label: str
    url: str


class NoticedAlert(TypedDict):
    id: str
    kind: str
    state: str
    title: str
    summary: str
    labels: dict[str, str]
    count: int | None
    value: float | None
    rules: list[dict[str, str]]
    fired_at: str | None
    resolved_at: str | None
    resolution: Resolution | None
    url: str
    evidence: list[NoticedLink]


class NoticeData(TypedDict):
    project: str
    url: str
    alerts: list[NoticedAlert]


class Notice(TypedDict):
    type: NoticeType
    timestamp: str
    data: NoticeData


def _time(time_ns: int) -> str:
    return moment(time_ns).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def notice(type: NoticeType, project: str, origin: str, alerts: list[NoticedAlert], now_ns: int) -> Notice:
    data = NoticeData(project=project, url=links.absolute(origin, project, "/alerts"), alerts=alerts)
    return Notice(type=type, timestamp=_time(now_ns), data=data)


def notices_of(
    type: NoticeType,
    project: str,
    origin: str,
    alerts: Sequence[AlertRow],
    rules: Mapping[str, RuleRow],
    runs_of: Mapping[str, Sequence[str]],
    now_ns: int,
) -> Iterator[Notice]:
    def noticed(alert: AlertRow) -> NoticedAlert:
        facts, evidence = (
            alert.facts,
            links.evidence(alert.facts, runs_of.get(alert.id, ()), with_content=False),
        )
        return NoticedAlert(
            id=alert.id,
            kind=facts.kind,
            state=alert.state,
            title=facts.title,
            summary=facts.summary,
            labels=facts.labels,
            count=facts.count,
            value=facts.value,
            rules=[{"id": id, "name": rules[id].name} for id in alert.rule_ids if id in rules],
            fired_at=_time(alert.fired_ns) if alert.fired_ns else None,
            resolved_at=_time(alert.resolved_ns) if alert.resolved_ns else None,
            resolution=alert.resolution,
            url=links.absolute(origin, project, f"/alerts/{alert.id}"),
            evidence=[
                NoticedLink(label=label, url=links.absolute(origin, project, address))
                for label, address in evidence.items()
            ],
        )

    for start in range(0, len(alerts), ALERTS_A_NOTICE):
        yield notice(
            type, project, origin, list(map(noticed, alerts[start : start + ALERTS_A_NOTICE])), now_ns
        )


def subject(notice: Notice) -> str:
    if notice["type"] == "alert.test":
        return "A test from Butfor"
    first, *others = notice["data"]["alerts"]
    more = f", and {counted(len(others), 'more alert')}" if others else ""
    return f"{_SAID.get(notice['type'], '')}{first['title']}{more}"


def told(alert: NoticedAlert) -> str:
    return _RESOLUTIONS[alert["resolution"]] if alert["resolution"] else alert["summary"]


def ending(notice: Notice, shown: int) -> str:
    """For a message that people read, which shows only the first few alerts."""
    data = notice["data"]
    left_out = len(data["alerts"]) - shown
    more = f"And {counted(left_out, 'more alert')}. " if left_out > 0 else ""
    test = "This destination works. " if notice["type"] == "alert.test" else ""
    return f"{test}{more}All alerts of the project {data['project']}"
