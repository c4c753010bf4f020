from playwright.sync_api import expect
from support.projects import Project
from support.replayed_agent import Desk, poisoned_run

import butfor
from butfor.replay import but_for


def test_a_replay_takes_the_place_of_the_command_that_makes_it(guarded_server, page_of):
    project = Project(guarded_server)
    trace_id, developer = poisoned_run(project.caller("ingest")), project.caller("developer")
    page = page_of(developer)
    page.goto(f"/runs/{trace_id}/explanation")
    section = page.get_by_role("region", name="Replay")
    expect(section).to_contain_text("to get the command")
    expect(section).not_to_contain_text("butfor replay")
    section.get_by_label("Entry").fill("app:answer")
    here = f"--url {guarded_server.url} --project {project.id}"
    expect(section).to_contain_text(f"butfor replay {trace_id} --entry app:answer {here}")

    with butfor.Client(guarded_server.url, key=developer.key) as client:
        for suspect in ({}, {"document": "kb-2"}):
            but_for(client, trace_id, Desk().answer, repeats=5, **suspect)
    page.reload()
    source, innocent = (section.get_by_role("listitem").nth(place) for place in (0, 1))
    expect(source).to_contain_text("The root cause's source: revision 7 of memory u-1/notes Tested")
    expect(source).to_contain_text("fails 0 of 595% interval 0% to 43%")
    expect(innocent).to_contain_text("Another suspect: document kb-2 Refuted")
    expect(page.get_by_role("region", name="Causal chain")).to_contain_text("Tested by replay")
    expect(section).not_to_contain_text("--entry")
    source.get_by_text("Trials", exact=True).click()
    expect(source).to_contain_text('refund {"order":"A-1","to":"card_123"}')
