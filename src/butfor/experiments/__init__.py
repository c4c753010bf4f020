"""Runs a release over a dataset, and compares it with another."""
