"""The issuers that a project trusts."""

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.views.layout import bullet, copyable, indented, joined, labelled, section, text
from butfor.cli.views.units import age, count
from butfor.client.issuers import Issuer, IssuerKey, IssuerList, TokenCount


def issuers_view(found: IssuerList) -> Group:
    refused = (bullet(joined(one["reason"], _tally(one["count"]), separator=" ")) for one in found["refused"])
    advice = text("None. Trust one with: butfor issuers add NAME PUBLIC-KEY-FILE --for tenant", "dim")
    return Group(
        labelled([("Audience", copyable(found["audience"]))]),
        section("Issuers", *([*map(_issuer, found["items"])] or [advice])),
        section("Refused since the server started", *refused),
    )


def issuer_view(issuer: Issuer) -> Group:
    return Group(_issuer(issuer), indented(labelled([("Audience", copyable(issuer["audience"]))])))


def _issuer(issuer: Issuer) -> RenderableType:
    title = joined(
        text(issuer["name"], "bold"),
        f"iss {issuer['iss']}",
        f"vouches for {', '.join(issuer['vouches_for'])}",
    )
    return Group(title, *(indented(_key(key)) for key in issuer["keys"]))


def _key(key: IssuerKey) -> Text:
    revoked, accepted = key["revoked_at"], key["accepted"]
    return joined(
        text(key["id"], "dim" if revoked else "cyan"),
        key["type"],
        key["kid"] and f"kid {key['kid']}",
        text(f"revoked {age(revoked)}", "red") if revoked else f"added {age(key['added_at'])}",
        _tally(accepted) if accepted else None,
    )


def _tally(tally: TokenCount) -> Text:
    last = f"last {age(tally['last_at'])} in run {tally['last_trace_id']}"
    return text(f"{count(tally['spans'], 'span')}, {last}", "dim")
