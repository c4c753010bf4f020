import asyncio
import json
import os
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.projects import Project
from support.spans import unique

import butfor
from butfor.prompts import cache
from butfor.sdk import settings
from butfor.templates import MissingVariableError, TemplateError

restart = cache.forget_all


def until(found):
    deadline = time.monotonic() + 30
    while not found():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def state(name, **options):
    found = butfor.prompt(name, **options)
    return found.version, found.source


@pytest.fixture
def name(gateway, publish):
    publish(name := unique("greeting"), text="Greet {{who}} warmly.", model="gpt-4o-mini")
    return name


def test_many_threads_and_tasks_make_one_request(name, gateway):
    async def many():
        return await asyncio.gather(*(butfor.prompt_async(name) for _ in range(10)))

    with ThreadPoolExecutor(8) as pool:
        found = [*pool.map(lambda _: butfor.prompt(name), range(40)), *asyncio.run(many())]
    assert {(one.version, one.label, one.source) for one in found} == {(1, "production", "server")}
    assert (found[0].render(who="Ada").text, gateway.statuses) == ("Greet Ada warmly.", [200])


def test_a_label_is_followed_with_no_call_and_a_pinned_version_is_not(name, gateway, publish, client):
    assert state(name, refresh=0.05) == state(name, version=1) == (1, "server")
    publish(name, text="Greet {{who}} briefly.")
    until(lambda: gateway.statuses.count(200) == 3 and gateway.statuses[-1] == 304)
    assert (state(name), state(name, version=1)) == ((2, "server"), (1, "server"))
    client.prompts.roll_back(name)
    until(lambda: state(name) == (1, "server"))


def test_with_no_refresh_time_every_call_asks(name, publish, gateway):
    assert state(name, refresh=0) == (1, "server")
    publish(name, text="Greet {{who}} briefly.")
    assert state(name, refresh=0) == (2, "server")
    gateway.trouble = "hang"
    assert state(name, refresh=0, timeout=0.02) == (2, "stale")


@pytest.mark.parametrize("trouble", [401, 403, 404, 429, 500, 503, "page"])
def test_no_answer_takes_a_cached_prompt_away_even_after_a_restart(name, gateway, trouble):
    state(name, refresh=0.02)
    gateway.trouble = trouble
    until(lambda: state(name, fallback="Hello.") == (1, "stale"))
    restart()
    assert state(name, refresh=0.02) == (1, "stale")
    gateway.trouble = None
    until(lambda: state(name) == (1, "server"))


def test_a_removed_label_serves_until_the_restart(name, client):
    state(name, refresh=0.02)
    client.prompts.remove_label(name, "production")
    until(lambda: state(name) == (1, "stale"))
    restart()
    with pytest.raises(butfor.PromptError, match="“production”") as raised:
        butfor.prompt(name)
    assert raised.value.status == 404


def test_a_hanging_server_is_waited_for_once(name, gateway):
    state(name)
    restart()
    gateway.trouble = "hang"
    assert state(name, timeout=0.05) == (1, "stale")
    # Were any of these to wait, the test would not end.
    assert state(name, timeout=3600) == (1, "stale")
    assert {state(unique("other"), fallback="Hi.", timeout=0.05) for _ in range(2000)} == {(None, "fallback")}
    with pytest.raises(butfor.PromptError, match=r"has not answered\. No copy is cached"):
        butfor.prompt("third", timeout=0.05)
    gateway.released.set()
    until(lambda: state(name) == (1, "server"))


def test_the_event_loop_goes_on_while_a_fetch_waits(name, gateway):
    async def main():
        fetch = asyncio.create_task(butfor.prompt_async(name, timeout=30))
        await asyncio.sleep(0.05)
        gateway.released.set()
        return await fetch

    gateway.trouble = "hang"
    assert asyncio.run(main()).source == "server"


def test_a_fallback_serves_until_the_prompt_exists(gateway, publish):
    name, spare = unique("new"), {"messages": [{"role": "user", "content": "Hi {{who}}"}], "model": "m"}
    found = butfor.prompt(name, fallback=spare, refresh=0.02)
    assert (found.version, found.source) == (None, "fallback")
    assert found.render(who="Ada").openai() == {
        "model": "m",
        "messages": [{"role": "user", "content": "Hi Ada"}],
    }
    publish(name, text="Hello {{who}}")
    until(lambda: state(name, fallback=spare) == (1, "server"))


