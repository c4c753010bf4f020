"""Runs as evaluators see them."""
