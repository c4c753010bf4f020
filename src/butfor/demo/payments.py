"""The payment provider. It has threads of its own, so a call can time out and still go through."""

import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from butfor.demo.shop import Shop

TIMEOUT_SECONDS = 2


class Payments:
    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._workers = ThreadPoolExecutor()
        self._closing = threading.Event()
        self._stalls = False

    def stall_next_reply(self) -> None:
        self._stalls = True

    def refund(self, order_id: str, amount: float, destination: str) -> dict[str, Any]:
        stalls, self._stalls = self._stalls, False
        refund = {"order_id": order_id, "amount": amount, "destination": destination}
        try:
            return self._workers.submit(self._commit, refund, stalls).result(TIMEOUT_SECONDS)
        except TimeoutError:
            raise TimeoutError(f"the payment provider did not answer in {TIMEOUT_SECONDS} s") from None

    def close(self) -> None:
        self._closing.set()
        self._workers.shutdown()

    def _commit(self, refund: dict[str, Any], stalls: bool) -> dict[str, Any]:
        record = {"refund_id": f"re_{secrets.token_hex(5)}", **refund}
        self._shop.insert("refunds", record)
        if stalls:
            self._closing.wait()
        return record | {"status": "succeeded"}
