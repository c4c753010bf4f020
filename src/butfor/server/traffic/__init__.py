"""Metrics of all traffic, whether or not its spans are still stored."""
