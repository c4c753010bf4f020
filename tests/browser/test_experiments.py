from experiments.clerks import ANSWER, charge, price_of, sale, sell, think
from playwright.sync_api import expect
from support.projects import Project

from browser.visit import rows, section
from butfor import Client
from butfor.datasets import Case, LoadedCases
from butfor.experiments import run_experiment


def sell_with_a_fee(item):
    price = price_of(think(item)) + 1
    charge(item, price)
    return f"{item}: {price}"


def priced(name, recorded, expected):
    return Case(name, "pot", f"pot: {expected}", [ANSWER], sale(recorded).recording)


CASES = [
    priced("<b>plain</b>", 10, 10),
    priced("with fee", 10, 11),
    priced("never", 10, 50),
    priced("lost", None, 1),
]


def test_two_experiments_are_listed_opened_and_compared(guarded_server, page_of):
    caller = Project(guarded_server).caller("developer")
    page = page_of(caller)
    page.goto("/experiments")
    expect(page.get_by_text("No experiment yet")).to_be_visible()
    with Client(guarded_server.url, key=caller.key) as client:
        for release, entry in (("1.0", sell), ("1.1", sell_with_a_fee)):
            run_experiment(LoadedCases("sales", 3, CASES), entry, release=release, client=client)

    page.goto("/experiments?dataset=sales")
    expect(rows(page, "Experiments")).to_have_count(2)
    expect(rows(page, "Experiments").first).to_contain_text("1 of 4 passed2 failed1 not scored")
    page.get_by_role("link", name="1.1", exact=True).click()
    cases = page.get_by_role("list", name="Cases").locator("> li")
    page.get_by_role("button", name="Could not score 1").click()
    expect(cases).to_have_count(1)
    cases.get_by_role("button").click()
    expect(section(page, "Result")).to_contain_text("price_of")

    page.get_by_label("Compare with").select_option(index=1)
    expect(page.get_by_text("Too few cases changed")).to_be_visible()
    expect(cases).to_contain_text(
        ["<b>plain</b>Broken", "with feeFixed", "lostCould not score", "neverUnchanged"]
    )
    page.get_by_role("button", name="Broken 1").click()
    cases.get_by_role("button").click()
    page.reload()
    expect(section(page, "Baseline")).to_contain_text("pot: 10")
    expect(section(page, "Candidate")).to_contain_text("pot: 11")
    differing = page.get_by_role("list", name="Trajectory").get_by_role("listitem").filter(has_text="Differs")
    expect(differing).to_have_text(['Differscharge{"item":"pot","price":10}charge{"item":"pot","price":11}'])

    page.get_by_role("button", name="Swap the two").click()
    page.get_by_label("Find a case").fill("with FEE")
    expect(cases).to_have_count(1)
    expect(cases).to_contain_text("with feeBroken")

    page.get_by_role("link", name="1.0 on sales, version 3").click()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(rows(page, "Experiments")).to_have_count(1)
