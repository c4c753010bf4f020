"""Trajectories from Python, as `Client.trajectories`."""

from butfor.client.section import Section


class Trajectories(Section):
    pass
