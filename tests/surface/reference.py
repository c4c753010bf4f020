"""Writes docs/cli-reference.md and docs/settings.md. `make reference` runs it."""

import re
from pathlib import Path

from butfor.server.ledger.settings import LedgerSettings
from butfor.server.outgoing.relay import MailSettings
from butfor.server.people.settings import SignInSettings
from butfor.server.providers.settings import ProviderSettings
from butfor.server.settings import Settings
from butfor.server.store.cluster.settings import ClusterSettings
from surface.commands import (
    arguments_of,
    choices_of,
    default_of,
    every_command,
    is_group,
    options_of,
    repeats,
)
from surface.variables import OF_CLIENTS, of_the_server

DOCS = Path(__file__).parents[2] / "docs"

_GENERATED = "<!-- Generated from the code by `make reference`. -->"
_COMMON = ("--json", "--url", "--project")
_PARTS = {
    "Signing in": SignInSettings,
    "Models": ProviderSettings,
    "Mail": MailSettings,
    "Timestamps": LedgerSettings,
    "A cluster": ClusterSettings,
}


def _table(headings, rows):
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(headings), *lines[1:]])


def _prose(help):
    """A paragraph that begins with \\b keeps its lines, as it does in the terminal."""
    for paragraph in filter(None, (help or "").strip().split("\n\n")):
        if paragraph.startswith("\b"):
            yield f"```text\n{paragraph[1:].strip()}\n```"
        else:
            yield _escaped(" ".join(paragraph.split()))


def _escaped(text):
    return re.sub(r"(`[^`]*`)|([*<])", lambda found: found[1] or f"\\{found[2]}", text)


def _spelling(option):
    flags = ", ".join(sorted(option.opts, key=len, reverse=True) + option.secondary_opts)
    return flags if option.is_flag else f"{flags} {'|'.join(choices_of(option)) or option.metavar}"


def _meaning(parameter):
    notes = [_escaped(parameter.help)]
    if (default := default_of(parameter)) is not None and "Default:" not in parameter.help:
        notes.append(f"Default: `{default}`.")
    if parameter.envvar:
        notes.append(f"Default: `{parameter.envvar}`.")
    return " ".join(notes)


def _synopsis(name, command):
    options, words = options_of(command), [name]
    for one in arguments_of(command):
        words.append((one.metavar if one.required else f"[{one.metavar}]") + "..." * repeats(one))
    words += (f"{flag} {one.metavar}" for flag, one in options.items() if one.required)
    if any(not one.required and flag not in _COMMON for flag, one in options.items()):
        words.append("[OPTIONS]")
    words += (f"[{_spelling(options[flag])}]" for flag in _COMMON if flag in options)
    return f"```text\n{' '.join(words)}\n```"


def _section(name, command):
    yield f"{'#' * min(len(name.split()), 3)} {name}"
    yield from _prose(command.help)
    if not is_group(command):
        yield _synopsis(name, command)
    rows = [(f"`{one.metavar}`", _meaning(one)) for one in arguments_of(command)]
    own = (one for flag, one in options_of(command).items() if flag not in _COMMON)
    if rows := rows + [(f"`{_spelling(one)}`", _meaning(one)) for one in own]:
        yield _table(("Argument or option", "Meaning"), rows)
    yield from _prose(command.epilog)


def cli_page():
    (_, root), *commands = every_command().items()
    links = {}
    for name in root.commands:
        links.setdefault(root.heading_of(name), []).append(f"[{name}](#butfor-{name})")
    yield "# Command reference"
    yield _GENERATED
    yield "[The command line](cli.md) explains `--json`, `--url`, `--project` and the exit statuses."
    yield _table(("To", "Commands"), [(heading, ", ".join(names)) for heading, names in links.items()])
    for name, command in commands:
        yield from _section(name, command)


def _variables(variables):
    def row(variable):
        choices = ", ".join(f"`{choice}`" for choice in variable.choices)
        meaning = variable.description + (choices and f" One of {choices}.")
        return f"`{variable.name}`", f"`{variable.default}`" if variable.default else "", meaning

    return _table(("Variable", "Default", "Meaning"), map(row, variables))


def settings_page():
    in_parts = {name for part in _PARTS.values() for name in part.model_fields}
    yield "# Settings"
    yield _GENERATED
    yield (
        "Every setting is an environment variable, and an empty one counts as not set. An option of "
        "[`butfor serve`](cli-reference.md#butfor-serve) or an argument of the same name comes first."
    )
    yield "## The server"
    yield _variables(of_the_server(name for name in Settings.model_fields if name not in in_parts))
    yield (
        "In Kubernetes, a Service named `butfor` sets `BUTFOR_PORT` to a URL. Set the variable yourself, or "
        "give the pod `enableServiceLinks: false`."
    )
    for heading, part in _PARTS.items():
        yield f"## {heading}"
        yield _variables(of_the_server(part.model_fields))
    yield "## The SDK and the command line"
    yield _variables(OF_CLIENTS)


PAGES = {"cli-reference.md": cli_page, "settings.md": settings_page}


def text_of(page):
    return "\n\n".join(PAGES[page]()) + "\n"


if __name__ == "__main__":
    for page in PAGES:
        (DOCS / page).write_text(text_of(page), encoding="utf-8")
