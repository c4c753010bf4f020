"""Runs of an agent in several releases, as stock instrumentation records them."""

import json

from support.spans import TestSpan, agent, chat, say, tool

PROMPT = "You handle refunds.\nNever refund more than $100."


def definition(name, description="", required=(), **properties):
    parameters = {"type": "object", "properties": properties, "required": list(required)}
    return {"type": "function", "name": name, "description": description, "parameters": parameters}


def refund(*required, **more):
    properties = {"order": {"type": "string"}, "amount": {"type": "number"}} | more
    return definition("refund", "Refund an order.", ("order", *required), **properties)


def run(name, release="", *, prompt=PROMPT, tools=None, calls=("refund",), model="gpt-4o-mini", **more):
    """`own`, `stated` and `of_tool` are further attributes of the agent, its model call and its tools."""
    resource = {"service.name": "shop"} | ({"service.version": release} if release else {})
    timing = {"duration_ms": more.get("duration_ms", 50), "error": more.get("error")}
    root = TestSpan(name, agent(name) | more.get("own", {}), resource=resource, **timing)
    asked = [say("system", prompt), say("user", "Refund A-1")] if prompt else ()
    call = chat(asked, tokens=(1000, 100), model=model) | more.get("stated", {})
    if offered := [refund()] if tools is None else tools:
        call["gen_ai.tool.definitions"] = json.dumps(offered)
    steps = [("chat", call), *((one, tool(one, {"order": "A-1"}) | more.get("of_tool", {})) for one in calls)]
    return [
        root,
        *(root.child(*step, start_ns=root.start_ns + 1000 * at) for at, step in enumerate(steps, 1)),
    ]


def runs(number, *arguments, **options):
    return [span for _ in range(number) for span in run(*arguments, **options)]
