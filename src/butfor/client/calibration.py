"""Calibration from Python, as `Client.calibration`."""

from butfor.client.section import Section


class Calibration(Section):
    pass
