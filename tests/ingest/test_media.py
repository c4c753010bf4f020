import base64
import json
import random

import orjson
import pytest

from butfor.redaction import redact_value
from butfor.server.ingest.media import detach_media, might_hold_media

NOISE = random.Random(1).randbytes(9000)
PNG = b"\x89PNG\r\n\x1a\n" + NOISE
REFERENCE = "butfor-media:1"
KEY = "sk-proj-" + "aB3dE6gH9jK2mN5pQ8sT1vW4"


def encoded(data):
    return base64.b64encode(data).decode()


def detached(value):
    kept = []

    def keep(data, mime_type):
        kept.append((data, mime_type))
        return str(len(kept))

    result = detach_media(value, keep)
    assert result == value or might_hold_media(orjson.dumps(value))
    return result, kept


SHAPES = {
    "genai": lambda data: {"type": "blob", "modality": "image", "mime_type": "image/heic", "content": data},
    "anthropic": lambda data: {"source": {"type": "base64", "media_type": "image/heic", "data": data}},
    "gemini": lambda data: {"inlineData": {"mimeType": "image/heic", "data": data}},
    "mcp": lambda data: {"type": "image", "mimeType": "image/heic", "data": data},
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize(
    "wrap", [lambda value: value, json.dumps, lambda value: json.dumps([json.dumps(value)])]
)
def test_a_base64_field_becomes_a_reference(shape, wrap):
    assert detached(wrap(shape(encoded(NOISE)))) == (wrap(shape(REFERENCE)), [(NOISE, "image/heic")])


def test_openai_audio_gets_its_type_from_its_format():
    _, kept = detached({"input_audio": {"data": encoded(NOISE), "format": "mp3"}})
    assert kept == [(NOISE, "audio/mpeg")]


@pytest.mark.parametrize(
    "written",
    [
        encoded(PNG),
        base64.urlsafe_b64encode(PNG).decode().rstrip("="),
        base64.encodebytes(PNG).decode().strip(),
        base64.encodebytes(PNG).decode().strip().replace("\n", "\\n"),
        encoded(PNG).replace("/", "\\/").replace("+", "\\u002B"),
    ],
    ids=["plain", "url-safe", "wrapped", "wrapped-and-escaped", "escaped"],
)
@pytest.mark.parametrize("text", ["§", "see ![a](§), then", '{"url": "§", "cut'])
def test_a_data_uri_goes_from_any_text(text, written):
    value = text.replace("§", f"data:image/png;base64,{written}")
    assert detached(value) == (text.replace("§", REFERENCE), [(PNG, "image/png")])


@pytest.mark.parametrize("text", ["§", "Image(source='§')"])
def test_a_known_format_is_found_with_no_label(text):
    assert detached({"result": text.replace("§", encoded(PNG))}) == (
        {"result": text.replace("§", REFERENCE)},
        [(PNG, "image/png")],
    )


@pytest.mark.parametrize(
    "value",
    [
        f"data:image/png;base64,{encoded(PNG[:300])}",
        {"type": "blob", "content": "not base64! " * 1000},
        {"content": "a" * 20_000},
        {"content": "ACGT" * 5000},
        {"data": NOISE.hex()},
        json.dumps({"type": "blob", "content": encoded(b"small")}, indent=4),
    ],
    ids=["small", "prose", "word", "genes", "hex", "layout"],
)
def test_what_is_small_or_no_file_stays(value):
    assert detached(value) == (value, [])


def test_a_type_that_is_no_type_is_not_passed_on():
    _, kept = detached({"type": "blob", "mime_type": "a/b\r\nSet-Cookie: x", "content": encoded(NOISE)})
    assert kept == [(NOISE, "application/octet-stream")]


@pytest.mark.parametrize("declared", ["text/plain", "image/png"])
def test_a_text_file_is_redacted_whatever_it_claims_to_be(declared):
    filler = "some words " * 500
    _, kept = detached(f"data:{declared};base64,{encoded(f'{filler}{KEY}'.encode())}")
    assert kept == [(f"{filler}[REDACTED]".encode(), declared)]


def test_a_small_text_file_is_redacted_in_place():
    def uri(text):
        return f"data:text/plain;base64,{encoded(text.encode())}"

    assert detached(uri(f"key {KEY}")) == (uri("key [REDACTED]"), [])


def test_text_inside_a_binary_file_is_masked():
    _, kept = detached({"data": encoded(PNG + f" {KEY} ".encode())})
    assert kept == [(PNG + b" " + b"*" * len(KEY) + b" ", "image/png")]


@pytest.mark.parametrize(
    "value",
    [{"type": "blob", "content": "4111111111111111\n" * 500}, {"private_key": {"data": encoded(NOISE)}}],
    ids=["cards", "named"],
)
def test_secrets_that_pass_for_base64_are_left_to_redaction(value):
    assert detached(value) == (value, [])
    assert "[REDACTED" in json.dumps(redact_value(value))


def test_ids_and_digests_do_not_trip_the_screen():
    assert not might_hold_media(orjson.dumps({"digest": "sha256:" + "0f" * 32, "text": "a line\n" * 100}))
