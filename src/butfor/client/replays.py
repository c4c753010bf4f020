"""Replays from Python, as `Client.replays`."""

from butfor.client.section import Section


class Replays(Section):
    pass
