import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, date, datetime, timedelta
from email.utils import format_datetime

import pytest
from pydantic import ValidationError
from support.judge import KEY, MODEL, OTHER_MODEL, ScriptedJudge, completion

from butfor.server.model.price import Price
from butfor.server.model.scope import Scope
from butfor.server.outgoing.retrying import retry_after
from butfor.server.providers import chat
from butfor.server.providers.errors import ProviderError
from butfor.server.providers.service import Providers
from butfor.server.providers.settings import Endpoint, ProviderSettings
from butfor.server.providers.spending import period_around
from butfor.server.providers.transport import Reply
from butfor.server.store.cipher import Cipher
from butfor.server.store.preferences import Preferences
from butfor.server.store.records import Records

SCOPE = Scope("default", "admin")
SCHEMA = {"properties": {"cited": {"maxItems": 5}, "verdict": {"enum": ["pass", "fail"]}}}


@pytest.fixture
def endpoint():
    with ScriptedJudge() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with closing(Records(tmp_path_factory.mktemp("providers") / "records.db", Cipher())) as opened:
        yield opened


@pytest.fixture
def records(store):
    with store.writing() as connection:
        for table in ("model_spend", "prices"):
            connection.exec_driver_sql(f"DELETE FROM {table}")
    return store


@pytest.fixture
def configure(tmp_path, endpoint, records, monkeypatch):
    monkeypatch.setenv("SCRIPTED_KEY", KEY)
    with ExitStack() as stack:

        def providers(more="", url=endpoint.url, **caps):
            table = f'[providers.own]\nurl = "{url}"\nmodels = ["{MODEL}"]\nkey_variable = "SCRIPTED_KEY"\n'
            (tmp_path / "providers.toml").write_text(table + more)
            settings = ProviderSettings(providers=tmp_path / "providers.toml", **caps)
            return stack.enter_context(closing(Providers(settings, records)))

        yield providers


def ask(providers, text="hello"):
    """The completion, or the error."""
    messages = [
        {"role": "system", "content": "Judge."},
        {"role": "user", "content": json.dumps({"answer": text})},
    ]
    question = chat.Question(messages, SCHEMA)
    try:
        return providers.complete(SCOPE, None, None, question, "judge")
    except ProviderError as error:
        return error


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("fault", "cause", "requests", "message"),
    [
        ("rate-limit", "rate_limited", 3, "limiting requests"),
        ("come-back-tomorrow", "rate_limited", 1, "limiting requests"),
        ("down", "unavailable", 3, "503"),
        ("redirect", "rejected", 1, "Redirects are not followed"),
        ("wrong-key", "rejected", 1, "refused the server's key"),
        ("too-long", "rejected", 1, "Context exceeded for [REDACTED]"),
    ],
)
def test_a_refusal_is_retried_only_where_that_may_help_and_costs_nothing(
    configure, endpoint, fault, cause, requests, message
):
    providers = configure()
    error = ask(providers, f"judge:{fault}")
    assert (error.cause, len(endpoint.requests), endpoint.strays) == (cause, requests, [])
    assert message in str(error) and KEY[:10] not in str(error)
    assert providers.spending.spend(SCOPE).lines == []


@pytest.mark.parametrize(
    ("fault", "cause", "message"),
    [
        ("hang", "timeout", "no answer within 0.5 s"),
        ("hang-up", "unavailable", "broke off"),
        ("html", "bad_reply", "not a chat completion"),
        ("huge", "bad_reply", "larger than 1 MiB"),
    ],
)
def test_a_call_that_may_have_been_billed_counts_at_its_most(configure, fault, cause, message):
    providers = configure("retries = 0\n" + "timeout = 0.5" * (fault == "hang"))
    error = ask(providers, f"judge:{fault}")
    assert (error.cause, message in str(error)) == (cause, True)
    assert providers.spending.spend(SCOPE).unpriced_tokens > 2048


def test_an_endpoint_that_is_not_there_is_reported_without_its_address(configure):
    with ScriptedJudge() as stopped:
        pass
    providers = configure("retries = 0", url=stopped.url)
    assert str(ask(providers)) == "The model endpoint could not be reached."
    assert providers.spending.spend(SCOPE).lines == []


def test_it_waits_as_long_as_retry_after_says(configure, endpoint):
    providers, began = configure(), time.monotonic()
    assert json.loads(ask(providers, "judge:busy-once").text)["verdict"] == "pass"
    assert time.monotonic() - began >= 0.2 and len(endpoint.requests) == 2


def test_retry_after_may_be_a_date_or_nonsense():
    def seconds(header):
        return retry_after({"retry-after": header})

    assert 3500 < seconds(format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)) <= 3600
    assert list(map(seconds, ("1.5", "-3", "Mon, 01 Jan 2001 00:00:00 GMT"))) == [1.5, 0, 0]
    assert list(map(seconds, ("", "soon", "nan", "inf"))) == [None] * 4


def test_an_echoed_key_goes_no_further(configure):
    assert "You sent [REDACTED]." in ask(configure(), "judge:echo-key").text


def test_a_word_that_stands_in_for_a_key_stays_in_a_reply():
    reply = Reply(200, {}, json.dumps(completion("none of them")[2]).encode())
    assert chat.read_completion(reply, MODEL, "none").text == "none of them"


def test_parameters_that_a_reasoning_model_refuses_are_changed_and_remembered(configure, endpoint):
    providers = configure("retries = 0")
    assert ask(providers, "judge:reasoning-model").text
    ask(providers)
    sent = [
        sorted(request.keys() - {"model", "messages", "response_format"}) for request in endpoint.requests
    ]
    assert sent == [
        ["max_tokens", "temperature"],
        ["max_completion_tokens", "temperature"],
        *[["max_completion_tokens"]] * 2,
    ]


