"""The prices that a project has set, as `Client.prices`. They come before the bundled ones."""

from butfor.client.replies import Price
from butfor.client.section import Section


class Prices(Section):
    def all(self) -> list[Price]:
        return self._list("prices")

    def set(
        self,
        model: str,
        *,
        input: float,
        output: float,
        cache_read: float | None = None,
        cache_write: float | None = None,
    ) -> None:
        """USD per million tokens, for a name or a prefix that ends in `*`. Cache prices default to input."""
        rates = {"input": input, "output": output, "cache_read": cache_read, "cache_write": cache_write}
        self._reply("PUT", "prices", model, json=rates)

    def delete(self, model: str) -> None:
        self._reply("DELETE", "prices", model)
