"""A tally's keys as phrases. Each completes "12 spans: …"."""

from butfor.server.remapping.rereading import Left

LEFT: dict[Left, str] = {
    "policy": "a capture policy took from them what the mapping would read",
    "erased": "an erasure has masked them",
    "expired": "their content has expired",
    "suspect": "they are not as this server would have stored them. Run an audit",
}
_CHANGES = {
    "content": "other attributes count as content",
    "evidence": "they become evidence, and are sealed",
    "ids": "they are found by other ids",
    "subject": "an erasure finds them under their user",
    "details": "other details",
    "keys": "other business keys",
    "artifacts": "other versions of artifacts",
    "tokens": "other token counts",
    "first_token_ms": "another time to the first token",
}


def change(difference: str) -> str:
    name, *values = difference.split(":")
    if values:
        return f"the {name} changes from {values[0] or 'none'} to {values[1] or 'none'}"
    return _CHANGES.get(name) or f"another {name.replace('_', ' ')}"