def test_a_bound_that_an_endpoint_refuses_is_left_out_of_the_schema(configure, endpoint):
    assert ask(configure("retries = 0"), "judge:plain-schema").text
    assert ["maxItems" in json.dumps(request) for request in endpoint.requests] == [True, False]


def test_the_cap_holds_against_calls_at_once_and_after_a_restart(configure, endpoint, records):
    # Only output is priced, so a call costs at most 200 tokens ($0.20), and in fact 100 ($0.10).
    Preferences(records).set_price(SCOPE, Price(MODEL, 0, 1000))
    limits = "concurrency = 16\nmax_output_tokens = 200"
    providers = configure(limits, spend_cap_usd=0.65)
    with ThreadPoolExecutor(12) as pool:
        calls = [pool.submit(ask, providers, "judge:hang") for _ in range(12)]
        until(lambda: sum(call.done() for call in calls) == 9)
        endpoint.released.set()
    assert (
        sorted(getattr(call.result(), "cause", "answered") for call in calls)
        == ["answered"] * 3 + ["over_cap"] * 9
    )
    assert providers.spending.spend(SCOPE).usd == 0.3

    restarted = configure(limits, spend_cap_usd=0.65)
    assert [ask(restarted).cost, ask(restarted).cost] == [0.1, 0.1]
    assert "spending cap of $0.65 a day" in str(ask(restarted))
    assert (len(endpoint.requests), restarted.spending.spend(SCOPE).usd) == (5, 0.5)


def test_a_price_of_nothing_is_capped_in_tokens(configure, records):
    Preferences(records).set_price(SCOPE, Price(MODEL, 0, 0))
    providers = configure(spend_cap_tokens=3500)
    assert ask(providers).cost is None
    assert "cap of 3,500 tokens a day" in str(ask(providers))
    assert providers.spending.spend(SCOPE).unpriced_tokens == 1100


def test_the_operators_price_prevails(configure, records):
    Preferences(records).set_price(SCOPE, Price(MODEL, 0.001, 0.001))
    assert ask(configure(f'prices."{MODEL}" = {{input = 2, output = 10}}')).cost == 0.003


def test_a_period_ends_at_midnight_in_utc():
    assert period_around("day", date(2028, 2, 28)) == (date(2028, 2, 28), datetime(2028, 2, 29, tzinfo=UTC))
    assert period_around("month", date(2026, 12, 31)) == (date(2026, 12, 1), datetime(2027, 1, 1, tzinfo=UTC))


def test_calls_take_turns_and_closing_ends_them_all(configure, endpoint):
    providers = configure("concurrency = 2\ntimeout = 3600")
    with ThreadPoolExecutor(5) as pool:
        calls = [pool.submit(ask, providers, "judge:hang") for _ in range(5)]
        until(lambda: len(endpoint.requests) == 2)
        providers.close()
    assert [call.result().cause for call in calls] == ["stopping"] * 5
    assert len(endpoint.requests) == 2


def test_users_choose_only_among_the_operators_names(configure, endpoint):
    providers = configure(provider_url=endpoint.url, provider_models=f" {OTHER_MODEL}, ")
    assert providers.choose(None, None) == ("default", OTHER_MODEL)
    assert providers.choose(None, MODEL) == providers.choose("own", None) == ("own", MODEL)
    for provider, model in ((endpoint.url, None), ("own", OTHER_MODEL)):
        with pytest.raises(ProviderError, match=r"No \w+ is named"):
            providers.choose(provider, model)


@pytest.mark.parametrize("url", ["http://h/v1", "http://h/v1/", "http://h/v1/chat/completions"])
def test_the_address_keeps_its_query(url):
    assert chat.address(Endpoint(url=f"{url}?v=1", models=["m"])) == "http://h/v1/chat/completions?v=1"


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('key = "hunter2"', "keep the key in an environment variable"),
        ('key_variable = "hunter2"', "must name an environment variable that is set"),
        ("timout = 3", "providers.own.timout"),
        ("timeout = nan", "providers.own.timeout"),
        ("[providers.b]\nurl = 'http://me:hunter2@h/v1'\nmodels = ['m']", "holds a user name or password"),
        ("url = ", "is not TOML"),
    ],
)
def test_a_wrong_file_is_refused_without_quoting_a_key(tmp_path, lines, message):
    (tmp_path / "p.toml").write_text(f"[providers.own]\nurl = 'http://h/v1'\nmodels = ['m']\n{lines}")
    with pytest.raises(ValidationError) as refused:
        ProviderSettings(providers=tmp_path / "p.toml")
    said = refused.value.errors()[0]["msg"]
    assert message in said and "hunter2" not in said


def test_an_address_needs_a_model():
    with pytest.raises(ValidationError, match="set both this and BUTFOR_PROVIDER_URL"):
        ProviderSettings(provider_url="http://h/v1")


@pytest.mark.parametrize(("total", "answered"), [(30, 20), (930, 920), (5, 20), ("many", 20)])
def test_reasoning_that_shows_only_in_the_total_is_paid_for(total, answered):
    usage = {"prompt_tokens": 10, "completion_tokens": 20, "total_tokens": total}
    body = json.dumps(completion("{}")[2] | {"usage": usage}).encode()
    tokens = chat.read_completion(Reply(200, {}, body), MODEL, KEY).tokens
    assert (tokens.input, tokens.output) == (10, answered)
