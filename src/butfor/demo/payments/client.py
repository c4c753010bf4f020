"""How the shop reaches the payments service."""

from dataclasses import asdict, dataclass
from typing import Any

import httpx

from butfor.demo.database import Row

REFUND_SECONDS = 2


@dataclass(frozen=True)
class Trouble:
    """What is wrong at the service's end, for one order."""

    answers_late: bool = False  # the first refund commits at once, and its answer comes minutes later
    source_closed: bool = False
    charged_back: bool = False  # the customer's bank has already taken the money back


def cents(dollars: float) -> int:
    return round(dollars * 100)


class Payments:
    def __init__(self, url: str) -> None:
        self.url = url
        self._http = httpx.Client(base_url=url, timeout=60, trust_env=False)

    def close(self) -> None:
        self._http.close()

    def pay(self, order: Row, trouble: Trouble) -> None:
        charge = {"cents": cents(order["amount_paid"]), "source": order["payment_method"]}
        self._call("POST", "/charges", json={"order_id": order["order_id"], **charge, **asdict(trouble)})

    def charge(self, order_id: str) -> Row:
        return self._call("GET", f"/charges/{order_id}")

    def refund(self, order_id: str, cents: int, destination: str, key: str | None = None) -> Row:
        refund = {"order_id": order_id, "cents": cents, "destination": destination}
        headers = {"idempotency-key": key} if key else {}
        try:
            return self._call("POST", "/refunds", json=refund, headers=headers, timeout=REFUND_SECONDS)
        except httpx.TimeoutException:
            raise TimeoutError(f"the payments service did not answer in {REFUND_SECONDS} s") from None

    def _call(self, method: str, path: str, **arguments: Any) -> Row:
        return dict(self._http.request(method, path, **arguments).raise_for_status().json())
