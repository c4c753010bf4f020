import time

from playwright.sync_api import expect
from support.spans import TestSpan, agent, chat, unique

from butfor import Client


def test_an_agents_page_shows_drift_and_opens_its_runs(page, server):
    name, resource = unique("desk"), {"service.name": "shop", "service.version": "2.0"}
    with Client(server.url, key="") as client:
        manifest = {"agent": name, "release": "2.0", "models": ["gpt-4o-mini"]}
        client.manifests.declare(manifest, note="<b>Launch</b>")
    for model in ("gpt-4o-mini", "gpt-5"):
        root = TestSpan(name, agent(name, f"Asked of {model}"), resource=resource, start_ns=time.time_ns())
        server.send(root, root.child("chat", chat(model=model), start_ns=root.start_ns + 1000))

    page.goto(f"/agents/{name}")
    panel = page.get_by_role("region", name="Manifest")
    panel.get_by_text("<b>Launch</b>").click()
    expect(panel).to_contain_text("gpt-4o-mini any version")
    expect(panel).to_contain_text("The gpt-5 model was used, and the manifest does not list it.")
    panel.get_by_role("link", name="1 run").click()
    expect(page.get_by_text("Asked of gpt-5")).to_be_visible()
    expect(page.get_by_text("Asked of gpt-4o-mini")).to_have_count(0)
