import pytest
from judges.bench import TONE, Bench
from playwright.sync_api import expect

from browser.visit import rows, section

MARKUP = "<img src=x onerror=alert(1)> no way"


@pytest.fixture
def bench(guarded_server):
    made = Bench(guarded_server)
    with made.client:
        made.client.evaluators.save("tone", TONE)
        yield made


def test_runs_are_labelled_from_the_keyboard(bench, page_of):
    answers = {bench.judged(answer): answer for answer in (MARKUP, "Never, no way", "no way at all")}
    first, second, third = (run["trace_id"] for run in bench.client.calibration.queue("tone")["runs"])
    page = page_of(bench.admin)

    def press(key, trace_id):
        expect(page.get_by_role("article", name=f"Run {trace_id}")).to_contain_text(answers[trace_id])
        page.keyboard.press(key)

    page.goto("/evaluation/queue")
    expect(page.get_by_role("complementary", name="Your label")).to_contain_text(TONE["rubric"])
    expect(section(page, "Steps")).to_contain_text("find_order")
    expect(section(page, "Conversation")).to_contain_text("Can I return it?")
    expect(page.get_by_text("Its opinion")).to_have_count(0)

    press("n", first)
    page.keyboard.type("2 words, but sound\n")
    press("1", first)
    expect(section(page, "The previous run")).to_contain_text("The judge disagrees")
    expect(section(page, "The previous run")).to_contain_text("Its opinion:It says no way.")
    press("1", second)
    press("u", third)
    expect(page.get_by_text("You have labelled 1 of 3")).to_be_visible()
    press("s", second)
    press("2", third)
    expect(page.get_by_text("No more runs here")).to_be_visible()
    page.keyboard.press("b")
    expect(section(page, "This run")).to_contain_text("The judge agrees")
    expect(page.get_by_role("button", name="Skipped 1")).to_be_visible()

    labels = [(one["trace_id"], one["label"], one["note"]) for one in bench.client.calibration.labels("tone")]
    assert labels == [(third, "fail", ""), (first, "pass", "2 words, but sound")]


def test_a_cell_leads_to_its_runs_and_a_new_version_is_measured(bench, page_of):
    labels = {"Yes.": "pass", "Sure.": "pass", "no way": "fail", "Go away.": "fail", "judge:prose": "pass"}
    for answer, label in labels.items():
        bench.client.calibration.label("tone", bench.judged(answer), label, note=f"<b>{answer}</b>")
    page = page_of(bench.admin)
    page.goto("/evaluation/calibration?evaluator=tone")
    expect(section(page, "Version 1")).to_contain_text(
        "Agreement75% of 495% interval30.1% to 95.4%Cohen's kappa0.50Could not score1"
    )
    expect(section(page, "Trend")).to_contain_text("75%of 4")
    expect(section(page, "Runs").get_by_role("listitem")).to_contain_text(["<b>Go away.</b>"])
    page.get_by_text("Read the run").click()
    expect(section(page, "Request and answer")).to_contain_text("Go away.")
    page.get_by_role("link", name="People pass, judge pass: 2 runs").click()
    expect(section(page, "Runs").get_by_role("listitem")).to_have_count(2)

    bench.client.evaluators.save("tone", TONE | {"rubric": TONE["rubric"] + ' Fail if it says "Go away".'})
    page.reload()
    expect(section(page, "Version 2")).to_contain_text("Cohen's kappaundefined")
    page.get_by_role("button", name="Judge them now").click()
    expect(rows(page, "Versions")).to_contain_text(["100% 51% to 100%1.00", "75% 30.1% to 95.4%0.50"])
    expect(section(page, "Spent on models today")).to_contain_text("Calls10")


def test_a_second_opinion_is_shown_as_one(bench, page_of):
    trace_id = bench.run(found="judge:blame")
    page = page_of(bench.admin)
    page.goto(f"/runs/{trace_id}/explanation")
    opinions = section(page, "Second opinion")
    opinions.get_by_role("button", name="Ask a model").click()
    expect(opinions).to_contain_text("A model's opinionDisagrees with the explanation")
    opinions.get_by_role("link", name="find_order").first.click()
    expect(page.get_by_role("complementary", name="Evidence")).to_contain_text("judge:blame")
