"""The commands, flags, routes and client methods that the manual names in passing exist."""

import re
from operator import attrgetter

from docs.manual import WRITTEN, calls_of
from support.projects import server_admin

import butfor
from docs import command_line

OTHER_PROGRAMS_FLAGS = {"--butfor-accept", "--password", "--runs", "--volumes"}
NO_COMMAND = "butfor feedback token"  # a text that is signed
ABOUT_OTHER_PROGRAMS = ("development", "performance")


def all_flags(command):
    return command_line.flags(command).union(*map(all_flags, command_line.subcommands(command).values()))


def test_commands_and_flags():
    known, unknown = all_flags(command_line.root()) | OTHER_PROGRAMS_FLAGS, []
    for page in WRITTEN:
        for code in page.code:
            words, flags = code.split(), set(re.findall(r"(?<!\S)--[a-z][a-z-]*", code))
            if words[:1] == ["butfor"] and code != NO_COMMAND:
                command, rest = command_line.resolve(words[1:])
                is_cut_short = command_line.subcommands(command) and rest and rest[0][0].islower()
                if is_cut_short or flags - command_line.flags(command):
                    unknown.append((page, code))
            elif code.startswith("--") and flags - known and page.name not in ABOUT_OTHER_PROGRAMS:
                unknown.append((page, code))
    assert not unknown, unknown


def routes_named(page):
    """Each with its method, where the page gives one."""
    for code in page.code:
        if found := re.fullmatch(r"(?:([A-Z]+) )?(/api/v1/[^?\s]+)\S*", code):
            yield found[1], found[2]
        elif found := re.fullmatch(r"(GET|POST|PUT|PATCH|DELETE) (/(?!healthz|metrics$)[^?\s]+)\S*", code):
            yield found[1], f"/api/v1{found[2]}"
    for line in page.shell_lines():
        for words in (call.arguments for call in calls_of("curl", line)):
            method = words[words.index("-X") + 1] if "-X" in words else "POST" if "-d" in words else "GET"
            yield method, re.search(r"/api/v1/[^?\s]+", " ".join(words))[0]


def test_routes(manuals_server):
    paths = server_admin(manuals_server).get("/openapi.json")["paths"] | {"/api/v1/openapi.json": ["get"]}

    def exists(method, path):
        fitting = [one for one in paths if re.fullmatch(re.sub(r"{\w+}", "[^/]+", one), path)]
        return any(method is None or method.lower() in paths[one] for one in fitting)

    assert [(page, route) for page in WRITTEN for route in routes_named(page) if not exists(*route)] == []


def test_client_methods():
    named = re.compile(r"(?:client|Client(?:\(\))?)\.([\w.]*\w)")
    with butfor.Client() as client:  # it sends nothing here
        for found in filter(None, (named.match(code) for page in WRITTEN for code in page.code)):
            assert attrgetter(found[1])(client)
