"""Every BUTFOR_ variable: the server's from its settings, and the others from the code that reads them."""

import re
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, get_args, get_origin

from pydantic import SecretStr

import butfor
from butfor.sdk.settings import DEFAULT_URL
from butfor.server.settings import Settings

_READ = re.compile(r'environ\.get\("(BUTFOR_\w+)"|\bsetting\(.*?, "([A-Z_]+)"\)')


class Variable(NamedTuple):
    name: str
    default: str
    description: str
    choices: tuple[str, ...] = ()


OF_CLIENTS = [
    Variable("BUTFOR_URL", DEFAULT_URL, "The server's address."),
    Variable("BUTFOR_KEY", "", "The [API key](access.md), where sign-in is on."),
    Variable("BUTFOR_PROJECT", "", "The project in which the admin key acts. Without it, the key's own."),
    Variable("BUTFOR_DRILL", "", "The id of a [drill](drills.md), within which all commands then work."),
    Variable("BUTFOR_SERVICE", "", "The name of the service that [the SDK](sdk.md) records."),
    Variable("BUTFOR_RELEASE", "", "The release that the SDK records, and that replays and gates test."),
    Variable("BUTFOR_ENVIRONMENT", "", "The environment that the SDK records, such as `production`."),
    Variable("BUTFOR_CONTENT_PURPOSE", "", "Why the SDK records content. Without a purpose it records none."),
    Variable("BUTFOR_DIGEST_KEY", "", "The key of the SDK's digests. Without it, a random one in the spool."),
    Variable(
        "BUTFOR_SPOOL_DIR",
        "",
        "Where the SDK keeps unsent evidence and fetched prompts. Without it, a folder for each server and "
        "key, under `~/.local/state/butfor-sdk`.",
    ),
]


@cache
def read_by_clients():
    package = Path(butfor.__file__).parent
    sources = (path for path in package.rglob("*.py") if not path.is_relative_to(package / "server"))
    found = (match for path in sources for match in _READ.findall(path.read_text(encoding="utf-8")))
    return {whole or f"BUTFOR_{rest}" for whole, rest in found}


def of_the_server(names):
    for name in names:
        field = Settings.model_fields[name]
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        default = "~/.local/share/butfor" if name == "data_dir" else _typed(field.default)
        yield Variable(f"BUTFOR_{name.upper()}", default, field.description, choices)


def _typed(default):
    if isinstance(default, frozenset | list):
        return ",".join(sorted(default))
    if isinstance(default, SecretStr):
        return default.get_secret_value()
    return str(default).lower() if isinstance(default, bool) else "" if default is None else str(default)
