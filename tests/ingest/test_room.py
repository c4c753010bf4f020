import asyncio

import pytest

from butfor.server.ingest import room as rooms
from butfor.server.ingest.room import SMALL_BYTES, OverloadedError, Room

MIB = 2**20


@pytest.fixture(autouse=True)
def no_clock(monkeypatch):
    monkeypatch.setattr(rooms, "PATIENCE_SECONDS", 60)
    monkeypatch.setattr(rooms, "_BOOKING_SECONDS", 60)


async def stay(room, expected, entered, name):
    async with room.place(expected):
        entered.append(name)
        await asyncio.Event().wait()


async def settle():
    for _ in range(10):
        await asyncio.sleep(0)


def test_large_exports_enter_in_turn_and_small_ones_at_once():
    async def visit():
        room, entered = Room(8 * MIB), []
        sizes = {"first": 4 * MIB, "huge": 64 * MIB, "gone": MIB, "behind": MIB, "small": SMALL_BYTES}
        tasks = {name: asyncio.create_task(stay(room, size, entered, name)) for name, size in sizes.items()}
        seen = []
        await settle()
        for leaving in "gone", "first", "huge", "behind", "small":
            tasks[leaving].cancel()
            await settle()
            seen.append((entered[-1], room.taken // MIB))
        return seen

    assert asyncio.run(visit()) == [("small", 4), ("huge", 6), ("behind", 1), ("behind", 0), ("behind", 0)]


def test_an_export_is_refused_when_it_has_waited_too_long_or_outgrows_the_room(monkeypatch):
    monkeypatch.setattr(rooms, "PATIENCE_SECONDS", 0.01)

    async def visit():
        room = Room(8 * MIB)
        async with room.place(MIB) as place:
            place.fill(8 * MIB)
            with pytest.raises(OverloadedError):
                await stay(room, MIB, [], "late")
            with pytest.raises(OverloadedError):
                place.fill(8 * MIB + 1)
        return room.taken, room.arrived

    assert asyncio.run(visit()) == (0, 0)


def test_a_slow_sender_keeps_only_what_it_has_sent(monkeypatch):
    monkeypatch.setattr(rooms, "_BOOKING_SECONDS", 0.01)

    async def visit():
        room = Room(8 * MIB)
        async with room.place(6 * MIB) as slow:
            slow.fill(100)
            async with room.place(5 * MIB) as quick:
                quick.fill(5 * MIB)
                return room.taken

    assert asyncio.run(visit()) == 5 * MIB + 100
