from datetime import timedelta

import pydantic
import pytest

import butfor


class Login(pydantic.BaseModel):
    phrase: pydantic.SecretStr


@pytest.mark.parametrize(
    "value", [b"%PDF", timedelta(days=3), object(), {"files": [b"%PDF"]}, Login(phrase="open sesame")]
)
def test_a_worker_never_executes_with_the_description_of_a_value(value):
    send = butfor.action("send")(lambda order, attached: attached)
    token = send.propose("A-1", value).token()
    with pytest.raises(butfor.BadTokenError, match=r"Give resume\(\) attached again"), send.resume(token):
        pass
    with send.resume(token, attached=value) as run:
        assert run.execute() is value


def test_an_annotation_brings_back_the_keys_of_a_mapping():
    @butfor.action
    def restock(counts: dict[int, int]):
        return counts

    with restock.resume(restock.propose({17: 2}).token()) as run:
        assert run.execute() == {17: 2}
