"""A notice as a webhook signed by the Standard Webhooks specification, and as a Slack message."""

import base64
import hmac
import re
import secrets

import orjson

from butfor.server.alerts.delivery.notices import Notice, ending, subject, told
from butfor.server.alerts.delivery.targets import Target
from butfor.server.model.time import SECOND

_SECRET_PREFIX = "whsec_"
_ALERTS_IN_SLACK = 5
_SLACK_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "[": "(", "]": ")"})
# Chat programs make a mention or a link of these, and an invisible character in each stops that.
_ACTIVE = re.compile(r"[@#*`~]|:(?=[^\s\d])|\.(?=[^\W\d])|(?<!\w)_")
_ZERO_WIDTH_SPACE = "\u200b"


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def signed(target: Target, id: str, notice: Notice, now_ns: int) -> tuple[bytes, dict[str, str]]:
    body, seconds = orjson.dumps(notice), str(now_ns // SECOND)
    in_force = [target.secret, *([target.former_secret] if now_ns < target.former_until_ns else [])]
    keys = (base64.b64decode(secret.removeprefix(_SECRET_PREFIX)) for secret in in_force)
    digests = (hmac.digest(key, f"{id}.{seconds}.".encode() + body, "sha256") for key in keys)
    signatures = " ".join(f"v1,{base64.b64encode(digest).decode()}" for digest in digests)
    return body, {"webhook-id": id, "webhook-timestamp": seconds, "webhook-signature": signatures}


def inert(text: str) -> str:
    line = " ".join(text.split())
    return _ACTIVE.sub(lambda found: found[0] + _ZERO_WIDTH_SPACE, line).translate(_SLACK_ESCAPES)


def _link(url: str, label: str) -> str:
    return f"<{url.replace('&', '&amp;')}|{inert(label)}>"


def for_slack(notice: Notice) -> bytes:
    """Only `text`, which every program that takes Slack's webhooks reads."""
    alerts = notice["data"]["alerts"]
    lines = [f"*{inert(subject(notice))}*"]
    for alert in alerts[:_ALERTS_IN_SLACK]:
        title = f"\n*{inert(alert['title'])}*\n" if len(alerts) > 1 else ""
        places = [
            _link(alert["url"], "The alert"),
            *(_link(one["url"], one["label"]) for one in alert["evidence"]),
        ]
        lines += [title + inert(told(alert)), " · ".join(places)]
    if len(alerts) != 1:
        lines.append(_link(notice["data"]["url"], ending(notice, _ALERTS_IN_SLACK)))
    return orjson.dumps({"text": "\n".join(lines), "unfurl_links": False, "unfurl_media": False})
