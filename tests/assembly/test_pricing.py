import subprocess
import sys
from datetime import UTC, datetime

import genai_prices
import pytest

from butfor.server.analysis.pricing import PriceBook
from butfor.server.model.price import Price
from butfor.server.model.span import Span, Tokens

WHEN = datetime(2026, 6, 1, 12, tzinfo=UTC)
MILLION = Tokens(1_000_000)


def cost(model, tokens=MILLION, prices=(), when=WHEN, **facts):
    start = int(when.timestamp()) * 10**9
    return PriceBook(prices).cost(
        Span("t", "s", "", "chat", start, start, response_model=model, tokens=tokens, **facts)
    )


def test_cached_tokens_are_priced_as_cached():
    assert cost("gpt-4o-mini", Tokens(100_000, 0, cache_read=80_000)) == pytest.approx(0.009)
    # $1 a million, reads at a tenth, writes at a quarter more, output at $5.
    assert cost("claude-haiku-4-5", Tokens(1000, 100, 600, 200)) == pytest.approx(0.00101)


@pytest.mark.parametrize("size", [1000, 300_000])
@pytest.mark.parametrize("when", [WHEN, datetime(2025, 5, 1, tzinfo=UTC)])
@pytest.mark.parametrize(
    ("provider", "model"),
    [
        ("openai", "o3"),
        ("anthropic", "claude-sonnet-4-5"),
        ("gcp.gemini", "gemini-2.5-pro"),
        ("aws.bedrock", "us.anthropic.claude-haiku-4-5-20251001-v1:0"),
        ("azure.ai.openai", "gpt-4o"),
        ("deepseek", "deepseek-chat"),
        ("x_ai", "grok-3"),
    ],
)
def test_tiers_and_dated_prices_agree_with_the_table(provider, model, when, size):
    vendor = {"gcp.gemini": "google", "aws.bedrock": "aws", "azure.ai.openai": "azure", "x_ai": "x-ai"}
    usage = genai_prices.Usage(
        input_tokens=size, output_tokens=50, cache_read_tokens=300, cache_write_tokens=100
    )
    wanted = genai_prices.calc_price(
        usage, model, provider_id=vendor.get(provider, provider), genai_request_timestamp=when
    )
    got = cost(model, Tokens(size, 50, 300, 100), when=when, provider=provider)
    assert got == pytest.approx(float(wanted.total_price))


@pytest.mark.parametrize(
    ("model", "facts"),
    [
        ("openai/gpt-4o-mini", {}),
        ("GPT-4o-mini-2024-07-18", {"provider": "anthropic"}),
        ("our-deployment", {"requested_model": "gpt-4o-mini", "provider": "a-proxy"}),
    ],
)
def test_a_model_is_found_under_other_spellings(model, facts):
    assert cost(model, **facts) == pytest.approx(0.15)


def test_own_prices_come_first_and_the_closest_wins():
    prices = [Price("*", 9, 0), Price("gpt-*", 3, 0), Price("gpt-4o*", 2, 0), Price("GPT-4o-mini", 1, 0)]
    models = ["openai/gpt-4o-mini", "gpt-4o", "gpt-5", "claude-haiku-4-5"]
    assert [cost(model, prices=prices) for model in models] == [1, 2, 3, 9]


def test_own_cache_prices_default_to_the_input_price():
    tokens = Tokens(3_000_000, 1_000_000, 1_000_000, 1_000_000)
    assert cost("own", tokens, [Price("own", 2, 10)]) == 16
    assert cost("own", tokens, [Price("own", 2, 10, cache_read=0, cache_write=3)]) == 15


def test_the_senders_figure_is_the_last_resort():
    assert cost("own", reported_cost=0.5) == 0.5
    assert cost("gpt-4o-mini", reported_cost=0.5) == pytest.approx(0.15)
    assert cost("own") is None


def test_a_self_hosted_model_has_no_vendors_price():
    assert cost("deepseek-r1", provider="ollama") is None
    assert cost("ollama/deepseek-r1") is None


def test_the_table_is_not_loaded_until_a_call_needs_it():
    program = "import sys, butfor.server.analysis.assembly; sys.exit('genai_prices' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