def test_each_prompt_that_falls_back_is_warned_of_once(name, caplog):
    for label in ("stagin", "canary", "stagin"):
        state(name, label=label, fallback="Hi.")
    first, second = (message for message in caplog.messages if name in message)
    assert "no label “stagin”" in first and "no label “canary”" in second


def test_a_prompts_file_or_a_reply_of_the_server_is_a_fallback(name, client, tmp_path):
    file = tmp_path / "greeting.prompt.yaml"
    file.write_text("\ufeffdescription: Greets\nmodel: gpt-4o-mini\ntext: Greet {{who}} warmly.\n", "utf-8")
    for spare in (file, client.prompts.version(name)):
        found = butfor.prompt(name, label="canary", fallback=spare)
        assert (found.source, found.model) == ("fallback", "gpt-4o-mini")
        assert found.template == "Greet {{who}} warmly."


@pytest.mark.parametrize(
    ("spare", "cause"),
    [
        ("{{user.name}}", "is an expression"),
        ({"text": "Hi", "temperature": 0}, "“temperature” is unknown. Put it under `parameters`"),
        ("prompts/greeting.prompt.yaml", "pathlib.Path"),
        (Path("nowhere.prompt.yaml"), "nowhere.prompt.yaml.*No such file"),
    ],
)
def test_a_mistake_in_a_fallback_shows_at_once(spare, cause):
    with pytest.raises(TemplateError, match=f"The fallback of the prompt “greeting”.*{cause}"):
        butfor.prompt("greeting", fallback=spare)


@pytest.mark.parametrize(
    ("spare", "overrides", "fault"),
    [
        ({"text": "Hi {{who}}", "model": "m"}, {}, None),
        ("Hi {{who}}", {"model": "m"}, None),
        ("Hi {{who}}", {}, "it names no model"),
        ("Hi {{customer}}", {"model": "m"}, "it needs “customer”"),
    ],
)
def test_a_fallback_that_could_not_stand_in_is_warned_of_while_the_server_answers(
    name, caplog, spare, overrides, fault
):
    request = butfor.prompt(name, fallback=spare).render(who="Ada").openai(**overrides)
    assert request["model"] == overrides.get("model", "gpt-4o-mini")
    assert [fault in message for message in caplog.messages if name in message] == [True] * bool(fault)


def test_errors_name_what_is_missing(name, publish):
    for options, named in [({"label": "prod"}, "label “prod”"), ({"version": 9}, "version 9")]:
        with pytest.raises(butfor.PromptError, match=f"{named} of the prompt “{name}”"):
            butfor.prompt(name, **options)
    with pytest.raises(butfor.PromptError, match="“nothing-such”"):
        butfor.prompt("nothing-such")
    with pytest.raises(MissingVariableError, match=f"Version 1 of the prompt “{name}”.*“who”") as raised:
        butfor.prompt(name).render(whom="Ada")
    assert raised.value.names == ("who",)
    for wrong in ({"label": "a", "version": 1}, {"version": "1"}, {"label": "A b"}, {"refresh": -1}):
        with pytest.raises(ValueError):
            butfor.prompt(name, **wrong)
    with pytest.raises(ValueError, match="cannot be a prompt's name"):
        butfor.prompt("../keys")
    publish(name, "prod", text="Now it is there.")
    assert state(name, label="prod") == (2, "server")


def test_the_copy_on_disk_is_private_and_serves_its_own_key_only(
    name, gateway, project, tmp_path, monkeypatch
):
    state(name)
    (file,) = (tmp_path / "prompts").iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, file.parent)] == [0o600, 0o700]
    gateway.trouble = 503
    own = settings.Stated.address
    monkeypatch.setattr(settings.Stated, "address", own._replace(key=Project(project.server).key("ingest")))
    assert state(name, fallback="Hi.") == (None, "fallback")
    monkeypatch.setattr(settings.Stated, "address", own)
    for damage in (file.read_bytes()[:20], json.dumps({"version": 1, "text": 5}).encode()):
        file.write_bytes(damage)
        restart()
        assert state(name, fallback="Hi.") == (None, "fallback")


def test_a_disk_that_cannot_be_written_costs_only_the_copy(name, tmp_path):
    (tmp_path / "prompts").write_text("in the way")
    assert state(name) == (1, "server")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_follows_the_label_itself(name, publish):
    state(name, refresh=0.02)
    if not (child := os.fork()):
        try:
            until(lambda: state(name) == (2, "server"))
            os._exit(0)
        finally:
            os._exit(1)
    publish(name, text="Greet {{who}} briefly.")
    assert os.waitpid(child, 0)[1] == 0
