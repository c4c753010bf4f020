"""Streamed calls to the scripted endpoint, and what they are charged."""

from contextlib import ExitStack, closing

import pytest
from judges.test_providers import SCOPE, until
from support.judge import KEY, MODEL
from support.spans import unique

from butfor.server.pace import Pace
from butfor.server.providers.conversation import Conversation
from butfor.server.providers.errors import ProviderError
from butfor.server.providers.service import Providers, outcome
from butfor.server.providers.settings import ProviderSettings
from butfor.server.store.cipher import Cipher
from butfor.server.store.records import Records


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    with closing(Records(tmp_path_factory.mktemp("calls") / "records.db", Cipher())) as opened:
        yield opened


@pytest.fixture
def configure(records, judge, tmp_path, monkeypatch):
    monkeypatch.setenv("SCRIPTED_KEY", KEY)
    with records.writing() as connection:
        connection.exec_driver_sql("DELETE FROM model_spend")
    with ExitStack() as stack:

        def providers(more="", **caps):
            table = (
                f'[providers.own]\nurl = "{judge.url}"\nmodels = ["{MODEL}"]\nkey_variable = "SCRIPTED_KEY"\n'
            )
            (tmp_path / "providers.toml").write_text(table + more)
            settings = ProviderSettings(providers=tmp_path / "providers.toml", **caps)
            return stack.enter_context(closing(Providers(settings, records)))

        yield providers


def begin(providers, text, before=(), **parameters):
    conversation = Conversation([*before, {"role": "user", "content": text}], parameters=parameters)
    return providers.begin(SCOPE, None, None, conversation, "playground")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("cut", "broke off"),
        ("break", r"Overloaded at \[REDACTED\] for \[REDACTED\]"),
        ("hold", "nothing for 0.5 s"),
    ],
)
def test_a_stream_that_fails_midway_is_not_retried_and_counts_at_its_most(configure, judge, fault, message):
    providers, mark = configure("timeout = 0.5" * (fault == "hold")), unique("mark")
    with pytest.raises(ProviderError, match=message):
        outcome(begin(providers, f"{mark} model:{fault}"))
    assert len(judge.streams_about(mark)) == 1
    assert providers.spending.spend(SCOPE).unpriced_tokens > 2048


def test_cancelled_streams_use_up_the_cap_unless_they_were_never_sent(configure, judge):
    providers, mark = configure("concurrency = 1", spend_cap_tokens=4000), unique("mark")
    running, waiting = begin(providers, f"{mark} model:hold"), begin(providers, f"{mark} model:hold")
    until(lambda: judge.streams_about(mark))
    waiting.cancel()
    running.cancel()
    until(lambda: judge.streams_about(mark)[0].was_hung_up_on)
    with pytest.raises(ProviderError, match="spending cap of 4,000 tokens"):
        outcome(begin(providers, mark))
    assert outcome(begin(providers, mark, max_tokens=200)).text == f"{MODEL} heard: {mark}"
    assert [line.calls for line in providers.spending.spend(SCOPE).lines] == [2]


def test_what_an_endpoint_refuses_is_changed_and_the_user_is_told(configure, judge):
    providers, mark = configure("retries = 0"), unique("mark")
    asked = {"id": "1", "type": "function", "function": {"name": "a", "arguments": "{}"}}
    before = [{"role": "assistant", "content": None, "tool_calls": [asked]}]
    completion = outcome(begin(providers, f"{mark} model:picky", before, temperature=0.2, seed=7))
    assert completion.notes == ["The model refuses temperature, so the call was made without."]
    last = judge.streams_about(mark)[-1].request
    assert last.keys() == {"model", "messages", "stream", "seed", "max_completion_tokens"}
    assert providers.spending.spend(SCOPE).unpriced_tokens == 1100

    outcome(begin(providers, mark, temperature=1))
    assert judge.streams_about(mark)[-1].request["temperature"] == 1


def test_a_refusal_that_quotes_the_request_changes_no_later_call(configure, judge):
    providers, mark = configure("retries = 0"), unique("mark")
    with pytest.raises(ProviderError, match="422"):
        outcome(begin(providers, "model:quote-request"))
    outcome(begin(providers, mark))
    assert judge.streams_about(mark)[0].request["stream_options"] == {"include_usage": True}


def test_a_request_that_only_waits_does_not_hold_back_the_jobs():
    pace = Pace()
    with pace.serving():
        with pace.waiting():
            assert pace.demand() == "none"
        assert pace.demand() == "requests"
