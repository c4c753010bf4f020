from urllib.parse import urlencode

from playwright.sync_api import expect
from support.projects import Project
from support.traffic import Run, sample_out

from browser.visit import rows

MARKUP = "<img id=planted src=x onerror=throw(1)>"


def test_a_run_that_was_sampled_out_says_so_wherever_it_is_looked_for(guarded_server, page_of):
    admin = Project(guarded_server).caller("admin")
    runs = [
        Run(n, MARKUP, user=MARKUP, session="s-1", order=f"A-{n}").chat("big", (400, 100)) for n in (0, 1)
    ]
    sample_out(admin, *runs)
    page = page_of(admin)

    page.goto("/runs")
    expect(page.get_by_text("Of 5 runs, 2 were sampled out")).to_contain_text("the list has the other 3")
    expect(rows(page, "Runs")).to_have_count(3)
    page.goto("/runs?" + urlencode({"filter": "key.order = A-1"}))
    expect(page.get_by_text("Of 1 run, 1 was sampled out")).to_contain_text("none is left to list")

    page.goto("/runs?q=s-1")
    found = rows(page, "Runs that were sampled out")
    expect(found).to_have_count(2)
    found.first.click()
    expect(page.get_by_role("heading", name="Seen, sampled out")).to_be_visible()
    expect(page.get_by_role("main")).to_contain_text("A-1")
    expect(page.get_by_role("main")).to_contain_text(MARKUP)
    expect(page.locator("#planted")).to_have_count(0)
