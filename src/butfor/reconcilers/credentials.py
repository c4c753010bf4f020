"""Values from the environment: where they go in, and how they are kept out of what comes back."""

import base64
import os
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

import re2

from butfor.redaction import redact_text
from butfor.redaction.rule import REDACTED

_VARIABLE = re2.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_SEPARATORS = re2.compile(r"[:@/;=\s]+")
_SECRET_NAMES = ("password", "passwd", "pwd", "token", "api_key", "apikey", "secret", "odbc_connect")
_SHORTEST_PART = 3
_SHORTEST_IN_RECORDS = 12  # a shorter value may well be in a record for reasons of its own


def uses_environment(text: str) -> bool:
    return bool(_VARIABLE.search(text))


def user_information(url: str) -> str:
    """Up to the last @, since a password may hold one that nobody escaped."""
    return url.partition("://")[2].rpartition("@")[0]


def _secrets_in_query(url: str) -> list[str]:
    pairs = parse_qsl(url.partition("?")[2])
    return [value for name, value in pairs if any(word in name.lower() for word in _SECRET_NAMES)]


def holds_password(template: str) -> bool:
    secrets = [user_information(template).partition(":")[2], *_secrets_in_query(template)]
    return any(secret and not uses_environment(secret) for secret in secrets)


def without(text: str, values: Iterable[str], mark: str = REDACTED) -> str:
    longest_first = sorted(set(values) - {""}, key=len, reverse=True)
    return str(re2.sub("|".join(map(re2.escape, longest_first)), mark, text)) if longest_first else text


class Credentials:
    def __init__(self) -> None:
        self._secrets: set[str] = set()

    def expand(self, text: str, write: Callable[[str], str] = str) -> str:
        def value_of(match: Any) -> str:
            if not (value := os.environ.get(match.group(1), "").strip()):
                raise ValueError(f"the environment variable {match.group(1)} is not set")
            self._note(value, value.rpartition(" ")[2])
            return write(value)

        return str(_VARIABLE.sub(value_of, text))

    def expand_url(self, template: str) -> str:
        scheme, slashes, rest = template.partition("://")
        login, at, rest = rest.rpartition("@")
        escaped = self.expand(login, lambda value: quote(value, safe=""))
        url = self.expand(scheme) + slashes + escaped + at + self.expand(rest)
        if login := user_information(url):
            basic = base64.b64encode(unquote(login).encode()).decode()
            self._note(basic, login.partition(":")[2], parts_of=login)
        for secret in _secrets_in_query(url):
            self._note(secret, parts_of=secret)
        return url

    def _note(self, *secrets: str, parts_of: str = "") -> None:
        parts = (part for part in _SEPARATORS.split(parts_of) if len(part) >= _SHORTEST_PART)
        for secret in (*secrets, *parts):
            self._secrets |= {secret, unquote(secret), quote(secret, safe=""), repr(secret)[1:-1]}

    def out_of_message(self, message: str) -> str:
        return redact_text(without(message, self._secrets))

    def out_of_records(self, value: Any) -> Any:
        """For a service that echoes a request's headers."""
        secrets = [secret for secret in self._secrets if len(secret) >= _SHORTEST_IN_RECORDS]

        def cleaned(node: Any) -> Any:
            if isinstance(node, dict):
                return {cleaned(key): cleaned(item) for key, item in node.items()}
            if isinstance(node, list):
                return list(map(cleaned, node))
            holds_one = isinstance(node, str) and any(secret in node for secret in secrets)
            return without(node, secrets) if holds_one else node

        return cleaned(value) if secrets else value
