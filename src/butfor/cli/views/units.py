"""Numbers and times in the words that people use."""

from datetime import UTC, datetime

_AGES = (("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1))


def duration(milliseconds: float) -> str:
    if milliseconds < 999.5:
        return f"{milliseconds:.0f} ms" if milliseconds >= 1 else "<1 ms"
    if milliseconds < 100_000:
        return f"{milliseconds / 1000:.1f} s"
    minutes = milliseconds / 60_000
    return f"{minutes:.1f} min" if minutes < 100 else f"{minutes / 60:.1f} h"


def dollars(cost: float | None) -> str:
    if cost is None:
        return ""
    if 0 < cost < 0.00005:
        return "<$0.0001"
    return f"${cost:,.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def local_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M:%S %Z}"


def local_minute(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"


def age(moment: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    for unit, length in _AGES:
        if whole := int(abs(seconds) // length):
            return f"{whole}{unit} ago" if seconds > 0 else f"in {whole}{unit}"
    return "now"
