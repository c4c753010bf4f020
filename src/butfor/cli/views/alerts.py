from collections.abc import Sequence

from rich.console import Group
from rich.text import Text

from butfor.cli.views.layout import Listing, copyable, indented, joined, labelled, section, text
from butfor.cli.views.units import age, count, local_time
from butfor.client.alerts import Alert, AlertDestination, AlertPreview, AlertRule, Delivery, Mute

_STYLES = {"firing": "bold red", "pending": "yellow", "resolved": "green"}
_STYLES |= {"failed": "bold red", "waiting": "yellow", "delivered": "green"}


def _state(word: str) -> Text:
    return text(word, _STYLES[word])


def _labels(labels: dict[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in labels.items())


def _entry(heading: Text, *lines: Text | None) -> Group:
    return Group(heading, indented(Group(*filter(None, lines))), "")


def _alert(alert: Alert) -> Group:
    heading = joined(
        text(alert["id"], "cyan"),
        _state(alert["state"]),
        age(alert["resolved_at"] or alert["fired_at"] or alert["began_at"]),
        "clearing" if alert["is_clearing"] else None,
        alert["muted_until"] and f"muted until {local_time(alert['muted_until'])}",
    )
    return _entry(heading, text(alert["title"], "bold"), text(alert["summary"]))


def alert_list(alerts: Sequence[Alert]) -> Group:
    return Group(*map(_alert, alerts), text("`butfor alerts show ID` links to the evidence.", "dim"))


def alert_view(alert: Alert, url: str) -> Group:
    how = (alert["resolution"] or "").replace("_", " ")
    facts = [
        ("Rules", "; ".join(rule["name"] for rule in alert["rules"])),
        ("Labels", _labels(alert["labels"])),
        ("Fired", alert["fired_at"] and local_time(alert["fired_at"])),
        (
            "Resolved",
            alert["resolved_at"] and joined(local_time(alert["resolved_at"]), how, alert["resolved_by"]),
        ),
        ("Told", ", ".join(alert["told"]) or "nobody"),
    ]
    links = (copyable(f"{link['label']}: {url}{link['url']}") for link in alert["evidence"])
    return Group(_alert(alert), labelled(facts), section("Evidence", *links))


def _rule(rule: AlertRule) -> Group:
    heading = joined(
        text(rule["id"], "cyan"),
        text(rule["name"], "bold"),
        text("paused", "yellow") if rule["paused"] else None,
        text(f"{rule['firing']:,} firing", _STYLES["firing"]) if rule["firing"] else None,
    )
    told = f"Tells {', '.join(rule['destinations'])}." if rule["destinations"] else "Shows on the page only."
    note = text(rule["note"], "yellow") if rule["note"] else None
    return _entry(heading, text(rule["description"]), text(told, "dim"), note)


def rule_list(rules: Sequence[AlertRule]) -> Group:
    return Group(*map(_rule, rules))


def preview_view(preview: AlertPreview, days: int) -> Group:
    raised = count(preview["count"], "alert") if preview["count"] else "no alert"
    firings = [(local_time(one["at"]), f"{one['title']}. {one['summary']}") for one in preview["firings"]]
    return Group(
        text(preview["description"]),
        text(f"In the last {count(days, 'day')} it would have raised {raised}.", "bold"),
        *([text(preview["note"], "yellow")] if preview["note"] else []),
        *([indented(labelled(firings))] if firings else []),
    )


def mute_list(mutes: Sequence[Mute]) -> Listing:
    def covered(mute: Mute) -> Text:
        return joined(mute["rule"] and mute["rule"]["name"], _labels(mute["labels"])) or text("every alert")

    rows = ((text(one["id"], "cyan"), covered(one), local_time(one["until"]), one["reason"]) for one in mutes)
    return Listing(("Id", "~Covers", "Until", "~Reason"), rows)


def _destination(destination: AlertDestination) -> Group:
    heading = joined(
        text(destination["name"], "cyan"),
        destination["kind"],
        text("paused", "yellow") if destination["paused"] else None,
        f"{destination['waiting']:,} waiting" if destination["waiting"] else None,
        destination["delivered_at"] and f"last delivered {age(destination['delivered_at'])}",
    )
    where = joined(destination["address"], destination["relay"] and f"through {destination['relay']}")
    return _entry(heading, where, text(destination["error"], "red") if destination["error"] else None)


def destination_list(destinations: Sequence[AlertDestination]) -> Group:
    return Group(*map(_destination, destinations))


def destination_view(destination: AlertDestination) -> Group:
    secret = destination["secret"]
    once = ["The receiver checks signatures with this secret. It is not shown again:", copyable(secret or "")]
    return Group(_destination(destination), *once if secret else ())


def delivery_list(deliveries: Sequence[Delivery]) -> Group:
    def entry(one: Delivery) -> Group:
        heading = joined(
            text(one["id"], "cyan"),
            _state(one["state"]),
            f"to {one['destination']}",
            age(one["queued_at"]),
            count(one["attempts"], "attempt") if one["attempts"] > 1 or one["error"] else None,
            one["next_attempt_at"] and f"next {age(one['next_attempt_at'])}",
        )
        return _entry(heading, text(one["subject"]), text(one["error"], "red") if one["error"] else None)

    return Group(*map(entry, deliveries))
