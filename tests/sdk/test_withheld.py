import dataclasses
import json

import pytest

import butfor
from butfor import Decision
from butfor.sdk.tokens import unpacked

IBAN = "DE89370400440532013000"


def everything_in(spans):
    return json.dumps([dataclasses.asdict(span) for span in spans])


def test_withheld_fields_and_secrets_enter_no_span_under_any_name(butfor_spans):
    @butfor.action(
        normalize=lambda account, **rest: {"iban": account, **rest},
        policy=lambda p: Decision.allow(f"{IBAN} is known", prerequisites={"on_file": [IBAN], "limit": 5}),
        withhold=["iban", "payee.tax_id"],
        keys=lambda a: {"account": a["iban"], "payee": a["payee"]["name"]},
        expected=lambda a: {"to": a["iban"], "name": a["payee"]["name"]},
        idempotency_key=lambda a: f"pay/{a['iban']}",
    )
    def pay(idempotency_key, **fields):
        raise ValueError(f"no account {fields['iban']} for api_key={fields['api_key']}")

    secrets = {
        "account": IBAN,
        "api_key": "Zx81kqPw77",
        "payee": {"name": "Ada", "tax_id": "12" + "/345/678"},
    }
    with pytest.raises(ValueError, match=IBAN), butfor.tool("wrapper", input=secrets):
        pay(**secrets)

    recorded = everything_in(butfor_spans)
    assert [secret for secret in (IBAN, "Zx81kqPw77", "345/678") if secret in recorded] == []
    intent = butfor_spans.one(stage="intent")
    assert intent["butfor.action.arguments"] == {"payee": {"name": "Ada"}}
    assert (intent["butfor.action.expected"], intent["butfor.key.payee"]) == ({"name": "Ada"}, "Ada")
    withheld = {"iban", "api_key", "payee.tax_id", "account", "to", "idempotency_key"}
    assert set(intent["butfor.action.withheld"]) == withheld


def test_the_digest_binds_a_withheld_field_without_giving_it_away():
    @butfor.action(withhold=["iban"])
    def pay(order, iban):
        return iban

    run = pay.propose("A-1", IBAN)
    assert run.digest != pay.propose("A-1", IBAN).digest
    assert IBAN not in repr(unpacked(run.token()))
    with pytest.raises(butfor.BadTokenError, match=r"Give resume\(\) iban again"), pay.resume(run.token()):
        pass
    with pytest.raises(butfor.BadTokenError, match="not the arguments"), pay.resume(run.token(), iban="NL1"):
        pass
    with pay.resume(run.token(), iban=IBAN) as resumed:
        assert (resumed.execute(), resumed.digest) == (IBAN, run.digest)


def test_a_list_keeps_its_length_when_an_item_is_withheld(butfor_spans):
    pay = butfor.action(withhold=["iban"], expected=lambda a: {"accounts": [a["iban"], "house"]})(
        lambda iban: None
    )
    pay(IBAN)
    assert butfor_spans.one(stage="intent")["butfor.action.expected"] == {"accounts": ["[REDACTED]", "house"]}
